"""The result of `Surface.roughness`."""

from __future__ import annotations

from dataclasses import dataclass, field, fields

import numpy as np

from ..arrays import Doubles


@dataclass(frozen=True, eq=False)
class Roughness:
    """Roughness after levelling, at wavelengths below `cutoff`. Lengths are in `unit`."""

    rms: float
    """Thesis 2.7, along the rows."""
    cla: float
    """The centre-line average, thesis 2.8, along the rows."""
    aasr: float
    """The absolute average slope ratio, thesis 2.9."""
    sa: float
    """The mean magnitude of the height. This and the next five are those of ISO 25178-2."""
    sq: float
    """The RMS height."""
    ssk: float
    """The skewness of the height: positive for peaks, negative for pits."""
    sku: float
    """The kurtosis of the height."""
    sdq: float
    """The RMS slope."""
    sdr: float
    """The area that the relief adds, in percent."""
    cutoff: float | None
    """None if the sample was only levelled."""
    unit: str
    """Either "mm" or "px"."""
    p_histogram: Doubles = field(repr=False)
    """The share of the pixels in each bin of `slope_edges`."""
    q_histogram: Doubles = field(repr=False)

    @property
    def slope_edges(self) -> Doubles:
        """The edges of the histograms' bins."""
        return np.linspace(-1, 1, len(self.p_histogram) + 1)

    def as_dict(self) -> dict[str, float | str | None]:
        """Everything but the histograms."""
        return {each.name: getattr(self, each.name) for each in fields(self) if each.repr}
