"""The result of `Segmenter.segment`."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .. import _core, pictures
from ..arrays import Array, Bytes, Floats, Labels, Realigned, empty, grey_or_colour, linear
from ..errors import InputError
from .acquisition import Acquisition
from .capture import Capture
from .light import TOP_LEFT, Light, nearest
from .photograph import Photograph
from .surface import Surface


def cell_grid(shape: tuple[int, ...], cell: int) -> tuple[int, ...]:
    """The rows and columns of the cells that cover an image."""
    return tuple(-(-length // cell) for length in shape)


def blank_outputs(shape: tuple[int, ...], cell: int) -> _core.Outputs:
    """For the core to fill: labels, and the cells of confidence and of novelty."""
    cells = empty((2, *cell_grid(shape[:2], cell)))
    return empty(shape, np.int16), cells[0], cells[1]


def enlarged(cells: Floats, cell: int, shape: tuple[int, ...]) -> Floats:
    out = empty(shape)
    _core.enlarge_cells(cells, cell, out)
    return out


@dataclass(frozen=True, eq=False)
class Segmentation(Realigned):
    """A class map. `labels` index `names`, and -1 is "none of these"."""

    labels: Labels = field(repr=False)
    names: tuple[str, ...]
    light: Light | None
    """The light that was stated or estimated. None for a capture, and from a model of plain photographs."""
    tilt_period: int
    """A lamp and its opposite often look alike, so an estimated tilt may be 180 degrees off. This is 360
    where they could be told apart, and else 180."""
    confidence_cells: Floats = field(repr=False)
    novelty_cells: Floats = field(repr=False)
    cell: int = field(repr=False)

    @cached_property
    def confidence(self) -> Floats:
        """The chance, from 0 to 1, that each pixel's label is right."""
        confidence = enlarged(self.confidence_cells, self.cell, self.labels.shape)
        return np.clip(confidence, 0, 1, out=confidence)

    @cached_property
    def novelty(self) -> Floats:
        """How unlike the trained materials each pixel's surroundings are. Above 1 is strange."""
        return enlarged(self.novelty_cells, self.cell, self.labels.shape)

    def areas(self) -> dict[str | None, int]:
        """The number of pixels of each class, and under None, of none of them."""
        counts = np.zeros(len(self.names) + 1, int)
        for rows in np.array_split(self.labels, -(-self.labels.size // 2**20)):  # bincount widens to 64 bits
            counts += np.bincount(rows.ravel() + 1, minlength=len(counts))
        return {**dict(zip(self.names, counts[1:].tolist(), strict=True)), None: int(counts[0])}

    def overlay(
        self,
        image: Array | Photograph | Capture | Surface | None = None,
        longest: int | None = None,
        response: str = "linear",
    ) -> Bytes:
        """RGB: the classes in colour, over `image` if given, above a legend; thinned to `longest` pixels."""
        step = 1 if longest is None else -(-max(self.labels.shape) // longest)
        labels = np.asarray(self.labels[::step, ::step])
        if image is not None:
            image = _backdrop(image, self.labels.shape, step, response)
        picture = pictures.class_map(labels, len(self.names), image)
        seen = np.flatnonzero(np.bincount(labels[::2, ::2].ravel() + 1)) - 1
        return pictures.with_legend(picture, self.names, sorted(seen.tolist(), key=lambda label: label < 0))

    def _repr_png_(self) -> bytes:
        return pictures.png(self.overlay(longest=900))


def _backdrop(
    image: Array | Photograph | Capture | Surface, shape: tuple[int, ...], step: int, response: str
) -> Floats:
    """Linear and grey, so that it does not mix with the classes' colours. Every `step`th row and column."""
    if isinstance(image, Capture):
        image = image.image(nearest(image.lights, TOP_LEFT))
    elif isinstance(image, Surface):
        image = image.render(TOP_LEFT, "self")
    if not isinstance(image, Photograph):
        image = Photograph(grey_or_colour(image, "the image", 2), Acquisition(response))
    if image.shape != shape:
        raise InputError(f"the image has shape {image.shape}, and the labels have {shape}")
    return linear(image.levels[::step, ::step], image.acquisition.response, image.acquisition.white_level)
