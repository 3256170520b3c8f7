"""Photographs of one still sample under different lights."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from . import _core, limits, pictures
from .arrays import (
    Array,
    Floats,
    Realigned,
    empty,
    encoding_of,
    finite_plane,
    mask_of,
    packed,
    real,
    stored_type,
)
from .errors import InputError, instance, positive
from .light import LightLike, as_lights, directions
from .rig import Rig


class Capture(Realigned):
    """A stack of photographs with the light of each.

    `images` is (N, H, W). It is kept as it is, not copied, if it is contiguous uint8, uint16 or float32,
    so leave it unchanged while the capture is in use. `mask` is true on the sample. `response` and
    `white_level` say what the stored levels mean, `dark` is a linear frame taken with the lamps off, and
    `pixel_size` is in millimetres. A `rig` supplies whichever of these is not given, and its corrections.
    """

    def __init__(
        self,
        images: ArrayLike,
        lights: Iterable[LightLike] | None = None,
        mask: ArrayLike | None = None,
        *,
        response: str | None = None,
        white_level: float | None = None,
        dark: ArrayLike | None = None,
        pixel_size: float | None = None,
        rig: Rig | None = None,
        names: Sequence[str] | None = None,
    ) -> None:
        stack = real(images, "images", 3)
        limits.check_pixels(*stack.shape[1:])
        if rig is not None:
            lights = instance("rig", rig, Rig).lights if lights is None else lights
            response = rig.response if response is None else response
            white_level = rig.white_level if white_level is None else white_level
            pixel_size = rig.pixel_size if pixel_size is None else pixel_size
        self.lights = as_lights(() if lights is None else lights)
        self.names = tuple(names or (f"photograph {k + 1}" for k in range(len(stack))))
        counts = {"lights": self.lights, "names": self.names, "lamps in the rig": (rig or self).lights}
        for what, items in counts.items():
            if len(items) != len(stack):
                raise InputError(f"there are {len(stack)} photographs and {len(items)} {what}")
        self._vectors = directions(self.lights)
        _core.check_lights(self._vectors)

        dtype = stored_type(stack)
        self._levels = packed(stack, dtype if dtype.kind == "u" else np.float32)
        self.response = "linear" if response is None else response
        self.white_level = white_level
        self._encoding = encoding_of(dtype, self.response, white_level)
        self._steps = self._encoding[0]
        """How many stored levels lie between black and white."""
        self._saturates = dtype.kind == "u" or white_level is not None
        self.mask = mask_of(mask, self.shape)
        self.pixel_size = None if pixel_size is None else positive("pixel_size", pixel_size)
        self.rig = rig
        self.response_residuals: Mapping[str, float] = {}
        """How well each response fitted, where `load_capture` compared them."""
        self._falloff = None if rig is None else rig.falloff(self.shape)
        self._dark = None if dark is None else finite_plane(dark, "the dark frame", self.shape)
        if rig is not None and dark is None:
            # The room lights the sample as a second lamp overhead would.
            self._vectors[:, 2] += rig.ambient / np.array(rig.gains or 1, np.float32)
            self._dark = np.full(self.shape, rig.black_level, np.float32) if rig.black_level else None

    @property
    def shape(self) -> tuple[int, ...]:
        """Rows and columns."""
        return self._levels.shape[1:]

    @property
    def images(self) -> Floats:
        """(N, H, W), linear and corrected. Made on each use."""
        return self._decode(0, len(self))

    def image(self, index: int) -> Floats:
        """One of `images`."""
        index = range(len(self))[index]
        return self._decode(index, index + 1)[0]

    def select(self, indices: Iterable[int]) -> Capture:
        """The capture with only these photographs."""
        kept = list(indices)
        if not all(isinstance(k, int | np.integer) and -len(self) <= k < len(self) for k in kept):
            raise InputError(f"cannot select {kept} from {len(self)} photographs")
        _core.check_lights(self._vectors[kept])
        return self._with(
            _levels=self._levels[kept],
            _vectors=self._vectors[kept],
            _falloff=None if self._falloff is None else self._falloff[kept],
            lights=tuple(self.lights[k] for k in kept),
            names=tuple(self.names[k] for k in kept),
        )

    def with_lights(self, lights: Iterable[LightLike]) -> Capture:
        """The same photographs with other lights, such as flipped or turned ones."""
        lights = as_lights(lights)
        if len(lights) != len(self):
            raise InputError(f"there are {len(self)} photographs and {len(lights)} lights")
        _core.check_lights(directions(lights))
        return self._with(
            lights=lights, _vectors=self._vectors - directions(self.lights) + directions(lights)
        )

    def crop(self, rows: slice, columns: slice) -> Capture:
        """A rectangle of every photograph."""
        mask = None if self.mask is None else self.mask[rows, columns]
        levels = packed(real(self._levels[:, rows, columns], "the crop", 3), self._levels.dtype)
        falloff = self._falloff
        if falloff is not None:
            spans = zip(self.shape, (rows, columns), strict=True)
            falloff = _regridded(falloff, *((np.arange(n) / max(n - 1, 1))[span] for n, span in spans))
        dark = None if self._dark is None else packed(self._dark[rows, columns])
        return self._with(_levels=levels, _dark=dark, _falloff=falloff, mask=mask_of(mask, levels.shape[1:]))

    def __len__(self) -> int:
        return len(self.lights)

    def __repr__(self) -> str:
        return f"<Capture of {len(self)} photographs, {self.shape[1]} x {self.shape[0]}, {self.response}>"

    def _repr_png_(self) -> bytes:
        shown = np.unique(np.linspace(0, len(self) - 1, 8).astype(int)).tolist()
        titles = [f"tilt {self.lights[k].tilt:.0f}, slant {self.lights[k].slant:.0f}" for k in shown]
        panels = [(title, pictures.grey(self.image(k))) for title, k in zip(titles, shown, strict=True)]
        return pictures.png(pictures.sheet(panels, min(len(panels), 4), 220))

    @property
    def _stack(self) -> _core.StackArgument:
        return self._levels, self._encoding, self._saturates, self._dark, self._falloff

    def _decode(self, first: int, last: int) -> Floats:
        out = empty((last - first, *self.shape))
        _core.decode_stack(self._stack, first, last, out)
        return out

    def _sample(self, count: int) -> Floats:
        """(N, about `count`) values at pixels spread over the mask; NaN where saturated."""
        pixels = int(np.prod(self.shape))
        tries = count if self.mask is None else int(count * pixels / np.count_nonzero(self.mask))
        # Steps of the golden ratio follow no period of the sample.
        at = np.arange(pixels) if tries >= pixels else (np.arange(tries) * 0.6180339887498949 % 1 * pixels)
        at = np.sort(at.astype(np.uintp))
        return _core.gather(self._stack, at if self.mask is None else at[self.mask.ravel()[at]])

    def _divided_by(self, falloff: Array) -> Capture:
        """The capture with one more grid, or gain, to divide each photograph by."""
        if self._falloff is not None:
            grid = [np.linspace(0, 1, 64)] * 2
            falloff = _regridded(falloff, *grid) * _regridded(self._falloff, *grid)
        return self._with(_falloff=packed(falloff))

    def _with(self, **changes: Any) -> Capture:
        changed = copy.copy(self)
        vars(changed).update(changes)
        return changed


def _regridded(grid: Array, rows: Array, columns: Array) -> Floats:
    """Interpolates grids from the first to the last of some positions between 0 and 1."""
    for axis, positions in (1, rows), (2, columns):
        if (nodes := grid.shape[axis]) > 1:
            at = np.linspace(positions[0], positions[-1], min(len(positions), 64)) * (nodes - 1)
            weights = np.maximum(1 - abs(at[:, None] - np.arange(nodes)), 0)
            grid = np.moveaxis(np.tensordot(weights, grid, (1, axis)), 0, axis)
    return packed(grid)
