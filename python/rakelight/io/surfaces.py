"""A surface in files that other programs open, and from theirs."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, packed, quantised
from ..data.acquisition import Acquisition
from ..data.colour import coloured
from ..data.normal_maps import CONVENTIONS
from ..data.surface import Surface
from ..errors import about, choice, instance, positive
from ..tasks import each_result
from .atomic import PathLike, as_path
from .image_writer import write_bands
from .images import read_photograph
from .meshes import write_material, write_mesh
from .outputs import writing

_GLOSS_FILES = ("gloss-strength.tif", "gloss-roughness.tif", "indirect-light.tif")
_CURVATURE_FILES = ("mean-curvature.tif", "gaussian-curvature.tif")
SURFACE_FILES = (
    "normals.png",
    "albedo.tif",
    "colour.tif",
    *_GLOSS_FILES,
    "height.tif",
    *_CURVATURE_FILES,
    "residual.tif",
    "valid.png",
    "mesh.ply",
    "material.glb",
)
"""All that `save_surface` may write."""
_BAND_PIXELS = 2**19
"""Of a map with three channels that are made at once. All of it in floats is as large as the surface."""


def save_surface(
    surface: Surface, folder: PathLike, convention: str = "opengl", mesh_side: int = 1024
) -> list[Path]:
    """Writes the maps of a surface, a mesh and a glTF material, and returns the files.

    Args:
        surface: Its colour and its gloss are written if it has them.
        folder: An earlier surface in it is replaced whole. A file that rakelight did not write is refused.
        convention: Of `normals.png`: green is up in "opengl" and down in "directx".
        mesh_side: The most vertices along a side of the mesh.

    Example:
        >>> files = save_surface(sample("leather", size=64).surface, "leather")
        >>> files[0].name, files[-1].name
        ('normals.png', 'material.glb')
    """
    instance("the surface", surface, Surface)
    choice("convention", convention, CONVENTIONS)
    folder, mesh_side = as_path(folder), max(int(positive("mesh_side", mesh_side)), 1)

    def write_compressed() -> list[str]:
        write_bands(folder / "normals.png", surface.shape[0], _normal_levels(surface, convention))
        return ["normals.png"]

    def write_the_rest() -> list[str]:
        names = []
        for name, bands in _maps(surface):
            write_bands(folder / name, surface.shape[0], bands)
            names.append(name)
            del bands  # before the next is made
        write_mesh(folder / "mesh.ply", surface, mesh_side)
        write_material(folder / "material.glb", surface)
        return [*names, "mesh.ply", "material.glb"]

    with writing(results=[folder / name for name in SURFACE_FILES]):
        # Compressing the normal map takes as long as all the others.
        written = list(each_result(lambda write: write(), [write_compressed, write_the_rest]))
    return [folder / name for names in written for name in names]


def load_surface(
    path: PathLike,
    convention: str = "auto",
    *,
    pixel_size: float | None = None,
    mask: ArrayLike | None = None,
) -> Surface:
    """The surface of a normal map, from rakelight or another program. Its albedo is 1.

    Args:
        path: An RGB image of 8 or 16 bits, or of floats. A black or grey background is masked out.
        convention: "opengl" if green points up, and "directx" if it points down. "auto" takes the one
            under which the normals belong to a surface, and refuses if both or neither do.
        pixel_size: On the sample, in millimetres.
        mask: True on the sample.

    Example:
        >>> truth = sample("leather", size=64).surface
        >>> normals, *_ = save_surface(truth, "leather", convention="directx")
        >>> np.allclose(load_surface(normals).q, truth.q, atol=1e-3)
        True
    """
    levels = read_photograph(path, Acquisition()).levels
    with about(path):
        return Surface.from_normals(levels, mask=mask, convention=convention, pixel_size=pixel_size)


def _spans(surface: Surface) -> list[slice]:
    """The rows of each band."""
    height = max(_BAND_PIXELS // surface.shape[1], 1)
    return [slice(top, top + height) for top in range(0, surface.shape[0], height)]


def _normal_levels(surface: Surface, convention: str) -> Iterator[Array]:
    """Bands of (rows, W, 3) uint16. Green is up in "opengl" and down in "directx"."""
    for rows in _spans(surface):
        p, q = surface.p[rows], surface.q[rows]
        normals = Surface.unchecked(p=p, q=q if convention == "opengl" else -q, albedo=p).normals
        yield quantised(normals, np.uint16, -1, 1)


def _maps(surface: Surface) -> Iterator[tuple[str, Iterable[Array]]]:
    """The bands of each map. They come one map at a time, since each is as large as the surface."""
    yield "albedo.tif", [surface.albedo]
    if (chroma := surface.chroma) is not None:
        yield (
            "colour.tif",
            (coloured(surface.albedo[rows], packed(chroma[:, rows])) for rows in _spans(surface)),
        )
    if surface.gloss is not None:
        yield from zip(_GLOSS_FILES, ([each] for each in surface.gloss.for_core), strict=True)
    yield "height.tif", [surface.height()]
    yield from zip(_CURVATURE_FILES, ([each] for each in surface.curvature()), strict=True)
    yield "residual.tif", [surface.residual]
    yield "valid.png", [surface.valid.view(np.uint8) * np.uint8(255)]
