"""A surface in files that other programs open."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from .. import pictures
from ..arrays import Array, empty
from ..data.surface import Surface
from ..errors import choice
from ..tasks import each_result
from .atomic import PathLike, as_path, replacing
from .image_writer import write_image

_BAND = 256


def words(values: Array, scale: float = 1.0) -> Array:
    """0 to 1 / `scale` as 16-bit levels."""
    levels = values * np.float32(65535 * scale) + np.float32(0.5)
    return np.clip(levels, 0, 65535, out=levels).astype(np.uint16)


def normal_map(surface: Surface, convention: str = "opengl") -> Array:
    """(H, W, 3) uint16. Green is up in "opengl" and down in "directx"."""
    half = np.array(
        [0.5, 0.5 if choice("convention", convention, ("opengl", "directx")) == "opengl" else -0.5, 0.5]
    )
    out = empty((*surface.shape, 3), np.uint16)
    for top in range(0, len(out), _BAND):  # the whole map in floats is larger than the surface
        p, q = surface.p[top : top + _BAND], surface.q[top : top + _BAND]
        out[top : top + _BAND] = words(
            Surface.unchecked(p=p, q=q, albedo=p, mask=None).normals * half + np.float32(0.5)
        )
    return out


def write_mesh(path: PathLike, surface: Surface, longest: int = 1024) -> None:
    """Binary PLY with the albedo as colour, thinned to `longest` vertices a side. y is up."""
    step, scale = -(-max(surface.shape) // longest), surface.pixel_size or 1.0
    thin = np.s_[::step, ::step]
    height, albedo = surface.height_in_pixels[thin], surface.albedo[thin]
    inside = np.ones(height.shape, bool) if surface.mask is None else surface.mask[thin]
    y, x = np.nonzero(inside)
    vertices = np.empty(len(x), [("at", "<f4", 3), ("colour", "u1", 3)])
    vertices["at"] = np.column_stack([x * step, surface.shape[0] - 1 - y * step, height[inside]]) * scale
    vertices["colour"] = pictures.tones(albedo)[inside][:, None]
    index = (np.cumsum(inside, dtype=np.int32) - 1).reshape(inside.shape)
    whole = inside[:-1, :-1] & inside[1:, :-1] & inside[1:, 1:] & inside[:-1, 1:]
    a, b, c, d = (
        corner[whole] for corner in (index[:-1, :-1], index[1:, :-1], index[1:, 1:], index[:-1, 1:])
    )
    faces = np.empty(2 * len(a), [("count", "u1"), ("corners", "<i4", 3)])
    faces["count"], faces["corners"] = 3, np.column_stack([a, b, c, a, c, d]).reshape(-1, 3)
    header = [
        "ply",
        "format binary_little_endian 1.0",
        f"comment unit {surface.unit}",
        f"element vertex {len(vertices)}",
        *(f"property float {axis}" for axis in "xyz"),
        *(f"property uchar {colour}" for colour in ("red", "green", "blue")),
        f"element face {len(faces)}",
        "property list uchar int vertex_indices",
        "end_header\n",
    ]
    with replacing(path) as draft, draft.open("wb") as file:
        file.writelines(["\n".join(header).encode(), vertices.tobytes(), faces.tobytes()])


def save_surface(
    surface: Surface, folder: PathLike, convention: str = "opengl", mesh_side: int = 1024
) -> list[Path]:
    """Writes normals, albedo, height, curvature, the fit's quality and a mesh, and returns the files."""
    folder = as_path(folder)

    def maps() -> Iterator[tuple[str, Array]]:
        yield "albedo.tif", surface.albedo
        yield "height.tif", surface.height()
        yield from zip(("mean-curvature.tif", "gaussian-curvature.tif"), surface.curvature(), strict=True)
        yield "residual.tif", surface.residual
        yield "valid.png", surface.valid.view(np.uint8) * np.uint8(255)

    def write_normals() -> list[Path]:
        write_image(folder / "normals.png", normal_map(surface, convention))
        return [folder / "normals.png"]

    def write_the_rest() -> list[Path]:
        written = []
        for name, values in maps():
            write_image(folder / name, values)
            written.append(folder / name)
        write_mesh(folder / "mesh.ply", surface, mesh_side)
        return [*written, folder / "mesh.ply"]

    # Compressing the normal map takes as long as all the others.
    return [
        path
        for paths in each_result(lambda write: write(), [write_normals, write_the_rest])
        for path in paths
    ]
