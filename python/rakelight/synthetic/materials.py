"""The simulated materials. Their slopes span those of the thesis's samples (its Table B.1)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

from ..arrays import Array
from .reliefs import cloth, courses, creases, crumbs, flakes, fractal, heap, terraces, waves


@dataclass(frozen=True)
class Material:
    family: str
    relief: Callable[..., Array]
    """Called with a generator, the side, and then `shape`."""
    shape: tuple[float, ...]
    aasr: float
    """The mean of (|p| + |q|) / 2."""
    stain: float = 0.02
    """The albedo's standard deviation over its mean, and the size of its blotches in pixels."""
    stain_size: float = 2.5
    gloss: float = 0.0
    albedo: float = 0.68


FAMILIES = ("isotropic", "directional", "woven", "piled")

MATERIALS: dict[str, Material] = {
    "fracture1": Material("isotropic", fractal, (3.7, 110), 0.185),
    "fracture2": Material("isotropic", fractal, (3.4, 70), 0.137),
    "fracture3": Material("isotropic", fractal, (4.0, 35), 0.12),
    "fracture4": Material("isotropic", fractal, (3.1, 100), 0.075),
    "abrasive": Material("isotropic", fractal, (2.2, 7), 0.04, 0.08, 0.8, 0.35),
    "terrazzo": Material("isotropic", fractal, (3.1, 100), 0.07, 0.2, 2.6, 0.12),
    "dust": Material("isotropic", crumbs, (1.6, 0.12), 0.07),
    "spatter": Material("isotropic", crumbs, (3.2, 0.3), 0.14),
    "pumice": Material("isotropic", crumbs, (2.2, 0.3, -1), 0.2, 0.05, 5),
    "leather": Material("isotropic", creases, (3.5,), 0.11, 0.03, 9, 0.15),
    "render": Material("isotropic", terraces, (5,), 0.115),
    "shale": Material("directional", fractal, (3.5, 70, 2.8), 0.11, 0.07, 7),
    "brushed": Material("directional", fractal, (2.8, 14, 9), 0.06, 0.02, 2, 0.25),
    "bark": Material("directional", creases, (4, 17), 0.24, 0.1, 3),
    "embossed1": Material("directional", terraces, (3, 8), 0.1, 0.02, 2.5, 0.06),
    "embossed2": Material("directional", terraces, (2, 24), 0.15, 0.02, 2.5, 0.06),
    "dunes1": Material("directional", waves, (36, 0.25, 0.5), 0.05),
    "dunes2": Material("directional", waves, (19, 0.33, 0.3), 0.06),
    "fluted": Material("directional", waves, (23, 0.02), 0.092, 0.04, 1.4),
    "ribbed": Material("directional", waves, (9.5, 0.05), 0.19, 0.07, 1.1),
    "linen": Material("woven", cloth, (7, 7), 0.18, 0.05, 1.6),
    "burlap": Material("woven", cloth, (14, 18), 0.26, 0.11, 3),
    "denim": Material("woven", cloth, (6, 10, 2), 0.15, 0.14, 1.2),
    "basket": Material("woven", cloth, (26, 26), 0.21, 0.05, 6, 0.1),
    "seeds": Material("piled", heap, (20, 7), 0.14, 0.05, 3, 0.08),
    "oats": Material("piled", heap, (31, 13), 0.165, 0.07, 5),
    "millet": Material("piled", heap, (15, 14), 0.1, 0.07, 4, 0.1),
    "chickpeas": Material("piled", heap, (35, 31), 0.3, 0.05, 9),
    "cobbles": Material("piled", heap, (62, 46), 0.3, 0.13, 13, 0.08),
    "grit": Material("piled", heap, (20, 13), 0.47, 0.16, 3.5),
    "noodles": Material("piled", heap, (120, 9, 8), 0.18, 0.04, 3, 0.1),
    "pods": Material("piled", heap, (110, 24, 25), 0.13, 0.06, 7, 0.15),
}

COARSE_MATERIALS: dict[str, Material] = {
    "brick": Material("coarse", courses, (72, 32, 3), 0.22, 0.3, 7, albedo=0.3),
    "shingles": Material("coarse", courses, (40, 64, 1.5, 1.5), 0.1, 0.2, 2, albedo=0.3),
    "flagstone": Material("coarse", flakes, (250, 1.5), 0.16, 0.12, 10, 0.15, albedo=0.3),
    "quarry": Material("coarse", flakes, (70, 1.2), 0.3, 0.3, 2, albedo=0.3),
    "oak": Material("coarse", creases, (8, 45), 0.45, 0.25, 1.5, albedo=0.3),
    "litter": Material("coarse", heap, (48, 22), 0.35, 0.45, 6, 0.1, albedo=0.3),
    "turf": Material("coarse", heap, (14, 3), 0.4, 0.35, 1.5, albedo=0.3),
    "cement": Material("coarse", fractal, (3, 200), 0.05, 0.1, 1, albedo=0.3),
}
"""Their structure is large, or their markings outweigh their relief. The experiments leave them out."""
