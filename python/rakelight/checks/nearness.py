"""Lamps that are near the sample, and have no distance."""

from __future__ import annotations

import numpy as np

from .. import _core
from ..stereo.lambert_fit import median
from .evidence import Evidence
from .findings import Finding

_NEAR = 12.0
"""Widths of the frame. Lamps this far away tilt a level sample by about seven degrees at its edges."""
_AGREEMENT = 0.6
"""The share of the photographs' gradients that the lamps' directions must explain."""
_SAMPLED_VALUES, _FEWEST_PIXELS, _MOST_PIXELS = 30_000, 100, 3000
_GRAZING = 75.0
"""The slant beyond which shadows hide the gradient."""
_DARK, _FILLED = 0.1, 0.8
"""A pixel under this share of the median is background. The sample must fill this share of the frame."""
_SMALLEST = 32
_PLASTIC = 1.324717957244746
"""Steps of its powers spread points evenly over a square, and follow no period of the sample."""
_FARTHEST_FACTOR = 1.5
"""Of the logarithm of a photograph over the mean: shadows and highlights count no more than this."""


def nearness(evidence: Evidence) -> Finding:
    """A near lamp's photograph brightens toward it: its logarithm's slope is 3 sin(slant) / distance."""
    capture = evidence.capture
    if all(light.distance for light in evidence.lights):
        return Finding("distance", "ok", "the lamps' distances are given, and are allowed for")
    judged = np.flatnonzero(evidence.slants <= _GRAZING)
    pixels = min(max(_SAMPLED_VALUES // len(capture), _FEWEST_PIXELS), _MOST_PIXELS)
    spread = np.arange(pixels)[:, None] / (_PLASTIC, _PLASTIC**2) % 1
    at = np.sort(np.ravel_multi_index(tuple((spread * capture.shape).astype(int).T), capture.shape))
    values = np.nan_to_num(
        _core.gather(capture.stack.for_core, at.astype(np.uintp)), nan=1, posinf=0, neginf=0
    )
    values = values[np.array(evidence.kept)[judged]]
    unseen = Finding(
        "distance", "unknown", "only a level sample that fills the frame shows the lamps' distance"
    )
    if len(judged) < 3 or min(capture.shape) < _SMALLEST or not (values.mean(1) > 0).all():
        return unseen
    values /= values.mean(1, keepdims=True)
    shared = values.mean(0)
    lit = (shared > _DARK * max(float(median(shared)), 1)) & (
        True if capture.mask is None else capture.mask.ravel()[at]
    )
    if lit.mean() < _FILLED:
        return unseen

    rows, columns = np.divmod(at[lit], capture.shape[1])
    design = np.column_stack([columns / max(capture.shape), -rows / max(capture.shape), np.ones(len(rows))])
    logs = np.log(np.maximum(values[:, lit] / shared[lit], 1e-9)).clip(-_FARTHEST_FACTOR, _FARTHEST_FACTOR)
    gradients = (logs @ np.linalg.pinv(design).T)[:, :2]
    toward = evidence.vectors[judged, :2] - evidence.vectors[judged, :2].mean(0)
    along = float(np.vdot(gradients, toward))
    agrees = along**2 > _AGREEMENT * np.vdot(gradients, gradients) * np.vdot(toward, toward)
    widths = 3 * float(np.vdot(toward, toward)) / along if along > 0 else np.inf
    if widths > _NEAR or not agrees:
        return Finding("distance", "ok", "no photograph is clearly brighter on its lamp's side")
    in_mm = f" or {widths * max(capture.shape) * capture.pixel_size:.0f} mm" if capture.pixel_size else ""
    return Finding(
        "distance",
        "warning",
        f"the lamps look near, about {widths:.1f} widths of the frame{in_mm} away, "
        "unless the sample is domed: each photograph is brightest on its lamp's side",
        "give --distance and --pixel-size, or calibrate with a white card; --flatten suits a flat sample",
    )
