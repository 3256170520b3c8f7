"""A surface as 3-D files: a mesh of its height, and a glTF material."""

from __future__ import annotations

import numpy as np

from .. import pictures
from ..arrays import Bytes, Floats, quantised
from ..data.colour import coloured
from ..data.surface import Surface
from .atomic import PathLike, replacing, write_bytes
from .gltf import glb_tile

_TEXTURE_SIDE = 2048
"""Every graphics card that runs a browser takes textures of this size."""
_METRES_PER_MILLIMETRE = 1e-3
_BRIGHTEST = 99.5
"""The percentile of the reflectance that must not be past white."""


def write_mesh(path: PathLike, surface: Surface, longest: int = 1024) -> None:
    """Binary PLY in the sample's colour, thinned to `longest` vertices a side. y is up."""
    small, step = surface.thinned(longest)
    height = surface.height_in_pixels[::step, ::step]
    inside = np.ones(height.shape, bool) if small.mask is None else small.mask
    y, x = np.nonzero(inside)
    vertices = np.empty(len(x), [("at", "<f4", 3), ("colour", "u1", 3)])
    places = np.column_stack([x * step, surface.shape[0] - 1 - y * step, height[inside]])
    vertices["at"] = places * (surface.pixel_size or 1.0)
    vertices["colour"] = pictures.photograph(_base_colour(small))[inside]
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


def write_material(path: PathLike, surface: Surface) -> None:
    """Binary glTF: a flat tile with the colour, normals, roughness and metalness of the sample.

    The tile has the sample's size, or a longer side of one metre if the pixel size is not known.
    """
    small, _ = surface.thinned(_TEXTURE_SIDE)
    pixel = surface.pixel_size * _METRES_PER_MILLIMETRE if surface.pixel_size else 1 / max(surface.shape)
    tile = glb_tile(
        (surface.shape[1] * pixel, surface.shape[0] * pixel),
        colour=_colour_texture(small),
        normals=pictures.levels(small.normals, -1, 1),
        gloss=_gloss_texture(small),
    )
    write_bytes(path, tile)


def _reflectance(surface: Surface) -> Floats:
    """The matte and the mirrored light together. A metal has its colour in the second."""
    return surface.albedo if surface.gloss is None else surface.albedo + surface.gloss.strength


def _base_colour(surface: Surface) -> Floats:
    """(H, W), or (H, W, 3) from photographs in colour."""
    return (
        _reflectance(surface) if surface.chroma is None else coloured(_reflectance(surface), surface.chroma)
    )


def _colour_texture(surface: Surface) -> Bytes:
    colour = _base_colour(surface)
    levels = quantised(colour, np.uint8, 0, max(pictures.percentile(colour, _BRIGHTEST), 1), "srgb")
    levels = pictures.as_rgb(levels) if levels.ndim == 2 else levels
    return levels if surface.mask is None else np.dstack([levels, surface.mask * np.uint8(255)])


def _gloss_texture(surface: Surface) -> Bytes:
    """Green is the roughness. Blue is the metalness: the share of the base colour that is mirrored."""
    texture = np.zeros((*surface.shape, 3), np.uint8)
    texture[..., 1] = 255
    if surface.gloss is not None:
        glossy = surface.gloss.strength > 0
        metalness = np.divide(
            surface.gloss.strength, _reflectance(surface), out=np.zeros_like(surface.p), where=glossy
        )
        np.copyto(texture[..., 1], pictures.levels(surface.gloss.roughness, 0, 1), where=glossy)
        texture[..., 2] = pictures.levels(metalness, 0, 1)
    return texture
