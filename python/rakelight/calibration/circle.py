"""The outline of a ball, to a fraction of a pixel."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..arrays import Array, Floats, Mask
from ..errors import InputError
from ..filters import gaussian

_SEARCH_SIDE = 400
_EDGE_POINTS = 20_000
_RAYS = 360
_NOT_FOUND = "no ball was found; give its circle (--circle X,Y,R) or put a mask.png of it in the folder"


class Circle(NamedTuple):
    """In pixels from the centre of the top left one, with y down, as image viewers give them."""

    x: float
    y: float
    radius: float


def circle_of_mask(mask: Mask) -> Circle:
    rows, columns = mask.sum(1), mask.sum(0)
    x, y = (float(counts @ np.arange(len(counts)) / counts.sum()) for counts in (columns, rows))
    radius = float(np.sqrt(rows.sum() / np.pi))
    if max(abs(np.count_nonzero(counts) / 2 - radius) for counts in (rows, columns)) > 0.06 * radius + 1.5:
        raise InputError("the mask is not one whole disc; draw the ball alone, or give --circle X,Y,R")
    return Circle(x, y, radius)


def find_circle(background: Floats, highlights: Array) -> Circle:
    """The circle in a picture without highlights that holds most of the (x, y) `highlights`."""
    # The logarithm shows the rim of a dark ball against a dark ground.
    tones = np.log(np.maximum(background, 0) + 0.3 * float(background.mean()) + 1e-9)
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
    best = (0.0, 0.0, 0.0, 0.0)
    for radius in np.arange(6, 0.52 * min(rows, columns)):
        cy, cx = np.rint(y + radius * dy).astype(int).ravel(), np.rint(x + radius * dx).astype(int).ravel()
        seen = (cy >= 0) & (cy < rows) & (cx >= 0) & (cx < columns)
        votes = np.bincount((cy * columns + cx)[seen], weight[seen], rows * columns).reshape(rows, columns)
        votes = gaussian(votes, 1 + radius / 80) * (1 + radius / 80) ** 2 / np.sqrt(radius)
        reach = np.quantile(np.hypot(*(highlights - np.median(highlights, 0)).T), 0.75)
        if votes.max() > best[0] and radius > reach:
            mx, my = np.median(highlights, 0)
            votes[np.hypot(*np.ogrid[-my : rows - my - 0.5, -mx : columns - mx - 0.5]) > 0.85 * radius] = 0
            row, column = np.unravel_index(votes.argmax(), votes.shape)
            best = max(best, (float(votes[row, column]), float(column), float(row), float(radius)))
    if not best[0]:
        raise InputError(_NOT_FOUND)
    return best[1:]


def _interpolated(image: Floats, y: Array, x: Array) -> Array:
    y, x = np.clip(y, 0, image.shape[0] - 1.001), np.clip(x, 0, image.shape[1] - 1.001)
    top, left = y.astype(int), x.astype(int)
    upper, lower = (
        image[row, left] + (image[row, left + 1] - image[row, left]) * (x - left) for row in (top, top + 1)
    )
    return upper + (lower - upper) * (y - top)


def _refined(tones: Floats, circle: Circle, reach: float) -> Circle:
    """Finds the steepest point along each ray, and fits the circle to those that agree."""
    angles, offsets = np.linspace(0, 2 * np.pi, _RAYS, endpoint=False), np.linspace(-reach, reach, 81)
    cos, sin, radii = np.cos(angles), np.sin(angles), circle.radius + offsets
    profiles = _interpolated(tones, circle.y + np.outer(sin, radii), circle.x + np.outer(cos, radii))
    slopes = abs(np.gradient(profiles, axis=1))
    peaks = np.maximum(slopes - 0.6 * slopes.max(1, keepdims=True), 0)
    found = peaks @ offsets / (peaks.sum(1) + 1e-30)
    clear = np.minimum(slopes.max(1) / (np.quantile(slopes.max(1), 0.7) + 1e-30), 1) ** 2
    design, weights = np.column_stack([cos, sin, np.ones(_RAYS)]), clear
    for _ in range(10):
        shift = np.linalg.lstsq(design * weights[:, None], found * weights)[0]
        weights = clear / (1 + ((found - design @ shift) / (0.15 * reach)) ** 2)
    if (weights > 0.3).mean() < 0.25:
        raise InputError(_NOT_FOUND)
    return Circle(*np.add(circle, shift).tolist())
