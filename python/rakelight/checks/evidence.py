"""The small part of a capture that the checks look at, so that they stay cheap at any size."""

from __future__ import annotations

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np

from ..arrays import Array, Floats, Mask, bounds
from ..data.capture import Capture
from ..filters import gaussian
from ..stereo.lambert_fit import LambertFit, fit_lambert

_SAMPLED_VALUES, _FEWEST_PIXELS, _MOST_PIXELS = 60_000, 200, 3000
"""The sample has this many values in all, within these limits for each photograph."""
_WINDOW_VALUES, _SMALLEST_WINDOW, _LARGEST_WINDOW = 1_500_000, 48, 320
"""The same for the window, whose limits are sides."""
_COMPARED_VALUES, _FEWEST_COMPARED = 400_000, 400
"""The same for the pixels on which every pair of photographs is compared."""
_DETAIL_SIGMA = 4.0
"""Pixels. Slower changes than this are the lighting's and the sample's form."""
_DARK_FLOOR = 0.1
"""Of a photograph's mean: in darker places, contrast is mostly noise and counts less."""
_MASK_MARGIN = 3.0
"""Pixels inside a mask's edge that the background still blurs into."""
_STEEPEST = 65.0
"""The slant beyond which shadows keep the contrast from growing."""
_REGULAR, _REPEAT = 0.85, 6
"""An image is regular if it correlates this well with itself, this many pixels away or more."""
_TILES, _AGREEING_TILES, _BETTER = 3, 6, 0.1
"""Tiles each way, how many of them must correlate better, and by how much."""
_NEIGHBOURS = 6
TINY = 1e-30


class Evidence:
    """Some pixels from all over the sample, and a window on its middle, of the photographs in `kept`."""

    def __init__(self, capture: Capture, kept: list[int] | None = None) -> None:
        self.capture = capture
        self.kept = list(range(len(capture))) if kept is None else kept
        self.names = tuple(capture.names[k] for k in self.kept)
        self.lights = tuple(capture.lights[k] for k in self.kept)
        self.vectors = capture.vectors[self.kept]
        self.slants = np.array([light.slant for light in self.lights])
        pixels = min(max(_SAMPLED_VALUES // len(capture), _FEWEST_PIXELS), _MOST_PIXELS)
        self.sample = capture.sample(pixels)[self.kept]
        """(N, pixels) from all over the sample; NaN where saturated."""
        self.side = min(max(math.isqrt(_WINDOW_VALUES // len(capture)), _SMALLEST_WINDOW), _LARGEST_WINDOW)
        self.spans = _middle(capture.shape, capture.mask, self.side)
        """The rows and columns of the window."""

    def __len__(self) -> int:
        return len(self.kept)

    def names_of(self, indices: Iterable[int]) -> tuple[str, ...]:
        """Of some of the kept photographs."""
        return tuple(self.names[k] for k in indices)

    def cropped(self, spans: tuple[slice, slice]) -> Capture:
        """Part of the kept photographs."""
        part = self.capture.crop(*spans)
        return part if len(self) == len(part) else part.select(self.kept)

    @cached_property
    def window(self) -> Capture:
        """The middle of the sample, at full resolution."""
        return self.cropped(self.spans)

    @cached_property
    def levels(self) -> Floats:
        """`sample`, with saturated values at white."""
        return np.nan_to_num(self.sample, nan=1, posinf=0, neginf=0)

    @cached_property
    def brightness(self) -> Array:
        """The mean of each photograph."""
        return self.levels.mean(1, dtype=float)

    @cached_property
    def fit(self) -> LambertFit:
        """Of `sample`."""
        return fit_lambert(self.sample, self.vectors)

    @cached_property
    def contrast(self) -> Floats:
        """(N, H, W): `local_contrast` of the window."""
        return local_contrast(self.window)

    @cached_property
    def compared(self) -> Floats:
        """(N, pixels): a part of `contrast` that is small enough to compare every pair on."""
        flat = self.contrast.reshape(len(self), -1)
        wanted = max(_COMPARED_VALUES // len(self), _FEWEST_COMPARED)
        # An odd step does not keep to some columns of a window of even width.
        return np.ascontiguousarray(flat[:, :: flat.shape[1] // wanted | 1])

    @cached_property
    def is_regular(self) -> bool:
        """Whether the window nearly repeats itself, or is so smooth that a shift hardly changes it.

        Under another lamp, such a surface can look shifted, turned or mirrored.
        """
        image = self.contrast[np.einsum("kp,kp->k", self.compared, self.compared).argmax()]
        power = abs(np.fft.rfft2(image - image.mean())) ** 2
        itself = np.fft.irfft2(power, image.shape)
        rows, columns = (abs(np.fft.fftfreq(side, 1 / side)) for side in image.shape)
        apart = np.maximum(rows[:, None], columns) >= _REPEAT
        return bool(itself[apart].max(initial=0) > _REGULAR * itself[0, 0])

    @cached_property
    def design(self) -> Array:
        """(N, 3). Under Lambert's law, contrast is this times three images: the albedo's, and two slopes."""
        tilts = np.radians([light.tilt for light in self.lights])
        tangents = np.tan(np.radians(np.minimum(self.slants, _STEEPEST)))
        return np.column_stack([np.ones(len(self)), tangents * np.cos(tilts), tangents * np.sin(tilts)])

    @cached_property
    def nearness(self) -> Floats:
        """(N, N): the cosines between the lights, with -1 between a light and itself."""
        units = self.vectors / np.linalg.norm(self.vectors, axis=1, keepdims=True)
        cosines = units @ units.T
        np.fill_diagonal(cosines, -1)
        return cosines

    @cached_property
    def neighbours(self) -> Array:
        """(N, up to 6): the other lights that are nearest to each, from the nearest."""
        remaining, found = self.nearness.copy(), []
        for _ in range(min(_NEIGHBOURS, len(self) - 1)):
            found.append(remaining.argmax(1))
            remaining[np.arange(len(self)), found[-1]] = -2
        return np.column_stack(found)

    def residuals(self) -> Array:
        """The mean misfit of each photograph, over the mean albedo."""
        misfits = np.nan_to_num(abs(self.sample - self.fit.predicted), posinf=0)
        return misfits.mean(1) / max(self.fit.albedo.mean(), TINY)


def local_contrast(window: Capture) -> Floats:
    """(N, H, W): each pixel over its surroundings, less one; zero outside the mask.

    It does not depend on the lamp's brightness. It stops at 1, so a highlight counts no more than a shadow.
    """
    images = window.images
    if window.stack.levels.dtype.kind == "f":
        np.nan_to_num(images, copy=False, posinf=0, neginf=0)
    for image, mean in zip(images, images.mean((1, 2)), strict=True):
        surroundings = gaussian(image, _DETAIL_SIGMA)
        image -= surroundings
        image /= np.maximum(surroundings, max(_DARK_FLOOR * mean, TINY), out=surroundings)
    np.clip(images, -1, 1, out=images)
    if window.mask is not None:
        images *= gaussian(window.mask, _MASK_MARGIN) > 0.95
    return images


def unit_rows(rows: Array) -> Array:
    """Each row over its length, so that the product of two is their correlation."""
    return rows / (np.sqrt(np.einsum("kp,kp->k", rows, rows)) + 1e-15)[:, None]


def matches_better_all_over(mended: Array, seen: Array, expected: Array) -> bool:
    """Whether most tiles of an image match the `expected` one better once it is `mended`.

    A highlight that has travelled matches better in one tile only.
    """

    def tiles(image: Array) -> Array:
        rows, columns = (side // _TILES for side in image.shape)
        cut = image[: _TILES * rows, : _TILES * columns].reshape(_TILES, rows, _TILES, columns)
        flat = cut.swapaxes(1, 2).reshape(_TILES**2, -1)
        return unit_rows(flat - flat.mean(1, keepdims=True))

    after, before = ((tiles(image) * tiles(expected)).sum(1) for image in (mended, seen))
    return bool(np.count_nonzero(after > np.maximum(before, 0) + _BETTER) >= _AGREEING_TILES)


def _middle(shape: tuple[int, ...], mask: Mask | None, side: int) -> tuple[slice, slice]:
    """A window of at most `side` pixels each way, around the middle of the mask."""
    box = [slice(0, length) for length in shape] if mask is None else bounds(mask)
    spans = []
    for span in box:
        length = min(span.stop - span.start, side)
        start = (span.start + span.stop - length) // 2
        spans.append(slice(start, start + length))
    if mask is not None and mask[spans[0], spans[1]].mean() < 0.5 and side < max(shape):  # a ring, or islands
        step = max(side // 8, 1)
        fullest = gaussian(mask[::step, ::step], side / step / 3) * mask[::step, ::step]
        at = np.unravel_index(fullest.argmax(), fullest.shape)
        centre = np.multiply(at, step) if fullest.any() else np.unravel_index(mask.argmax(), mask.shape)
        spans = [slice(max(int(each) - side // 2, 0), int(each) + side // 2) for each in centre]
    return spans[0], spans[1]
