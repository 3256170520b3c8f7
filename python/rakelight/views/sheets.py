"""The maps of a surface, side by side."""

from __future__ import annotations

import numpy as np

from .. import pictures
from ..arrays import Array, Bytes, Mask
from ..data.light import TOP_LEFT
from ..data.surface import Cutoff, Surface

_LONGEST = 1000
"""Larger images are thinned to about this before they are coloured."""


def _thinned(values: Array) -> Array:
    step = max(max(values.shape[:2]) // _LONGEST, 1)
    return values[::step, ::step]


def _thinned_surface(surface: Surface) -> Surface:
    return Surface(*map(_thinned, (surface.p, surface.q, surface.albedo)))


def _blanked(picture: Bytes, mask: Mask | None) -> Bytes:
    return picture if mask is None else np.where(_thinned(mask)[..., None], picture, np.uint8(128))


def relief_picture(surface: Surface) -> Bytes:
    """Without the albedo, and stretched so that faint relief shows."""
    small = _thinned_surface(surface)
    shading = Surface(small.p, small.q).render(TOP_LEFT, "self")
    low, high = np.percentile(
        shading if surface.mask is None else shading[_thinned(surface.mask)], [0.3, 99.7]
    )
    return _blanked(np.repeat(pictures.levels(shading, low, high)[..., None], 3, -1), surface.mask)


def contact_sheet(surface: Surface, cutoff: Cutoff = "auto") -> Bytes:
    mask = None if surface.mask is None else _thinned(surface.mask)

    def signed(title: str, values: Array, unit: str) -> tuple[str, Bytes]:
        picture, reach = pictures.signed(_thinned(values), mask)
        return f"{title}, blue to red \N{PLUS-MINUS SIGN}{reach:.2g} {unit}", _blanked(picture, surface.mask)

    doubt = pictures.heat(_thinned(surface.residual), 0.2)
    doubt[~_thinned(surface.valid)] = (0, 220, 255)
    panels = [
        ("albedo", pictures.grey(_thinned(surface.albedo))),
        ("normals", pictures.levels(_thinned_surface(surface).normals, -1, 1)),
        ("relief, lit from the top left", relief_picture(surface)),
        signed("height", surface.height(), surface.unit),
        signed("height without its slow trend", surface.detrended_height(cutoff), surface.unit),
        ("residual, 0 to 20% of the albedo; cyan is not valid", _blanked(doubt, surface.mask)),
    ]
    return pictures.sheet(panels, 3, 520)
