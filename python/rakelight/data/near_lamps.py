"""Where near lamps stand, in the pixels of an image."""

from __future__ import annotations

import math
from collections.abc import Sequence

from ..errors import InputError
from .acquisition import crop_step
from .light import Light


def distances_in_pixels(lights: Sequence[Light], pixel_size: float | None) -> list[float] | None:
    """The distance of each lamp, which is infinite for a distant one. None if all are distant."""
    if all(light.distance is None for light in lights):
        return None
    if pixel_size is None:
        raise InputError(
            "a light has a distance, which means nothing without the size of a pixel on the sample; "
            "give pixel_size (--pixel-size) in millimetres, or leave the distance out"
        )
    return [(light.distance or math.inf) / pixel_size for light in lights]


def middle_of(shape: tuple[int, ...]) -> tuple[float, float]:
    """The row and column that distances are measured from, in an image that has not been cropped."""
    return (shape[0] - 1) / 2, (shape[1] - 1) / 2


def cropped_centre(
    centre: tuple[float, float], shape: tuple[int, ...], rows: slice, columns: slice
) -> tuple[float, float]:
    """The same place on the sample, in the pixels of a crop of an image of `shape`."""
    step, top, left = crop_step(rows, columns), rows.indices(shape[0])[0], columns.indices(shape[1])[0]
    return (centre[0] - top) / step, (centre[1] - left) / step
