"""A camera that is no longer as it was in training."""

from __future__ import annotations

import io
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Floats, packed
from ..filters import gaussian

_GAMMA = 2.2
"""JPEG works on encoded levels. A plain power stands for sRGB."""


@dataclass(frozen=True)
class Drift:
    """What has changed. The defaults change nothing."""

    blur: float = 0.0
    """A Gaussian's sigma in pixels, on top of the lens's."""
    zoom: float = 1.0
    noise: float = 0.0
    """The standard deviation of shot noise at white."""
    cast: float = 0.0
    """Red rises and blue falls by this share."""
    quality: int | None = None
    """Of JPEG."""

    def apply(self, image: Array, side: int, seed: int = 0) -> Floats:
        """The middle `side` pixels of a linear, square photograph, grey or RGB, as this camera sees them."""
        from PIL import Image

        channels, rng = np.atleast_3d(image).transpose(2, 0, 1), np.random.default_rng(seed)
        reach = side / self.zoom / 2
        box = (len(image) / 2 - reach,) * 2 + (len(image) / 2 + reach,) * 2
        gains = (1 + self.cast, 1, 1 - self.cast) if len(channels) == 3 else (1,)
        seen = []
        for channel, gain in zip(channels, gains, strict=True):
            zoomed = Image.fromarray(packed(channel)).resize((side, side), Image.Resampling.LANCZOS, box)
            light = np.maximum(gain * gaussian(np.asarray(zoomed), self.blur), 0)
            light += self.noise * np.sqrt(light) * rng.standard_normal(light.shape, np.float32)
            seen.append(np.maximum(light, 0))
        result = seen[0] if len(seen) == 1 else np.dstack(seen)
        if self.quality is None:
            return packed(result)
        file = io.BytesIO()
        Image.fromarray(np.uint8(255 * np.minimum(result, 1) ** (1 / _GAMMA) + 0.5)).save(
            file, "JPEG", quality=self.quality
        )
        return packed((np.asarray(Image.open(file), np.float32) / 255) ** _GAMMA)
