"""A surface as 3-D files: a mesh of its height, and a glTF material."""

from __future__ import annotations

from importlib import import_module
from typing import Any

import numpy as np

from .. import _core, pictures
from ..arrays import Array, Bytes, Floats
from ..data.colour import coloured
from ..data.surface import Surface
from ..stereo.response import to_srgb
from .atomic import PathLike, replacing, write_bytes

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
    from PIL import Image

    # It is slow to import, and only partly annotated.
    trimesh: Any = import_module("trimesh")
    small, _ = surface.thinned(_TEXTURE_SIDE)
    material = trimesh.visual.material.PBRMaterial(
        name="sample",
        baseColorTexture=Image.fromarray(_colour_texture(small)),
        normalTexture=Image.fromarray(pictures.levels(small.normals, -1, 1)),
        metallicRoughnessTexture=Image.fromarray(_gloss_texture(small)),
        alphaMode="OPAQUE" if small.mask is None else "MASK",
    )
    pixel = surface.pixel_size * _METRES_PER_MILLIMETRE if surface.pixel_size else 1 / max(surface.shape)
    corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], float)
    tile = trimesh.Trimesh(
        vertices=np.column_stack([(corners - 0.5) * surface.shape[::-1] * pixel, np.zeros(4)]),
        faces=[(0, 1, 2), (0, 2, 3)],
        vertex_normals=np.tile([0.0, 0.0, 1.0], (4, 1)),
        visual=trimesh.visual.TextureVisuals(uv=corners, material=material),
        process=False,
    )

    def sign(tree: dict[str, Any]) -> None:
        tree["asset"]["generator"] = f"rakelight {_core.VERSION}"

    write_bytes(path, trimesh.exchange.gltf.export_glb(tile, include_normals=True, tree_postprocessor=sign))


def _reflectance(surface: Surface) -> Floats:
    """The matte and the mirrored light together. A metal has its colour in the second."""
    return surface.albedo if surface.gloss is None else surface.albedo + surface.gloss.strength


def _base_colour(surface: Surface) -> Floats:
    """(H, W), or (H, W, 3) from photographs in colour."""
    return (
        _reflectance(surface) if surface.chroma is None else coloured(_reflectance(surface), surface.chroma)
    )


def _colour_texture(surface: Surface) -> Bytes:
    colour = np.broadcast_to(np.atleast_3d(_base_colour(surface)), (*surface.shape, 3))
    white = max(float(np.percentile(colour, _BRIGHTEST)), 1)
    levels = pictures.levels(to_srgb(colour / white), 0, 1)
    return levels if surface.mask is None else np.dstack([levels, surface.mask * np.uint8(255)])


def _gloss_texture(surface: Surface) -> Bytes:
    """Green is the roughness. Blue is the metalness: the share of the base colour that is mirrored."""
    texture: Array = np.zeros((*surface.shape, 3), np.float32)
    texture[..., 1] = 1
    if surface.gloss is not None:
        glossy = surface.gloss.strength > 0
        np.copyto(texture[..., 1], surface.gloss.roughness, where=glossy)
        np.divide(surface.gloss.strength, _reflectance(surface), out=texture[..., 2], where=glossy)
    return pictures.levels(texture, 0, 1)
