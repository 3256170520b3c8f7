"""The small part of a capture that the checks look at, so that they stay cheap at any size."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ..arrays import Array, Floats, bounds
from ..data.capture import Capture
from ..filters import gaussian
from ..stereo.response import SAMPLE, predicted

_WINDOW = 320
_DETAIL_SIGMA = 5.0


class Evidence:
    def __init__(self, capture: Capture, kept: list[int] | None = None) -> None:
        """Of the photographs in `kept`; by default all."""
        mask = capture.mask
        box = [slice(0, length) for length in capture.shape] if mask is None else bounds(mask)
        middle = (
            [int(np.median(np.flatnonzero(mask.any(1 - axis)))) for axis in (0, 1)]
            if mask is not None
            else None
        )
        spans = []
        for axis, span in enumerate(box):
            side = min(span.stop - span.start, _WINDOW)
            centre = (span.start + span.stop) // 2 if middle is None else middle[axis]
            start = int(np.clip(centre - side // 2, span.start, span.stop - side))
            spans.append(slice(start, start + side))
        if mask is not None and not mask[tuple(spans)].any():  # a ring, or islands
            spans = [
                slice(max(at - _WINDOW // 2, 0), at + _WINDOW // 2)
                for at in divmod(int(mask.argmax()), mask.shape[1])
            ]
        self.window = capture.crop(*spans)
        """The middle of the sample, at full resolution."""
        self.sample = capture.sample(SAMPLE)
        """(N, pixels) from all over it; NaN where saturated."""
        if kept is not None:
            self.window, self.sample = self.window.select(kept), self.sample[kept]
        self.slants = np.array([light.slant for light in self.window.lights])
        self.vectors = self.window.vectors

    @cached_property
    def brightness(self) -> Array:
        """The mean of each photograph."""
        return np.nan_to_num(self.sample, nan=1, posinf=0, neginf=0).mean(1, dtype=float)

    @cached_property
    def fit(self) -> tuple[Floats, Floats]:
        """What Lambert's law predicts for `sample`, and the albedo."""
        return predicted(self.sample, self.window)

    @cached_property
    def detail(self) -> Floats:
        """(N, H, W): the window without its slow changes, and zero outside the mask."""
        images = np.nan_to_num(self.window.images, copy=False, posinf=0, neginf=0)
        for image in images:
            image -= gaussian(image, _DETAIL_SIGMA)
        if self.window.mask is not None:
            images *= gaussian(self.window.mask, 3) > 0.95
        return images

    @cached_property
    def products(self) -> Array:
        """(N, N): the inner products of `detail`."""
        flat = self.detail[:, ::2, ::2].reshape(len(self.detail), -1).astype(float)
        return flat @ flat.T

    def residuals(self) -> Array:
        """The mean misfit of each photograph, over the mean albedo."""
        fitted, albedo = self.fit
        return np.nan_to_num(abs(self.sample - fitted), posinf=0).mean(1) / max(albedo.mean(), 1e-30)
