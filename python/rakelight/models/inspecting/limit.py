"""The strangeness that a good part of any area exceeds with a stated chance."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...arrays import Floats

_PEAKS_PER_PART = 8
"""The tail is fitted to so many of the highest peaks. With fewer, one unnoticed mark would set the limit."""
_FEWEST_PEAKS = 12
_UNSEEN_VARIATION = 0.15
"""Good parts also differ as wholes, so after n of them this over n + 1 more fail than was asked for.

`tools/inspector_false_alarms.py` fits it.
"""
_LEAST_SCALE = 0.05
_LEAST_LIMIT = 2.5
"""Just above the strangeness of a high peak. It holds where the good parts are copies, or free of noise."""
_STRAY_CHANCE = 0.0005
"""A good part is taken for flawed if the others give its peak less chance than this."""
_STRAY_MARGIN = 1.25
"""And if it lies this far beyond. A milder flaw hardly moves the limit, and may be the material's own."""
_PARTS_FOR_A_STRAY = 8
"""One part in so many may be a stray."""


@dataclass(frozen=True, eq=False)
class HeldOut:
    """How one good part scored when the scorer had not learnt from it."""

    peaks: Floats
    """The highest strangeness in each of its blocks."""
    area: float


@dataclass(frozen=True)
class Tail:
    """Peaks above a threshold come at a steady rate for each pixel, and their excess is exponential."""

    threshold: float
    scale: float
    count: int
    """Of the peaks that were seen above the threshold."""
    area: float
    """In which they were seen."""
    largest: float
    """The area of the largest good part."""

    @classmethod
    def of(cls, parts: Sequence[HeldOut], per_part: int = _PEAKS_PER_PART) -> Tail:
        peaks = np.sort(np.concatenate([part.peaks for part in parts]))[::-1].astype(float)
        count = max(min(max(_FEWEST_PEAKS, per_part * len(parts)), len(peaks) // 2), 1)
        threshold = float(peaks[min(count, len(peaks) - 1)])
        scale = max(float(peaks[:count].mean()) - threshold, _LEAST_SCALE)
        return cls(
            threshold, scale, count, sum(part.area for part in parts), max(part.area for part in parts)
        )

    def limit(self, chance: float, area: float) -> float:
        """What a good part of `area` pixels exceeds with this `chance`.

        The scale is known from `count` peaks only. Averaged over that doubt, the exponential becomes
        (1 + excess / (count * scale)) ** -count.
        """
        expected = self.count * area / self.area
        ratio = max(expected / -math.log1p(-chance), 1)
        excess = self.count * self.scale * (ratio ** (1 / self.count) - 1)
        # A larger frame holds rare features that the good parts had no room for, so growth counts twice.
        unseen = self.scale * math.log(max(area / self.largest, 1))
        return max(self.threshold + excess + unseen, _LEAST_LIMIT)


def expected_false_alarms(parts: Sequence[HeldOut], chance: float) -> float:
    """The share of good parts that is likely to fail at the limit for `chance`."""
    tail = Tail.of(parts)
    failed = sum(part.peaks.max() > tail.limit(chance, part.area) for part in parts)
    return max(chance + _UNSEEN_VARIATION / (len(parts) + 1), float(failed) / len(parts))


def strays_among(parts: Sequence[HeldOut]) -> list[int]:
    """The positions of parts that are far stranger than the others can explain."""
    if len(parts) < 3:
        return []
    order = sorted(range(len(parts)), key=lambda k: -parts[k].peaks.max())
    suspects = max(len(parts) // _PARTS_FOR_A_STRAY, 1)
    # From the mildest suspect up, so that two strays do not vouch for each other.
    for rank in reversed(range(suspects)):
        # Only the very highest peaks count, so that a material with a long tail is not taken for flawed.
        part, others = parts[order[rank]], Tail.of([parts[k] for k in order[rank + 1 :]], per_part=1)
        if part.peaks.max() > _STRAY_MARGIN * others.limit(_STRAY_CHANCE, part.area):
            return sorted(order[: rank + 1])
    return []
