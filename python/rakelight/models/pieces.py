"""A surface as the recognizers' core takes it: at the model's pixel size, with its colour."""

from __future__ import annotations

import math

from .. import _core, limits
from ..arrays import Array, Floats, empty, packed
from ..data.surface import Surface
from ..errors import InputError

_SAME_SCALE = 0.01
"""Pixel sizes this close are not worth resampling."""
_COARSEST = 3
"""Pixels this many times the model's have lost most of what it measures."""
_SHORTEST = 64
"""The side of the smallest patch."""
_INSIDE = 0.95
"""A resampled pixel is in the mask where this share of it comes from there."""


def same_scale(one: float | None, other: float | None) -> bool:
    """A pixel size that is not stated is taken to be the other."""
    return one is None or other is None or math.isclose(one, other, rel_tol=_SAME_SCALE)


def as_piece(surface: Surface, pixel_size: float | None) -> _core.PieceArgument:
    """The measured pixels of `surface`, resampled if it states another pixel size."""
    p, q, albedo, mask = surface.for_core
    if surface.gloss is not None:
        albedo = albedo + surface.gloss.strength  # a metal has little else
    chroma = None if surface.chroma is None else (packed(surface.chroma[0]), packed(surface.chroma[1]))
    if same_scale(surface.pixel_size, pixel_size):
        return (p, q, albedo, mask), chroma

    assert surface.pixel_size
    assert pixel_size
    zoom = surface.pixel_size / pixel_size
    rows, columns = (int(side * zoom) for side in surface.shape)
    sizes = f"its pixels are {surface.pixel_size:g} mm and the model's {pixel_size:g} mm"
    if zoom > _COARSEST:
        raise InputError(f"the sample is too coarse: {sizes}; move closer, or check both pixel sizes")
    if min(rows, columns) < _SHORTEST:
        raise InputError(
            f"the sample is too small: {sizes}, so it needs {_SHORTEST / zoom:.0f} pixels a side"
        )
    limits.check_memory(8 * 4 * rows * columns, "converting the pixel size")

    def rescaled(field: Array) -> Floats:
        out = empty((rows, columns))
        _core.rescale_field(packed(field), zoom, out)
        return out

    fields = rescaled(p), rescaled(q), rescaled(albedo), None if mask is None else rescaled(mask) > _INSIDE
    return fields, None if chroma is None else (rescaled(chroma[0]), rescaled(chroma[1]))
