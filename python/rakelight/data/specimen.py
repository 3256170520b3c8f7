"""One piece of a material, as a model keeps it."""

from __future__ import annotations

from dataclasses import dataclass

from ..arrays import Bytes, Floats, Mask, Realigned
from .acquisition import Acquisition
from .light import Light
from .surface import Surface


@dataclass(frozen=True, eq=False)
class Specimen(Realigned):
    """A crop of a surface, of its photographs, or of both. Whatever a model learns follows from these."""

    acquisition: Acquisition
    surface: Surface | None
    """None where the photographs came without lights."""
    photographs: Bytes
    """(N, H, W) luminance in sRGB, at an exposure of its own. N may be 0."""
    lights: tuple[Light, ...]
    """Of `photographs`; empty where they are not known."""
    chroma: Floats | None
    mask: Mask | None
    """True where the pixels were measured and show the sample."""
    white: float = 1.0
    """The linear value that level 255 of `photographs` stands for."""
    painted: bool = False
    """Whether its class was painted on one object with the others, so that its shade counts."""

    @property
    def shape(self) -> tuple[int, ...]:
        return self.photographs.shape[1:]
