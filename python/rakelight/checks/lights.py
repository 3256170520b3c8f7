"""Checks of the light list: its geometry, its axes and its order."""

from __future__ import annotations

import numpy as np

from .. import _core
from ..arrays import Array
from ..filters import gaussian
from ..stereo.recovery import recover
from .evidence import Evidence
from .findings import Finding, listed, names_of

_NOISY, _USELESS = 6.0, 20.0
"""Noise gains. Three lights at slant 45 have 1.7."""
_CLEAR_WIN = 0.8
_CURL_SIGMA = 1.3
_STEEP = 72.0
"""Beyond this slant, shadows hide much of the shading."""
_AXES = {
    "mirrored": "--flip y (or --flip x)",
    "turned by a quarter": "--turn 90 (or --turn 270)",
    "in compass bearings, or has x and y swapped": "--flip y --turn 90 (or --flip y --turn 270)",
}


def noise_gain(evidence: Evidence) -> float:
    """By how much stereo multiplies the photographs' noise, in its worst direction (thesis 6.4.3)."""
    return float(1 / np.linalg.svd(evidence.vectors, compute_uv=False)[-1])


def geometry(evidence: Evidence) -> Finding:
    gain, count = noise_gain(evidence), len(evidence.vectors)
    summary = f"{count} lights, with a noise gain of {gain:.1f}"
    if gain > _NOISY:
        huddled = np.linalg.svd(evidence.vectors, compute_uv=False)[1] < 3 / gain
        return Finding(
            "geometry",
            "fault" if gain > _USELESS else "warning",
            f"{summary}: they are {'too close together' if huddled else 'nearly in one plane'}",
            "spread the lamps evenly around the sample, at slants of 30 to 60 degrees",
        )
    if count == 3:
        return Finding("geometry", "ok", f"{summary}; too few to set shadows aside", "a fourth lamp would")
    return Finding("geometry", "ok", summary)


def axes(evidence: Evidence) -> Finding:
    """A true surface has no curl. Wrong axes flip or turn (p, q) but not the image, which gives some."""
    surface = recover(evidence.window, "least_squares")
    p, q = (gaussian(np.clip(slope, -2, 2), _CURL_SIGMA) for slope in (surface.p, surface.q))
    mask = None if surface.mask is None else gaussian(surface.mask, _CURL_SIGMA) > 0.99
    given, *others = (_core.curl((a, b, p, mask)) for a, b in ((p, q), (p, -q), (-q, p), (q, p)))
    if given < _CLEAR_WIN * min(others):
        return Finding(
            "axes", "ok", f"the light list leaves the least curl ({given:.2f} against {min(others):.2f})"
        )
    if min(others) >= _CLEAR_WIN * given:
        return Finding(
            "axes",
            "unknown",
            "cannot tell whether the light list is mirrored or turned: no reading leaves clearly less curl",
            "check the rig once on a sample with relief in all directions",
        )
    likely = [
        name for curl, name in sorted(zip(others, _AXES, strict=True)) if _CLEAR_WIN * curl < min(others)
    ]
    return Finding(
        "axes",
        "fault",
        f"the light list is {' or '.join(likely)}: its curl is {given:.2f}, and would be {min(others):.2f}",
        f"use {_AXES[likely[0]]}, whichever shows bumps as bumps",
    )


def order(evidence: Evidence) -> Finding:
    """With the albedo taken out, a photograph's detail is its light's x and y times two slope images."""
    judged = np.flatnonzero(evidence.slants <= _STEEP)
    judged = judged if len(judged) > 5 else np.arange(len(evidence.slants))
    count, level, vectors = len(judged), evidence.brightness[judged], evidence.vectors[judged]
    if count == 3:
        return Finding(
            "order", "unknown", "three photographs fit their lights in any order", "add a fourth lamp"
        )
    without_albedo = np.eye(count) - np.outer(level, level) / max(level @ level, 1e-60)
    products = without_albedo @ evidence.products[np.ix_(judged, judged)] @ without_albedo
    lights = without_albedo @ vectors[:, :2]
    relief = np.linalg.eigvalsh(products)[-2:].sum()
    if not relief > 1e-12 * count * (level @ level):
        return Finding(
            "order", "unknown", "the sample shows too little relief to test the order of the photographs"
        )
    inverse = np.linalg.pinv(lights)
    explained, slopes = np.trace(lights @ inverse @ products) / relief, inverse @ products @ inverse.T
    seen = products @ inverse.T @ np.linalg.pinv(slopes)

    def size(pairs: Array) -> Array:
        return np.sqrt(np.abs(np.einsum("ki,ij,kj->k", pairs, slopes, pairs)))

    gaps = size(seen - lights) / (0.5 * (size(seen) + size(lights) + np.median(size(lights))) + 1e-60)
    remedy = "give each photograph's name in the light list; without names, 2 comes before 10"
    odd = names_of(evidence.window, judged[gaps > max(0.75, 3 * np.median(gaps))])
    if explained > 0.3 and odd:
        return Finding("order", "fault", f"wrong order: {listed(odd)} do not fit their lights", remedy, odd)
    if explained > (0.3 if count > 8 else 0.7):
        return Finding("order", "ok", "each photograph fits its light")
    if count > 8 and _neighbours_agree(products, vectors):
        return Finding(
            "order", "unknown", "gloss outweighs the relief, but photographs under near lights are alike"
        )
    message = f"the photographs are in the wrong order: their lights explain {explained:.0%} of the shading"
    return Finding("order", "fault", message, remedy)


def _neighbours_agree(products: Array, vectors: Array) -> bool:
    """Whether the photograph under the nearest light is, as a rule, among the most alike."""
    likeness = products / np.sqrt(np.outer(*[np.diag(products)] * 2) + 1e-60)
    nearest = (vectors @ vectors.T - 9 * np.eye(len(vectors))).argmax(1)
    return bool((likeness > likeness[np.arange(len(vectors)), nearest][:, None]).mean() < 0.3)
