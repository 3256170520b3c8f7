"""Photographs of one still sample under different lights."""

from __future__ import annotations

import copy
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from .. import _core, limits, pictures
from ..arrays import Doubles, Floats, Realigned, finite_plane, grey_or_colour, mask_of, real
from ..errors import InputError, instance
from .acquisition import Acquisition, crop_step
from .alignment import estimate_shifts, in_every_frame
from .colour import coloured
from .light import LightLike, as_lights, directions
from .near_lamps import cropped_centre, distances_in_pixels, middle_of
from .rig import Rig
from .stack import Stack
from .white_level import with_white_level

_SHOWN_IN_NOTEBOOK = 8


class Capture(Realigned):
    """A stack of photographs with the light of each.

    Args:
        images: (N, H, W), or (N, H, W, 3) in RGB. The capture may keep the array and not a copy,
            so leave it unchanged while the capture is in use.
        lights: One for each photograph; by default the rig's.
        mask: True on the sample.
        response: "linear", the default, or "srgb".
        white_level: The stored level of white; by default the range of an integer type.
        dark: A linear (H, W) frame taken with the lamps off.
        pixel_size: On the sample, in millimetres.
        rig: Supplies whichever of these is not given, and its corrections.
        names: Of the photographs, for messages.

    Example:
        >>> capture = Capture(np.ones((3, 32, 48, 3)), [(0, 45), (90, 45), (180, 45)])
        >>> capture.images.shape, capture.acquisition.channels
        ((3, 32, 48), 3)
    """

    shifts: Doubles | None = None
    """(N, 2), after `aligned`: (y, x) of the first photograph was (y, x) + shifts[k] in the k-th."""

    orientations: Mapping[str, int] = MappingProxyType({})
    """The Exif orientation of each photograph that a viewer would show turned or mirrored, by name."""

    missing: tuple[str, ...] = ()
    """The photographs that its light list names, and that `load_capture` did not find."""

    def __init__(
        self,
        images: ArrayLike | Stack,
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
        acquisition = Acquisition() if rig is None else instance("rig", rig, Rig).acquisition
        acquisition = acquisition.stating(response=response, white_level=white_level, pixel_size=pixel_size)
        if not isinstance(images, Stack):
            levels = grey_or_colour(images, "images", 3)
            limits.check_pixels(*levels.shape[1:3])
            acquisition = with_white_level(levels, acquisition)
            images = Stack.of(levels, acquisition)
        stack, count = images, len(images.levels)

        self.lights = as_lights((rig.lights if rig else ()) if lights is None else lights)
        self.names = tuple(names or (f"photograph {k + 1}" for k in range(count)))
        counts = {"lights": self.lights, "names": self.names, "lamps in the rig": (rig or self).lights}
        for what, items in counts.items():
            if len(items) != count:
                raise InputError(f"there are {count} photographs and {len(items)} {what}")
        distances_in_pixels(self.lights, acquisition.pixel_size)
        self.vectors = directions(self.lights)
        """(N, 3): what stereo takes each light to be, with the room's light added."""
        _core.check_lights(self.vectors)

        if dark is not None:
            stack = replace(stack, dark=finite_plane(dark, "the dark frame", stack.shape))
        elif rig is not None:
            self.vectors = _core.rig_vectors(replace(rig, lights=self.lights))
            if rig.black_level:
                stack = replace(stack, dark=np.full(stack.shape, rig.black_level, np.float32))
        if (
            rig is not None
            and (falloff := rig.falloff(stack.shape, self.lights, acquisition.pixel_size)) is not None
        ):
            stack = stack.divided_by(falloff)
        self.stack = stack
        self.acquisition = acquisition.stating(channels=None if stack.chroma is None else 3, bits=stack.bits)
        self.mask = mask_of(mask, stack.shape)
        self.rig = rig
        self.centre = middle_of(stack.shape)
        """The row and column that the lamps' distances are measured from. A crop keeps the place."""
        self.response_residuals: Mapping[str, float] = {}
        """How well each response fitted, where `load_capture` compared them."""

    @property
    def shape(self) -> tuple[int, ...]:
        """Rows and columns."""
        return self.stack.shape

    @property
    def response(self) -> str:
        """Of the photographs as they were stored."""
        return self.acquisition.response

    @property
    def white_level(self) -> float | None:
        """Of the photographs as they were stored; None is the range of their type."""
        return self.acquisition.white_level

    @property
    def pixel_size(self) -> float | None:
        """On the sample, in millimetres."""
        return self.acquisition.pixel_size

    @property
    def images(self) -> Floats:
        """(N, H, W) luminance, linear and corrected. Made on each use."""
        return self.stack.decode(0, len(self))

    def image(self, index: int, colour: bool = False) -> Floats:
        """One of `images`.

        Args:
            index: Of the photograph.
            colour: Gives (H, W, 3), in the colour that all the photographs share.

        Example:
            >>> capture = sample("leather", size=32).capture([(0, 45), (90, 45), (180, 45), (270, 45)])
            >>> capture.image(-1).shape
            (32, 32)
        """
        index = range(len(self))[index]
        image = self.stack.decode(index, index + 1)[0]
        if not colour:
            return image
        if self.stack.chroma is None:
            raise InputError("the capture is grey, so it has no colour")
        return coloured(image, self.stack.chroma)

    def sample(self, count: int) -> Floats:
        """(N, about `count`) values at pixels spread over the mask; NaN where saturated."""
        return self.stack.sample(count, self.mask)

    def select(self, indices: Iterable[int]) -> Capture:
        """The capture with only some of its photographs.

        Args:
            indices: Of three or more, in the order wanted.

        Example:
            >>> capture = sample("leather", size=32).capture([(0, 45), (90, 45), (180, 45), (270, 45)])
            >>> capture.select([3, 0, 1]).lights[0].tilt
            270.0
        """
        kept = list(indices)
        if not all(isinstance(k, int | np.integer) and -len(self) <= k < len(self) for k in kept):
            raise InputError(f"cannot select {kept} from {len(self)} photographs")
        _core.check_lights(self.vectors[kept])
        return self.replace(
            stack=self.stack.select(kept),
            vectors=self.vectors[kept],
            lights=tuple(self.lights[k] for k in kept),
            names=tuple(self.names[k] for k in kept),
            shifts=None if self.shifts is None else self.shifts[kept],
        )

    def with_lights(self, lights: Iterable[LightLike]) -> Capture:
        """The same photographs with other lights.

        Args:
            lights: One for each photograph, such as the present ones flipped or turned.

        Example:
            >>> capture = sample("leather", size=32).capture([(0, 45), (90, 45), (180, 45), (270, 45)])
            >>> capture.with_lights(light.flipped("y") for light in capture.lights).lights[1].tilt
            270.0
        """
        lights = as_lights(lights)
        if len(lights) != len(self):
            raise InputError(f"there are {len(self)} photographs and {len(lights)} lights")
        _core.check_lights(directions(lights))
        distances_in_pixels(lights, self.pixel_size)
        ambient = self.vectors - directions(self.lights)
        return self.replace(lights=lights, vectors=directions(lights) + ambient)

    def crop(self, rows: slice, columns: slice) -> Capture:
        """A rectangle of every photograph.

        Args:
            rows: A step makes the pixels larger.
            columns: With the same step.

        Example:
            >>> capture = sample("leather", size=32).capture([(0, 45), (90, 45), (180, 45), (270, 45)])
            >>> capture.crop(np.s_[:10], np.s_[4:]).shape
            (10, 28)
        """
        step = crop_step(rows, columns)
        stack = self.stack.crop(rows, columns)
        return self.replace(
            stack=stack,
            mask=mask_of(None if self.mask is None else self.mask[rows, columns], stack.shape),
            acquisition=self.acquisition.subsampled(step),
            shifts=None if self.shifts is None else self.shifts / step,
            centre=cropped_centre(self.centre, self.shape, rows, columns),
        )

    def aligned(self, shifts: ArrayLike | None = None) -> Capture:
        """The capture with a movement of the sample undone, in the frame of the first photograph.

        It keeps its shape, and masks out what any photograph does not show. A turn is not undone.

        Args:
            shifts: (N, 2), as in `shifts`. By default they are estimated, and those that the
                photographs do not show clearly are refused.

        Example:
            >>> lights = [(0, 45), (90, 45), (180, 45), (270, 45)]
            >>> images = np.array(sample("leather", size=128).capture(lights).images)
            >>> images[2] = np.roll(images[2], (3, -5), (0, 1))
            >>> Capture(images, lights).aligned().shifts[2].round()
            array([ 3., -5.])
        """
        if shifts is None:
            movement = estimate_shifts(self)
            if not movement.certain:
                raise InputError(
                    "the photographs share too little detail to be aligned; if you know how the sample "
                    "moved, give the shifts"
                )
            shifts = movement.shifts
        shifts = real(shifts, "shifts", 2).astype(float)
        if shifts.shape != (len(self), 2) or not np.isfinite(shifts).all():
            raise InputError(f"shifts must be a finite (y, x) for each of the {len(self)} photographs")
        shown = in_every_frame(shifts, self.shape)
        if self.mask is not None:
            shown &= self.mask
        if not shown.any():
            raise InputError("with these shifts, no part of the sample is in every photograph")
        return self.replace(
            stack=self.stack.shifted(shifts),
            mask=mask_of(shown, self.shape),
            shifts=shifts if self.shifts is None else self.shifts + shifts,
        )

    def replace(self, **changes: Any) -> Capture:
        """A copy with other attributes, unchecked. It is for rakelight's own steps."""
        changed = copy.copy(self)
        vars(changed).update(changes)
        return changed

    def __len__(self) -> int:
        return len(self.lights)

    def __repr__(self) -> str:
        return f"<Capture of {len(self)} photographs, {self.shape[1]} x {self.shape[0]}, {self.response}>"

    def _repr_png_(self) -> bytes:
        panels = []
        for k in np.unique(np.linspace(0, len(self) - 1, _SHOWN_IN_NOTEBOOK).astype(int)).tolist():
            title = f"tilt {self.lights[k].tilt:.0f}, slant {self.lights[k].slant:.0f}"
            panels.append((title, pictures.photograph(self.image(k, self.stack.chroma is not None))))
        return pictures.png(pictures.sheet(panels, min(len(panels), 4), 220))
