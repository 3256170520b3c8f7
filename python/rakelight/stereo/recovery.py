"""Photometric stereo."""

from __future__ import annotations

import numpy as np

from .. import _core
from ..arrays import Floats, Mask, empty
from ..data.capture import Capture
from ..data.surface import Surface
from ..errors import choice, instance
from ..filters import gaussian

METHODS = ("robust", "least_squares", "simple")
_FLATTEN_NODES = 12


def recover(
    capture: Capture, method: str = "robust", *, flatten: bool = False, estimate_gains: bool = True
) -> Surface:
    """The surface that the photographs show.

    "robust" sets shadows, highlights and saturated samples aside and, from six lights, finds odd lamps.
    "least_squares" weighs all samples alike. "simple" is the thesis's closed form for three lights.
    `flatten` divides out each photograph's slow trend; use it only on a sample known to be flat.
    """
    instance("the capture", capture, Capture)
    choice("method", method, METHODS)
    if flatten:
        capture = _flattened(capture)
    count, rows, cols = capture.stack.levels.shape
    vectors, gains = capture.vectors, [1.0] * count
    if method == "robust" and estimate_gains and count > 3:
        gains = _core.lamp_gains(capture.stack.for_core, vectors, capture.mask)
        vectors = vectors * np.array(gains, np.float32)[:, None]
    fields = empty((3 if count == 3 else 4, rows, cols))
    valid = np.empty((rows * cols + 15) // 16, np.uint16)
    _core.recover(capture.stack.for_core, vectors, capture.mask, method, fields, valid)
    if flatten:
        for slope in fields[:2]:
            _remove_slow_part(slope, capture.mask)
    return Surface.unchecked(
        p=fields[0],
        q=fields[1],
        albedo=fields[2],
        mask=capture.mask,
        acquisition=capture.acquisition,
        chroma=capture.stack.chroma,
        lights=capture.lights,
        gains=tuple(gains),
        valid_bits=valid,
        fit_residual=fields[3] if count > 3 else None,
    )


def as_surface(source: Capture | Surface, method: str = "robust") -> Surface:
    return source if isinstance(source, Surface) else recover(source, method)


def _flattened(capture: Capture) -> Capture:
    """Makes each photograph, on the large scale, as bright as a level plane under its light."""
    trend = _core.lighting_trend(capture.stack.for_core, capture.mask, _FLATTEN_NODES)
    albedo = trend / np.maximum(capture.vectors[:, 2], 0.05)[:, None, None]
    return capture.replace(stack=capture.stack.divided_by(albedo / np.median(albedo)))


def _remove_slow_part(slope: Floats, mask: Mask | None) -> None:
    """Shadows leave a slight slope that no trend shows, and the height would add it up."""
    sigma = max(slope.shape) / _FLATTEN_NODES
    slow = gaussian(np.clip(slope, -1, 1), sigma)
    slope -= slow if mask is None else slow / np.maximum(gaussian(mask, sigma), 1e-3) * mask
