"""Colour as a luminance for each photograph and one chroma for all of them."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import DTypeLike

from .. import _core
from ..arrays import Array, Encoding, Floats, empty, packed

LUMINANCE = (0.2126, 0.7152, 0.0722)
"""Of linear red, green and blue (ITU-R BT.709)."""
NEUTRAL: tuple[float, float, float] = (1.0, 1.0, 1.0)
_BAND_PIXELS = 2**17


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
    _core.luminance(_as_rgb(levels), encoding, can_clip, balance, out, None if sums is None else sums.planes)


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


def linear_colour(levels: Array, encoding: Encoding) -> Floats:
    """(H, W, 3) linear RGB from (H, W, 1 or 3) levels."""
    rgb = _as_rgb(levels)
    _core.decode_image((rgb.reshape(len(rgb), -1), encoding), out := empty((len(rgb), rgb[0].size)))
    return out.reshape(rgb.shape)


def stored_as(dtype: np.dtype[np.generic]) -> tuple[Encoding, str]:
    """The encoding of what `write_luminance` puts into this type, and how a clipped sample is marked."""
    if dtype == np.uint8:
        return (255.0, True), "at white"
    return (_core.WHITE_OF_16_BIT_LUMINANCE if dtype == np.uint16 else 1.0, False), "lowest bit"


class ChromaSums:
    """Collects the colour of photographs one by one, so that they need not be held.

    Add them from one thread and in a fixed order, or the rounding would differ between runs.
    """

    def __init__(self, shape: tuple[int, ...], room: Floats | None = None) -> None:
        """The sums lie in `room`, three floats a pixel, if it is given."""
        if room is None:
            self.planes = (empty((2, *shape)), empty(shape))
        else:
            planes = room.reshape(3, *shape)
            self.planes = (planes[:2], planes[2])
        _core.clear_chroma(self.planes)

    def finish(self) -> Floats:
        """(2, H, W): red over luminance, and blue over luminance."""
        _core.finish_chroma(self.planes)
        return self.planes[0]


class LitChromaSums:
    """`ChromaSums` of photographs less the colour that they have with the lamps off, which would tint it.

    It works in bands of rows, since a photograph in floats takes four times the memory of its bytes.
    """

    def __init__(self, shape: tuple[int, ...], unlit: Callable[[slice], Array]) -> None:
        """`unlit` gives the linear colour of some rows."""
        height = max(_BAND_PIXELS // shape[1], 1)
        spans = [slice(top, top + height) for top in range(0, shape[0], height)]
        # One large block goes back to the system afterwards, and many small ones would not.
        room = empty((*shape, 3))
        self._bands = [(rows, ChromaSums(room[rows].shape[:2], room[rows])) for rows in spans]
        self._unlit = unlit

    def add(self, levels: Array, encoding: Encoding, can_clip: bool, balance: Sequence[float]) -> None:
        """Takes one photograph, as `write_luminance` does."""
        for rows, sums in self._bands:
            lit = linear_colour(levels[rows], encoding)
            # A saturated channel stays at white, so that it is still known for one.
            lit -= self._unlit(rows) * (lit < _core.CEILING) if can_clip else self._unlit(rows)
            write_luminance(
                lit, (1.0, False), empty(lit.shape[:2]), can_clip=can_clip, balance=balance, sums=sums
            )

    def finish(self) -> Floats:
        """As `ChromaSums.finish`."""
        return np.concatenate([sums.finish() for _, sums in self._bands], 1)


def coloured(luminance: Floats, chroma: Floats) -> Floats:
    """(H, W, 3) linear RGB."""
    out = empty((*luminance.shape, 3))
    _core.coloured(packed(luminance), chroma, out)
    return out
