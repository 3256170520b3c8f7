"""Colour as a luminance for each photograph and one chroma for all of them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import DTypeLike

from .. import _core
from ..arrays import Array, Encoding, Floats, empty, packed

LUMINANCE = (0.2126, 0.7152, 0.0722)
"""Of linear red, green and blue (ITU-R BT.709)."""
NEUTRAL: tuple[float, float, float] = (1.0, 1.0, 1.0)
Unlit: TypeAlias = float | tuple[Array, Encoding]
"""What a camera gives with the lamps off: a linear black level, or the (H, W, 1 or 3) levels of a frame."""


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
    rgb = _as_rgb(levels)
    if sums is None or sums.unlit is None:
        _core.luminance(rgb, encoding, can_clip, balance, out, None if sums is None else sums.planes)
        return
    _core.luminance(rgb, encoding, can_clip, balance, out, None)
    _core.add_lit_colour(rgb, encoding, can_clip, balance, sums.unlit, sums.planes)


def write_luminances(
    images: Array, dtype: DTypeLike, encoding: Encoding, out: Array, can_clip: bool
) -> Floats:
    """`write_luminance` for (N, H, W, 3) levels that are read as `dtype`. Returns their chroma."""
    if images.dtype == dtype and images.flags.c_contiguous and images.flags.aligned:
        chroma = empty((2, *out.shape[1:]))
        _core.luminance_and_chroma(images.reshape(len(images), -1, 3), encoding, can_clip, out, chroma)
        return chroma
    # These must be converted, and one at a time takes less memory.
    sums = ChromaSums(out.shape[1:])
    for image, luminance in zip(images, out, strict=True):
        write_luminance(packed(image, dtype), encoding, luminance, can_clip=can_clip, sums=sums)
    return sums.finish()


def _as_rgb(levels: Array) -> Array:
    return packed(
        levels if levels.shape[2] == 3 else np.broadcast_to(levels, (*levels.shape[:2], 3)), levels.dtype
    )


def stored_as(dtype: np.dtype[np.generic]) -> tuple[Encoding, str]:
    """The encoding of what `write_luminance` puts into this type, and how a clipped sample is marked."""
    if dtype == np.uint8:
        return (255.0, True), "at white"
    return (_core.WHITE_OF_16_BIT_LUMINANCE if dtype == np.uint16 else 1.0, False), "lowest bit"


class ChromaSums:
    """Collects the colour of photographs one by one, so that they need not be held.

    Add them from one thread and in a fixed order, or the rounding would differ between runs.
    """

    def __init__(self, shape: tuple[int, ...], unlit: Unlit | None = None) -> None:
        """`unlit` is taken from each photograph first, since its colour would tint them."""
        self.unlit = (_as_rgb(unlit[0]), unlit[1]) if isinstance(unlit, tuple) else unlit
        self.planes = (empty((2, *shape)), empty(shape))
        _core.clear_chroma(self.planes)

    def finish(self) -> Floats:
        """(2, H, W): red over luminance, and blue over luminance."""
        _core.finish_chroma(self.planes)
        return self.planes[0]


def coloured(luminance: Floats, chroma: Floats) -> Floats:
    """(H, W, 3) linear RGB."""
    out = empty((*luminance.shape, 3))
    _core.coloured(packed(luminance), chroma, out)
    return out
