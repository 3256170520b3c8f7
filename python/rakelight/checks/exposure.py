"""Checks of the levels: clipping, darkness, the lamps, ambient light and the response."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from ..stereo.response import can_tell_response, from_srgb, misfit, to_srgb
from .evidence import Evidence
from .findings import Finding, Verdict, leaving_out, listed, names_of

_CLIPPED, _LOST = 0.05, 0.5
"""Shares of a photograph's pixels."""
_FEWEST_LEVELS = 12
_GRAZING = 80.0
_SLANT_DOUBT = 5.0
_DEAD, _DIM, _DIM_AMONG_FEW = 0.15, 0.6, 0.8
"""Shares of the brightness that a lamp should have. From six lamps, robust stereo corrects small gains."""
_AMBIENT = 0.15
_WORSE, _FAR_WORSE = 1.12, 1.6
"""Ratios of residuals."""


def clipping(evidence: Evidence) -> Finding:
    shares = (~np.isfinite(evidence.sample)).mean(1)
    if not (names := names_of(evidence.window, np.flatnonzero(shares > _CLIPPED))):
        return Finding("clipping", "ok", f"at most {shares.max():.1%} of any photograph is saturated")
    # Robust stereo needs three samples that are not clipped.
    unsolved = (np.isfinite(evidence.sample).sum(0) < 3).mean()
    return Finding(
        "clipping",
        "fault" if unsolved > _LOST / 2 or np.median(shares) > _LOST else "warning",
        f"clipped: up to {shares.max():.0%} of the pixels of {listed(names)} are saturated",
        "shorten the exposure, for all photographs alike",
        names,
    )


def darkness(evidence: Evidence) -> Finding:
    """Judged by the number of levels in use, which holds for any depth, white level and type."""
    brightest = evidence.sample[np.argmax(evidence.brightness)]
    top = float(np.percentile(np.nan_to_num(brightest, nan=1), 99))
    stored = evidence.window.stack.steps
    steps = (stored or 1) * float(to_srgb(np.array(top)) if evidence.window.response == "srgb" else top)
    if top <= 0 or (stored and steps < 2 * _FEWEST_LEVELS):
        return Finding(
            "darkness",
            "fault" if top <= 0 or steps < _FEWEST_LEVELS else "warning",
            f"the photographs are too dark: the brightest reaches level {max(steps, 0):.0f}",
            "lengthen the exposure, for all photographs alike",
        )
    return Finding("darkness", "ok", f"the brightest photograph reaches {top:.0%} of white")


def lamp_strengths(evidence: Evidence) -> Array:
    """Each lamp's brightness over the cosine of its slant, against its neighbours; NaN where grazing."""
    judged = np.flatnonzero(evidence.slants <= _GRAZING)
    strengths = np.full(len(evidence.slants), np.nan)
    if len(judged) > 1:
        vectors = evidence.vectors[judged]
        level = np.maximum(evidence.brightness[judged] / vectors[:, 2], 1e-30)
        nearest = np.argsort(-(vectors @ vectors.T - 9 * np.eye(len(judged))), 1)[
            :, : min(6, len(judged) - 1)
        ]
        strengths[judged] = level / np.median(level[nearest], 1)
    return strengths


def lamps(evidence: Evidence) -> Finding:
    strengths = lamp_strengths(evidence)
    if np.isnan(strengths).all():
        return Finding(
            "lamps", "unknown", f"lamps beyond slant {_GRAZING:.0f} cannot be judged by their brightness"
        )
    # A slant that is a little off changes the cosine much when the lamp is low.
    doubt = np.cos(np.radians(evidence.slants + _SLANT_DOUBT)) / np.cos(np.radians(evidence.slants))
    if names := names_of(evidence.window, np.flatnonzero(strengths < _DEAD)):
        message = f"dead lamp: {listed(names)} has next to no light"
        return Finding(
            "lamps", "fault", message, f"mend the lamp, or use {leaving_out(names)}", names, leave_out=True
        )
    dim = np.flatnonzero(strengths < doubt * (_DIM if len(strengths) > 5 else _DIM_AMONG_FEW))
    if names := names_of(evidence.window, dim):
        spare = len(strengths) - len(names) >= 5  # among fewer lamps, a sample that leans looks the same
        return Finding(
            "lamps",
            "warning" if spare else "fault",
            f"dim lamp: {listed(names)} has {strengths[dim].min():.0%} "
            "of the light that its slant should give",
            f"calibrate the gains with a white card, or use {leaving_out(names)}",
            names,
            leave_out=spare,
        )
    weakest = evidence.window.names[np.nanargmin(strengths)]
    return Finding(
        "lamps", "ok", f"the weakest, {weakest}, has {np.nanmin(strengths):.0%} of its neighbours' light"
    )


def ambient(evidence: Evidence) -> Finding:
    """Ambient light fills the shadows, and leaves a brightness that does not fall with the cosine."""
    albedo = evidence.fit[1]
    lit = albedo > 0.2 * np.median(albedo)
    if not lit.any():
        return Finding("ambient", "unknown", "the photographs are black")
    shading = np.nan_to_num(evidence.sample[:, lit] / albedo[lit], nan=1)
    darkest, typical = np.percentile(shading, [1, 50], axis=1)
    floor = max(float(darkest.min()), 0)
    if floor < _AMBIENT:
        return Finding(
            "ambient",
            "ok",
            f"the darkest shading is {floor:.0%} of the albedo, so there is little ambient light",
        )
    remedy = "shut out the room, or add a photograph with the lamps off to the folder as dark.png"
    if not can_tell_response(evidence.window.lights):
        return Finding(
            "ambient", "unknown", "with no shadows and one slant, ambient light cannot be seen", remedy
        )
    design, weights = np.column_stack([evidence.vectors, np.ones(len(typical))]), np.ones(len(typical))
    for _ in range(15):
        terms = np.linalg.lstsq(design * weights[:, None], typical * weights, rcond=1e-3)[0]
        weights = (abs(typical - design @ terms) + 0.01) ** -0.5
    share = max(
        min(floor, terms[3]), floor - 0.5 * evidence.vectors[:, 2].min() if evidence.slants.max() > 72 else 0
    )
    if share < _AMBIENT:
        return Finding("ambient", "ok", "brightness falls with the cosine of the slant")
    return Finding(
        "ambient",
        "warning",
        f"ambient light is about {share:.0%} of a lamp's, and flattens the relief",
        remedy,
    )


def response(evidence: Evidence) -> Finding:
    capture, sample = evidence.window, evidence.sample
    used, other = capture.response, "linear" if capture.response == "srgb" else "srgb"
    if not can_tell_response(capture.lights):
        return Finding("response", "unknown", f"read as {used}; lights of one slant cannot test the response")
    residuals = capture.response_residuals or {
        used: misfit(sample, capture, used),
        other: misfit(to_srgb(sample) if used == "srgb" else from_srgb(sample), capture, other),
    }
    figures = f"median residual {residuals[used]:.4f} as {used}, {residuals[other]:.4f} as {other}"
    if residuals[used] <= _WORSE * residuals[other] + 1e-4:
        return Finding("response", "ok", f"read as {used}: {figures}")
    verdict: Verdict = "fault" if residuals[used] > _FAR_WORSE * residuals[other] else "warning"
    return Finding(
        "response", verdict, f"the response looks {other}, not {used}: {figures}", f"use --response {other}"
    )
