"""The spectra of a surface (Wu and Chantler, equations 6 to 12)."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from .. import _core, limits, pictures
from ..arrays import Bytes, Floats
from ..data.capture import Capture
from ..data.surface import Surface
from ..stereo.recovery import as_surface

if TYPE_CHECKING:
    from collections.abc import Mapping

    from matplotlib.figure import Figure


@dataclass(frozen=True, eq=False)
class Spectrum:
    """The power density of one field, under a Hann window.

    Example:
        >>> spectrum = rl.spectra(sample("fluted", size=128).surface).gradient
        >>> round(1 / float(spectrum.frequencies[spectrum.radial.argmax()]))  # the pitch, roughly
        21
    """

    plane: Floats = field(repr=False)
    """2-D, with zero frequency at [rows // 2, columns // 2] and y up, out to 0.5 cycles per pixel."""
    polar: Floats = field(repr=False)
    """Integrated over frequency, at each of `angles` (9 and 12)."""
    radial: Floats = field(repr=False)
    """Integrated over a full turn, at each of `frequencies` (8 and 11)."""
    frequencies: Floats = field(repr=False)

    @property
    def angles(self) -> Floats:
        """0 to 179 degrees, counter-clockwise from +x."""
        return np.arange(len(self.polar), dtype=np.float32)

    def picture(self) -> Bytes:
        """The plane over five decades."""
        top = max(float(self.plane.max()), 1e-25)
        return pictures.heat(np.log10(self.plane / top * 1e5 + 1), 5)


@dataclass(frozen=True, eq=False)
class Spectra:
    """The `Spectrum` of each field of a surface, as `spectra` gives them.

    Example:
        >>> found = rl.spectra(sample("linen", size=64).surface)
        >>> found.p.plane.shape, found.albedo.polar.shape
        ((64, 64), (180,))
    """

    p: Spectrum
    q: Spectrum
    albedo: Spectrum
    """Of the albedo over its mean (7)."""

    @cached_property
    def gradient(self) -> Spectrum:
        """M = |P|^2 + |Q|^2 (6), which has none of the direction that the derivatives give P and Q."""
        p, q = self.p, self.q
        return Spectrum(p.plane + q.plane, p.polar + q.polar, p.radial + q.radial, p.frequencies)

    def plot(self, others: Mapping[str, Spectra] | None = None, label: str = "surface") -> Figure:
        """The 2-D, polar and radial spectra, as in figures 3 to 8, under `label` and beside `others`."""
        from matplotlib.figure import Figure

        figure = Figure((11, 6.4), layout="constrained")
        for name, (plane, polar, radial) in zip(("gradient", "albedo"), figure.subplots(2, 3), strict=True):
            plane.imshow(getattr(self, name).picture(), extent=(-0.5, 0.5, -0.5, 0.5))
            plane.set(title=f"{name}: 2-D, five decades", xlabel="u, cycles per pixel", ylabel="v")
            for text, each in {label: self, **(others or {})}.items():
                spectrum = getattr(each, name)
                polar.plot(spectrum.angles, spectrum.polar)
                radial.semilogy(spectrum.frequencies, spectrum.radial + 1e-12, label=text.replace("$", r"\$"))
            polar.set(title=f"{name}: polar", xlabel="direction, degrees", xticks=range(0, 181, 30))
            radial.set(title=f"{name}: radial", xlabel="cycles per pixel")
            if others:
                radial.legend(fontsize="small")
        return figure

    def _repr_png_(self) -> bytes:
        panels = [("gradient spectrum", self.gradient.picture()), ("albedo spectrum", self.albedo.picture())]
        return pictures.png(pictures.sheet(panels, 2, 320))


def spectra(surface: Surface | Capture) -> Spectra:
    """The spectra of the gradient and of the albedo: 2-D, polar and radial.

    Args:
        surface: Or a capture, which is recovered first. Only measured pixels count.

    Example:
        >>> ridges = sample("fluted", size=128).turned(30).surface
        >>> abs(int(spectra(ridges).gradient.polar.argmax()) - 30) < 5
        True
    """
    surface = as_surface(surface)
    limits.check_memory(12 * surface.p.nbytes, "the spectra")
    return Spectra(*(Spectrum(*parts) for parts in _core.spectra(surface.for_core)))
