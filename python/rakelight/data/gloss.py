"""What a surface reflects besides Lambert's law."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Realigned, finite_plane
from ..errors import InputError


class Gloss(Realigned):
    """A highlight for each pixel, and the light that reaches the pixel by way of its surroundings.

    Args:
        strength: (H, W), on the scale of the albedo: the reflectance of the facets that act as mirrors.
            Plastics and varnish have about 0.04 of white, and metals up to all of it. Zero is matte.
        roughness: (H, W), from 0 (polished) to 1 (dull), as in glTF.
        indirect: (H, W), the brightness that stays in a shadow. By default there is none.

    Example:
        >>> varnish = Gloss(np.full((8, 8), 0.04), np.full((8, 8), 0.3))
        >>> flat = rl.Surface(np.zeros((8, 8)), np.zeros((8, 8)), gloss=varnish)
        >>> print(f"{flat.render((0, 0)).mean():.2f}")
        2.23
    """

    def __init__(self, strength: ArrayLike, roughness: ArrayLike, indirect: ArrayLike | None = None) -> None:
        self.strength = finite_plane(strength, "the strength of the gloss")
        self.roughness = finite_plane(roughness, "the roughness of the gloss", self.shape)
        indirect = np.zeros(self.shape, np.float32) if indirect is None else indirect
        self.indirect = finite_plane(indirect, "the indirect light", self.shape)
        if min(plane.min() for plane in self.for_core) < 0 or self.roughness.max() > 1:
            raise InputError("the maps of gloss must not be negative, nor the roughness above 1")

    @classmethod
    def unchecked(cls, strength: Floats, roughness: Floats, indirect: Floats) -> Gloss:
        """From maps that the core has made, which need no check."""
        gloss = cls.__new__(cls)
        gloss.strength, gloss.roughness, gloss.indirect = strength, roughness, indirect
        return gloss

    @property
    def shape(self) -> tuple[int, ...]:
        """Rows and columns."""
        return self.strength.shape

    @property
    def for_core(self) -> tuple[Floats, Floats, Floats]:
        """The three maps, as the core takes them."""
        return self.strength, self.roughness, self.indirect

    def __repr__(self) -> str:
        return f"<Gloss of {self.shape[1]} x {self.shape[0]} pixels>"
