"""The mean of good parts that share a layout, and how a part departs from it."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ... import _core
from ...arrays import Array, Doubles, Floats, packed
from ...data.inspection import Fault
from ...filters import gaussian
from .fields import Fields, half_precision
from .registration import LARGEST_SHIFT, LARGEST_TURN, Registrar, warped

_SLOW = 16.0
"""The Gaussian, in pixels, that parts detail from uneven light."""
_SCATTER_SMOOTHING = 2.0
"""A few parts give one pixel's variance poorly, so it is averaged over this Gaussian."""
_PLAY = 0.5
"""How far an edge may lie from its place, in pixels, even if no good part's did."""
_LEAST_NOISE = 1e-3
_WHOLE = 1e-4
"""An interpolated cover this close to 1 has no pixel from outside in it."""
_LEAST_MATCH = 0.7
"""A part is misplaced if it matches less than this share of the worst good part's match."""

MISPLACED = Fault(
    "misplaced",
    "it does not match the good parts' layout; it may be another part, "
    f"or shifted by over {LARGEST_SHIFT:.0%} of the frame, or turned by over {LARGEST_TURN:g} degrees",
)


class Departure(NamedTuple):
    """A part less the template, in the part's frame."""

    plain: Fields
    weighted: Fields
    """Made smaller where good parts differ too, so that it is equally noisy everywhere."""


@dataclass(frozen=True, eq=False)
class Template:
    mean: Fields
    trust: tuple[Floats, ...]
    """For each plane: the usual scatter of good parts over their scatter at each pixel, at most 1."""
    least_match: float = 0.0
    """Of any good part with it."""

    @cached_property
    def registrar(self) -> Registrar:
        return Registrar(self.mean)

    def pose_of(self, pyramid: Sequence[Fields]) -> Doubles | None:
        """What takes the template to a part, if the part matches it."""
        placement = self.registrar.search(pyramid)
        if placement.match < _LEAST_MATCH * self.least_match:
            return None
        return self.registrar.refine(pyramid, placement)

    def departure(self, part: Fields, pose: Doubles) -> Departure:
        """`pose` takes the template to the part."""
        expected, trust = _moved(self.mean, np.linalg.inv(pose), part.shape, self.trust)
        cover = expected.within(part.cover).cover
        assert cover is not None
        for plane, difference, weighted in zip(part.planes, expected.planes, trust, strict=True):
            _core.subtract_template(plane, cover, _SLOW, difference, weighted)
        return Departure(
            Fields(expected.planes, part.relief, cover), Fields(tuple(trust), part.relief, cover)
        )


def _moved(
    fields: Fields, pose: Array, shape: tuple[int, ...], others: Sequence[Floats] = ()
) -> tuple[Fields, list[Floats]]:
    """Fields of `shape`, and any other planes, read from where `pose` takes each pixel."""
    cover = np.ones(fields.shape, np.float32) if fields.cover is None else fields.cover
    cover, *planes = warped([cover, *fields.planes, *others], pose, shape)
    if fields.relief:
        # A slope is a vector, and turns with the part.
        turn = math.atan2(pose[1, 0], pose[0, 0])
        cos, sin, p, q = math.cos(turn), math.sin(turn), planes[1], planes[2]
        planes[1:3] = cos * p + sin * q, cos * q - sin * p
    count = len(fields.planes)
    return Fields(tuple(planes[:count]), fields.relief, packed(abs(cover - 1) < _WHOLE)), planes[count:]


class TemplateSums:
    """Sums over registered parts, from which any one of them can be taken out again."""

    def __init__(self, shape: tuple[int, ...], like: Fields) -> None:
        self._relief = like.relief
        self._count = np.zeros(shape, np.float32)
        self._sums = np.zeros((len(like.planes), 3, *shape), np.float32)
        """For each plane: of its values, of their detail, and of the detail's square."""

    def add(self, part: Fields, pose: Doubles, sign: int = 1) -> None:
        """With a `sign` of -1, takes a part out that was added."""
        moved, _ = _moved(part, pose, self._count.shape)
        assert moved.cover is not None
        weight, spread_cover = sign * moved.cover, np.maximum(gaussian(moved.cover, _SLOW), 1e-3)
        self._count += weight
        for plane, (values, details, squares) in zip(moved.planes, self._sums, strict=True):
            detail = plane - gaussian(plane * moved.cover, _SLOW) / spread_cover
            values += plane * weight
            details += detail * weight
            squares += detail * detail * weight

    def template(self) -> Template:
        count, means, trust = np.maximum(self._count, 1), [], []
        seen, freedom = self._count > 0.5, count - 1
        # Where one part alone was seen, nothing says how parts differ, unless it is the only one.
        cover = packed(self._count >= min(2, self._count.max()))
        pooled_freedom = np.maximum(gaussian(freedom, _SCATTER_SMOOTHING), 1e-3)
        for values, details, squares in self._sums:
            mean = values / count * seen
            variance = (
                gaussian((squares - details * details / count) * seen, _SCATTER_SMOOTHING) / pooled_freedom
            )
            down, right = np.gradient(mean)
            gradient = gaussian(down * down + right * right, 1)
            noise = max(float(np.median(variance[cover > 0])), _LEAST_NOISE**2)
            if self._count.max() < 2:
                noise = max(float(np.median(gradient[cover > 0])), noise)
            means.append(half_precision(mean))
            trust.append(half_precision(np.sqrt(noise / (np.maximum(variance, noise) + _PLAY**2 * gradient))))
        return Template(Fields(tuple(means), self._relief, cover), tuple(trust))
