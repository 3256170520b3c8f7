"""Photographs, surfaces and specimens in the form that the default segmenter's core takes."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from .. import _core
from ..arrays import Array, Mask, encoding_of, linear, packed
from ..data.capture import Capture
from ..data.gloss import Gloss
from ..data.photograph import Photograph
from ..data.specimen import Specimen
from ..data.surface import Surface
from ..stereo.recovery import recover

_MATTE_SURFACES: WeakKeyDictionary[Capture, Surface] = WeakKeyDictionary()


def matte_surface(capture: Capture) -> Surface:
    """Kept as long as the capture is, since painting and labelling alternate on one capture."""
    if (surface := _MATTE_SURFACES.get(capture)) is None:
        surface = _MATTE_SURFACES[capture] = recover(capture, gloss=False)
    return surface


def without_outline(surface: Surface) -> Surface:
    """Stereo leaves the albedo 0 outside the mask. That step would swamp the features far into the sample."""
    if surface.mask is None:
        return surface
    usual = surface.albedo.mean(where=surface.mask, dtype=float)
    return Surface.unchecked(
        p=surface.p,
        q=surface.q,
        albedo=np.where(surface.mask, surface.albedo, np.float32(usual)),
        mask=surface.mask,
        chroma=surface.chroma,
        gloss=surface.gloss,
        fit_residual=surface.fit_residual,
    )


def image_of(photograph: Photograph) -> _core.ImageArgument:
    levels, acquisition = photograph.levels, photograph.acquisition
    return levels, encoding_of(levels.dtype, acquisition.response, acquisition.white_level)


def subject_of(source: Surface | list[Photograph], mask: Mask | None) -> _core.SubjectArgument:
    if isinstance(source, Surface):
        return (source.for_core, source.gloss_for_core, source.chroma, source.fit_residual), mask
    return list(map(image_of, source)), mask


def specimen_of(specimen: Specimen, pixel_size: float | None) -> dict[str, Any]:
    """For a model of this `pixel_size`."""
    surface, own_size = specimen.surface, specimen.acquisition.pixel_size
    # The bytes are sRGB, so a white level would bend them. Their true scale matters only where shade does.
    photographs = [(image, (255.0, True)) for image in specimen.photographs]
    if specimen.painted and not surface:
        photographs = [
            (linear(image, "srgb") * specimen.white, (1.0, False)) for image in specimen.photographs
        ]
    return {
        "surface": surface and surface.for_core,
        "gloss": surface and surface.gloss_for_core,
        "stereo_lights": [light.xyz for light in surface.lights] if surface else [],
        "photographs": photographs,
        "lights": [light.xyz for light in specimen.lights],
        "chroma": specimen.chroma,
        "residual": surface and surface.fit_residual,
        "mask": specimen.mask,
        "scale": own_size / pixel_size if own_size and pixel_size else 1.0,
    }


def resized(plane: Array, shape: tuple[int, ...], smooth: bool = True) -> Array:
    """A plane of floats at another size; or, unless `smooth`, one of any type by its nearest values."""
    if not smooth:
        rows, columns = (
            ((np.arange(new) + 0.5) * old / new).astype(int)
            for old, new in zip(plane.shape, shape, strict=True)
        )
        return plane.take(rows, 0).take(columns, 1)
    from PIL import Image

    return packed(
        np.asarray(Image.fromarray(packed(plane)).resize((shape[1], shape[0]), Image.Resampling.LANCZOS))
    )


def resized_photograph(photograph: Photograph, shape: tuple[int, ...]) -> Photograph:
    """In linear floats."""
    levels, acquisition = np.atleast_3d(photograph.levels), photograph.acquisition
    channels = [
        resized(linear(levels[..., k], acquisition.response, acquisition.white_level), shape)
        for k in range(levels.shape[2])
    ]
    return Photograph(channels[0] if len(channels) == 1 else np.dstack(channels))


def resized_surface(surface: Surface, shape: tuple[int, ...]) -> Surface:
    gloss = surface.gloss_for_core
    return Surface.unchecked(
        **{name: resized(getattr(surface, name), shape) for name in ("p", "q", "albedo")},
        mask=None,
        chroma=None
        if surface.chroma is None
        else np.stack([resized(plane, shape) for plane in surface.chroma]),
        gloss=gloss and Gloss.unchecked(*(resized(plane, shape) for plane in gloss)),
        fit_residual=None if surface.fit_residual is None else resized(surface.fit_residual, shape),
    )
