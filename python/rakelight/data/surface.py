"""Slopes, albedo and gloss, and what follows from them."""

from __future__ import annotations

from functools import cached_property, partial
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _core, limits, pictures
from ..arrays import Array, Floats, Mask, Realigned, empty, finite_plane, mask_of, packed, real
from ..errors import InputError, choice, instance, number, positive
from ..filters import decimated
from .acquisition import Acquisition, crop_step
from .colour import coloured
from .gloss import Gloss
from .light import TOP_LEFT, Light, LightLike, as_light
from .near_lamps import cropped_centre, distances_in_pixels, middle_of
from .normal_maps import normal_levels, slopes_of
from .roughness import Roughness

SHADOWS = ("cast", "self", "none")
Cutoff = float | Literal["auto"] | None
_CUTOFFS_ACROSS = 5
"""The custom of profile measurement: the sample is five cut-offs long."""
_SHORTEST_CUTOFF = 2
"""In pixels: no image holds a shorter wave."""
_RELIABLE_SHARE = 2 / 3
"""An integrated height casts shadows only with waves shorter than this share of the sample."""


class Curvature(NamedTuple):
    """The result of `Surface.curvature`."""

    mean: Floats
    """Positive on a bump."""
    gaussian: Floats
    """Negative on a saddle."""


class Surface(Realigned):
    """The slopes and reflectance of a sample. `recover` makes one from photographs.

    The height is kept between calls, so treat the arrays as read-only.

    Args:
        p: (H, W), dz/dx.
        q: (H, W), dz/dy, with y up.
        albedo: (H, W); by default 1.
        mask: True on the sample.
        pixel_size: On the sample, in millimetres.
        gloss: The highlights; by default the surface is matte.

    Example:
        >>> ramp = Surface(np.full((4, 4), 0.5), np.zeros((4, 4)), pixel_size=0.1)
        >>> ramp.height()[0].round(3)
        array([-0.075, -0.025,  0.025,  0.075], dtype=float32)
    """

    lights: tuple[Light, ...] = ()
    """The lights that it was recovered from."""
    gains: tuple[float, ...] = ()
    """The brightness that stereo found for each of their lamps."""
    acquisition = Acquisition()
    """How its photographs were acquired."""
    gloss: Gloss | None = None
    """The maps of its highlights. None if it is matte, or if too few lights could not tell."""
    chroma: Floats | None = None
    """(2, H, W): red and blue over luminance. None from grey photographs."""
    valid_bits: Array | None = None
    """`valid` at a bit a pixel, as the core writes it. None if it is `measured`."""
    measured_bits: Array | None = None
    """`measured` likewise. None if it is the mask."""
    fit_residual: Floats | None = None
    """`residual`, unless it is zero."""
    known_height: Floats | None = None
    """In pixels, if it was given and need not be integrated."""

    def __init__(
        self,
        p: ArrayLike,
        q: ArrayLike,
        albedo: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        *,
        pixel_size: float | None = None,
        gloss: Gloss | None = None,
    ) -> None:
        self.p = finite_plane(p, "p")
        self.q = finite_plane(q, "q", self.shape)
        self.albedo = finite_plane(
            np.ones_like(self.p) if albedo is None else albedo, "the albedo", self.shape
        )
        self.mask = mask_of(mask, self.shape)
        self.acquisition = Acquisition(pixel_size=pixel_size)
        if gloss is not None and instance("gloss", gloss, Gloss).shape != self.shape:
            raise InputError(f"the gloss has shape {gloss.shape}, and {self.shape} is needed")
        self.gloss = gloss

    @classmethod
    def from_height(
        cls,
        height: ArrayLike,
        albedo: ArrayLike | None = None,
        *,
        pixel_size: float | None = None,
        gloss: Gloss | None = None,
    ) -> Surface:
        """From a height map, at any offset.

        Args:
            height: (H, W), in millimetres if `pixel_size` is given and in pixels if not.
            albedo: (H, W); by default 1.
            pixel_size: On the sample, in millimetres.
            gloss: The highlights; by default the surface is matte.

        Example:
            >>> float(Surface.from_height(300 + 1e-6 * np.indices((4, 4))[1], pixel_size=2e-6).p[0, 0])
            0.5
        """
        given = real(height, "the height", 2)
        # The offset goes before single precision can round the relief away.
        with np.errstate(all="ignore"):
            level = np.subtract(given, given.mean(dtype=float), out=empty(given.shape), casting="unsafe")
            level /= np.float32(1 if pixel_size is None else positive("pixel_size", pixel_size))
        p, q = empty((2, *level.shape))
        _core.slopes(finite_plane(level, "the height"), p, q)
        surface = cls(p, q, albedo, pixel_size=pixel_size, gloss=gloss)
        surface.known_height = level
        return surface

    @classmethod
    def from_normals(
        cls,
        normals: ArrayLike,
        albedo: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        *,
        convention: str = "auto",
        pixel_size: float | None = None,
    ) -> Surface:
        """From a normal map, such as another program makes. A black, grey or NaN background is masked out.

        Args:
            normals: (H, W, 3): unit vectors, or an image of them in 8 or 16 bits or from 0 to 1.
            albedo: (H, W); by default 1.
            mask: True on the sample.
            convention: "opengl" if y (green) points up, and "directx" if it points down. "auto" takes
                the one under which the normals belong to a surface, and refuses if both or neither do.
            pixel_size: On the sample, in millimetres.

        Example:
            >>> truth = sample("leather", size=64).surface
            >>> directx = truth.normals * [1, -1, 1]
            >>> np.allclose(Surface.from_normals(directx).q, truth.q, atol=1e-5)
            True
        """
        levels = normal_levels(normals)
        p, q, present = slopes_of(levels, mask_of(mask, levels.shape[:2]), convention)
        return cls(p, q, albedo, present, pixel_size=pixel_size)

    @classmethod
    def unchecked(cls, **attributes: Any) -> Surface:
        """From arrays that the core has made, which need no check."""
        surface = cls.__new__(cls)
        vars(surface).update(attributes)
        return surface

    @property
    def shape(self) -> tuple[int, ...]:
        """Rows and columns."""
        return self.p.shape

    @property
    def pixel_size(self) -> float | None:
        """On the sample, in millimetres."""
        return self.acquisition.pixel_size

    @property
    def response(self) -> str:
        """Of the photographs that it was recovered from."""
        return self.acquisition.response

    @property
    def unit(self) -> str:
        """Of lengths: "mm" where the pixel size is known, and "px" where not."""
        return "px" if self.pixel_size is None else "mm"

    @cached_property
    def centre(self) -> tuple[float, float]:
        """The row and column that a near lamp's distance is measured from. A crop keeps the place."""
        return middle_of(self.shape)

    @cached_property
    def colour(self) -> Floats | None:
        """(H, W, 3): the albedo in linear RGB. None from grey photographs."""
        return None if self.chroma is None else coloured(self.albedo, self.chroma)

    @cached_property
    def normals(self) -> Floats:
        """(H, W, 3) unit vectors."""
        out = empty((*self.shape, 3))
        _core.normals((self.p, self.q, self.albedo, None), out)
        return out

    @cached_property
    def measured(self) -> Mask | None:
        """The mask without the pixels that are black, or saturated or not finite in too many photographs.

        Height, roughness, spectra and training use only these. None if that is every pixel.
        """
        return self.mask if self.measured_bits is None else _unpacked(self.measured_bits, self.shape)

    @cached_property
    def valid(self) -> Mask:
        """True where a pixel is `measured`, three lamps light it, and the fit is good."""
        if self.valid_bits is not None:
            return _unpacked(self.valid_bits, self.shape)
        return np.ones(self.shape, bool) if self.measured is None else self.measured.copy()

    @property
    def residual(self) -> Floats:
        """The RMS misfit of the samples that kept their weight, over the albedo. Zero with three lights."""
        return np.zeros(self.shape, np.float32) if self.fit_residual is None else self.fit_residual

    def render(self, light: LightLike, shadows: str = "cast", colour: bool = False) -> Floats:
        """The linear image under a lamp, with the surface's gloss.

        Args:
            light: It may have a distance, if the surface has a pixel size.
            shadows: "cast"; "self", for only the facets that face away; or "none", which leaves
                those negative (thesis 5.1).
            colour: Gives (H, W, 3) in place of (H, W).

        Example:
            >>> flat = Surface.from_height(np.zeros((4, 4)))
            >>> print(f"{flat.render((0, 60)).mean():.2f}")
            0.50
        """
        light = as_light(light)
        if colour and self.chroma is None:
            raise InputError("the surface is grey, so it has no colour")
        relief = self.relief if choice("shadows", shadows, SHADOWS) == "cast" else None
        distance = None if light.distance is None else distances_in_pixels([light], self.pixel_size)
        near = None if distance is None else (distance[0], self.centre, self.height_in_pixels)
        out = empty(self.shape)
        _core.render(self.for_core, self.gloss_for_core, (light.xyz, near), shadows != "none", relief, out)
        return coloured(out, self.chroma) if colour and self.chroma is not None else out

    def height(self, pixel_size: float | None = None) -> Floats:
        """The height about its mean. It is zero outside the mask, and bridges what was not measured.

        Args:
            pixel_size: In millimetres; by default the surface's. Without one, the height is in pixels.

        Example:
            >>> sample("leather", size=64).surface.height(pixel_size=0.05).shape
            (64, 64)
        """
        return self.height_in_pixels * np.float32(self._scale(pixel_size))

    def detrended_height(self, cutoff: Cutoff = "auto", pixel_size: float | None = None) -> Floats:
        """The height without its slow trend: what `roughness` measures. Zero where not `measured`.

        Args:
            cutoff: As for `roughness`.
            pixel_size: As for `height`.

        Example:
            >>> ramp = Surface.from_height(np.indices((32, 32))[1])
            >>> bool(abs(ramp.detrended_height()).max() < 1e-3)
            True
        """
        scale = self._scale(pixel_size)
        out = self._without_trend(self.measured, self._cutoff(cutoff, scale))
        out *= np.float32(scale)
        return out

    def curvature(self, pixel_size: float | None = None) -> Curvature:
        """Mean and Gaussian curvature, per unit of length and of area.

        Args:
            pixel_size: As for `height`.

        Example:
            >>> y, x = np.indices((9, 9)) - 4
            >>> print(f"{Surface.from_height(-(x**2 + y**2) / 100).curvature().mean[4, 4]:.2f}")
            0.02
        """
        scale, (mean, gaussian) = self._scale(pixel_size), empty((2, *self.shape))
        _core.curvature(self.for_core, mean, gaussian)
        if scale != 1:
            mean /= scale
            gaussian /= scale**2
        return Curvature(mean, gaussian)

    def roughness(self, cutoff: Cutoff = "auto", pixel_size: float | None = None) -> Roughness:
        """The roughness of the relief, over the `measured` pixels.

        Args:
            cutoff: The longest wavelength that counts, in the unit of the height. "auto" is a fifth of
                the shorter side, and None only levels the sample.
            pixel_size: As for `height`.

        Example:
            >>> waves = Surface.from_height(np.cos(np.pi * (np.indices((8, 400))[1] + 0.5) / 10))
            >>> round(waves.roughness(cutoff=None).sq, 2)
            0.71
        """
        scale = self._scale(pixel_size)
        pixels = self._cutoff(cutoff, scale)
        if self.measured is not None and not self.measured.any():
            raise InputError("no pixel could be measured: the photographs are black or saturated")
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
        """A copy of a rectangle, with all that is known of its pixels.

        Args:
            rows: A step makes the pixels larger.
            columns: With the same step.

        Example:
            >>> Surface.from_height(np.zeros((8, 8)), pixel_size=0.1).crop(np.s_[::2], np.s_[::2]).pixel_size
            0.2
        """
        step = crop_step(rows, columns)

        def cut(plane: Array) -> Array:
            return np.array(plane[..., rows, columns], order="C")

        def cut_bits(bits: Array) -> Array:
            return np.packbits(_unpacked(bits, self.shape, rows)[:, columns], bitorder="little")

        part = Surface(
            cut(self.p), cut(self.q), cut(self.albedo), None if self.mask is None else cut(self.mask)
        )
        part.acquisition, part.lights, part.gains = self.acquisition.subsampled(step), self.lights, self.gains
        part.centre = cropped_centre(self.centre, self.shape, rows, columns)
        if self.gloss is not None:
            part.gloss = Gloss.unchecked(*map(cut, self.gloss.for_core))
        if self.chroma is not None:
            part.chroma = cut(self.chroma)
        if self.fit_residual is not None:
            part.fit_residual = cut(self.fit_residual)
        if self.valid_bits is not None:
            part.valid_bits = cut_bits(self.valid_bits)
        if self.measured_bits is not None:
            bits = cut_bits(self.measured_bits)
            if np.bitwise_count(bits).sum() < (part.p.size if part.mask is None else part.mask.sum()):
                part.measured_bits = bits
        if self.known_height is not None:
            height = cut(self.known_height)
            part.known_height = (height - height.mean()) / np.float32(step)
        return part

    def thinned(self, longest: int) -> tuple[Surface, int]:
        """With at most `longest` pixels a side, for a picture or a mesh, and the step that gave it.

        Unlike a `crop` with a step, it is filtered, so that fine relief leaves no false waves.
        """
        step = -(-max(self.shape) // longest)
        if self.mask is not None and not self.mask[::step, ::step].any():
            step = 1
        if step == 1:
            return self, 1
        small, thin = self.crop(np.s_[::step], np.s_[::step]), partial(decimated, step=step, mask=self.mask)
        small.p, small.q, small.albedo = thin(self.p), thin(self.q), thin(self.albedo)
        if self.gloss is not None:
            # The mean roughness is that of the highlights: a matte pixel has none.
            strength = thin(self.gloss.strength)
            roughness = thin(self.gloss.strength * self.gloss.roughness)
            np.divide(roughness, strength, out=roughness, where=strength > 0)
            small.gloss = Gloss.unchecked(strength, np.minimum(roughness, 1), thin(self.gloss.indirect))
        if self.chroma is not None and small.chroma is not None:
            # Light adds up, so a bright pixel has more say in the colour than a dark one.
            for chroma, out in zip(self.chroma, small.chroma, strict=True):
                np.divide(thin(chroma * self.albedo), small.albedo, out=out, where=small.albedo > 0)
        if self.known_height is not None:
            small.known_height = thin(self.known_height) / np.float32(step)
        return small, step

    def __repr__(self) -> str:
        return f"<Surface of {self.shape[1]} x {self.shape[0]} pixels>"

    def _repr_png_(self) -> bytes:
        return pictures.png(pictures.photograph(self.render(TOP_LEFT, "self", self.chroma is not None)))

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "relief"}

    @property
    def for_core(self) -> _core.SurfaceArgument:
        """The matte surface as the core takes it, masked to what was measured."""
        return self.p, self.q, self.albedo, self.measured

    @property
    def gloss_for_core(self) -> tuple[Floats, Floats, Floats] | None:
        """The gloss as the core takes it."""
        return None if self.gloss is None else self.gloss.for_core

    @cached_property
    def height_in_pixels(self) -> Floats:
        """`height` without a pixel size."""
        if self.known_height is not None:
            return self.known_height
        limits.check_memory(self.p.nbytes * (2 if self.measured is None else 5), "the height")
        out = empty(self.shape)
        _core.height(self.for_core, self.mask, out)
        return out

    @cached_property
    def relief(self) -> _core.Relief:
        """`shadow_height` as the core takes it."""
        return _core.Relief(self.shadow_height(), self.mask)

    def shadow_height(self) -> Floats:
        """What casts shadows. Errors of slope add up to false hills, so lean, dome and slow waves go."""
        if self.known_height is not None:
            return packed(self.known_height)
        return self._without_trend(self.mask, max(_RELIABLE_SHARE * max(self.shape), _SHORTEST_CUTOFF))

    def _without_trend(self, mask: Mask | None, cutoff: float | None) -> Floats:
        out = empty(self.shape)
        _core.without_trend((self.p, self.q, self.albedo, mask), self.height_in_pixels, cutoff, out)
        return out

    def _scale(self, pixel_size: float | None) -> float:
        return (self.pixel_size or 1.0) if pixel_size is None else positive("pixel_size", pixel_size)

    def _cutoff(self, cutoff: Cutoff, scale: float) -> float | None:
        """In pixels."""
        if cutoff == "auto":
            return max(min(self.shape) / _CUTOFFS_ACROSS, _SHORTEST_CUTOFF)
        return None if cutoff is None else number("the cut-off", cutoff) / scale


def _unpacked(bits: Array, shape: tuple[int, ...], rows: slice = slice(None)) -> Mask:
    """Some rows of a mask that is kept at a bit a pixel, the lowest first."""
    top, bottom, step = rows.indices(shape[0])
    first, last = top * shape[1], bottom * shape[1]
    flags = np.unpackbits(bits[first // 8 :], count=first % 8 + last - first, bitorder="little")
    return flags[first % 8 :].view(bool).reshape(-1, shape[1])[::step]
