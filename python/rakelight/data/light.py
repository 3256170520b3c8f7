"""Lamps: their direction and, for near ones, their distance."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import limits
from ..arrays import Doubles, Floats, real
from ..errors import InputError, number, positive


@dataclass(frozen=True)
class Light:
    """Where a lamp is.

    Args:
        tilt: In degrees, counter-clockwise from +x (right).
        slant: In degrees from the camera's axis.
        distance: In millimetres from the middle of the sample, which needs a pixel size. None is far away.

    Example:
        >>> Light(350, 45).turned(20).tilt
        10.0
    """

    tilt: float
    slant: float
    distance: float | None = None

    def __post_init__(self) -> None:
        slant = number("slant", self.slant)
        if not 0 <= slant <= 90:
            raise InputError(f"slant is {slant:g}, and must be from 0 (overhead) to 90 (the horizon)")
        # Twice, since a tiny negative tilt first rounds to 360.
        object.__setattr__(self, "tilt", number("tilt", self.tilt) % 360 % 360)
        object.__setattr__(self, "slant", slant)
        if self.distance is not None:
            object.__setattr__(self, "distance", positive("distance", self.distance))

    @classmethod
    def from_direction(cls, xyz: ArrayLike) -> Light:
        """From a vector of any length toward the lamp: x right, y up, z to the camera."""
        vector = real(xyz, "a light's direction", 1).astype(float).tolist()
        if len(vector) != 3 or not all(map(math.isfinite, vector)) or not any(vector):
            raise InputError(f"a light's direction is {vector}, and must be three numbers, not all 0")
        x, y, z = vector
        return cls(math.degrees(math.atan2(y, x)), math.degrees(math.atan2(math.hypot(x, y), z)))

    @property
    def xyz(self) -> tuple[float, float, float]:
        """`direction` as plain numbers."""
        tilt, slant = math.radians(self.tilt), math.radians(self.slant)
        return math.cos(tilt) * math.sin(slant), math.sin(tilt) * math.sin(slant), math.cos(slant)

    @property
    def direction(self) -> Doubles:
        """The unit vector toward the lamp."""
        return np.array(self.xyz)

    def turned(self, degrees: float) -> Light:
        """The light turned counter-clockwise."""
        return Light(self.tilt + degrees, self.slant, self.distance)

    def flipped(self, axis: str) -> Light:
        """The light with the sign of its "x" or "y" changed."""
        if axis not in ("x", "y"):
            raise InputError(f"the axis to flip is {axis!r}; choose from 'x', 'y'")
        return Light(180 - self.tilt if axis == "x" else -self.tilt, self.slant, self.distance)


THESIS_LIGHTS = (Light(0, 45), Light(90, 45), Light(180, 45))
"""The three lamps of both papers."""
TOP_LEFT = Light(135, 55)
"""Where the eye expects a light to be, so that bumps look like bumps."""

LightLike: TypeAlias = Light | ArrayLike


def as_light(value: Any) -> Light:
    """A `Light`, a pair (tilt, slant) or a vector (x, y, z)."""
    if isinstance(value, Light):
        return value
    if isinstance(value, tuple | list | np.ndarray) and np.shape(np.array(value, object)) in ((2,), (3,)):
        return Light(*value) if len(value) == 2 else Light.from_direction(value)
    raise InputError(f"a light must be a rakelight.Light, (tilt, slant) or (x, y, z), not {value!r}")


def as_lights(values: Iterable[LightLike]) -> tuple[Light, ...]:
    """`as_light` of each."""
    if not isinstance(values, Iterable):
        raise InputError(f"lights must be a list with one light for each photograph, not {values!r}")
    lights = tuple(map(as_light, values))
    limits.check_light_count(len(lights))
    return lights


def directions(lights: Iterable[Light]) -> Floats:
    """(N, 3) unit vectors."""
    return np.array([light.xyz for light in lights], np.float32).reshape(-1, 3)


def stand_ins(count: int) -> tuple[Light, ...]:
    """A ring of lights, with which photographs can be read before their own are known."""
    return tuple(Light(360 * k / count, 45) for k in range(count))


def nearest(lights: Iterable[Light], wanted: Light) -> int:
    """The index of the light closest to `wanted`."""
    return int(np.argmax(directions(lights) @ wanted.direction))


def degrees_between(a: Light, b: Light) -> float:
    """The angle between two lights."""
    return math.degrees(2 * math.asin(min(math.dist(a.xyz, b.xyz) / 2, 1)))
