"""What the inspector knows of each pixel of a part, and the pyramid of it."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ... import _core
from ...arrays import Floats, empty, packed

LEVELS = _core.Detector.LEVELS


@dataclass(frozen=True, eq=False)
class Fields:
    """Planes of one shape."""

    planes: tuple[Floats, ...]
    """Log brightness; then p and q if there is `relief`; then red and blue over luminance, if known."""
    relief: bool
    cover: Floats | None = None
    """1 where a pixel lies wholly on the part. None if all do."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.planes[0].shape

    @property
    def slopes(self) -> tuple[Floats, ...]:
        """p and q, or nothing."""
        return self.planes[1:3] if self.relief else ()

    @property
    def chroma(self) -> tuple[Floats, ...]:
        """Red and blue, or nothing."""
        return self.planes[1 + len(self.slopes) :]

    @property
    def area(self) -> float:
        """Pixels on the part."""
        return self.planes[0].size if self.cover is None else float(self.cover.sum(dtype=float))

    @property
    def for_core(self) -> _core.FieldsArgument:
        return self.planes[0], self.slopes or None, self.chroma or None, self.cover

    def mapped(self, change: Callable[[Floats], Floats]) -> Fields:
        """With `change` applied to each plane and to the cover."""
        cover = None if self.cover is None else change(self.cover)
        return Fields(tuple(map(change, self.planes)), self.relief, cover)

    def crop(self, rows: slice, columns: slice) -> Fields:
        return self.mapped(lambda plane: packed(plane[rows, columns]))

    def without_colour(self) -> Fields:
        return replace(self, planes=self.planes[: 1 + len(self.slopes)])

    def within(self, cover: Floats | None) -> Fields:
        """With only what `cover` covers too."""
        if cover is None:
            return self
        return replace(self, cover=cover if self.cover is None else cover * self.cover)

    def pyramid(self, levels: int = LEVELS) -> list[Fields]:
        """Itself, and then each level half as wide as the last."""
        pyramid = [self]
        while len(pyramid) < levels:
            pyramid.append(pyramid[-1]._halved())
        return pyramid

    def _halved(self) -> Fields:
        planes = self.planes if self.cover is None else (*self.planes, self.cover)
        out = empty((len(planes), (self.shape[0] + 1) // 2, (self.shape[1] + 1) // 2))
        _core.halve(planes, out)
        return Fields(tuple(out[: len(self.planes)]), self.relief, None if self.cover is None else out[-1])


def half_precision(plane: Floats) -> Floats:
    """Without the digits that no camera measures, so that a model's file is smaller."""
    return packed(plane.astype(np.float16))
