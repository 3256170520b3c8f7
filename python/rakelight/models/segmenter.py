"""A class for every pixel of a photograph or a capture."""

from __future__ import annotations

import math
import os
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..arrays import Floats, Mask, intersection, mask_of
from ..data.acquisition import Acquisition
from ..data.capture import Capture
from ..data.light import Light, LightLike, as_light, nearest
from ..data.photograph import Photograph
from ..data.segmentation import Segmentation, blank_outputs, cell_grid
from ..data.specimen import Specimen
from ..data.surface import Surface
from ..errors import InputError, number
from ..stereo.recovery import recover
from .classifiers import PHOTOGRAPHS, SURFACES, Classifiers, common_pixel_size
from .model import Model
from .photographs import as_photograph, of_array
from .specimens import area_of, surfaces_of
from .subjects import (
    image_of,
    matte_surface,
    resized,
    resized_photograph,
    resized_surface,
    subject_of,
    without_outline,
)

Published = Callable[[Light], _core.Labeller]
"""The thesis's classifier for each light."""

_LIGHTS_KEPT = 8
_SMALLEST_IMAGE = 16
_SMALLEST_CLASS = 48
_SMALLEST_STROKE = 12
"""The sides, in pixels, of the smallest squares."""
_SAME_SCALE = 0.05
"""The default method bears a change of magnification, so one this small is not worth converting."""
_SCALES = (1 / 8, 3)
"""A query's pixel size over the model's. Coarser pixels than this have lost the texture."""
_VIEWS = [Light(0, 0), Light(30, 45), Light(150, 45), Light(270, 45)]
"""A model of plain photographs sees the photographs of a capture that are nearest to these lights."""


class Segmenter(Model[list[Specimen], Classifiers | Published]):
    """Labels each pixel with the material that it shows, under any light.

    Args:
        method: "default" needs no light, bears a camera that drifts, and answers -1 for what it has not
            seen. "gonzalez2002" is the thesis's model-based classifier as published.
        any_rotation: Whether pieces may lie at any angle. It needs the default method.

    Example:
        >>> model = Segmenter().fit({name: sample(name, size=192).capture() for name in ("linen", "oats")})
        >>> result = model.segment(sample("oats", seed=1, size=128).photograph((200, 60)))
        >>> result.names[result.labels[64, 64]]
        'oats'
    """

    TASK = "segment"
    METHODS = ("default", "gonzalez2002")

    def __init__(self, method: str = "default", any_rotation: bool = False) -> None:
        super().__init__(method)
        if any_rotation and method != "default":
            raise InputError(f"any_rotation needs the default method; {method} cannot follow a turned piece")
        self.any_rotation = bool(any_rotation)

    def segment(
        self,
        image: Photograph | Capture | Surface | ArrayLike | str | os.PathLike[str],
        light: LightLike | None = None,
        *,
        response: str | None = None,
        white_level: float | None = None,
        pixel_size: float | None = None,
        mask: ArrayLike | None = None,
        strictness: float = 0.5,
    ) -> Segmentation:
        """The class map of a photograph, or of a whole capture.

        Args:
            image: An (H, W) or (H, W, 3) array, a file, a `Photograph`, a capture or a surface. A Dask array
                gives a result of Dask arrays.
            light: Of a photograph. The default method needs it only to tell bumps from pits.
            response: By default a file has the model's, and an array is linear.
            white_level: By default a file or a 16-bit array has the model's.
            pixel_size: In millimetres. The image is converted to the model's, if that has one.
            mask: True on the pixels to label. The others get -1.
            strictness: From 0, which rejects only what is blank, to 1. A region is "none of these" where
                its novelty is over 0.5 / strictness.
        """
        trained, light = self._trained, None if light is None else as_light(light)
        if not 0 <= (strictness := number("strictness", strictness)) <= 1:
            raise InputError(f"strictness is {strictness:g}, and must be from 0 to 1")
        stated = {"response": response, "white_level": white_level, "pixel_size": pixel_size}
        if isinstance(image, Capture | Surface):
            return self._segment_capture(image, light, pixel_size, mask, strictness)
        if light is None and not isinstance(trained.ready, Classifiers):
            raise InputError(
                f"{self.method} needs the light: give its tilt and slant, or use the default method"
            )
        if hasattr(image, "__dask_graph__"):
            return self._segment_lazily(getattr(image, "data", image), light, stated, mask, strictness)
        photograph = as_photograph(image, self._known(image), **stated)
        inside = intersection(photograph.mask, mask_of(mask, photograph.shape))
        return self._labelled([photograph], photograph.acquisition.pixel_size, inside, light, strictness)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file at `path` for `load_model`. A failed write leaves an older file whole.

        It first learns to label captures too, if it has not yet, so that no reader of the file has to.
        """
        ready = self._trained.ready
        if isinstance(ready, Classifiers) and ready.has_surfaces:
            ready.of(SURFACES)
        super().save(path)

    @property
    def options(self) -> dict[str, Any]:
        """The constructor's arguments beside `method`."""
        return {"any_rotation": self.any_rotation}

    def _known(self, image: Any) -> Acquisition:
        """A query has the model's levels, but a pixel size only if it is stated."""
        return (
            replace(self.acquisition, pixel_size=None)
            if isinstance(image, str | os.PathLike)
            else self.acquisition
        )

    def _segment_capture(
        self,
        source: Capture | Surface,
        light: Light | None,
        pixel_size: float | None,
        mask: ArrayLike | None,
        strictness: float,
    ) -> Segmentation:
        classifiers = self._trained.ready
        if not isinstance(classifiers, Classifiers):
            raise InputError(f"{self.method} labels one photograph; give one, or use the default method")
        if light is not None:
            raise InputError("a capture has its own lights; give a light only with one photograph")
        inside = intersection(source.mask, mask_of(mask, source.shape))
        pixel_size = source.acquisition.stating(pixel_size=pixel_size).pixel_size
        subject: Surface | list[Photograph]
        if not classifiers.has_surfaces:
            if isinstance(source, Surface):
                raise InputError("this model learnt from plain photographs, so it cannot label a surface")
            chosen = dict.fromkeys(nearest(source.lights, view) for view in _VIEWS)
            subject = [Photograph(source.image(k, source.stack.chroma is not None)) for k in chosen]
        elif isinstance(source, Surface):
            subject = source
        elif classifiers.painted:
            subject = matte_surface(source)
        else:
            subject = recover(
                source, gloss=any(each.surface and each.surface.gloss for each in classifiers.specimens)
            )
        return replace(
            self._labelled(subject, pixel_size, inside, None, strictness), light=None, tilt_period=360
        )

    def _labelled(
        self,
        source: Surface | list[Photograph],
        pixel_size: float | None,
        mask: Mask | None,
        light: Light | None,
        strictness: float,
    ) -> Segmentation:
        """At the model's pixel size, and then brought back to the query's."""
        source = without_outline(source) if isinstance(source, Surface) else source
        shape = source.shape if isinstance(source, Surface) else source[0].shape
        scale = self._scale(pixel_size)
        if scale == 1:
            return self._at_model_scale(source, shape, mask, light, strictness)
        size = _scaled(shape, scale)
        source = (
            resized_surface(source, size)
            if isinstance(source, Surface)
            else [resized_photograph(each, size) for each in source]
        )
        found = self._at_model_scale(
            source, size, None if mask is None else resized(mask, size, smooth=False), light, strictness
        )
        labels, cells = resized(found.labels, shape, smooth=False), cell_grid(shape, found.cell)
        return replace(
            found,
            labels=labels if mask is None else np.where(mask, labels, np.int16(-1)),
            confidence_cells=resized(found.confidence_cells, cells, smooth=False),
            novelty_cells=resized(found.novelty_cells, cells, smooth=False),
        )

    def _scale(self, pixel_size: float | None) -> float:
        """By how much a query must be enlarged."""
        if (
            pixel_size is None
            or (own := self.pixel_size) is None
            or abs(math.log(pixel_size / own)) < _SAME_SCALE
        ):
            return 1
        if not _SCALES[0] <= pixel_size / own <= _SCALES[1]:
            raise InputError(
                f"the pixel size is {pixel_size:g} mm, and the model's is {own:g} mm; "
                "that is too far apart to convert, so train at this magnification"
            )
        return pixel_size / own

    def _at_model_scale(
        self,
        source: Surface | list[Photograph],
        shape: tuple[int, ...],
        mask: Mask | None,
        light: Light | None,
        strictness: float,
    ) -> Segmentation:
        _check_shape(shape)
        trained, period = self._trained, 360
        if isinstance(trained.ready, Classifiers):
            classifier = trained.ready.of(SURFACES if isinstance(source, Surface) else PHOTOGRAPHS)
            cell, out = classifier.CELL, blank_outputs(shape, classifier.CELL)
            estimate = classifier.segment(
                subject_of(source, mask), (light.xyz if light else None, strictness), out
            )
            if light is None:
                light, period = self._estimated(estimate)
        else:
            assert light and isinstance(source, list)
            labeller = trained.ready(light)
            cell, out = labeller.cell, blank_outputs(shape, labeller.cell)
            labeller.segment(image_of(source[0]), out)
            if mask is not None:
                out[0][~mask] = -1
        return Segmentation(out[0], trained.names, light, period, out[1], out[2], cell)

    def _estimated(self, estimate: _core.Estimate) -> tuple[Light | None, int]:
        """The light and the period of its tilt. Plain photographs teach nothing about light."""
        tilt, slant, sided, _ = estimate
        knows_light = any(
            specimen.surface for each in self._trained.classes.values() for specimen in each.specimens
        )
        return Light(tilt, slant) if knows_light else None, 360 if sided and knows_light else 180

    def _segment_lazily(
        self,
        image: Any,
        light: Light | None,
        stated: dict[str, Any],
        mask: ArrayLike | None,
        strictness: float,
    ) -> Any:
        from .chunked import Tiling, segment_lazily

        if (
            image.ndim not in (2, 3)
            or image.shape[2:] not in ((), (3,))
            or not np.isfinite(image.shape).all()
        ):
            raise InputError(
                f"the image has shape {image.shape}, and must be (H, W) or (H, W, 3) of known sizes"
            )
        _check_shape(image.shape[:2])
        acquisition = of_array(image.dtype, self.acquisition).stating(**stated)
        if self._scale(acquisition.pixel_size) != 1:
            raise InputError("a Dask array is not converted to the model's pixel size; resize it first")
        ready = self._trained.ready
        if isinstance(ready, Classifiers):
            ready.of(PHOTOGRAPHS)  # here, so that no worker trains it again
            tiling = Tiling(_core.Classifier.tiles(image.shape[:2]), _core.Classifier.CELL, wraps=False)
        else:
            assert light
            tiling = Tiling(ready(light).tiles(image.shape[:2]), ready(light).cell, wraps=True)
        label = partial(Segmenter._label_window, light=light, strictness=strictness, shape=image.shape[:2])
        return segment_lazily(
            self, label, tiling, image, acquisition, mask, self.names, light, self._estimated
        )

    def _label_window(
        self,
        window: Photograph,
        index: int,
        mean: float,
        out: _core.Outputs,
        *,
        light: Light | None,
        strictness: float,
        shape: tuple[int, ...],
    ) -> _core.Estimate | None:
        ready = self._trained.ready
        if isinstance(ready, Classifiers):
            subject, query = subject_of([window], window.mask), (light.xyz if light else None, strictness)
            return ready.of(PHOTOGRAPHS).segment_window(subject, query, shape, index, out)
        assert light
        ready(light).segment_window(image_of(window), shape, index, mean, out)
        return None

    @property
    def _keeps_photographs(self) -> bool:
        return self.method == "default"

    def _feature_set(self) -> str:
        return _core.Classifier.key() if self.method == "default" else "none"

    def _learn(self, specimens: list[Specimen]) -> list[Specimen]:
        """Both methods learn all classes together, so here a class is only checked."""
        if self.method != "default":
            _check_shape(max((surface.shape for surface in surfaces_of(specimens)), key=min))
            return specimens
        side = _SMALLEST_STROKE if specimens[0].painted else _SMALLEST_CLASS
        usable = [each for each in specimens if area_of([each]) >= _SMALLEST_STROKE**2]
        if area_of(usable) < side**2:
            raise InputError(f"is too small: it needs a region of about {side} x {side} pixels")
        if (
            not any(
                np.ptp(each.surface.albedo) + np.ptp(each.surface.p)
                if each.surface
                else np.ptp(each.photographs)
                for each in usable
            )
            and not usable[0].painted
        ):
            raise InputError("is blank: every pixel has the same value")
        return usable

    def _prepare(self, learnt: list[list[Specimen]]) -> Classifiers | Published:
        if self.method == "default":
            return Classifiers(learnt, self.any_rotation)
        size = common_pixel_size(learnt)

        @lru_cache(_LIGHTS_KEPT)
        def under(light: Light) -> _core.Labeller:
            surfaces = [
                [_at_pixel_size(each, size).for_core for each in surfaces_of(specimens)]
                for specimens in learnt
            ]
            return _core.Labeller.from_surfaces(surfaces, light.xyz)

        return under

    def _finish(self, ready: Classifiers | Published) -> None:
        if isinstance(ready, Classifiers):
            ready.of(ready.main_kind)

    def _pack_shared(self, ready: Classifiers | Published) -> dict[str, Floats]:
        return ready.pack() if isinstance(ready, Classifiers) else {}

    def _unpack_shared(self, ready: Classifiers | Published, statistics: dict[str, Floats]) -> None:
        if isinstance(ready, Classifiers):
            ready.unpack(statistics)


def _scaled(shape: tuple[int, ...], scale: float) -> tuple[int, ...]:
    return tuple(max(round(length * scale), 1) for length in shape)


def _at_pixel_size(surface: Surface, pixel_size: float | None) -> Surface:
    scale = surface.pixel_size / pixel_size if surface.pixel_size and pixel_size else 1
    if abs(math.log(scale)) < _SAME_SCALE:
        return surface
    size = _scaled(surface.shape, scale)
    converted = resized_surface(surface, size)
    converted.mask = None if surface.mask is None else resized(surface.mask, size, smooth=False)
    return converted


def _check_shape(shape: tuple[int, ...]) -> None:
    if min(shape) < _SMALLEST_IMAGE:
        raise InputError(
            f"the image is {shape[1]} x {shape[0]}; texture needs {_SMALLEST_IMAGE} pixels a side"
        )
