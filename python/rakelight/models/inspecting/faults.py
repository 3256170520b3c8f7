"""Frames that cannot be judged, because the rig and not the part is at fault."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ... import _core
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

    def __init__(self, values: Sequence[Sequence[float]]) -> None:
        logarithms = np.log(np.maximum(np.array(values), _TINY))
        middle = np.median(logarithms, 0)
        reach = _SPREADS * _MAD_TO_DEVIATION * np.median(abs(logarithms - middle), 0)
        self._medians, self._factors = np.exp(middle).tolist(), np.exp(reach).tolist()

    def ratio(self, values: Sequence[float]) -> list[float]:
        """Over the median, or 1 where the good parts' own scatter explains the difference."""
        # There are only a few, for which NumPy's calls would cost more than the arithmetic.
        ratios = (max(value, _TINY) / median for value, median in zip(values, self._medians, strict=True))
        return [
            ratio if max(ratio, 1 / ratio) > factor else 1.0
            for ratio, factor in zip(ratios, self._factors, strict=True)
        ]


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
            exposure = self._exposure.ratio([max(frame.exposures)])[0]
        if exposure > 1 / _EXPOSURE and (dead := self._dead_lamps(frame)):
            dark = " and ".join(names[k] for k in dead)
            return Fault("dead lamp", f"far darker than in the good parts: {dark}; check the lamps")
        # In the dark there is only noise, which has much fine detail once the exposure is divided out.
        if frame.is_blank or max(coarse) < 1 / _BLANK or exposure < 1 / _EXPOSURE**3:
            return Fault("blank frame", "it shows almost nothing; check the lamps and that a part is in view")
        if not 1 / _EXPOSURE < exposure < _EXPOSURE:
            advice = "check the lamps, the exposure and the white level"
            return Fault(
                "exposure", f"the frame is {exposure:.2g} times as bright as the good parts; {advice}"
            )
        # A large stain lowers sharpness too, by adding coarse detail, but takes no fine detail away.
        pairs = zip(fine, self._sharpness.ratio(_sharpness(frame)), strict=True)
        blurred = [detail for detail, sharpness in pairs if max(detail, sharpness) < 1 / _BLUR]
        if blurred and max(fine) <= 1:
            left = f"{min(blurred):.0%} of the good parts' fine detail is left"
            return Fault("lost focus", f"{left}; check the focus, and that the part stood still")
        return None

    def wrong_part(self, frame: Condition) -> Fault | None:
        """For a frame with no strange place. If good parts are busy, every place of another may pass."""
        ratios = self._fine.ratio(frame.fine) + self._coarse.ratio(frame.coarse)
        ratio = max(ratios, key=lambda ratio: abs(math.log(ratio)))
        if 1 / _OTHER_PART < ratio < _OTHER_PART:
            return None
        return Fault("wrong part", f"as a whole it has {ratio:.2g} times the good parts' relief or contrast")

    def _dead_lamps(self, frame: Condition) -> list[int]:
        if self._lamps < 2 or not self._shares or len(frame.exposures) != self._lamps:
            return []
        return [
            k
            for k, ratio in enumerate(self._shares.ratio(_shares(frame.exposures)))
            if ratio < 1 / _DEAD_LAMP
        ]


def _shares(exposures: Sequence[float]) -> list[float]:
    brightest = max(*exposures, _TINY)
    return [exposure / brightest for exposure in exposures]


def _sharpness(frame: Condition) -> list[float]:
    return [fine / max(coarse, _TINY) for fine, coarse in zip(frame.fine, frame.coarse, strict=True)]
