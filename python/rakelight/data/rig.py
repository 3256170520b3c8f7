"""What is known of a camera and its lamps."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from ..arrays import RESPONSES, Floats, Realigned, packed, real
from ..errors import InputError, choice, number, positive
from .acquisition import Acquisition
from .light import Light, as_lights


@dataclass(frozen=True, eq=False)
class Rig(Realigned):
    """The calibration that `calibrate` makes. Lamps are in the order in which they are photographed."""

    lights: tuple[Light, ...]
    gains: tuple[float, ...] | None = None
    """Each lamp's brightness, about 1."""
    flat_field: Floats | None = field(default=None, repr=False)
    """(lamps, rows, columns): each lamp's evenness, on a coarse grid from edge to edge."""
    shape: tuple[int, ...] | None = None
    """The rows and columns of the photographs that the flat field holds for."""
    ambient: float = 0.0
    """The room's light as a share of one lamp's."""
    black_level: float = 0.0
    """The linear value, from 0 to 1, that the sensor gives for no light."""
    response: str | None = None
    white_level: float | None = None
    pixel_size: float | None = None
    """On the sample, in millimetres."""

    def __post_init__(self) -> None:
        def keep(name: str, value: object) -> None:
            object.__setattr__(self, name, value)

        keep("lights", as_lights(self.lights))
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
            choice("response", self.response, RESPONSES)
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

    def falloff(self, shape: tuple[int, ...]) -> Floats | None:
        """Gains and flat field as one grid for each lamp, for photographs of `shape`."""
        if self.flat_field is not None and self.shape not in (None, shape):
            raise InputError(
                f"the rig's flat field is for photographs of {self.shape} pixels, and these are {shape}; "
                "calibrate again at this size"
            )
        if self.gains is None:
            return self.flat_field
        gains = np.array(self.gains, np.float32)[:, None, None]
        return gains if self.flat_field is None else gains * self.flat_field
