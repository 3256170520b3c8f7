"""Where white lies when a camera's 10, 12 or 14 bits are stored in 16."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from ..arrays import Array
from .acquisition import Acquisition

_DEPTHS = (10, 12, 14, 16)
_TOPS = tuple(2**bits - 1 for bits in _DEPTHS)
_TWELVE_BITS = 4095
_SAMPLED = 20_000
"""Levels that are enough to show how an array uses its range."""
_NEAR_TOP = 0.98
"""Some sensors saturate a few levels below the top of their range."""
_PILED = 1e-3
"""The share of samples at the very highest level that shows saturation, and not a bright spot."""
_FAR_ABOVE = 3
"""Levels this many times the stated white are on another scale, and not merely overexposed."""
_VARIED = 16
"""Among this many distinct levels, low bits that are all zero are no accident."""


def white_level(sample: Array, peak: int, response: str, *, guess: bool) -> float | None:
    """The white of uint16 levels, from a `sample` of them and the highest of all. None is 65,535.

    Saturation shows the white for certain. Without it, and with `guess`, the likeliest depth is taken.
    """
    top = next(top for top in _TOPS if peak <= top)
    piled = peak >= _NEAR_TOP * top and np.count_nonzero(sample == peak) > max(_PILED * sample.size, 1)
    if peak == top or piled:
        return None if peak == _TOPS[-1] else float(peak)
    if not guess or top == _TOPS[-1]:
        return None
    if response == "srgb":  # the curve needs the true scale, and sRGB files are seldom dark
        return float(top)
    # For linear levels a guess only scales the albedo, so it matters most that all of one camera's captures
    # get the same one. Dim captures of 12 and 16 bits are far commoner than cameras of 10 and 14.
    return float(_TWELVE_BITS) if peak <= _TWELVE_BITS else None


def stated_white_level(stated: float, sample: Array) -> float:
    """`stated`, moved to the top of 16 bits if that is where the camera put the uint16 levels of `sample`."""
    bits = math.ceil(math.log2(stated + 1))
    if bits not in (8, *_DEPTHS[:-1]):
        return stated
    step = 2 ** (16 - bits)
    padded = not (sample % step).any() and len(np.unique(sample)) >= _VARIED
    return stated * step if padded or np.quantile(sample, 0.99) > _FAR_ABOVE * stated else stated


def with_white_level(levels: Array, acquisition: Acquisition, *, guess: bool = False) -> Acquisition:
    """`acquisition` with the white level that an array of levels shows. Only uint16 shows any."""
    if levels.dtype.kind != "u" or levels.dtype.itemsize != 2:
        return acquisition
    # An odd step does not keep to one column of a frame whose width is a power of two.
    sample = levels.flat[:: levels.size // _SAMPLED | 1]
    if acquisition.white_level is not None:
        return replace(acquisition, white_level=stated_white_level(acquisition.white_level, sample))
    peak = int(sample.max())
    if white_level(sample, peak, acquisition.response, guess=guess) is None:
        return acquisition  # the usual case, which needs no pass over all the levels
    found = white_level(sample, int(levels.max()), acquisition.response, guess=guess)
    return replace(acquisition, white_level=found)
