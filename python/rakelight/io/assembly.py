"""From the levels of each photograph to one capture."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from ..arrays import Array, Encoding, Mask, empty, encoding_of
from ..data.acquisition import Acquisition
from ..data.capture import Capture
from ..data.colour import LUMINANCE, ChromaSums, Unlit, stored_as, write_luminance
from ..data.rig import Rig
from ..data.stack import Original, Stack
from .images import Header, linear_luminance, read_levels
from .listing import Shot

_MOST_WIDE_BYTES = 1_000_000_000
"""A larger stack of 8-bit colour keeps its luminance in 8 bits, not 16. That adds one more rounding."""


@dataclass(frozen=True)
class Assembly:
    """All that goes into a capture, but for the photographs' levels and what they mean."""

    shots: list[Shot]
    shape: tuple[int, ...]
    mask: Mask | None
    dark: Array | None
    """(H, W, 1 or 3) levels."""
    rig: Rig | None
    with_colour: bool = True

    @property
    def stays_encoded(self) -> bool:
        """Grey photographs of one type are kept as they are stored."""
        first = self.shots[0].header
        return all(shot.header.channels == 1 and shot.header.dtype == first.dtype for shot in self.shots)

    @property
    def kept_type(self) -> np.dtype[Any]:
        """Of the stack."""
        widest = np.result_type(*{shot.header.dtype for shot in self.shots})
        too_large = 2 * len(self.shots) * self.shape[0] * self.shape[1] > _MOST_WIDE_BYTES
        return widest if self.stays_encoded or too_large else np.result_type(widest, np.uint16)

    def thinned(self, pixels: tuple[slice, slice]) -> Assembly:
        """For the same photographs at only some of their pixels, without their colour or distances."""
        rows, columns = (len(range(side)[span]) for side, span in zip(self.shape, pixels, strict=True))
        mask = None if self.mask is None or not self.mask[pixels].any() else self.mask[pixels]
        dark = None if self.dark is None else self.dark[pixels]
        rig = self.rig and replace(self.rig, shape=None, pixel_size=None)
        shots = [replace(shot, light=replace(shot.light, distance=None)) for shot in self.shots]
        return Assembly(shots, (rows, columns), mask, dark, rig, with_colour=False)

    def capture(self, photographs: Iterable[Array], acquisition: Acquisition) -> Capture:
        """Takes the (H, W, 1 or 3) levels of each shot in turn, and holds none of them."""
        shots = self.shots
        # Dividing each channel by its lamp is a change of balance, which keeps the range, and then one gain.
        balances = 1 / np.array([shot.intensity for shot in shots])
        gains = 1 / (balances @ LUMINANCE)
        if self.stays_encoded:
            stored = empty((len(shots), *self.shape), self.kept_type)
            for levels, out in zip(photographs, stored, strict=True):
                out[...] = levels[..., 0]
            stack = Stack.of(stored, acquisition)
        else:
            stack = self._luminances(photographs, acquisition, (balances * gains[:, None]).tolist())
        dark = None
        if self.dark is not None:
            dark = linear_luminance(
                self.dark, acquisition.response, _encoding(self.dark.dtype, acquisition)[0]
            )
            np.nan_to_num(dark, copy=False, posinf=0, neginf=0)
        lights = tuple(shot.light for shot in shots)
        lamps = self.rig and replace(self.rig.select([shot.lamp or 0 for shot in shots]), lights=lights)
        return Capture(
            stack if np.allclose(gains, 1) else stack.divided_by(gains[:, None, None]),
            lights,
            self.mask,
            response=acquisition.response,
            white_level=acquisition.white_level,
            pixel_size=acquisition.pixel_size,
            dark=dark,
            rig=lamps and replace(lamps, white_level=None, pixel_size=acquisition.pixel_size),
            names=[shot.name for shot in shots],
        ).replace(rig=self.rig)

    def _luminances(
        self, photographs: Iterable[Array], acquisition: Acquisition, balances: list[list[float]]
    ) -> Stack:
        stored = empty((len(self.shots), *self.shape), self.kept_type)
        can_clip = stored.dtype.kind == "u" or acquisition.white_level is not None
        coloured = self.with_colour and any(shot.header.channels == 3 for shot in self.shots)
        sums = ChromaSums(self.shape, self._unlit(acquisition)) if coloured else None
        encodings = {
            dtype: _encoding(dtype, acquisition) for dtype in {shot.header.dtype for shot in self.shots}
        }
        for levels, out, balance in zip(photographs, stored, balances, strict=True):
            encoding = encodings[levels.dtype]
            write_luminance(levels, encoding, out, can_clip=can_clip, balance=balance, sums=sums)
        encoding, marking = stored_as(stored.dtype)
        steps = min(white for white, _ in encodings.values()) if stored.dtype.kind == "u" else None
        stack = Stack(stored, encoding, marking if can_clip else "never", steps)
        if sums is None:
            return stack
        originals = tuple(
            Original(
                partial(read_levels, _anchored(shot.header), shot.page), encodings[shot.header.dtype], balance
            )
            for shot, balance in zip(self.shots, balances, strict=True)
        )
        return replace(stack, chroma=sums.finish(), originals=originals)

    def _unlit(self, acquisition: Acquisition) -> Unlit | None:
        """None if the photographs are black with the lamps off."""
        if self.dark is not None:
            return self.dark, _encoding(self.dark.dtype, acquisition)
        return self.rig.black_level if self.rig and self.rig.black_level else None


def _anchored(header: Header) -> Header:
    """Still finds its file after a change of the working folder."""
    return header if header.path.is_absolute() else replace(header, path=header.path.absolute())


def _encoding(dtype: np.dtype[Any], acquisition: Acquisition) -> Encoding:
    """An 8-bit file among deeper ones keeps its own white."""
    too_high = dtype == np.uint8 and (acquisition.white_level or 0) > 2**8
    return encoding_of(dtype, acquisition.response, None if too_high else acquisition.white_level)
