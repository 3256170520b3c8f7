"""A piece of a simulated material, and photographs of it."""

from __future__ import annotations

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from .. import _core, limits
from ..arrays import Floats, empty, packed
from ..data.capture import Capture
from ..data.colour import LUMINANCE, coloured
from ..data.light import THESIS_LIGHTS, LightLike, as_light, as_lights
from ..data.surface import Surface
from ..errors import InputError, choice, number
from ..filters import gaussian
from .materials import COARSE_MATERIALS, MATERIALS
from .reliefs import clouds

_SMALLEST_TILE = 256
_PATCH = 45
"""In pixels: how far an uneven material keeps its depth and its contrast."""
_HUES = 0.25
"""The standard deviation of the logarithm of a channel, between materials."""
_BLOTCHES = 0.25
"""The same within a material, as a share of the contrast of its albedo."""


@dataclass(frozen=True)
class Camera:
    """What a photograph has beyond Lambert's law, cast shadows and the material's gloss."""

    bounce: float = 0.45
    """The share of nearby light that a vertical facet receives."""
    blur: float = 0.65
    """The lens's Gaussian, in pixels."""
    noise: float = 0.006
    """Shot noise at white."""
    flicker: float = 0.01
    """The standard deviation of the lamp's brightness."""
    shininess: float = 24.0


@dataclass(frozen=True, eq=False)
class Sample:
    """A periodic tile of height and albedo, turned by `rotation`, of which `size` pixels are in view."""

    height: Floats = field(repr=False)
    albedo: Floats = field(repr=False)
    gloss: float
    size: int
    seed: int
    rotation: float = 0.0
    camera: Camera = field(default_factory=Camera)
    chroma: Floats | None = field(default=None, repr=False)
    """(2, H, W): red and blue over luminance. With it, photographs are in colour."""
    surface: Surface = field(init=False, repr=False)
    """The truth."""

    def __post_init__(self) -> None:
        tiles = [self.height, self.albedo, *(() if self.chroma is None else self.chroma)]
        views = empty((len(tiles), self.size, self.size))
        for tile, view in zip(tiles, views, strict=True):
            if self.rotation:
                _core.turn(packed(tile), number("rotation", self.rotation), True, view)
            else:
                margin = (len(tile) - self.size) // 2
                view[:] = tile[margin : margin + self.size, margin : margin + self.size]
        object.__setattr__(self, "surface", Surface.from_height(views[0], views[1]))
        self.surface.chroma = None if self.chroma is None else views[2:]

    def turned(self, degrees: float) -> Sample:
        """The piece turned counter-clockwise, before it is lit."""
        return replace(self, rotation=self.rotation + degrees)

    def photograph(self, light: LightLike) -> Floats:
        """Linear, mostly within 0 to 1. The same piece and light give the same noise."""
        light, camera, out = as_light(light), self.camera, empty(self.surface.shape)
        seed = zlib.crc32(f"{self.seed} {self.rotation:.3f} {light.tilt:.3f} {light.slant:.3f}".encode())
        settings = (self.gloss, camera.shininess, camera.bounce, camera.blur, camera.noise)
        _core.photograph(self.surface.for_core, self.surface.relief, light.xyz, settings, seed, out)
        out *= np.float32(np.random.default_rng(seed).normal(1, camera.flicker))
        return out if self.surface.chroma is None else coloured(out, self.surface.chroma)

    def capture(self, lights: Iterable[LightLike] = THESIS_LIGHTS) -> Capture:
        lights = as_lights(lights)
        return Capture([self.photograph(light) for light in lights], lights)


def sample(
    name: str,
    seed: int = 0,
    size: int = 512,
    camera: Camera | None = None,
    *,
    colour: bool = False,
    uneven: float = 0,
) -> Sample:
    """A piece of a simulated material.

    Args:
        name: One of `MATERIALS` or `COARSE_MATERIALS`.
        seed: Each is another piece, a little different in depth and shade.
        size: The side in pixels.
        camera: What its photographs have beyond Lambert's law.
        colour: Whether it has a colour of its own, and so its photographs are RGB.
        uneven: How much its depth and contrast vary from place to place; 0.3 is like bark or stone.
    """
    known = MATERIALS | COARSE_MATERIALS
    material = known[choice("the material", name, list(known))]
    if size < 16 or seed < 0:
        raise InputError(f"size is {size} and seed is {seed}; they must be at least 16 and 0")
    limits.check_memory(64 * size**2, "the simulation")
    seed = zlib.crc32(f"{name} {seed}".encode())
    rng, side = np.random.default_rng(seed), max(size, _SMALLEST_TILE)
    # Real edges are not as sharp as a pixel. Padding keeps the tile periodic.
    height = gaussian(np.pad(material.relief(rng, side, *material.shape), 4, "wrap"), 0.75)[4:-4, 4:-4]
    rough = Surface.from_height(height)
    depth, shade = rng.normal(1, 0.03, 2).tolist()
    height = height * (depth * material.aasr * 2 / (abs(rough.p).mean() + abs(rough.q).mean()))
    stains = material.stain * clouds(rng, side, material.stain_size)
    if uneven:
        height = (height - height.mean()) * np.exp(uneven * clouds(rng, side, _PATCH))
        stains = stains * np.exp(uneven * clouds(rng, side, _PATCH)) + uneven / 2 * clouds(
            rng, side, _PATCH / 2
        )
    albedo = packed(np.minimum(material.albedo * shade * np.exp(stains), 1))
    chroma = _chroma(name, material.stain + uneven / 2, rng, side) if colour else None
    return Sample(height, albedo, material.gloss, size, seed, camera=camera or Camera(), chroma=chroma)


def _chroma(name: str, contrast: float, rng: np.random.Generator, side: int) -> Floats:
    """The hue follows from the name, so all pieces of a material share it."""
    hue = np.random.default_rng(zlib.crc32(name.encode())).normal(0, _HUES, 3)
    channels = np.exp([level + _BLOTCHES * contrast * clouds(rng, side, _PATCH / 8) for level in hue])
    return packed(channels[::2] / np.tensordot(LUMINANCE, channels, 1))
