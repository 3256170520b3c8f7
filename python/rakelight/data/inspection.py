"""The result of `Inspector.inspect`."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from .. import pictures
from ..arrays import Bytes, Floats, Realigned, linear
from .photograph import Photograph

KINDS = ("dent", "bump", "mark", "texture")
_COLOURS = {"dent": (230, 20, 30), "bump": (255, 160, 0), "mark": (0, 140, 255), "texture": (210, 60, 230)}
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
    """One of "dent", "bump", "mark" and "texture"."""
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
    outline: Floats = field(repr=False)
    """(K, 2) rows and columns of a closed line around it, in pixels."""


@dataclass(frozen=True, eq=False)
class Inspection(Realigned):
    """A verdict on one part. In a notebook it shows as its overlay."""

    score: float
    """The highest value of the map. Above 1 fails. It is 1 if all defects were too small to count."""
    defects: tuple[Defect, ...]
    """The worst first. Empty if there is a `fault`."""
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

    @property
    def passed(self) -> bool:
        """Whether the part is good."""
        return self.fault is None and self.score <= 1

    @cached_property
    def map(self) -> Floats:
        """(H, W): how strange each place is, on the scale of `score`. 0 where the part was not inspected."""
        rows, columns = (np.arange(length) // self.cell for length in self.shape)
        return self.cells.take(columns, 1).take(rows, 0)

    def overlay(self, longest: int | None = None) -> Bytes:
        """RGB: the part with its defects outlined and numbered, above the verdict.

        Args:
            longest: The most pixels along a side.

        Example:
            >>> inspector = rl.Inspector().fit([sample("fracture2", k, 128).capture() for k in range(4)])
            >>> inspector.inspect(sample("fracture2", 9, 128).capture()).overlay(longest=64).shape[1:]
            (64, 3)
        """
        from PIL import Image, ImageDraw

        how = self.photograph.acquisition
        picture = pictures.grey(linear(self.photograph.levels, how.response, how.white_level))
        if longest is not None and max(picture.shape[:2]) > longest:
            picture = pictures.resized(picture, longest)
        canvas, scale = Image.fromarray(picture), picture.shape[1] / self.shape[1]
        draw, size = ImageDraw.Draw(canvas), max(13, max(picture.shape) // 70)
        for number, defect in enumerate(self.defects, 1):
            points, colour = (defect.outline[:, ::-1] + 0.5) * scale - 0.5, _COLOURS[defect.kind]
            draw.line(points.ravel().tolist(), colour, width=size // 8, joint="curve")
            if number <= _NUMBERED:
                beside = np.array([points[:, 0].max() + size / 4, points[:, 1].min() - size / 2])
                corner = np.maximum(np.minimum(beside, np.subtract(canvas.size, 1.5 * size)), 0).tolist()
                draw.text(
                    corner, str(number), colour, pictures.font(size), stroke_width=1, stroke_fill="white"
                )
        seen = [(kind, _COLOURS[kind]) for kind in KINDS if any(d.kind == kind for d in self.defects)]
        words = [(word, None) for word in str(self).split()]
        return pictures.with_caption(np.asarray(canvas), [*words, *seen])

    def __str__(self) -> str:
        if self.fault:
            return f"fail, {self.fault}"
        count = f", {len(self.defects)} defect{'s' * (len(self.defects) > 1)}" if self.defects else ""
        return f"{'pass' if self.passed else 'fail'}, score {self.score:.2f}{count}"

    def _repr_png_(self) -> bytes:
        return pictures.png(self.overlay(longest=900))
