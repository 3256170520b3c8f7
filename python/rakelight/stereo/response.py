"""Telling linear photographs from sRGB-encoded ones, by which fits Lambert's law."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ..arrays import Array, Floats
from ..data.capture import Capture
from ..data.light import Light
from .recovery import recover

SAMPLE = 3000
"""Pixels that a response is judged on."""
_SLANT_SPAN = 17.0


def to_srgb(linear: Array) -> Floats:
    linear = np.maximum(linear, 0)
    return np.where(linear > 0.0031308, 1.055 * linear ** (1 / 2.4) - 0.055, 12.92 * linear).astype(
        np.float32
    )


def from_srgb(encoded: Array) -> Floats:
    curve = ((np.maximum(encoded, 0) + 0.055) / 1.055) ** 2.4
    return np.where(encoded > 0.04045, curve, encoded / 12.92).astype(np.float32)


def can_tell_response(lights: Iterable[Light]) -> bool:
    """Three lights fit any response, and one ring of lights nearly does."""
    slants = [light.slant for light in lights]
    return len(slants) > 3 and max(slants) - min(slants) >= _SLANT_SPAN


def predicted(sample: Floats, capture: Capture) -> tuple[Floats, Floats]:
    """Lambert's law, fitted robustly to (N, pixels) values under the capture's lights, and its albedo.

    The lamps' gains stay fixed: free ones would absorb a wrong response.
    """
    pixels = Capture(sample[:, None], capture.lights).replace(vectors=capture.vectors)
    surface = recover(pixels, estimate_gains=False)
    shading = np.einsum("lk,pk->lp", capture.vectors, surface.normals[0])
    return np.maximum(shading, 0) * surface.albedo, surface.albedo[0]


def misfit(sample: Floats, capture: Capture, response: str) -> float:
    """The median residual of a linear `sample`, encoded as its files would be under `response`."""
    fitted, _ = predicted(sample, capture)
    gap = to_srgb(sample) - to_srgb(fitted) if response == "srgb" else sample - fitted
    lit = np.isfinite(gap) & (sample > 0)
    return float(np.median(abs(gap[lit]))) if lit.any() else 0.0
