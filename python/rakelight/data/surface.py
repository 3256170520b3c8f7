"""Slopes and albedo, and what follows from them."""

from __future__ import annotations

from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _core, limits, pictures
from ..arrays import Array, Floats, Mask, Realigned, empty, finite_plane, mask_of, packed
from ..errors import InputError, choice, number, positive
from .acquisition import Acquisition, crop_step
from .colour import coloured
from .light import TOP_LEFT, Light, LightLike, as_light
from .roughness import Roughness

SHADOWS = ("cast", "self", "none")
Cutoff = float | Literal["auto"] | None


class Curvature(NamedTuple):
    mean: Floats
    """Positive on a bump."""
    gaussian: Floats


class Surface(Realigned):
    """`p = dz/dx`, `q = dz/dy` (y up) and `albedo`, each (H, W). `recover` makes one from photographs.

    The height is kept between calls, so treat the arrays as read-only. `pixel_size` is in millimetres.
    """

    lights: tuple[Light, ...] = ()
    """The lights that it was recovered from."""
    gains: tuple[float, ...] = ()
    """The brightness that stereo found for each of their lamps."""
    acquisition = Acquisition()
    """How its photographs were acquired."""
    chroma: Floats | None = None
    """(2, H, W): red and blue over luminance. None from grey photographs."""
    valid_bits: Array | None = None
    fit_residual: Floats | None = None

    def __init__(
        self,
        p: ArrayLike,
        q: ArrayLike,
        albedo: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        *,
        pixel_size: float | None = None,
    ) -> None:
        self.p = finite_plane(p, "p")
        self.q = finite_plane(q, "q", self.shape)
        self.albedo = finite_plane(
            np.ones_like(self.p) if albedo is None else albedo, "the albedo", self.shape
        )
        self.mask = mask_of(mask, self.shape)
        self.acquisition = Acquisition(pixel_size=pixel_size)

    @classmethod
    def from_height(
        cls, height: ArrayLike, albedo: ArrayLike | None = None, *, pixel_size: float | None = None
    ) -> Surface:
        """From a height map, in millimetres if `pixel_size` is given and in pixels if not."""
        height = finite_plane(height, "the height")
        height = height / np.float32(1 if pixel_size is None else positive("pixel_size", pixel_size))
        p, q = empty((2, *height.shape))
        _core.slopes(height, p, q)
        surface = cls(p, q, albedo, pixel_size=pixel_size)
        height -= height.mean(dtype=float)
        surface.height_in_pixels = height
        return surface

    @classmethod
    def unchecked(cls, **attributes: Any) -> Surface:
        """From arrays that the core has made, which need no check."""
        surface = cls.__new__(cls)
        vars(surface).update(attributes)
        return surface

    @property
    def shape(self) -> tuple[int, ...]:
        return self.p.shape

    @property
    def pixel_size(self) -> float | None:
        """On the sample, in millimetres."""
        return self.acquisition.pixel_size

    @property
    def response(self) -> str:
        """Of the photographs that it was recovered from."""
        return self.acquisition.response

    @cached_property
    def colour(self) -> Floats | None:
        """(H, W, 3): the albedo in linear RGB. None from grey photographs."""
        return None if self.chroma is None else coloured(self.albedo, self.chroma)

    @property
    def unit(self) -> str:
        """Of lengths: "mm" where the pixel size is known, and "px" where not."""
        return "px" if self.pixel_size is None else "mm"

    @cached_property
    def normals(self) -> Floats:
        """(H, W, 3) unit vectors."""
        out = empty((*self.shape, 3))
        _core.normals(self.for_core, out)
        return out

    @cached_property
    def valid(self) -> Mask:
        """False outside the mask, where fewer than three samples were usable, and where the fit is poor."""
        if self.valid_bits is None:
            return np.ones(self.shape, bool) if self.mask is None else self.mask.copy()
        bits = self.valid_bits.astype("<u2", copy=False).view(np.uint8)
        return np.unpackbits(bits, count=self.p.size, bitorder="little").view(bool).reshape(self.shape)

    @property
    def residual(self) -> Floats:
        """The RMS misfit of the samples that kept their weight, over the albedo. Zero with three lights."""
        return np.zeros(self.shape, np.float32) if self.fit_residual is None else self.fit_residual

    def render(self, light: LightLike, shadows: str = "cast", colour: bool = False) -> Floats:
        """The image under `light`, with "cast" shadows, only "self" shadows, or "none" (thesis 5.1)."""
        relief = self.relief if choice("shadows", shadows, SHADOWS) == "cast" else None
        out = empty(self.shape)
        _core.render(self.for_core, as_light(light).xyz, shadows != "none", relief, out)
        if not colour:
            return out
        if self.chroma is None:
            raise InputError("the surface is grey, so it has no colour")
        return coloured(out, self.chroma)

    def height(self, pixel_size: float | None = None) -> Floats:
        """The height about its mean, in the unit of the pixel size if there is one; zero outside the mask."""
        return self.height_in_pixels * np.float32(self._scale(pixel_size))

    def detrended_height(self, cutoff: Cutoff = "auto", pixel_size: float | None = None) -> Floats:
        """The height without its slow trend: what `roughness` measures."""
        scale, out = self._scale(pixel_size), empty(self.shape)
        _core.without_trend(self.for_core, self.height_in_pixels, self._cutoff(cutoff, scale), out)
        out *= np.float32(scale)
        return out

    def curvature(self, pixel_size: float | None = None) -> Curvature:
        """Mean and Gaussian curvature, per unit of length and of area."""
        scale, (mean, gaussian) = self._scale(pixel_size), empty((2, *self.shape))
        _core.curvature(self.for_core, mean, gaussian)
        if scale != 1:
            mean /= scale
            gaussian /= scale**2
        return Curvature(mean, gaussian)

    def roughness(self, cutoff: Cutoff = "auto", pixel_size: float | None = None) -> Roughness:
        """At wavelengths below `cutoff`: by default a fifth of the shorter side. None only levels."""
        scale = self._scale(pixel_size)
        pixels = self._cutoff(cutoff, scale)
        values, histograms = _core.roughness(self.for_core, self.height_in_pixels, pixels)
        factors = {"rms": scale, "cla": scale, "sa": scale, "sq": scale, "sdr": 100}
        return Roughness(
            **{name: value * factors.get(name, 1) for name, value in values.items()},
            cutoff=None if pixels is None else pixels * scale,
            unit=self.unit if pixel_size is None else "mm",
            p_histogram=np.array(histograms[0]),
            q_histogram=np.array(histograms[1]),
        )

    def crop(self, rows: slice, columns: slice) -> Surface:
        """A copy of a rectangle."""
        step = crop_step(rows, columns)
        p, q, albedo = (np.array(field[rows, columns]) for field in (self.p, self.q, self.albedo))
        part = Surface(p, q, albedo, None if self.mask is None else self.mask[rows, columns])
        part.acquisition, part.lights = self.acquisition.subsampled(step), self.lights
        part.chroma = None if self.chroma is None else np.array(self.chroma[:, rows, columns])
        return part

    def __repr__(self) -> str:
        return f"<Surface of {self.shape[1]} x {self.shape[0]} pixels>"

    def _repr_png_(self) -> bytes:
        return pictures.png(pictures.grey(self.render(TOP_LEFT, "self")))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "relief"}

    @property
    def for_core(self) -> _core.SurfaceArgument:
        return self.p, self.q, self.albedo, self.mask

    @cached_property
    def height_in_pixels(self) -> Floats:
        """In pixels."""
        limits.check_memory(self.p.nbytes * (2 if self.mask is None else 6), "the height")
        out = empty(self.shape)
        _core.height(self.for_core, out)
        return out

    @cached_property
    def relief(self) -> _core.Relief:
        return _core.Relief(packed(self.height_in_pixels), self.mask)

    def _scale(self, pixel_size: float | None) -> float:
        return (self.pixel_size or 1.0) if pixel_size is None else positive("pixel_size", pixel_size)

    def _cutoff(self, cutoff: Cutoff, scale: float) -> float | None:
        """In pixels. Five cut-offs across the sample is the custom of profile measurement."""
        if cutoff == "auto":
            return max(min(self.shape) / 5, 2)
        return None if cutoff is None else number("the cut-off", cutoff) / scale
