"""Lambert's law fitted to a few hundred pixels, to judge how well a capture obeys it.

`recover` is no judge of that: it explains away gloss and odd lamps, which are what is being looked for.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Floats

_ROUNDS = 4
_SHADOW = 0.3
"""Of a pixel's median: a darker sample may be in shadow, and counts less."""
_OUTLIER = 0.1
"""Of a pixel's median: a sample with this residual counts half."""
_TINY = 1e-6


@dataclass(frozen=True)
class LambertFit:
    """Of (N, pixels) values."""

    predicted: Floats
    """(N, pixels)."""
    albedo: Floats
    """(pixels,)."""


def fit_lambert(sample: Floats, vectors: Array) -> LambertFit:
    """Reweighted least squares with Cauchy's weights. Samples that are not finite are left out."""
    usable = np.isfinite(sample)
    values, vectors = np.where(usable, sample, np.float32(0)), vectors.astype(np.float32)
    scale = np.maximum(median(values, 0), _TINY * max(float(abs(values).max()), 1e-20))
    values /= scale
    weights = unshadowed = usable * np.clip(values / _SHADOW, 1e-3, 1) ** 2
    squares = (vectors[:, :, None] * vectors[:, None]).reshape(-1, 9)
    for _ in range(_ROUNDS):
        matrices = (weights.T @ squares).reshape(-1, 3, 3).astype(float)
        matrices += _TINY * (np.trace(matrices, axis1=1, axis2=2) + _TINY)[:, None, None] * np.eye(3)
        scaled_normals = np.linalg.solve(matrices, ((weights * values).T @ vectors)[..., None])[..., 0]
        predicted = np.maximum(vectors @ scaled_normals.T.astype(np.float32), 0)
        weights = unshadowed / (1 + ((values - predicted) / _OUTLIER) ** 2)
    return LambertFit(predicted * scale, (np.linalg.norm(scaled_normals, axis=1) * scale).astype(np.float32))


def median(values: Array, axis: int = -1) -> Array:
    """The upper median. NumPy sorts with SIMD, which is several times quicker here than `np.median`."""
    return np.sort(values, axis).take(values.shape[axis] // 2, axis)
