"""How high each channel goes on good parts, and from that the strangeness of each place on another."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ... import _core
from ...arrays import Array, Doubles, Floats, empty, packed
from .fields import LEVELS, Fields

CELL = _core.Detector.cell_side(0)
"""The side of a cell of the map, in pixels."""
BLOCK = 64
"""The side of the squares whose peaks are collected, in pixels. Most filters reach less far."""
_ZONES = _core.Detector.ZONES
HIGH_PEAK = 0.92
"""The quantile of the blocks' peaks that sets a channel's scale. A stray defect lies above it."""
_ZONE_TAIL = 0.99
"""The quantile of the cells by which a zone at the frame's edge is compared with the interior."""
_ZONE_CAUTION = 1.3
"""A power of a zone's gain. Each edge cuts a weave at one phase, so a few parts may not show the worst."""
_ZONE_SAMPLE = 6000
_LEAST_REACH = 1e-3
_FEWEST_CELLS = 200
"""A coarser level of which the good parts hold fewer cells than this is not used."""


class _Prior(NamedTuple):
    """What is assumed of a measure beyond what a few parts show."""

    weight: float
    """Below 1 where many channels look for the same shape, or where good parts often differ in it."""
    relative_drift: float
    """Added to the spread of its peaks, as a share of the high peak."""
    absolute_drift: float
    """Likewise, for a measure that is a logarithm."""
    least_spread: float = 0.03
    """Below what noise alone gives. It holds where the good parts are small, or too clean."""


_PRIORS = {
    "Blob": _Prior(1.0, 0.15, 0.0, 0.3),
    "Spot": _Prior(1.0, 0.15, 0.0, 0.1),
    "Line": _Prior(0.55, 0.15, 0.0, 0.3),
    "Step": _Prior(0.55, 0.15, 0.0, 0.3),
    "Grain": _Prior(0.6, 0.15, 0.0),
    "Texture": _Prior(0.6, 0.15, 0.0),
    "Energy": _Prior(0.6, 0.0, 0.2),
    "Mean": _Prior(0.6, 0.0, 0.05),
}
_LEVEL_WEIGHTS = (1.0, 1.0, 1.0, 0.8, 0.7)
"""A block holds few independent samples of a coarse level, so the good parts show less of its tail."""
_RANDOM_PEAKS = {
    "Blob": {2: 2.0, 3: 1.8, 4: 1.3},
    "Spot": {2: 1.0, 3: 0.8, 4: 0.6},
}
"""The high peak of a random surface at the coarse levels, from `tools/inspector_false_alarms.py`.

No good part is trusted to stay below it. In a small frame of a weave, most of the coarse activity comes
from the frame's edge. The interior then seems calm, which it does not in a larger frame.
"""
_SCRATCH_WEIGHT = 0.7
"""Of lines in relief, which no print, stain or shading gives."""
_COLOUR_WEIGHT = 0.6
"""Natural materials have rare specks of other colours."""


class Reading(NamedTuple):
    """One sign of one channel."""

    level: int
    field: str
    measure: str
    high: bool

    @property
    def is_shape(self) -> bool:
        """Whether it reads the field itself, and not the field's texture."""
        return self.measure not in ("Grain", "Texture", "Energy")

    @property
    def prior(self) -> _Prior:
        prior = _PRIORS[self.measure]
        if self.field == "Relief" and self.measure == "Line":
            prior = prior._replace(weight=_SCRATCH_WEIGHT)
        # Relief that has lost its texture is worn. Neither shadows nor gloss can mimic that.
        worn = self.field == "Relief" and self.measure in ("Grain", "Texture") and not self.high
        weight = (1.0 if worn else prior.weight) * _LEVEL_WEIGHTS[self.level]
        return prior._replace(weight=weight * (_COLOUR_WEIGHT if self.field in ("Red", "Blue") else 1))


@dataclass(frozen=True, eq=False)
class Scorer:
    covariances: Doubles
    """(levels, bands, bands), from which the core makes its matched filters."""
    relief: bool
    colour: bool
    scalings: tuple[Floats, ...] = ()
    """For each level, (2, readings, zones, zones): the gain and the offset that give strangeness."""

    @cached_property
    def detector(self) -> _core.Detector:
        return _core.Detector(self.covariances, self.relief, self.colour)

    @cached_property
    def readings(self) -> list[Reading]:
        """Of all levels, in the core's order."""
        return [
            Reading(level, field, measure.partition("(")[0], high)
            for level in range(LEVELS)
            for field, measure in self.detector.channels(level)
            for high in (True, False)
        ]

    @cached_property
    def of_relief(self) -> Scorer:
        """One that sees only shapes in relief."""
        scalings = []
        for level, scaling in enumerate(self.scalings):
            kept = [each.is_shape and each.field == "Relief" for each in self.readings if each.level == level]
            scalings.append(scaling * np.array(kept)[:, None, None])
        return replace(self, scalings=tuple(scalings))

    def strangeness(self, pyramid: Sequence[Fields]) -> tuple[Floats, Array]:
        """Of each cell, with the index of the reading that gave it."""
        shape = _cell_grid(pyramid[0], 0)
        cells, readings = empty(shape), empty(shape, np.uint16)
        scalings = [tuple(scaling) for scaling in self.scalings]
        self.detector.strangeness([level.for_core for level in pyramid], scalings, cells, readings)
        return cells, readings


class Survey:
    """The peaks of every reading on some crops of good parts. Scorers can be made from any choice of them."""

    def __init__(self, crops: Sequence[Fields]) -> None:
        self.pyramids = [crop.pyramid() for crop in crops]
        covariances = [
            [_core.Detector.band_covariance(level.for_core) for level in each] for each in self.pyramids
        ]
        mean = np.average(covariances, 0, [crop.area for crop in crops])
        self._blank = Scorer(mean, crops[0].relief, bool(crops[0].chroma))
        self._levels = [_LevelSurvey(self._blank, level, self.pyramids) for level in range(LEVELS)]

    def peaks(self, level: int) -> Floats:
        """(readings, blocks)."""
        return np.hstack(self._levels[level].peaks)

    def scorer(self, chosen: Sequence[int]) -> Scorer:
        """From the crops at these positions."""
        scalings = tuple(level.scaling(chosen) for level in self._levels)
        return Scorer(self._blank.covariances, self._blank.relief, self._blank.colour, scalings)


class _LevelSurvey:
    def __init__(self, scorer: Scorer, level: int, pyramids: Sequence[Sequence[Fields]]) -> None:
        readings = [each for each in scorer.readings if each.level == level]
        self._priors = np.array([each.prior for each in readings]).T
        self._least_high = [_RANDOM_PEAKS.get(each.measure, {}).get(level, -np.inf) for each in readings]
        values = [empty((self._priors.shape[1], *_cell_grid(pyramid[level], level))) for pyramid in pyramids]
        for pyramid, out in zip(pyramids, values, strict=True):
            scorer.detector.readings(level, pyramid[level].for_core, out)
        zones = [_zones(level, each.shape[1:]) for each in values]
        self._usual, self._zone_gains = _zone_gains(values, zones)
        cells = sum(np.count_nonzero(~np.isnan(each[0])) for each in values)
        self._too_coarse = level > 0 and cells < _FEWEST_CELLS
        self.peaks = []
        for each, zone in zip(values, zones, strict=True):
            each -= self._usual[:, None, None]
            each *= self._zone_gains[:, zone]
            peaks = block_peaks(each, _core.Detector.cell_side(level)) + self._usual[:, None]
            self.peaks.append(peaks[:, ~np.isnan(peaks[0])])

    def scaling(self, chosen: Sequence[int]) -> Floats:
        """A reading is strange by how many spreads of the blocks' peaks it lies above a high one."""
        peaks = np.hstack([self.peaks[k] for k in chosen])
        if not peaks.size or self._too_coarse:
            return np.zeros((2, len(peaks), _ZONES, _ZONES), np.float32)
        weight, relative_drift, absolute_drift, least_spread = self._priors
        middle, high = _quantiles(peaks, [0.5, HIGH_PEAK])
        scatter, high = high - middle, np.maximum(high, self._least_high)
        spread = np.maximum(scatter + relative_drift * abs(high) + absolute_drift, least_spread)
        slope = (weight / spread)[:, None]
        gain = slope * self._zone_gains
        offset = _core.Detector.HIGH + slope * (self._usual - high)[:, None] - gain * self._usual[:, None]
        return packed(np.array([gain, offset]).reshape(2, -1, _ZONES, _ZONES))


def block_peaks(cells: Floats, cell: int) -> Floats:
    """The highest value in each block of the last two axes, which become one. NaN is passed over."""
    for axis in -2, -1:
        length = cells.shape[axis]
        count = max(length * cell // BLOCK, 1)
        cells = np.fmax.reduceat(cells, np.arange(count) * length // count, axis)
    return cells.reshape(*cells.shape[:-2], -1)


def _cell_grid(fields: Fields, level: int) -> tuple[int, ...]:
    side = _core.Detector.cell_side(level) >> level
    return tuple(-(-length // side) for length in fields.shape)


def _zones(level: int, shape: tuple[int, ...]) -> Array:
    """The zone of each cell, as one number. The interior's is the highest."""
    down, across = (np.array(_core.Detector.edge_zones(level, length)) for length in shape)
    return down[:, None] * _ZONES + across


def _quantiles(values: Floats, shares: Sequence[float]) -> Floats:
    """Of each row. Sorting is several times quicker than `np.quantile` on many rows."""
    return np.sort(values, 1)[:, np.round(np.multiply(shares, values.shape[1] - 1)).astype(int)].T


def _zone_gains(values: Sequence[Floats], zones: Sequence[Array]) -> tuple[Floats, Floats]:
    """The usual value of each reading, and the gain that cuts its tail in each zone to the interior's."""
    count, tails = len(values[0]), {}
    for zone in range(_ZONES**2):
        samples = []
        for each, where in zip(values, zones, strict=True):
            places = np.flatnonzero((where == zone) & ~np.isnan(each[0]))
            step = max(len(places) * len(values) // _ZONE_SAMPLE, 1) | 1
            samples.append(each.reshape(count, -1)[:, places[::step]])
        if (sample := np.hstack(samples)).size:
            tails[zone] = _quantiles(sample, [0.5, _ZONE_TAIL])
    gains = np.ones((count, _ZONES**2), np.float32)
    if not tails:
        return np.zeros(count, np.float32), gains
    usual, interior = tails[max(tails)]
    reach = interior - usual + _LEAST_REACH
    for zone, (_, tail) in tails.items():
        gains[:, zone] = (reach / np.maximum(tail - usual, reach)) ** _ZONE_CAUTION
    # A corner has too few cells to show its tail, which is at least that of its two edges together.
    square = gains.reshape(count, _ZONES, _ZONES)
    return usual, np.minimum(square, square[:, :, -1:] * square[:, -1:, :]).reshape(count, -1)
