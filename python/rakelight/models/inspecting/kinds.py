"""Whether a peak of the map lies in relief, in colour or in texture."""

from __future__ import annotations

from dataclasses import dataclass

from ... import _core
from .fields import LEVELS, Fields
from .peaks import Peak
from .scorer import CELL, Scorer

_RELIEF_SHARE = 0.3
"""A dent shades its own floor, which may be stranger than its shape. A stain leaves the shape alone.

So a mark is taken for relief if the shape alone would fail, or has this share of its excess strangeness.
"""
_REACH = 96
"""Pixels around a peak that are scored again."""
_ALIGNED = 1 << (LEVELS - 1)


@dataclass(frozen=True, eq=False)
class Sorter:
    scorer: Scorer
    scored: Fields
    """The fields that the map was made from."""
    limit: float

    def nature(self, peak: Peak) -> str:
        """One of "relief", "mark" and "texture"."""
        if not peak.reading.is_shape:
            return "texture"
        in_relief = peak.reading.field == "Relief" or (self.scorer.relief and self._has_relief(peak))
        return "relief" if in_relief else "mark"

    def _has_relief(self, peak: Peak) -> bool:
        top, left = (max(CELL * at - _REACH, 0) // _ALIGNED * _ALIGNED for at in peak.top)
        around = self.scored.crop(slice(top, top + 2 * _REACH), slice(left, left + 2 * _REACH))
        cells, _ = self.scorer.of_relief.strangeness(around.pyramid())
        row, column = peak.top[0] - top // CELL, peak.top[1] - left // CELL
        # The shade lies on a dent's wall, a little away from its middle.
        shape = float(cells[max(row - 2, 0) : row + 3, max(column - 2, 0) : column + 3].max())
        high = _core.Detector.HIGH
        return shape > self.limit or shape - high > _RELIEF_SHARE * (peak.score * self.limit - high)
