"""The lamps' distances, from how their light falls off across a white card."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .. import _core
from ..arrays import Array
from ..data.light import Light

_OVERHEAD = 12.0
"""The slant below which a lamp has no side to be brighter on. It takes the median distance of the others."""
_FAR = 50.0
"""Widths of the frame from which a lamp's direction changes by under a degree across it."""
_NEAREST = 0.5
"""Widths. No fit starts or ends nearer."""
_SAME_RIG = 3.0
"""A distance that is this many times the median, or less, comes from a lamp that is aimed askew."""


def lamp_distances(
    trend: Array, lights: Sequence[Light], shape: tuple[int, ...], pixel_size: float
) -> list[float | None]:
    """In millimetres, from (lamps, rows, columns) of the card's brightness. All are None for far lamps.

    A lens's vignetting and a lamp's beam darken all edges alike, and a stain darkens every photograph alike.
    Only the distance makes each photograph brighter on its own lamp's side, so only that slope is fitted.
    """
    from scipy.optimize import least_squares

    judged, width = [k for k, light in enumerate(lights) if light.slant >= _OVERHEAD], max(shape) * pixel_size
    nodes = trend.shape[1:]
    if len(judged) < 3 or min(nodes) < 3:
        return [None] * len(lights)
    down, across = (
        np.linspace(-0.5, 0.5, count) * (side - 1) / max(shape)
        for count, side in zip(nodes, shape, strict=True)
    )
    x, y = np.meshgrid(across, -down)
    # The outermost nodes are extrapolated, and may be off the card.
    x, y, seen = x[1:-1, 1:-1], y[1:-1, 1:-1], np.log(trend[judged, 1:-1, 1:-1], dtype=float)
    to_slopes = np.linalg.pinv(np.column_stack([x.ravel(), y.ravel(), np.ones(x.size)]))[:2].T

    def misfits(nearnesses: Array) -> Array:
        """A nearness is one over the distance in widths, so that a far lamp's is 0."""
        expected = [
            _core.falloff_on_a_plane(lights[k], nearness / max(shape), nodes, shape)[1:-1, 1:-1]
            for k, nearness in zip(judged, nearnesses, strict=True)
        ]
        slopes = (seen - np.log(expected)).reshape(len(judged), -1) @ to_slopes
        return (slopes - slopes.mean(0)).ravel()

    start = np.full(len(judged), 1 / _FAR)
    nearnesses = least_squares(misfits, start, bounds=(-1 / _NEAREST, 1 / _NEAREST)).x
    usual = float(np.median(nearnesses))
    if usual < 1 / _FAR:
        return [None] * len(lights)
    found = {
        k: each
        for k, each in zip(judged, nearnesses, strict=True)
        if 1 / _SAME_RIG < each / usual < _SAME_RIG
    }
    return [width / float(found.get(k, usual)) for k in range(len(lights))]
