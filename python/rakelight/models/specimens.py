"""What a model keeps of each class: a bounded set of crops of its surfaces and photographs."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import pairwise, product
from typing import Any, TypeAlias

import numpy as np

from ..arrays import Array, Bytes, Floats, Mask, bounds, empty, intersection, mask_of, packed
from ..data.capture import Capture
from ..data.colour import write_luminance
from ..data.gloss import Gloss
from ..data.light import Light, directions
from ..data.painting import Painting
from ..data.photograph import Photograph
from ..data.specimen import Specimen
from ..data.stack import Stack
from ..data.surface import Surface
from ..errors import InputError
from ..filters import gaussian
from ..io.models import LONGEST_CROP
from .photographs import as_photograph
from .rounding import rounded

Part: TypeAlias = Capture | Surface | Photograph | Painting | Array | str | os.PathLike[str]
Source: TypeAlias = Part | Iterable[Part]
Window: TypeAlias = tuple[slice, slice]

_CROPS_PER_PART = 4
_FULL_CROPS = 16
"""A class keeps the area of this many full crops at most."""
_SHORTEST = 128
_MOST_PARTS = _FULL_CROPS * (LONGEST_CROP // _SHORTEST) ** 2
_MOST_PHOTOGRAPHS = 6
"""Of one capture."""
_FLAT = 0.004
"""A slope, or a contrast of albedo, that a camera's noise alone can give."""
_WHITE_OVER_MEAN = 8
"""A highlight that is brighter than this many times its photograph's mean is kept clipped."""


def crops_of(source: Source, recover: Callable[[Capture], Surface], with_photographs: bool) -> list[Specimen]:
    """Crops spread over each part of a class. The parts are read one at a time."""
    parts = _parts(source)
    if len(parts) > _MOST_PARTS:
        raise InputError(f"{len(parts)} captures is past the limit of {_MOST_PARTS} for one class")
    side = min(LONGEST_CROP, int(LONGEST_CROP * math.sqrt(_FULL_CROPS / len(parts))))
    count = min(max(_FULL_CROPS // len(parts), 1), _CROPS_PER_PART)
    crops = []
    for index in range(len(parts)):
        crops += _crops_of_part(parts[index], side, count, recover, with_photographs)
    return crops


def _parts(source: Source) -> Sequence[Any]:
    if isinstance(source, np.ndarray):
        is_stack = source.ndim == 4 or (source.ndim == 3 and source.shape[-1] not in (1, 3, 4))
        return list(source) if is_stack else [source]
    if isinstance(source, Capture | str | os.PathLike) or hasattr(source, "__array__"):
        return [source]
    lazy = hasattr(source, "__len__") and hasattr(source, "__getitem__") and not hasattr(source, "keys")
    parts: Any = source if lazy else list(source) if isinstance(source, Iterable) else [source]
    if not len(parts):
        raise InputError("a class is trained from captures, surfaces or photographs, and has none")
    return parts


def _crops_of_part(
    part: Any, side: int, count: int, recover: Callable[[Capture], Surface], with_photographs: bool
) -> list[Specimen]:
    painting = part if isinstance(part, Painting) else None
    part = painting.source if painting else part
    if not isinstance(part, Capture | Surface):
        part = as_photograph(part)
        mask = _usable(part.mask, painting.mask if painting else None)
        windows = _spread(part.shape, mask, side, count)
        return [replace(_of_photograph(part, mask, each), painted=bool(painting)) for each in windows]
    surface = part if isinstance(part, Surface) else painting.surface if painting else recover(part)
    assert surface
    mask = _usable(surface.measured, painting.mask if painting else None)
    crops = []
    for window in _spread(surface.shape, mask, side, count):
        crop = _of_surface(surface, mask, window, painted=bool(painting))
        if with_photographs and isinstance(part, Capture):
            chosen = _varied(part.lights)
            stack = part.stack.crop(*window).select(chosen)
            photographs, white = _as_bytes(stack.decode(0, len(chosen)))
            crop = replace(
                crop, photographs=photographs, white=white, lights=tuple(part.lights[k] for k in chosen)
            )
        crops.append(crop)
    return crops


def _usable(first: Mask | None, second: Mask | None) -> Mask | None:
    mask = intersection(first, second)
    if mask is not None and not mask.any():
        raise InputError("has no pixel that could be measured; it is black or saturated all over")
    return mask


def _spread(shape: tuple[int, ...], mask: Mask | None, side: int, count: int) -> list[Window]:
    """At most `count` windows of at most `side` pixels, which are well covered and lie far apart."""
    box = [slice(0, length) for length in shape] if mask is None else bounds(mask)
    cuts = [np.linspace(s.start, s.stop, math.ceil((s.stop - s.start) / side) + 1).astype(int) for s in box]
    rows, columns = ([slice(*ends) for ends in pairwise(edges.tolist())] for edges in cuts)
    windows = list(product(rows, columns))
    if mask is not None:
        cover = [np.count_nonzero(mask[window]) for window in windows]
        windows = [window for window, area in zip(windows, cover, strict=True) if area >= max(cover) / 4]
    corners = np.array([[rows.start, columns.start] for rows, columns in windows])
    return [windows[k] for k in sorted(_far_apart(corners, count))]


def _far_apart(points: Array, count: int) -> list[int]:
    """From the middle, each next point is the farthest from those taken."""
    taken = [int(np.linalg.norm(points - points.mean(0), axis=1).argmin())]
    while len(taken) < min(count, len(points)):
        taken.append(int(np.linalg.norm(points[:, None] - points[taken], axis=2).min(1).argmax()))
    return taken


def _varied(lights: Sequence[Light]) -> list[int]:
    """The photographs that are kept of a capture."""
    if len(lights) <= _MOST_PHOTOGRAPHS:
        return list(range(len(lights)))
    # Grazing lamps would be chosen first, and they are the least typical.
    usual = np.argsort([light.slant for light in lights], kind="stable")[
        : max(len(lights) * 4 // 5, _MOST_PHOTOGRAPHS)
    ]
    return sorted({int(usual[k]) for k in _far_apart(directions(lights)[usual], _MOST_PHOTOGRAPHS)})


def _of_surface(surface: Surface, mask: Mask | None, window: Window, painted: bool) -> Specimen:
    inside = mask_of(None if mask is None else mask[window].copy(), surface.p[window].shape)

    def kept(plane: Floats) -> Floats:
        return rounded(plane[window], inside)

    p, q, albedo = map(kept, (surface.p, surface.q, surface.albedo))
    if inside is not None:
        # The outside gets the inside's means, so that filters see no edge there.
        for field in p, q, albedo:
            field[~inside] = field[inside].mean()
    chroma = None if surface.chroma is None else np.stack(list(map(kept, surface.chroma)))
    gloss = surface.gloss_for_core and Gloss.unchecked(*map(kept, surface.gloss_for_core))
    residual = kept(surface.residual) if painted else None
    crop = Surface.unchecked(
        p=p,
        q=q,
        albedo=albedo,
        mask=inside,
        chroma=chroma,
        gloss=gloss,
        fit_residual=residual,
        lights=surface.lights,
        acquisition=surface.acquisition,
    )
    return Specimen(
        surface.acquisition, crop, np.empty((0, *p.shape), np.uint8), (), chroma, inside, painted=painted
    )


def _of_photograph(photograph: Photograph, mask: Mask | None, window: Window) -> Specimen:
    stack = Stack.of(photograph.levels[window][None], photograph.acquisition)
    image, chroma = stack.decode(0, 1), stack.chroma
    finite = np.isfinite(image[0])
    inside = mask_of(finite if mask is None else finite & mask[window], finite.shape)
    # A grey picture is often saved in three equal channels.
    if chroma is not None:
        chroma = (
            None if abs(chroma - 1).max() < 1e-3 else np.stack([rounded(each, inside) for each in chroma])
        )
    photographs, white = _as_bytes(image)
    return Specimen(photograph.acquisition, None, photographs, (), chroma, inside, white)


def _as_bytes(images: Floats) -> tuple[Bytes, float]:
    """(N, H, W) linear values in sRGB, and the value that its white stands for."""
    images = (
        np.nan_to_num(images, copy=False, posinf=0, neginf=0) if not np.isfinite(images.sum()) else images
    )
    white = max(min(float(images.max()), _WHITE_OVER_MEAN * float(images.mean((1, 2)).max())), 1e-20)
    out = empty(images.shape, np.uint8)
    for image, levels in zip(images, out, strict=True):
        write_luminance(packed(image[..., None]), (white, False), levels)
    return out, white


def surfaces_of(specimens: list[Specimen]) -> list[Surface]:
    """For a method that cannot learn from photographs alone."""
    surfaces = [specimen.surface for specimen in specimens if specimen.surface]
    if len(surfaces) < len(specimens):
        raise InputError(
            "this method learns from captures or surfaces, and not from photographs without lights"
        )
    return surfaces


def area_of(specimens: list[Specimen]) -> int:
    """The pixels that a class is learnt from."""
    return sum(
        math.prod(each.shape) if each.mask is None else int(np.count_nonzero(each.mask)) for each in specimens
    )


def weakness(specimens: list[Specimen]) -> str | None:
    """Why a class will be learnt poorly, if it will. A painted class may be small, and smooth."""
    if any(specimen.painted for specimen in specimens):
        return None
    if (area := area_of(specimens)) < _SHORTEST**2:
        return f"is too small to learn well from: {area} pixels, where {_SHORTEST} x {_SHORTEST} are wanted"
    if not any(map(_has_texture, specimens)):
        return (
            "is too flat to learn from: it shows neither relief nor markings; lower the lamps, or move closer"
        )
    return None


def _has_texture(specimen: Specimen) -> bool:
    def texture(field: Array) -> float:
        """Without the noise of single pixels, and without the slow trend."""
        return float((gaussian(field, 1.5) - gaussian(field, 16))[::3, ::3].std())

    if not (surface := specimen.surface):
        image = specimen.photographs[0].astype(np.float32)
        return texture(image) > _FLAT / 2 * image.mean()
    return (
        texture(surface.p) > _FLAT
        or texture(surface.q) > _FLAT
        or texture(surface.albedo) > _FLAT * abs(surface.albedo.mean())
    )
