"""Where photographs of one surface match, although each is lit from another side.

Plain correlation fails on relief, whose bright and dark sides swap with the lamp. So three kinds of
evidence are added up: markings, which look alike under every lamp; relief, whose waves change sign and
strength in a way that the lights tell; and the places of edges, whatever their sign.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from ..arrays import Array, Doubles, Floats
from ..filters import gaussian

_WEIGHTS = np.array([0.5, 1.0, 2.0], np.float32)
"""Of markings, relief and edges. Shadows, which move with the lamp, mislead the edges least."""
_DARK = 0.05
"""The share of the mean that is added before the logarithm, so that noise in shadows is not detail."""
_DETAIL_SIGMA = 4.0
"""Pixels. What is slower is the lamp's falloff or broad shading."""
_NOISE_SIGMA = 0.6
"""Pixels. What is finer is noise and compression, which do not move with the sample."""
_SPECTRUM_SIGMA = 2.0
"""Bins over which the power is smoothed, before it is divided out."""
_TAPER = 0.1
"""The share of each side that fades out, so that the frame's own edges do not match."""
_REACH = 1 / 3
"""The largest shift that is looked for, as a share of the side."""
_OVERHEAD = 0.3
"""The sine of a slant below which a lamp shows little relief, and so counts less for it."""
_ROUNDS = 3
"""Of matching each photograph with all the others."""
_STILL = 0.75
"""Pixels. If no photograph has moved further, more rounds would only refine what shadows feign."""


@dataclass(frozen=True)
class Match:
    """Where one photograph fits the others best."""

    shift: Doubles
    """(y, x)."""
    peak: float
    """The correlation there, in standard deviations of that at other shifts."""
    in_place: float
    """The best correlation at a shift too small to count, in the same unit."""


class Matcher:
    """Aligns a few references with one another, and then any photograph with them."""

    def __init__(self, references: Sequence[Floats], directions: Array) -> None:
        self._shape = rows, columns = references[0].shape
        self._window = np.outer(_tapered(rows), _tapered(columns))
        self._down = np.fft.fftfreq(rows).astype(np.float32)[:, None]
        self._across = np.fft.rfftfreq(columns).astype(np.float32)
        self._frequency = np.hypot(self._down, self._across) + np.float32(1e-9)
        too_far = (abs(self._down) > _REACH) | (abs(np.fft.fftfreq(columns)) > _REACH)
        self._out_of_reach = np.where(too_far, np.float32(-np.inf), np.float32(0))

        spectra = [self._spectra(image) for image in references]
        power = np.mean([abs(each) ** 2 for each in spectra], 0)
        power = np.array([gaussian(kind, _SPECTRUM_SIGMA) for kind in power]) + np.float32(1e-12)
        # All frequencies count alike, as in phase correlation, up to where the noise begins.
        self._filter = np.exp(-((np.pi * _NOISE_SIGMA * self._frequency) ** 2)) / np.sqrt(power)
        self._evidence = [self._weighted(*pair) for pair in zip(spectra, directions, strict=True)]
        self.matches = self._align_references()
        """Of the references. The first has no shift."""
        self._template = self._sum([match.shift for match in self.matches], range(len(references)))

    def match(self, image: Floats, direction: Array) -> Match:
        """Of a photograph that is not one of the references."""
        evidence = self._weighted(self._spectra(image), direction)
        first = self._match(evidence, self._template, np.zeros(2))
        return self._match(evidence, self._template, first.shift) if first.shift.round().any() else first

    def _spectra(self, image: Floats) -> Array:
        """Of the detail, and of the edges. Both are independent of the exposure."""
        image = np.where(np.isfinite(image), image, np.float32(0)).clip(0)
        logarithm = np.log(image / max(image.mean(), np.float32(1e-30)) + np.float32(_DARK))
        edges = np.sqrt(np.sqrt(sum(slope * slope for slope in np.gradient(logarithm))))
        details = (
            np.array([each - gaussian(each, _DETAIL_SIGMA) for each in (logarithm, edges)]) * self._window
        )
        # Below this there is only rounding, which must not be raised to the level of detail.
        return np.fft.rfft2(details / np.maximum(details.std((1, 2), keepdims=True), np.float32(1e-4)))

    def _weighted(self, spectra: Array, direction: Array) -> Array:
        """The three kinds of evidence. A wave of relief shows as far as it runs toward the lamp."""
        detail, edges = spectra * self._filter
        x, y = (direction[:2] / max(np.hypot(*direction[:2]), _OVERHEAD)).astype(np.float32)
        toward_lamp = np.float32(np.sqrt(2)) * (self._across * x - self._down * y) / self._frequency
        return np.array([detail, detail * toward_lamp, edges]) * np.sqrt(_WEIGHTS)[:, None, None]

    def _undoing(self, shift: Doubles) -> Array:
        """The factor of a spectrum that moves what lies at `shift` to the origin."""
        down, across = (
            np.exp(2j * np.pi * f * s) for f, s in zip((self._down, self._across), shift, strict=True)
        )
        return down.astype(np.complex64) * across.astype(np.complex64)

    def _sum(self, shifts: Sequence[Doubles], references: Iterable[int]) -> Array:
        return sum(
            (self._evidence[k] * self._undoing(shifts[k]) for k in references), np.zeros((), np.complex64)
        )

    def _correlation(self, evidence: Array, template: Array, start: Doubles) -> Floats:
        """At each whole number of pixels from `start`, in standard deviations. Negative ones wrap round."""
        product = (evidence * template.conj()).sum(0)
        correlation = np.fft.irfft2(product * self._undoing(start) if start.any() else product, self._shape)
        return correlation / max(correlation.std(), np.float32(1e-30))

    def _highest(self, correlation: Floats) -> tuple[int, int]:
        rows, columns = self._shape
        row, column = divmod(int((correlation + self._out_of_reach).argmax()), columns)
        return row - rows * (2 * row > rows), column - columns * (2 * column > columns)

    def _match(self, evidence: Array, template: Array, guess: Doubles) -> Match:
        """A parabola misplaces a peak that lies between pixels, so the grid is first moved onto the guess."""
        start = guess - guess.round()
        correlation = self._correlation(evidence, template, start)
        row, column = self._highest(correlation)
        around = np.arange(-1, 2)
        lines = correlation[row + around, column], correlation[row, column + around]
        shift = start + (row, column) + [_vertex(*line) for line in lines]
        in_place = correlation[np.ix_(around, around)].max()
        return Match(shift, float(correlation[row, column]), float(in_place))

    def _align_references(self) -> list[Match]:
        count, none = len(self._evidence), np.zeros(2)
        pairs = {
            (j, k): self._correlation(self._evidence[k], self._evidence[j], none)
            for j, k in combinations(range(count), 2)
        }
        between = np.zeros((count, count, 2), int)
        for (j, k), correlation in pairs.items():
            between[j, k] = self._highest(correlation)
            between[k, j] = -between[j, k]

        def agreement(shifts: Array) -> float:
            return sum(pairs[j, k][tuple((shifts[k] - shifts[j]) % self._shape)] for j, k in pairs)

        # One pair may match wrongly, so each photograph in turn is tried as the one that places the others.
        first = max(between, key=agreement)
        matches = [Match((shift - first[0]).astype(float), 0, 0) for shift in first]
        for _ in range(_ROUNDS):
            for k in range(count):
                others = self._sum([match.shift for match in matches], (j for j in range(count) if j != k))
                matches[k] = self._match(self._evidence[k], others, matches[k].shift)
            if max(np.hypot(*match.shift) for match in matches) < _STILL:
                break
        return [Match(match.shift - matches[0].shift, match.peak, match.in_place) for match in matches]


def _tapered(length: int) -> Floats:
    from_edge = np.minimum(np.arange(length), np.arange(length)[::-1]) / (_TAPER * length)
    return (np.sin(np.pi / 2 * np.minimum(from_edge, 1)) ** 2).astype(np.float32)


def _vertex(before: float, at: float, after: float) -> float:
    """Of the parabola through three values, from the middle one."""
    bend = before - 2 * at + after
    return float(np.clip(0.5 * (before - after) / bend, -1, 1)) if bend < 0 else 0.0
