"""The segmenter of scenes: it learns from labels that were painted in place, and labels to the pixel."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from .. import _core, limits
from ..arrays import Array, Floats, Mask, empty
from ..data.acquisition import Acquisition
from ..data.capture import Capture
from ..data.light import Light
from ..data.painting import LabelledScene, Painting
from ..data.photograph import Photograph
from ..data.segmentation import Segmentation, blank_outputs
from ..data.surface import Surface
from ..errors import about
from ..pictures import Colour
from .classes import Classes, name_for_core
from .photographs import as_photograph, as_source
from .sources import Source, parts_of, with_room

if TYPE_CHECKING:
    from .chunked import LazySegmentation

_NO_CLASS = -1


class Scenes(Classes[_core.SceneSegmenter]):
    """What a `Segmenter` of this kind knows."""

    KIND = "scenes"
    METHOD = "default"

    @cached_property
    def colours(self) -> tuple[Colour | None, ...]:
        return tuple(self.core.colours)

    @property
    def held_out(self) -> Array | None:
        return None if (counts := self.core.held_out()) is None else np.array(counts)

    def extended(self, classes: Mapping[str, Source], progress: Callable[[str], object] | None) -> Self:
        """With these labels too, for new classes or for its own. A plain sample is a scene of one class."""
        parts = {name: parts_of(source) for name, source in classes.items()}
        core = self.core.with_classes([(name_for_core(name), None) for name in parts])
        numbers: dict[LabelledScene, dict[int, int]] = {}
        for name, each in parts.items():
            number = core.names.index(name_for_core(name))
            for part in (each[index] for index in range(len(each))):
                if isinstance(part, Painting):
                    core = core.with_classes([(name_for_core(name), part.colour)])
                    for scene in part.scenes:
                        numbers.setdefault(scene, {})[part.label] = number
                    continue
                with about(f"class {name!r}"):
                    sample = with_room(as_source(part))
                    core = core.with_scene(sample, np.zeros(sample.shape, np.int16), [number])
        for count, (scene, own) in enumerate(numbers.items(), 1):
            table = [own.get(label, _NO_CLASS) for label in range(max(own) + 1)]
            with about(f"scene {count}"):
                core = core.with_scene(with_room(scene.source), scene.labels, table)
        if progress:
            for name in classes:
                progress(name)
        return type(self)(core.settled())

    def prepare(self) -> None:
        self.core.prepare()

    def segment(
        self,
        source: Photograph | Capture | Surface,
        light: Light | None,
        mask: Mask | None,
        pixel_size: float | None,
        strictness: float,
    ) -> Segmentation:
        """It needs no light, and estimates none."""
        labels, confidence, novelty = out = blank_outputs(source.shape, 1)
        self.core.segment(with_room(source), strictness, mask, pixel_size, out)
        if isinstance(source, Photograph) and source.levels.flags.writeable:
            source = replace(source, levels=source.levels.copy())  # a camera will write its next frame there
        return Segmentation(
            labels,
            self.names,
            light,
            360,
            confidence,
            novelty,
            1,
            painted_colours=self.colours,
            find_probabilities=partial(self._probabilities, source, pixel_size),
            read_photograph=partial(as_photograph, known=self.acquisitions),
        )

    def _probabilities(self, source: Photograph | Capture | Surface, pixel_size: float | None) -> Floats:
        shape = (len(self.names), *source.shape)
        limits.check_memory(4 * math.prod(shape), "the probabilities")
        self.core.probabilities(source, pixel_size, out := empty(shape))
        return out

    def segment_lazily(
        self, image: Any, acquisition: Acquisition, light: Light | None, mask: Any, strictness: float
    ) -> LazySegmentation:
        """Of a Dask array."""
        from .chunked import Tiling, segment_lazily

        # This trains what the tiles need, so that no worker does.
        tiling = Tiling(self.core.tiles(image.shape[:2], image.ndim == 3), cell=1, wraps=False)
        label = partial(_label_window, strictness=strictness, shape=image.shape[:2])
        return segment_lazily(self, label, tiling, image, acquisition, mask, light, None, self.colours)


def _label_window(
    model: Scenes,
    window: Photograph,
    index: int,
    mean: float,
    out: _core.Outputs,
    *,
    strictness: float,
    shape: tuple[int, ...],
) -> None:
    """The network sees past the mask, as it does on one machine."""
    model.core.segment_window(replace(window, mask=None), strictness, (shape, index), out)
