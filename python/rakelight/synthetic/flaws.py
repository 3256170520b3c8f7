"""Dents, bumps, scratches, stains and wear, planted in simulated samples."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from ..arrays import packed
from ..errors import InputError, choice, number, positive
from ..filters import gaussian
from .samples import Sample

FLAWS = ("dent", "bump", "scratch", "stain", "wear")
DEPTH_PER_RADIUS = 0.4
"""Of a dent or a bump of strength 1. Its steepest slope is then 32 degrees."""
_SCRATCH_HALF_WIDTH, _SCRATCH_DEPTH, _SCRATCH_ANGLE = 3.0, 1.5, 25.0
_STAIN_DARKENING = 0.6
"""The fall of log albedo at the middle of a stain of strength 1."""
_WEAR_SMOOTHING = 5.0


def flawed(
    piece: Sample, kind: str, row: float, column: float, size: float = 12, strength: float = 1.0
) -> Sample:
    """The same piece with one more flaw, which fades as a squared cosine towards its rim.

    Args:
        piece: From `sample`, not turned.
        kind: One of "dent", "bump", "scratch", "stain" and "wear".
        row: Of the flaw's middle, in the photographs.
        column: Likewise.
        size: Its radius in pixels. A scratch reaches three times as far, and is 6 pixels wide.
        strength: At 1 a dent is 0.4 of its radius deep, a stain 45% darker, and wear quite smooth.

    Example:
        >>> good = sample("render", size=128)
        >>> round(float((good.height - flawed(good, "dent", 40, 60, size=10).height).max()), 1)
        4.0
    """
    choice("kind", kind, FLAWS)
    size, strength = positive("size", size), positive("strength", strength)
    if piece.rotation:
        raise InputError("plant flaws before the piece is turned")
    places = np.arange(len(piece.height), dtype=np.float32) - (len(piece.height) - piece.size) // 2
    down, right = places[:, None] - number("row", row), places - number("column", column)
    distance, depth = np.hypot(down, right) / size, DEPTH_PER_RADIUS * size
    if kind == "scratch":
        cos, sin = np.cos(np.radians(_SCRATCH_ANGLE)), np.sin(np.radians(_SCRATCH_ANGLE))
        along, across = right * cos - down * sin, right * sin + down * cos
        distance, depth = np.hypot(along / (3 * size), across / _SCRATCH_HALF_WIDTH), _SCRATCH_DEPTH
    profile = strength * np.cos(np.pi / 2 * np.minimum(distance, 1)) ** 2
    if kind == "stain":
        return replace(piece, albedo=packed(piece.albedo * np.exp(-_STAIN_DARKENING * profile)))
    if kind == "wear":
        # Three times the profile leaves the inner part wholly smooth.
        change = np.minimum(3 * profile, 1) * (gaussian(piece.height, _WEAR_SMOOTHING) - piece.height)
    else:
        change = profile * (depth if kind == "bump" else -depth)
    return replace(piece, height=packed(piece.height + change))
