"""The result of `Segmenter.segment`."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _core, pictures
from ..arrays import Array, Bytes, Floats, Labels, Realigned, empty, grey_or_colour, linear, mask_of, packed
from ..errors import InputError
from .acquisition import Acquisition
from .capture import Capture
from .light import TOP_LEFT, Light, nearest
from .photograph import Photograph
from .surface import Surface

_OUTSIDE = -2
"""A label for the pixels outside a mask, which tells them from "none of these"."""


def cell_grid(shape: tuple[int, ...], cell: int) -> tuple[int, ...]:
    """The rows and columns of the cells that cover an image."""
    return tuple(-(-length // cell) for length in shape)


def blank_outputs(shape: tuple[int, ...], cell: int) -> _core.Outputs:
    """For the core to fill: labels, and the cells of confidence and of novelty."""
    cells = empty((2, *cell_grid(shape[:2], cell)))
    return empty(shape, np.int16), cells[0], cells[1]


def enlarged(cells: Floats, cell: int, shape: tuple[int, ...]) -> Floats:
    if cell == 1:
        return cells.copy()
    out = empty(shape)
    _core.enlarge_cells(cells, cell, out)
    return out


class Region(NamedTuple):
    """Pixels of one label that touch along a side or at a corner."""

    label: int
    pixels: int
    row: float
    """Of its middle."""
    column: float
    top: int
    """Of the rectangle around it."""
    left: int
    height: int
    width: int


def _as_array(image: Any, response: str | None = None) -> Photograph:
    return Photograph(grey_or_colour(image, "the image", 2), Acquisition().stating(response=response))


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
    """The side in pixels of a cell of confidence and of novelty."""
    _: KW_ONLY
    painted_colours: tuple[pictures.Colour | None, ...] = field(default=(), repr=False)
    """For each class the colour that the user painted it in, or None."""
    find_probabilities: Callable[[], Floats] | None = field(default=None, repr=False)
    """Gives `probabilities`, which are too large to make for every frame."""
    read_photograph: Callable[..., Photograph] = field(default=_as_array, repr=False)
    """Reads a path or an array as the model does, and takes a `response`."""

    @cached_property
    def colours(self) -> tuple[pictures.Colour, ...]:
        """Of each class in the `overlay`: red, green and blue from 0 to 255. Painted colours are kept."""
        colours = pictures.palette(len(self.names), self.painted_colours)[:-1].tolist()
        return tuple((red, green, blue) for red, green, blue in colours)

    @cached_property
    def probabilities(self) -> Floats:
        """(classes, H, W): the chance of each class at each pixel. Only a model of scenes gives them."""
        if self.find_probabilities is None:
            raise InputError(
                "a model of samples labels whole regions, and has no probability for each class at a pixel; "
                "use confidence, or train on painted scenes"
            )
        return self.find_probabilities()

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
        counts = _counts(self.labels, len(self.names))
        return {**dict(zip(self.names, counts[1:].tolist(), strict=True)), None: int(counts[0])}

    def regions(self, mask: ArrayLike | None = None) -> list[Region]:
        """The separate regions by rising label, from -1 on, and the largest of each label first.

        Args:
            mask: True on the pixels that count. Without it, those that `segment` left out are regions of -1.
        """
        inside = mask_of(mask, self.labels.shape)
        labels = self.labels if inside is None else np.where(inside, self.labels, _OUTSIDE)
        return [Region(*each) for each in _core.regions(packed(labels, np.int16)) if each[0] != _OUTSIDE]

    def overlay(
        self,
        image: Array | Photograph | Capture | Surface | str | os.PathLike[str] | None = None,
        longest: int | None = None,
        response: str | None = None,
    ) -> Bytes:
        """RGB: the classes in their `colours`, above a legend.

        Args:
            image: What to draw them over: anything that `segment` takes, and read as it reads that.
            longest: The most pixels along a side.
            response: Of a file or an array, if it is not the model's.

        Example:
            >>> model = rl.Segmenter().fit({"oats": sample("oats", size=128).capture()})
            >>> image = sample("oats", seed=1, size=128).photograph((200, 60))
            >>> model.segment(image).overlay(image, longest=64).shape[1:]
            (64, 3)
        """
        step = 1 if longest is None else -(-max(self.labels.shape) // longest)
        labels = np.asarray(self.labels[::step, ::step])
        backdrop = None if image is None else self._backdrop(image, step, response)
        picture = pictures.class_map(labels, len(self.names), backdrop, self.painted_colours)
        seen = np.flatnonzero(_counts(labels, len(self.names))) - 1
        shown = sorted(seen.tolist(), key=lambda label: label < 0)
        return pictures.with_legend(picture, self.names, shown, self.painted_colours)

    def _backdrop(self, image: Any, step: int, response: str | None) -> Floats:
        """Linear and grey, so that it does not mix with the classes' colours. Every `step`th pixel."""
        if isinstance(image, Capture):
            image = Photograph(image.image(nearest(image.lights, TOP_LEFT)))
        elif isinstance(image, Surface):
            image = Photograph(image.render(TOP_LEFT, "self"))
        elif not isinstance(image, Photograph):
            image = self.read_photograph(image, response=response)
        if image.shape != self.labels.shape:
            raise InputError(f"the image has shape {image.shape}, and the labels have {self.labels.shape}")
        return linear(image.levels[::step, ::step], image.acquisition.response, image.acquisition.white_level)

    def _repr_png_(self) -> bytes:
        return pictures.png(self.overlay(longest=900))


def _counts(labels: Labels, classes: int) -> Array:
    """The pixels of label -1, and then those of each class."""
    counts = np.zeros(classes + 1, int)
    for rows in np.array_split(labels, -(-labels.size // 2**20)):  # bincount widens to 64 bits
        counts += np.bincount(rows.ravel() + 1, minlength=len(counts))
    return counts
