"""What a model keeps of each class: a bounded set of crops of its surfaces."""

from __future__ import annotations

import math
from collections.abc import Iterable
from itertools import pairwise, product
from typing import Any, TypeAlias

import numpy as np

from ..arrays import Floats, bounds
from ..data.capture import Capture
from ..data.specimen import Specimen
from ..data.surface import Surface
from ..errors import InputError
from ..filters import gaussian
from ..stereo.recovery import as_surface

Source: TypeAlias = Capture | Surface | Iterable[Capture | Surface]

LONGEST = 512
_CROPS_PER_SURFACE = 4
_FULL_CROPS = 16
"""A class keeps the area of this many full crops at most."""
_SHORTEST = 128
_FLAT = 0.004
"""A slope, or a contrast of albedo, that a camera's noise alone can give."""
_MOST_SURFACES = _FULL_CROPS * (LONGEST // _SHORTEST) ** 2


def crops_of(source: Source, method: str) -> list[Specimen]:
    """Crops spread over each surface, recovered with `method` where need be, and the responses of those."""
    parts: list[Any] = (
        list(source) if isinstance(source, Iterable) and not isinstance(source, str) else [source]
    )
    if not parts or not all(isinstance(part, Capture | Surface) for part in parts):
        raise InputError("a class is trained from a Capture, a Surface or a list of them; see load_capture")
    if len(parts) > _MOST_SURFACES:
        raise InputError(f"{len(parts)} captures is past the limit of {_MOST_SURFACES} for one class")
    side = min(LONGEST, int(LONGEST * math.sqrt(_FULL_CROPS / len(parts))))
    count = min(max(_FULL_CROPS // len(parts), 1), _CROPS_PER_SURFACE)
    crops = [crop for part in parts for crop in _spread(as_surface(part, method), side, count)]
    return [
        Specimen(c.acquisition, c, np.empty((0, *c.shape), np.uint8), (), c.chroma, c.mask) for c in crops
    ]


def surfaces_of(specimens: list[Specimen]) -> list[Surface]:
    """For a method that cannot learn from photographs alone."""
    surfaces = [specimen.surface for specimen in specimens if specimen.surface]
    if len(surfaces) < len(specimens):
        raise InputError(
            "this method learns from captures or surfaces, and not from photographs without lights"
        )
    return surfaces


def weakness(specimens: list[Specimen]) -> str | None:
    """Why a class will be learnt poorly, if it will."""
    crops = surfaces_of(specimens)
    area = sum(crop.p.size if crop.mask is None else int(crop.mask.sum()) for crop in crops)
    if area < _SHORTEST**2:
        return f"is too small to learn well from: {area} pixels, where {_SHORTEST} x {_SHORTEST} are wanted"

    def texture(field: Floats) -> float:
        """Without the noise of single pixels, and without the slow trend."""
        return float((gaussian(field, 1.5) - gaussian(field, 16)).std())

    def has_texture(crop: Surface) -> bool:
        contrast = texture(crop.albedo) > _FLAT * abs(crop.albedo.mean())
        return bool(contrast or max(texture(crop.p), texture(crop.q)) > _FLAT)

    if not any(map(has_texture, crops)):
        return (
            "is too flat to learn from: it shows neither relief nor markings; lower the lamps, or move closer"
        )
    return None


def _spread(surface: Surface, side: int, count: int) -> list[Surface]:
    mask = surface.mask
    box = [slice(0, length) for length in surface.shape] if mask is None else bounds(mask)
    cuts = [np.linspace(s.start, s.stop, math.ceil((s.stop - s.start) / side) + 1).astype(int) for s in box]
    windows = list(product(*([slice(*ends) for ends in pairwise(edges)] for edges in cuts)))
    if mask is not None:
        cover = [np.count_nonzero(mask[window]) for window in windows]
        windows = [window for window, area in zip(windows, cover, strict=True) if area >= max(cover) / 2]
    # From the middle, each next crop is the farthest from those taken.
    corners = np.array([[rows.start, columns.start] for rows, columns in windows])
    taken = [int(np.linalg.norm(corners - corners.mean(0), axis=1).argmin())]
    while len(taken) < min(count, len(windows)):
        taken.append(int(np.linalg.norm(corners[:, None] - corners[taken], axis=2).min(1).argmax()))
    return [_levelled_outside(surface.crop(*windows[k])) for k in sorted(taken)]


def _levelled_outside(crop: Surface) -> Surface:
    """Gives the outside of the mask the inside's means, so that filters see no edge there."""
    if crop.mask is not None:
        for field in crop.p, crop.q, crop.albedo:
            field[~crop.mask] = field[crop.mask].mean()
    return crop
