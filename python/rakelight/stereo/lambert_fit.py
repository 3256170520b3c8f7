"""Lambert's law fitted to a few hundred pixels, to judge how well a capture obeys it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .. import _core
from ..arrays import Array, Floats, packed

_TINY = 1e-6
"""Of the brightest sample: a pixel's median counts as at least this."""


@dataclass(frozen=True)
class LambertFit:
    """Of (N, pixels) values."""

    predicted: Floats
    """(N, pixels)."""
    albedo: Floats
    """(pixels,)."""


def fit_lambert(sample: Floats, vectors: Array) -> LambertFit:
    """Reweighted least squares with Cauchy's weights. Samples that are not finite are left out."""
    finite = np.where(np.isfinite(sample), sample, np.float32(0))
    usual = np.maximum(median(finite, 0), _TINY * max(float(abs(finite).max()), 1e-20))
    fit = LambertFit(np.empty(sample.shape, np.float32), np.empty_like(usual, np.float32))
    _core.fit_lambert(packed(sample), packed(usual), packed(vectors), fit.predicted, fit.albedo)
    return fit


def median(values: Array, axis: int = -1) -> Array:
    """The upper median. NumPy sorts with SIMD, which is several times quicker here than `np.median`."""
    return np.sort(values, axis).take(values.shape[axis] // 2, axis)
