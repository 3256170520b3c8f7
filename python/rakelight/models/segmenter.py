"""A class for every pixel of one photograph."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from numpy.typing import ArrayLike

from .. import _core
from ..arrays import Floats, image_argument
from ..data.light import Light, LightLike, as_light, directions
from ..data.segmentation import Segmentation, blank_outputs
from ..data.specimen import Specimen
from ..errors import InputError
from .model import Model
from .specimens import surfaces_of

_LIGHTS_KEPT = 8
_SMALLEST = 16


@dataclass(frozen=True)
class _Classifiers:
    under: Callable[[Light], _core.Labeller]
    catalogue: _core.Catalogue | None
    """What can find the light too."""


class Segmenter(Model[Any, _Classifiers]):
    """Labels each pixel of a photograph with the material that it shows, under any light.

    "default" needs no light, ignores exposure and answers -1 for what it has not seen; with `any_rotation`,
    pieces may lie at any angle. "gonzalez2002" is the thesis's model-based classifier as published.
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
        image: ArrayLike | str | os.PathLike[str],
        light: LightLike | None = None,
        *,
        response: str | None = None,
        white_level: float | None = None,
    ) -> Segmentation:
        """The class map of an (H, W) array or a file. A Dask array gives a result of Dask arrays.

        A file is read with the model's `response`, and an array as linear, unless `response` is given.
        """
        trained, light = self._trained, None if light is None else as_light(light)
        if light is None and trained.ready.catalogue is None:
            raise InputError(
                f"{self.method} needs the light: give its tilt and slant, or use the default method"
            )
        if isinstance(image, str | os.PathLike):
            from ..io.images import load_image

            image, response, white_level = (
                load_image(image, response or self.response, white_level),
                None,
                None,
            )
        elif hasattr(image, "__dask_graph__"):
            from .chunked import segment_lazily

            return segment_lazily(
                self, getattr(image, "data", image), light, (response or "linear", white_level)
            )  # type: ignore[return-value]
        argument = image_argument(image, response or "linear", white_level)
        self._check_shape(argument[0].shape)
        if light is None:
            assert trained.ready.catalogue
            cell, out = _core.Catalogue.CELL, blank_outputs(argument[0].shape, _core.Catalogue.CELL)
            tilt, slant, sided = trained.ready.catalogue.segment_unlit(argument, out)
            light = Light(tilt, slant)
        else:
            labeller, sided = trained.ready.under(light), True
            cell, out = labeller.cell, blank_outputs(argument[0].shape, labeller.cell)
            labeller.segment(argument, out)
        return Segmentation(out[0], trained.names, light, 360 if sided else 180, out[1], out[2], cell)

    @staticmethod
    def _check_shape(shape: tuple[int, ...]) -> None:
        if min(shape) < _SMALLEST:
            raise InputError(f"the image is {shape[1]} x {shape[0]}; texture needs {_SMALLEST} pixels a side")

    @property
    def options(self) -> dict[str, Any]:
        return {"any_rotation": self.any_rotation}

    def _feature_set(self) -> str:
        return _core.Appearance.FEATURE_SET if self.method == "default" else "none"

    def _learn(self, specimens: list[Specimen]) -> Any:
        """The published method learns only when it is told the light, so it keeps the surfaces."""
        crops = surfaces_of(specimens)
        fields = [crop.for_core for crop in crops]
        if self.method != "default":
            self._check_shape(max((crop.shape for crop in crops), key=min))
            return fields
        return _core.Appearance.learn(fields, [directions(crop.lights) for crop in crops], self.any_rotation)

    def _prepare(self, learnt: list[Any]) -> _Classifiers:
        catalogue = _core.Catalogue(learnt) if self.method == "default" else None

        @lru_cache(_LIGHTS_KEPT)
        def under(light: Light) -> _core.Labeller:
            return (
                catalogue.under(light.xyz) if catalogue else _core.Labeller.from_surfaces(learnt, light.xyz)
            )

        return _Classifiers(under, catalogue)

    def _pack(self, learnt: Any) -> Floats | None:
        return learnt.values() if self.method == "default" else None

    def _unpack(self, statistics: Floats, specimens: list[Specimen]) -> Any:
        return _core.Appearance(statistics)
