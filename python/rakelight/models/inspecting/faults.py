"""Frames that cannot be judged, because the rig and not the part is at fault."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ... import _core
from ...arrays import Doubles
from ...data.inspection import Fault
from .fields import Fields
from .parts import Part

_COARSE_LEVEL = 2
"""A blur of two pixels takes most of the detail of level 0, and little of this level's."""
_TINY = 1e-6
_SPREADS = 4.0
"""How far from the good parts' median a frame must lie, in their standard deviations, to be a fault."""
_MAD_TO_DEVIATION = 1.4826
# It must also differ by these factors, however alike the good parts are.
_DEAD_LAMP = 2.0
_EXPOSURE = 3.0
_BLANK = 5.0
_BLUR = 1.4
_OTHER_PART = 2.0


@dataclass(frozen=True)
class Condition:
    """How a frame was lit and focused."""

    exposures: Sequence[float]
    """The mean of each photograph."""
    fine: Sequence[float]
    """The detail at the finest level: of brightness, and of the slopes if there are any."""
    coarse: Sequence[float]

    @classmethod
    def of(cls, part: Part, pyramid: Sequence[Fields]) -> Condition:
        def detail(level: Fields) -> list[float]:
            brightness, *slopes = (
                _core.detail(plane, level.cover) for plane in (level.planes[0], *level.slopes)
            )
            return [brightness, math.hypot(*slopes)] if slopes else [brightness]

        return cls(part.exposures, detail(pyramid[0]), detail(pyramid[_COARSE_LEVEL]))

    @property
    def is_blank(self) -> bool:
        """Whether it shows nothing at all, by any standard."""
        return max(self.fine) < 10 * _TINY


class _Usual:
    """The range of some positive measures over the good parts. A stray among them does not widen it."""

    def __init__(self, values: Sequence[Sequence[float] | Doubles]) -> None:
        logarithms = np.log(np.maximum(np.array(values), _TINY))
        self._middle = np.median(logarithms, 0)
        self._reach = _SPREADS * _MAD_TO_DEVIATION * np.median(abs(logarithms - self._middle), 0)

    def ratio(self, values: Sequence[float] | Doubles) -> Doubles:
        """Over the median, or 1 where the good parts' own scatter explains the difference."""
        change = np.log(np.maximum(values, _TINY)) - self._middle
        return np.exp(np.where(abs(change) > self._reach, change, 0))


class FaultFinder:
    def __init__(self, good: Sequence[Condition]) -> None:
        self.good = tuple(good)
        self._fine = _Usual([each.fine for each in good])
        self._coarse = _Usual([each.coarse for each in good])
        self._sharpness = _Usual([_sharpness(each) for each in good])
        counts = [len(each.exposures) for each in good]
        self._lamps = max(counts, key=counts.count)
        lit = [each.exposures for each in good if len(each.exposures) == self._lamps]
        self._shares = _Usual([_shares(each) for each in lit]) if self._lamps else None
        self._exposure = _Usual([[max(each)] for each in lit]) if self._lamps else None

    def fault(self, frame: Condition, names: Sequence[str]) -> Fault | None:
        """`names` are of the frame's photographs."""
        fine, coarse = self._fine.ratio(frame.fine), self._coarse.ratio(frame.coarse)
        exposure = 1.0
        if self._exposure and frame.exposures:
            exposure = float(self._exposure.ratio([max(frame.exposures)])[0])
        if exposure > 1 / _EXPOSURE and (dead := self._dead_lamps(frame)):
            dark = " and ".join(names[k] for k in dead)
            return Fault("dead lamp", f"far darker than in the good parts: {dark}; check the lamps")
        # In the dark there is only noise, which has much fine detail once the exposure is divided out.
        if frame.is_blank or coarse.max() < 1 / _BLANK or exposure < 1 / _EXPOSURE**3:
            return Fault("blank frame", "it shows almost nothing; check the lamps and that a part is in view")
        if not 1 / _EXPOSURE < exposure < _EXPOSURE:
            advice = "check the lamps, the exposure and the white level"
            return Fault(
                "exposure", f"the frame is {exposure:.2g} times as bright as the good parts; {advice}"
            )
        # A large stain lowers sharpness too, by adding coarse detail, but takes no fine detail away.
        blurred = (self._sharpness.ratio(_sharpness(frame)) < 1 / _BLUR) & (fine < 1 / _BLUR)
        if blurred.any() and fine.max() <= 1:
            left = f"{fine[blurred].min():.0%} of the good parts' fine detail is left"
            return Fault("lost focus", f"{left}; check the focus, and that the part stood still")
        return None

    def wrong_part(self, frame: Condition) -> Fault | None:
        """For a frame with no strange place. If good parts are busy, every place of another may pass."""
        ratios = np.concatenate([self._fine.ratio(frame.fine), self._coarse.ratio(frame.coarse)])
        ratio = ratios[abs(np.log(ratios)).argmax()]
        if 1 / _OTHER_PART < ratio < _OTHER_PART:
            return None
        return Fault("wrong part", f"as a whole it has {ratio:.2g} times the good parts' relief or contrast")

    def _dead_lamps(self, frame: Condition) -> list[int]:
        if self._lamps < 2 or not self._shares or len(frame.exposures) != self._lamps:
            return []
        return np.flatnonzero(self._shares.ratio(_shares(frame.exposures)) < 1 / _DEAD_LAMP).tolist()


def _shares(exposures: Sequence[float]) -> Doubles:
    return np.divide(exposures, max(*exposures, _TINY))


def _sharpness(frame: Condition) -> Doubles:
    return np.divide(frame.fine, np.maximum(frame.coarse, _TINY))
