"""The separate peaks of a map. One defect raises many cells, and the wider filters echo it nearby."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import scipy

from ...arrays import Array, Floats, Mask
from .scorer import CELL, Reading

_FOOT = 0.75
"""Cells above this score join the peak that they touch."""
_SHOULDER = 0.5
"""A peak that is joined to a higher one above this share of its own height is a part of that one."""
_ECHO = 0.5
_ECHO_REACH = 12
"""In pixels of the level that found the echo: half of a line, or the rim of a blob."""
_TEXTURE_ECHO_REACH = 48
"""Texture is compared with that around it, so beside a smooth patch the rest seems rough."""
EIGHT_NEIGHBOURS = np.ones((3, 3), bool)


@dataclass(frozen=True, eq=False)
class Peak:
    score: float
    reading: Reading
    """The one that gave the score."""
    top: tuple[int, int]
    """The row and the column of its highest cell."""
    window: tuple[slice, slice]
    """The cells around `core`."""
    core: Mask
    """The cells above half of its score."""


def peaks_of(cells: Floats, winners: Array, readings: Sequence[Reading]) -> Iterator[Peak]:
    """Those above 1, the highest first."""
    islands, _ = scipy.ndimage.label(cells > _FOOT, EIGHT_NEIGHBOURS)
    windows = scipy.ndimage.find_objects(islands)
    above = np.flatnonzero(cells > 1)
    claimed = np.zeros(cells.shape, np.float32)
    """The score of the peak that each cell belongs to."""
    order = above[np.argsort(-cells.flat[above], kind="stable")]
    while order.size:
        row, column = divmod(int(order[0]), cells.shape[1])
        score, reading = float(cells[row, column]), readings[winners[row, column]]
        window = windows[islands[row, column] - 1]
        pieces, _ = scipy.ndimage.label(cells[window] > max(_SHOULDER * score, _FOOT), EIGHT_NEIGHBOURS)
        core = pieces == pieces[row - window[0].start, column - window[1].start]
        owner = float(claimed[window][core].max())
        reach = ((_ECHO_REACH if reading.is_shape else _TEXTURE_ECHO_REACH) << reading.level) // CELL
        near = claimed[max(row - reach, 0) : row + reach + 1, max(column - reach, 0) : column + reach + 1]
        if not owner and score > _ECHO * near.max():
            yield Peak(score, reading, (row, column), window, core)
        claimed[window][core] = np.maximum(claimed[window][core], score)
        order = order[claimed.flat[order] == 0]
