"""One row of a light list, whatever its format."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..data.light import Light
from ..errors import InputError

BELOW_HORIZON = 2.0
"""Degrees. A real lamp can be measured this low; anything lower is a wrong axis."""


@dataclass(frozen=True)
class LightRow:
    """A light with the photograph that it is for."""

    name: str | None
    """Of the photograph, as the list gives it."""
    light: Light | None
    """None for a lamp just below the horizon, and for a row with a `fault`."""
    place: str
    """Where the row is in its file, such as "line 3"."""
    fault: str | None = None
    """Why the row is no light. It is refused only if its photograph is not left out."""
    intensity: Sequence[float] = (1.0, 1.0, 1.0)
    """Of the lamp, in red, green and blue."""
    lamp: int | None = None
    """Its index in the rig."""


def from_angles(
    name: str | None, tilt: float, slant: float, place: str, distance: float | None = None
) -> LightRow:
    """From degrees, and millimetres."""
    if not (math.isfinite(tilt) and math.isfinite(slant)):
        return LightRow(
            name, None, place, f"tilt {tilt:g} and slant {slant:g} must be finite; correct the row"
        )
    if not (0 <= slant <= 90 + BELOW_HORIZON):
        fault = (
            f"tilt {tilt:g} and slant {slant:g} is no light above the sample; "
            "slant runs from 0 (overhead) to 90, and z must point to the camera"
        )
        return LightRow(name, None, place, fault)
    return LightRow(name, Light(tilt, slant, distance) if slant <= 90 else None, place)


def from_vector(
    name: str | None, vector: Sequence[float], place: str, distance: float | None = None
) -> LightRow:
    """From x, y and z. The vector's length means nothing."""
    x, y, z = vector
    if not all(map(math.isfinite, vector)) or not any(vector):
        return LightRow(name, None, place, f"({x:g}, {y:g}, {z:g}) is no direction; correct the row")
    tilt, slant = math.atan2(y, x), math.atan2(math.hypot(x, y), z)
    return from_angles(name, math.degrees(tilt), math.degrees(slant), place, distance)


def refuse_faults(rows: Iterable[LightRow], remedy: str = "") -> None:
    """Raises for the first row that is no light."""
    for row in rows:
        if row.fault:
            raise InputError(f"{row.place}: {row.fault}{remedy}")
