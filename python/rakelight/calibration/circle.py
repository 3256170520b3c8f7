"""The outline of a ball, to a fraction of a pixel."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..arrays import Array, Floats, Mask
from ..errors import InputError
from ..filters import gaussian

_SEARCH_SIDE = 400
_EDGE_POINTS = 20_000
_RAYS, _POINTS_ON_A_RAY = 360, 81
_OUT_OF_ROUND, _OUT_OF_ROUND_PIXELS = 0.06, 1.5
"""By how much of its radius, and how many pixels more, a drawn mask may depart from a disc."""
_SMALLEST_RADIUS, _LARGEST_RADIUS = 6, 0.52
"""In pixels of the reduced picture, and as a share of its shorter side."""
_LOG_FLOOR = 0.3
"""Of the mean. It keeps the logarithm from bringing out the noise in black."""
_HIGHLIGHTS_WITHIN = 0.85
"""Of the radius. A lamp on the horizon shows at 0.71."""
_SCATTER = 1 / 80
"""Radians by which an edge's direction is uncertain."""
_EDGE_TOP = 0.6
"""Of a ray's steepest slope: the edge is the centroid of what is steeper."""
_STRAY_EDGE = 0.15
"""Of the reach: an edge this far from the circle counts half."""
_AGREEING_WEIGHT, _AGREEING_RAYS = 0.3, 0.25
"""A ball has this weight on this share of the rays."""
_ROUNDS = 10
_NOT_FOUND = "no ball was found; give its circle (--circle X,Y,R) or put a mask.png of it in the folder"


class Circle(NamedTuple):
    """In pixels from the centre of the top left one, with y down, as image viewers give them."""

    x: float
    y: float
    radius: float


def circle_of_mask(mask: Mask) -> Circle:
    """The circle with the centroid and the area of a disc that was drawn."""
    rows, columns = mask.sum(1), mask.sum(0)
    x, y = (float(counts @ np.arange(len(counts)) / counts.sum()) for counts in (columns, rows))
    radius = float(np.sqrt(rows.sum() / np.pi))
    if (
        max(abs(np.count_nonzero(counts) / 2 - radius) for counts in (rows, columns))
        > _OUT_OF_ROUND * radius + _OUT_OF_ROUND_PIXELS
    ):
        raise InputError("the mask is not one whole disc; draw the ball alone, or give --circle X,Y,R")
    return Circle(x, y, radius)


def find_circle(background: Floats, highlights: Array) -> Circle:
    """The circle in a picture without highlights that holds most of the (x, y) `highlights`."""
    # The logarithm shows the rim of a dark ball against a dark ground.
    tones = np.log(np.maximum(background, 0) + _LOG_FLOOR * float(background.mean()) + 1e-9)
    step = max(round(max(tones.shape) / _SEARCH_SIDE), 1)
    x, y, radius = _vote(gaussian(tones, 1.2 * step)[::step, ::step], highlights / step)
    circle, tones = Circle(x * step, y * step, radius * step), gaussian(tones, max(0.7, step / 4))
    for reach in 3.0 * step + 2, 2.0 + step / 2, 2.0 + step / 2:
        circle = _refined(tones, circle, reach)
    return circle


def _vote(tones: Floats, highlights: Array) -> tuple[float, float, float]:
    """Hough's transform: each edge votes for the centres that lie along its gradient."""
    down, right = np.array(np.gradient(tones))
    strength, (rows, columns) = np.hypot(down, right), tones.shape
    y, x = np.nonzero(strength > max(np.quantile(strength, max(1 - _EDGE_POINTS / strength.size, 0.7)), 1e-4))
    if not len(y):
        raise InputError(_NOT_FOUND)
    # Faint edges count almost as much as strong ones: a rim is long, not bright.
    weight = np.tile(np.minimum(strength[y, x] / np.quantile(strength[y, x], 0.75), 1), 2)
    dy, dx = (np.outer([1, -1], part[y, x] / strength[y, x]) for part in (down, right))
    middle_x, middle_y = middle = np.median(highlights, 0)
    spread = np.quantile(np.hypot(*(highlights - middle).T), 0.75)
    from_highlights = np.hypot(np.arange(rows)[:, None] - middle_y, np.arange(columns) - middle_x)
    best = (0.0, 0.0, 0.0, 0.0)  # votes, x, y and radius
    for radius in np.arange(_SMALLEST_RADIUS, _LARGEST_RADIUS * min(rows, columns)):
        cy, cx = np.rint(y + radius * dy).astype(int).ravel(), np.rint(x + radius * dx).astype(int).ravel()
        seen = (cy >= 0) & (cy < rows) & (cx >= 0) & (cx < columns)
        votes = np.bincount((cy * columns + cx)[seen], weight[seen], rows * columns).reshape(rows, columns)
        # A large circle's votes scatter more, and it has more of them by chance.
        scatter = 1 + radius * _SCATTER
        votes = gaussian(votes, scatter) * scatter**2 / np.sqrt(radius)
        if votes.max() > best[0] and radius > spread:
            votes[from_highlights > _HIGHLIGHTS_WITHIN * radius] = 0
            row, column = np.unravel_index(votes.argmax(), votes.shape)
            best = max(best, (float(votes[row, column]), float(column), float(row), float(radius)))
    if not best[0]:
        raise InputError(_NOT_FOUND)
    return best[1:]


def _refined(tones: Floats, circle: Circle, reach: float) -> Circle:
    """Finds the steepest point along each ray, and fits the circle to those that agree."""
    angles, offsets = (
        np.linspace(0, 2 * np.pi, _RAYS, endpoint=False),
        np.linspace(-reach, reach, _POINTS_ON_A_RAY),
    )
    cos, sin, radii = np.cos(angles), np.sin(angles), circle.radius + offsets
    profiles = ndimage.map_coordinates(
        tones, [circle.y + np.outer(sin, radii), circle.x + np.outer(cos, radii)], order=1, mode="nearest"
    )
    slopes = abs(np.gradient(profiles, axis=1))
    peaks = np.maximum(slopes - _EDGE_TOP * slopes.max(1, keepdims=True), 0)
    found = peaks @ offsets / (peaks.sum(1) + 1e-30)
    clear = np.minimum(slopes.max(1) / (np.quantile(slopes.max(1), 0.7) + 1e-30), 1) ** 2
    design, weights = np.column_stack([cos, sin, np.ones(_RAYS)]), clear
    for _ in range(_ROUNDS):
        shift = np.linalg.lstsq(design * weights[:, None], found * weights)[0]
        weights = clear / (1 + ((found - design @ shift) / (_STRAY_EDGE * reach)) ** 2)
    if (weights > _AGREEING_WEIGHT).mean() < _AGREEING_RAYS:
        raise InputError(_NOT_FOUND)
    return Circle(*np.add(circle, shift).tolist())
