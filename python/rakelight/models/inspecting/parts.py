"""Whatever users give as a part, made into fields."""

from __future__ import annotations

import os
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from ... import _core, limits
from ...arrays import Array, Floats, Mask, grey_or_colour, mask_of, packed
from ...data.acquisition import Acquisition
from ...data.capture import Capture
from ...data.light import TOP_LEFT
from ...data.photograph import Photograph
from ...data.stack import Stack
from ...data.surface import Surface
from ...errors import InputError
from ...io.images import read_photograph, usual_acquisition
from ...stereo.recovery import recover
from .fields import Fields

PartLike: TypeAlias = Capture | Surface | Photograph | ArrayLike | str | os.PathLike[str]

SHORTEST_SIDE = 32
_DARK_FLOOR = 0.05
"""Added to brightness over its mean before the logarithm, which would magnify the noise of shadows."""
_STEEPEST = 3.0
"""72 degrees. Stereo gives steeper slopes only where it has failed."""
_ROBUST_FROM = 5
"""Lights. With fewer, setting a sample aside leaves none to spare, and found no more defects for its time."""
_SAMPLE = 4096
"""Pixels that a mean is taken from."""
_LONGEST_PICTURE = 4096
_SCALE_TOLERANCE = 0.1
_LEAST_AREA = 16 * 16


@dataclass(frozen=True, eq=False)
class Part:
    fields: Fields
    acquisition: Acquisition
    exposures: tuple[float, ...]
    """The mean linear value of each photograph. A surface has none."""
    names: tuple[str, ...]
    """Of those photographs."""
    picture: Photograph
    """One photograph in grey, for the overlay."""


def read_part(source: PartLike, known: Acquisition | None) -> Part:
    """A path or an array is read as `known`, or else as such files and arrays usually are."""
    if isinstance(source, str | os.PathLike):
        source = read_photograph(source, known or usual_acquisition(source))
    if isinstance(source, Capture):
        _check_size(source.shape)
        # Gloss is found on some parts and not on others, which would make their albedos differ.
        method = "robust" if len(source) >= _ROBUST_FROM else "least_squares"
        fields = _surface_fields(recover(source, method, gloss=False), is_ours=True)
        return _photographed(fields, source.stack, source.acquisition, source.mask, source.names)
    if isinstance(source, Surface):
        _check_size(source.shape)
        picture = _thinned(source.render(TOP_LEFT, "self"), Acquisition())
        return Part(_surface_fields(source, is_ours=False), source.acquisition, (), (), picture)
    if isinstance(source, Photograph):
        return _from_photograph(source)
    levels = grey_or_colour(source, "the part", 2)
    if known is not None and levels.dtype.kind == "f":
        known = Acquisition(pixel_size=known.pixel_size)  # floats are linear already
    return _from_photograph(Photograph(levels, known or Acquisition()))


def _check_size(shape: tuple[int, ...]) -> None:
    limits.check_pixels(*shape[:2])
    if min(shape[:2]) < SHORTEST_SIDE:
        raise InputError(
            f"the part has {shape[1]} x {shape[0]} pixels; each side needs {SHORTEST_SIDE} or more"
        )


def _from_photograph(photograph: Photograph) -> Part:
    levels = grey_or_colour(photograph.levels, "the part", 2)
    _check_size(levels.shape)
    acquisition = replace(photograph.acquisition, channels=3 if levels.ndim == 3 else 1)
    stack, mask = Stack.of(levels[None], acquisition), mask_of(photograph.mask, levels.shape[:2])
    chroma = () if stack.chroma is None else tuple(stack.chroma)
    fields = Fields((_log_brightness(stack.decode(0, 1)[0], mask), *chroma), False, _cover(mask))
    return _photographed(fields, stack, acquisition, mask, ("the photograph",))


def _surface_fields(surface: Surface, is_ours: bool) -> Fields:
    slopes = [
        np.clip(slope, -_STEEPEST, _STEEPEST, out=slope if is_ours else None)
        for slope in (surface.p, surface.q)
    ]
    chroma = () if surface.chroma is None else tuple(surface.chroma)
    albedo = surface.albedo if is_ours else surface.albedo.copy()
    return Fields((_log_brightness(albedo, surface.mask), *slopes, *chroma), True, _cover(surface.mask))


def _cover(mask: Mask | None) -> Floats | None:
    return None if mask is None else packed(mask)


def _log_brightness(linear: Floats, mask: Mask | None) -> Floats:
    """It takes the place of `linear`."""
    # An odd step does not keep time with a colour mosaic or with most weaves.
    step = int(np.sqrt(linear.size / _SAMPLE)) | 1
    sample = linear[::step, ::step] if mask is None else linear[mask]
    _core.log_brightness(linear, _finite_mean(sample), _DARK_FLOOR)
    return linear


def _finite_mean(values: Array) -> float:
    finite = values[np.isfinite(values)]
    return float(finite.mean(dtype=float)) if finite.size else 0.0


def _photographed(
    fields: Fields, stack: Stack, acquisition: Acquisition, mask: Mask | None, names: tuple[str, ...]
) -> Part:
    # A saturated sample is NaN, and is at least white.
    exposures = np.nan_to_num(stack.sample(_SAMPLE, mask), nan=1.0, posinf=1.0, neginf=0.0).mean(
        1, dtype=float
    )
    white, srgb = stack.encoding
    shown = stack.levels[int(exposures.argmax()) if exposures[0] < exposures.max() / 2 else 0]
    picture = _thinned(shown, Acquisition("srgb" if srgb else "linear", white))
    return Part(fields, acquisition, tuple(exposures.tolist()), names, picture)


def _thinned(levels: Array, acquisition: Acquisition) -> Photograph:
    """A copy, since a camera's buffer may be written again before the overlay is drawn."""
    step = -(-max(levels.shape) // _LONGEST_PICTURE)
    return Photograph(levels[::step, ::step].copy(), acquisition)


def check_alike(part: Part, relief: bool, colour: bool, known: Acquisition, others: str) -> None:
    """Refuses a part that lacks what `others` have, or that is seen at another scale."""
    if part.fields.relief != relief:
        kinds = "a photograph", "a capture"
        raise InputError(f"it is {kinds[not relief]}, and must be {kinds[relief]} like {others}")
    if colour and not part.fields.chroma:
        raise InputError(f"it is grey, and must be in colour like {others}")
    sizes = part.acquisition.pixel_size, known.pixel_size
    if sizes[0] and sizes[1] and abs(sizes[0] / sizes[1] - 1) > _SCALE_TOLERANCE:
        raise InputError(
            f"its pixels are {sizes[0]:g} mm, and must be {sizes[1]:g} mm like those of {others}"
        )


def in_region(fields: Fields, region: Floats | None) -> Fields:
    """With only the region of interest covered."""
    if region is not None and region.shape != fields.shape:
        raise InputError(f"the part has shape {fields.shape}, and the region of interest has {region.shape}")
    fields = fields.within(region)
    if fields.cover is not None and fields.area < _LEAST_AREA:
        raise InputError(f"only {fields.area:.0f} pixels are left to inspect; widen the mask or the region")
    return fields
