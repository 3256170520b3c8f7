"""The maps of a surface, side by side."""

from __future__ import annotations

import numpy as np

from .. import pictures
from ..arrays import Array, Bytes, Mask
from ..data.light import TOP_LEFT, Light
from ..data.surface import Cutoff, Surface
from ..filters import decimated

LONGEST = 2000
"""Larger images are thinned to this before they are coloured."""
_PANEL_SIDE = 520
_STRETCH = (0.3, 99.7)
"""The percentiles that become black and white."""
_WORST_RESIDUAL = 0.2
_NOT_VALID = (0, 220, 255)
_OUTSIDE = np.uint8(128)
_HIGH_LAMP = Light(135, 30)
"""Near enough to the camera for a level sample to shine."""
_FAINT_GLOSS = 0.01
"""A highlight below this share of the reflectance has no roughness that could be measured."""


def relief_picture(surface: Surface) -> Bytes:
    """Without the albedo, and stretched so that faint relief shows."""
    small, _ = surface.thinned(LONGEST)
    shading = Surface(small.p, small.q).render(TOP_LEFT, "self")
    low, high = (pictures.percentile(shading, percent, small.mask) for percent in _STRETCH)
    return _blanked(pictures.as_rgb(pictures.levels(shading, low, high)), small.mask)


def contact_sheet(surface: Surface, cutoff: Cutoff = "auto") -> Bytes:
    """Colour, normals, height, the quality of the fit and, if there is any, the gloss."""
    # This takes the most memory, so it comes while nothing else is held.
    detrended = surface.detrended_height(cutoff)
    small, step = surface.thinned(LONGEST)

    def signed(title: str, values: Array, scale: float | None = None) -> tuple[str, Bytes]:
        thinned = decimated(values, step, surface.mask) * (scale or 1)
        picture, reach = pictures.signed(thinned, small.mask)
        return f"{title}, blue to red \N{PLUS-MINUS SIGN}{reach:.2g} {surface.unit}", picture

    doubt = pictures.heat(small.residual, _WORST_RESIDUAL)
    doubt[~small.valid] = _NOT_VALID
    panels = [
        ("albedo", pictures.photograph(small.albedo if small.colour is None else small.colour)),
        ("normals", pictures.levels(small.normals, -1, 1)),
        ("relief, lit from the top left", relief_picture(small)),
        signed("height", surface.height_in_pixels, surface.pixel_size),
        signed("height without its slow trend", detrended),
        (f"residual, 0 to {_WORST_RESIDUAL:.0%} of the albedo; cyan is not valid", doubt),
        *_gloss_panels(small),
    ]
    return pictures.sheet([(title, _blanked(each, small.mask)) for title, each in panels], 3, _PANEL_SIDE)


def _gloss_panels(surface: Surface) -> list[tuple[str, Bytes]]:
    if surface.gloss is None:
        return []
    strength, roughness = surface.gloss.strength, surface.gloss.roughness
    strongest = pictures.percentile(strength, _STRETCH[1])
    glossy = strength > _FAINT_GLOSS * (surface.albedo + strength)
    relit = surface.render(_HIGH_LAMP, "self", colour=surface.chroma is not None)
    return [
        (f"strength of the gloss, 0 to {strongest:.2g}", pictures.heat(strength, strongest)),
        ("roughness of the gloss, 0 to 1; grey is matte", _blanked(pictures.heat(roughness, 1), glossy)),
        ("lit again, with its gloss", pictures.photograph(relit)),
    ]


def _blanked(picture: Bytes, mask: Mask | None) -> Bytes:
    return picture if mask is None else np.where(mask[..., None], picture, _OUTSIDE)
