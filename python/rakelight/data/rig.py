"""What is known of a camera and its lamps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from .. import _core
from ..arrays import Floats, Realigned, packed, real
from ..errors import InputError, number, positive
from .acquisition import Acquisition, as_response
from .light import Light, as_lights


@dataclass(frozen=True, eq=False)
class Rig(Realigned):
    """The calibration of a camera and its lamps, which `calibrate` makes.

    Args:
        lights: The lamps, in the order in which they are photographed.
        gains: Each lamp's brightness, about 1.
        flat_field: (lamps, rows, columns): how evenly each lamp lit a white card, on a coarse grid from edge
            to edge. Where a lamp has a distance, the part that the distance explains is not corrected twice.
        shape: The rows and columns of the photographs that the flat field holds for.
        ambient: The room's light as a share of one lamp's.
        black_level: The linear value, from 0 to 1, that the sensor gives for no light.
        response: "linear" or "srgb". None leaves it to be found for each capture.
        white_level: The stored level of white, such as 4095.
        pixel_size: On the sample, in millimetres.

    Example:
        >>> rig = Rig([(0, 45), (120, 45), (240, 45)], gains=(1, 0.5, 1))
        >>> rl.Capture(np.full((3, 8, 8), 0.25), rig=rig).images[:, 0, 0].tolist()
        [0.25, 0.5, 0.25]
    """

    lights: tuple[Light, ...]
    gains: tuple[float, ...] | None = None
    flat_field: Floats | None = field(default=None, repr=False)
    shape: tuple[int, ...] | None = None
    ambient: float = 0.0
    black_level: float = 0.0
    response: str | None = None
    white_level: float | None = None
    pixel_size: float | None = None

    def __post_init__(self) -> None:
        def keep(name: str, value: object) -> None:
            object.__setattr__(self, name, value)

        keep("lights", as_lights(self.lights))
        if not self.lights:
            raise InputError("the rig has no lamps; give each one's tilt and slant")
        if self.gains is not None:
            keep("gains", tuple(positive("a gain", gain) for gain in real(self.gains, "gains", 1)))
        if self.flat_field is not None:
            keep("flat_field", packed(real(self.flat_field, "the flat field", 3)))
            if not (np.isfinite(self.flat_field) & (self.flat_field > 0)).all():
                raise InputError("the flat field must be above 0 everywhere")
        for name, values in ("gains", self.gains), ("flat fields", self.flat_field):
            if values is not None and len(values) != len(self.lights):
                raise InputError(f"the rig has {len(self.lights)} lights and {len(values)} {name}")
        if self.shape is not None:
            keep("shape", tuple(int(positive("a side", side)) for side in real(self.shape, "shape", 1)))
        for name in "ambient", "black_level":
            keep(name, number(name, getattr(self, name)))
            if not 0 <= getattr(self, name) < 1:
                raise InputError(f"{name} is {getattr(self, name):g}, and must be from 0 to below 1")
        if self.response is not None:
            keep("response", as_response(self.response))
        for name in "white_level", "pixel_size":
            if getattr(self, name) is not None:
                keep(name, positive(name, getattr(self, name)))

    @property
    def acquisition(self) -> Acquisition:
        """What the rig knows of its camera. A response that it does not state is taken to be linear."""
        return Acquisition(self.response or "linear", self.white_level, self.black_level, self.pixel_size)

    def select(self, lamps: Sequence[int]) -> Rig:
        """The rig with only these lamps, in this order."""
        return replace(
            self,
            lights=tuple(self.lights[k] for k in lamps),
            gains=self.gains and tuple(self.gains[k] for k in lamps),
            flat_field=None if self.flat_field is None else self.flat_field[list(lamps)],
        )

    def falloff(
        self, shape: tuple[int, ...], lights: Sequence[Light] | None = None, pixel_size: float | None = None
    ) -> Floats | None:
        """Gains and flat field as one grid for each lamp, for photographs of `shape`.

        Stereo corrects for the distances of `lights`, by default the rig's, so their falloff is taken out.
        """
        lit = self if lights is None else replace(self, lights=tuple(lights))
        return _core.rig_falloff(lit, shape, pixel_size or self.pixel_size)
