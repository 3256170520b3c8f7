"""Whether the good parts share a layout, and where each of them lies in it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ...arrays import Doubles
from .fields import Fields
from .registration import LARGEST_SHIFT, Placement, Registrar, shifting

_GOOD_MATCH = 0.5
"""Two pieces of one random material correlate by up to about 0.3 at their best shift and turn."""
_RIVAL = 0.9
"""A second shift that matches this nearly as well shows a repeating texture, and no layout."""
_MAJORITY = 0.7
"""The share of the other parts that must match the first."""


@dataclass(frozen=True, eq=False)
class Layout:
    shape: tuple[int, ...]
    """Of a frame that holds all the parts."""
    poses: dict[int, Doubles]
    """From that frame to each part that shares the layout, by the part's position in the list."""


def find_layout(count: int, fields_of: Callable[[int], Fields]) -> Layout | None:
    """The first part may be the odd one, so the second is tried too."""
    for reference in range(min(count - 1, 2)):
        if layout := _layout_like(reference, count, fields_of):
            return layout
    return None


def _layout_like(reference: int, count: int, fields_of: Callable[[int], Fields]) -> Layout | None:
    first = fields_of(reference)
    registrar, misses = Registrar(first), 0
    poses, shapes = {reference: np.eye(3)}, {reference: first.shape}
    for k in (k for k in range(count) if k != reference):
        part = fields_of(k)
        pyramid = part.pyramid()
        if _similar_size(part.shape, first.shape) and _is_unmistakable(found := registrar.search(pyramid)):
            poses[k], shapes[k] = registrar.refine(pyramid, found), part.shape
        elif (misses := misses + 1) > (1 - _MAJORITY) * (count - 1):
            return None
    corners = np.hstack([np.linalg.inv(poses[k]) @ _corners(shapes[k]) for k in poses])[:2]
    low, high = np.floor(corners.min(1)), np.ceil(corners.max(1))
    shape = tuple(int(length) + 1 for length in high - low)
    return Layout(shape, {k: poses[k] @ shifting(*low) for k in sorted(poses)})


def _similar_size(shape: tuple[int, ...], other: tuple[int, ...]) -> bool:
    return all(abs(a - b) <= LARGEST_SHIFT * max(a, b) for a, b in zip(shape, other, strict=True))


def _is_unmistakable(found: Placement) -> bool:
    return found.match > _GOOD_MATCH and found.rival < _RIVAL * found.match


def _corners(shape: tuple[int, ...]) -> Doubles:
    bottom, right = shape[0] - 1, shape[1] - 1
    return np.array([[0, 0, bottom, bottom], [0, right, 0, right], [1, 1, 1, 1.0]])
