"""The result of `Inspector.inspect`."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np

from .. import _core, pictures
from ..arrays import Bytes, Doubles, Floats, Mask, Realigned, empty, linear
from ..errors import InputError
from .acquisition import Acquisition
from .photograph import Photograph

_COLOURS = {"dent": (230, 20, 30), "bump": (255, 160, 0), "mark": (0, 140, 255), "texture": (210, 60, 230)}
_OTHER_COLOUR = (0, 200, 90)
"""Of an anomaly, and of the user's own kinds."""
_TOP_OF_MAP = 1.5
"""The score that the overlay's map shows brightest."""
_SIDE_BY_SIDE = 640
"""Beside a larger part, the map and the good part are stacked at half its size."""
_NUMBERED = 30
"""More numbers than this would hide the part."""


@dataclass(frozen=True)
class Fault:
    """Why a frame could not be judged.

    Args:
        name: "dead lamp", "blank frame", "exposure", "lost focus", "misplaced" or "wrong part".
        message: What was seen, and what to check.

    Example:
        >>> str(Fault("blank frame", "it shows no detail"))
        'blank frame: it shows no detail'
    """

    name: str
    message: str

    def __str__(self) -> str:
        return f"{self.name}: {self.message}"


@dataclass(frozen=True, eq=False)
class Defect:
    """One place where a part is unlike the good ones. Lengths are in the `unit` of its `Inspection`."""

    kind: str
    """The name of the bad parts that it is like; or else "dent", "bump", "mark", "texture" or "anomaly"."""
    score: float
    """Its highest value in the map. Above 1 fails the part."""
    row: float
    """Of its middle, in pixels."""
    column: float
    x: float
    """Of its middle, from the left edge of the frame."""
    y: float
    """From the top edge."""
    area: float
    length: float
    """Along its longest axis."""
    depth: float | None
    """How deep a dent is, or how high a bump. None for the other kinds."""
    outline: Doubles = field(repr=False)
    """(K, 2) rows and columns of a closed line around it, in pixels."""
    strength: float
    """Its score in a frame of the good parts' size, at the default settings. No length changes it."""


class Squares(NamedTuple):
    """The pixels of one defect, on a grid of squares."""

    inside: Mask
    top: int
    left: int
    side: int


@dataclass(frozen=True, eq=False)
class Inspection(Realigned):
    """A verdict on one part, or on one stretch of a strip. In a notebook it shows as its overlay."""

    passed: bool
    """Whether the part is good."""
    score: float
    """The highest value of the map. Above 1 fails. It is 1 if all defects were too small to count."""
    defects: tuple[Defect, ...]
    """The worst first. Where there is a `fault` there are none, but a strip may have some elsewhere."""
    fault: Fault | None
    """Why the frame could not be judged, if it could not. A fault never passes."""
    unit: str
    """Of lengths: "mm" where the pixel size is known, and "px" where not."""
    shape: tuple[int, ...]
    """Rows and columns of the part."""
    cells: Floats = field(repr=False)
    """The map, with one value for each square of `cell` pixels."""
    cell: int = field(repr=False)
    photograph: Photograph = field(repr=False)
    """What the overlay is drawn on: one photograph of the part, thinned if it is very large."""
    pictured: range = field(repr=False)
    """The rows that it shows: all of them, or the worst stretch of a strip."""
    first_line: int = 0
    """Of a stretch: the line of the strip at which its map begins. Defects count from the strip's start."""
    nearest: int | None = None
    """The position, among the good parts, of the one that is most like this."""
    nearest_picture: Bytes | None = field(default=None, repr=False)
    """RGB, and small."""
    squares: tuple[Squares, ...] = field(default=(), repr=False)
    """Of each defect."""

    @cached_property
    def map(self) -> Floats:
        """(H, W): how strange each place is, on the scale of `score`. 0 where the part was not inspected."""
        _core.draw_map(self.cells, self.cell, self.shape, out := empty(self.shape))
        return out

    @cached_property
    def mask(self) -> Mask:
        """(H, W): true on the pixels of the defects."""
        return self.reduced_mask(1)

    def reduced_mask(self, step: int) -> Mask:
        """The mask with one value for each square of `step` pixels, for a strip that is too long for `mask`.

        Args:
            step: The side of a square. With `cell`, the result has the shape of `cells`.

        Example:
            >>> inspector = rl.Inspector().fit([sample("fracture2", k, 128).capture() for k in range(4)])
            >>> inspector.inspect(sample("fracture2", 9, 128).capture()).reduced_mask(8).shape
            (16, 16)
        """
        if not isinstance(step, int | np.integer) or step < 1:
            raise InputError(f"step is {step!r}, and must be a whole number from 1")
        mask = np.zeros([-(-length // step) for length in self.shape], bool)
        _core.draw_mask(self.squares, step, mask)
        return mask

    def overlay(self, longest: int | None = None) -> Bytes:
        """RGB: the part with its defects outlined, its map and the nearest good part, above the verdict.

        Args:
            longest: The most pixels along a side.

        Example:
            >>> inspector = rl.Inspector().fit([sample("fracture2", k, 128).capture() for k in range(4)])
            >>> inspector.inspect(sample("fracture2", 9, 128).capture()).overlay(longest=96).shape[1:]
            (96, 3)
        """
        picture, rows = _for_screen(self.photograph), self.pictured
        beside = [
            pictures.heat(self.cells[rows.start // self.cell : -(-rows.stop // self.cell)], _TOP_OF_MAP)
        ]
        if self.nearest_picture is not None:
            beside.append(_for_screen(Photograph(self.nearest_picture, Acquisition("srgb"))))
        stacked = max(picture.shape) > _SIDE_BY_SIDE
        panels = 1.5 if stacked else 1 + len(beside)
        if longest is not None and (zoom := longest / max(len(picture), panels * picture.shape[1])) < 1:
            picture = pictures.resized(picture, max(int(zoom * max(picture.shape[:2])), 2))
        sheet = _with_panels(self._outlined(picture), beside, stacked)
        kinds = dict.fromkeys(defect.kind for defect in self.defects)
        words = str(self) + ("" if self.nearest is None else f"; beside good part {self.nearest + 1}")
        if self.first_line or len(rows) < self.shape[0]:
            words += f"; lines {self.first_line + rows.start} to {self.first_line + rows.stop - 1}"
        caption = [(word, None) for word in words.split()]
        return pictures.with_caption(sheet, [*caption, *((kind, _colour(kind)) for kind in kinds)])

    def _outlined(self, picture: Bytes) -> Bytes:
        from PIL import Image, ImageDraw

        canvas, scale = Image.fromarray(picture), picture.shape[1] / self.shape[1]
        draw, size = ImageDraw.Draw(canvas), max(13, max(picture.shape) // 70)
        top = self.first_line + self.pictured.start
        for number, defect in enumerate(self.defects, 1):
            if not 0 <= defect.row + 0.5 - top < len(self.pictured):
                continue
            points, colour = (defect.outline[:, ::-1] - (0, top) + 0.5) * scale - 0.5, _colour(defect.kind)
            draw.line(points.ravel().tolist(), colour, width=size // 8, joint="curve")
            if number <= _NUMBERED:
                beside = np.array([points[:, 0].max() + size / 4, points[:, 1].min() - size / 2])
                corner = np.maximum(np.minimum(beside, np.subtract(canvas.size, 1.5 * size)), 0).tolist()
                draw.text(
                    corner, str(number), colour, pictures.font(size), stroke_width=1, stroke_fill="white"
                )
        return np.asarray(canvas)

    def __str__(self) -> str:
        if self.fault:
            return f"fail, {self.fault}"
        count = f", {len(self.defects)} defect{'s' * (len(self.defects) > 1)}" if self.defects else ""
        return f"{'pass' if self.passed else 'fail'}, score {self.score:.2f}{count}"

    def _repr_png_(self) -> bytes:
        return pictures.png(self.overlay(longest=900))


def _for_screen(photograph: Photograph) -> Bytes:
    """With its highlights white, so that parts of different exposures look alike."""
    how, channels = photograph.acquisition, np.moveaxis(np.atleast_3d(photograph.levels), 2, 0)
    planes = [linear(channel, how.response, how.white_level) for channel in channels]
    return pictures.photograph(np.dstack(planes) if len(planes) > 1 else planes[0])


def _colour(kind: str) -> tuple[int, int, int]:
    return _COLOURS.get(kind, _OTHER_COLOUR)


def _with_panels(picture: Bytes, beside: list[Bytes], stacked: bool) -> Bytes:
    """Some pictures to the right of one: in a row at its size, or in a column at half of that."""
    from PIL import Image, ImageOps

    height, width = picture.shape[:2]
    size = (max(width // 2, 1), max(height // 2, 1)) if stacked else (width, height)
    sheet = Image.new("RGB", (width + size[0] * (1 if stacked else len(beside)), height), "white")
    sheet.paste(Image.fromarray(picture))
    for k, panel in enumerate(beside):
        corner = (width, k * size[1]) if stacked else (width + k * size[0], 0)
        sheet.paste(ImageOps.pad(Image.fromarray(panel), size, color="white"), corner)
    return np.asarray(sheet)
