"""One row of a light list, whatever its format."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from ..data.light import Light
from ..errors import InputError

_BELOW_HORIZON = 2.0
"""Degrees. A real lamp can be measured this low; anything lower is a wrong axis."""


@dataclass(frozen=True)
class LightRow:
    name: str | None
    """Of the photograph, as the list gives it."""
    light: Light | None
    """None for a lamp just below the horizon."""
    place: str
    """Where the row is in its file, such as "line 3"."""


def from_angles(name: str | None, tilt: float, slant: float, place: str) -> LightRow:
    if not (math.isfinite(tilt) and 0 <= slant <= 90 + _BELOW_HORIZON):
        raise InputError(
            f"{place}: tilt {tilt:g} and slant {slant:g} is no light above the sample; "
            "slant runs from 0 (overhead) to 90, and z must point to the camera"
        )
    return LightRow(name, Light(tilt, slant) if slant <= 90 else None, place)


def from_vector(name: str | None, vector: Sequence[float], place: str) -> LightRow:
    x, y, z = vector
    if not all(map(math.isfinite, vector)) or not any(vector):
        raise InputError(f"{place}: ({x:g}, {y:g}, {z:g}) is no direction; correct the row or delete it")
    return from_angles(
        name, math.degrees(math.atan2(y, x)), math.degrees(math.atan2(math.hypot(x, y), z)), place
    )
