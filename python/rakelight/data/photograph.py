"""One photograph whose light is not known."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..arrays import Array, Mask, Realigned
from .acquisition import Acquisition


@dataclass(frozen=True, eq=False)
class Photograph(Realigned):
    """Stored levels with what they mean. A model takes one wherever it takes an array or a path.

    Args:
        levels: (H, W), or (H, W, 3) in RGB.
        acquisition: Its response, white level and pixel size.
        mask: True on the sample.

    Example:
        >>> Photograph(np.zeros((32, 48, 3), np.uint8), Acquisition("srgb", pixel_size=0.05)).shape
        (32, 48)
    """

    levels: Array = field(repr=False)
    acquisition: Acquisition = field(default_factory=Acquisition)
    mask: Mask | None = field(default=None, repr=False)

    @property
    def shape(self) -> tuple[int, ...]:
        """Rows and columns."""
        return self.levels.shape[:2]
