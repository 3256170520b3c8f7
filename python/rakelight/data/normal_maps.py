"""Slopes from the normal maps of other programs."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from .. import _core, limits
from ..arrays import Array, Floats, Mask, empty, packed, real, stored_type
from ..errors import InputError, choice
from ..filters import gaussian

CONVENTIONS = ("opengl", "directx")
"""Green is up in the first, and down in the second."""
_SAMPLE_SIDE = 64
"""The encoding is judged on about this many rows and columns."""
_LENGTH_TOLERANCE = 0.15
"""How far from 1 a vector of a normal map may be, after compression and resizing."""
_LEAST_UNIT_SHARE = 0.8
"""The share of a map's vectors that must have that length. A photograph has few."""
_WINDOW = 1024
"""The side of the middle part on which the convention is judged."""
_NOISE_SIGMA = 1.0
"""Pixels of smoothing, since noise has as much curl one way as the other."""
_CLEAR_WIN = 1.15
"""How many times more curl the wrong convention must show."""
_LEAST_CURL = 0.02
"""Less than this share of the slopes' change is rounding, and tells nothing."""
_LEVEL = 0.01
"""A slope that eight bits cannot tell from none."""


def slopes_of(normals: ArrayLike, mask: Mask | None, convention: str) -> tuple[Floats, Floats, Mask]:
    """p, q, and where the map holds a normal, from (H, W, 3) unit vectors or the levels of a normal map."""
    choice("convention", convention, ("auto", *CONVENTIONS))
    levels = normal_levels(normals)
    p, q = empty((2, *levels.shape[:2]))
    present = empty(p.shape, np.bool_)
    _core.slopes_of_normals(levels, _decoding(levels), p, q, present)
    if mask is not None:
        present &= mask
    if not present.any():
        raise InputError("the normal map holds no normal inside the mask")
    if convention == "directx" or (convention == "auto" and _green_is_down(p, q, present)):
        np.negative(q, out=q)
    return p, q, present


def normal_levels(normals: ArrayLike) -> Array:
    """(H, W, 3) of uint8, uint16 or float32. An alpha channel is dropped."""
    if np.ndim(normals) != 3 or np.shape(normals)[2] not in (3, 4):
        raise InputError(f"a normal map has shape (rows, columns, 3), and this has {np.shape(normals)}")
    levels = real(normals, "the normal map", 3)[..., :3]
    limits.check_pixels(*levels.shape[:2])
    return packed(levels, stored_type(levels) if stored_type(levels).kind == "u" else np.float32)


def _decoding(levels: Array) -> tuple[float, float]:
    """The scale and offset that make unit vectors of the levels. Floats may run from -1 or from 0."""
    step = max(min(levels.shape[:2]) // _SAMPLE_SIDE, 1)
    sample = levels[::step, ::step].reshape(-1, 3).astype(float)
    # A background is black, grey or white.
    sample = sample[np.isfinite(sample).all(1)]
    sample = sample[np.ptp(sample, axis=1) > 0]
    integers = levels.dtype.kind == "u"
    readings = [(2 / np.iinfo(levels.dtype).max, -1.0)] if integers else [(1.0, 0.0), (2.0, -1.0)]
    misses = [abs(np.linalg.norm(sample * scale + offset, axis=1) - 1) for scale, offset in readings]
    best = int(np.argmin([miss.sum() for miss in misses]))
    if not len(sample) or np.mean(misses[best] < _LENGTH_TOLERANCE) < _LEAST_UNIT_SHARE:
        raise InputError(
            "this is not a normal map: its red, green and blue are not the x, y and z of unit vectors"
        )
    return readings[best]


def _green_is_down(p: Floats, q: Floats, present: Mask) -> bool:
    """The slopes of a true surface have no curl, and turning over one of them gives them some."""
    if max(q.max(), -q.min()) < _LEVEL:
        return False
    spans = (np.flatnonzero(present.any(axis)) for axis in (1, 0))
    starts = (max(int(np.median(span)) - _WINDOW // 2, 0) for span in spans)
    window = tuple(slice(start, start + _WINDOW) for start in starts)
    across, up = (gaussian(np.clip(slope[window], -1, 1), _NOISE_SIGMA) for slope in (p, q))
    inside = packed(present[window], np.bool_)
    as_opengl, as_directx = (_core.curl((across, slope, across, inside)) for slope in (up, -up))
    if max(as_opengl, as_directx) < max(_CLEAR_WIN * min(as_opengl, as_directx), _LEAST_CURL):
        raise InputError(
            "the normal map does not show whether its green points up or down; state the convention: "
            "'opengl' (up: Blender, glTF, rakelight) or 'directx' (down: Unreal, Substance)"
        )
    return as_directx < as_opengl
