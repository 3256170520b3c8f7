"""Drops the digits of a crop that lie far below its own finest detail, so that a file need not hold them."""

from __future__ import annotations

import math

import numpy as np

from ..arrays import Array, Floats, Mask

_SAMPLED_LINES = 16
"""Rows, and columns, on which the detail is judged."""
_CALM = 0.25
"""The quantile of the curvatures that counts, so that the calm parts of a crop keep their detail too."""
_STEPS_PER_CURVATURE = 2
"""At least. Rounding then adds under 1.3% to the variance of a Gaussian texture's finest detail."""
_FINEST = 2**-12
"""No step is finer than this share of the values themselves, which is about what a good camera resolves."""
_LEAST_STEP = 2.0**-100


def rounded(plane: Array, mask: Mask | None) -> Floats:
    """A copy in multiples of one power of two. Only the pixels in the `mask` decide which."""
    across, down = _step(plane, mask), _step(plane.T, None if mask is None else mask.T)
    # The number of steps in the largest value, and in 1, must fit a float.
    if not (step := min(across, down)) > max(1.0, float(np.abs(plane).max())) * _LEAST_STEP:
        return plane.astype(np.float32)
    step = 2.0 ** math.floor(math.log2(step))
    # Adding zero turns a negative zero into the usual one.
    return np.rint(plane * np.float32(1 / step)) * np.float32(step) + np.float32(0)


def _step(plane: Array, mask: Mask | None) -> float:
    """The largest that the rows allow, or 0 if too little of them is in the mask."""
    rows = np.arange(len(plane)) if mask is None else np.flatnonzero(mask.any(1))
    rows = rows[:: max(len(rows) // _SAMPLED_LINES, 1)]
    values = plane[rows] if mask is None else np.where(mask[rows], plane[rows], np.nan)
    curvatures = np.abs(np.diff(values, 2))
    if not (curvatures := curvatures[np.isfinite(curvatures)]).size:
        return 0.0
    rank = int(_CALM * curvatures.size)
    calm, size = np.partition(curvatures, rank)[rank], np.abs(values[np.isfinite(values)])
    return max(float(calm) / _STEPS_PER_CURVATURE, _FINEST * float(np.median(size)))
