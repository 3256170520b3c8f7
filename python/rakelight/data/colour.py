"""Colour as a luminance for each photograph and one chroma for all of them."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .. import _core
from ..arrays import Array, Encoding, Floats, empty, packed

LUMINANCE = (0.2126, 0.7152, 0.0722)
"""Of linear red, green and blue (ITU-R BT.709)."""
NEUTRAL = (1.0, 1.0, 1.0)


def write_luminance(
    levels: Array,
    encoding: Encoding,
    out: Array,
    *,
    can_clip: bool = False,
    balance: Sequence[float] = NEUTRAL,
    sums: ChromaSums | None = None,
) -> None:
    """Writes the luminance of (H, W, 1 or 3) uint8, uint16 or float32 levels into `out`.

    `stored_as(out.dtype)` says what `out` then holds. Each channel is first multiplied by its `balance`.
    """
    rgb = packed(np.broadcast_to(levels, (*levels.shape[:2], 3)), levels.dtype)
    _core.luminance(rgb, encoding, can_clip, balance, out, None if sums is None else sums.planes)


def stored_as(dtype: np.dtype[np.generic]) -> tuple[Encoding, str]:
    """The encoding of what `write_luminance` puts into this type, and how a clipped sample is marked."""
    if dtype == np.uint8:
        return (255.0, True), "at white"
    return (65534.0 if dtype == np.uint16 else 1.0, False), "lowest bit"


class ChromaSums:
    """Collects the colour of photographs one by one, so that they need not be held.

    Add them from one thread and in a fixed order, or the rounding would differ between runs.
    """

    def __init__(self, shape: tuple[int, ...]) -> None:
        self.planes = (empty((2, *shape)), empty(shape))
        for plane in self.planes:
            plane.fill(0)

    def finish(self) -> Floats:
        """(2, H, W): red over luminance, and blue over luminance."""
        _core.finish_chroma(self.planes)
        return self.planes[0]


def coloured(luminance: Floats, chroma: Floats) -> Floats:
    """(H, W, 3) linear RGB."""
    out = empty((*luminance.shape, 3))
    _core.coloured(packed(luminance), chroma, out)
    return out
