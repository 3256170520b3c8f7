"""What a peak of the map is: its kind, its outline and its depth, measured on the part's own pixels."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy
from contourpy import contour_generator

from ...arrays import Array, Floats, Mask, bounds, packed
from ...data.inspection import Defect
from ...data.surface import Surface
from ...filters import gaussian
from .fields import Fields
from .kinds import Sorter
from .peaks import EIGHT_NEIGHBOURS, Peak
from .scorer import CELL

_LONGEST_WINDOW = 256
"""A larger defect is measured at a coarser level."""
_LEAST_MARGIN = 16
_SMOOTHING = 0.8
"""Of brightness and colour, in pixels, so that noise does not fray an outline."""
_RIM = (1.0, 1.6)
"""The level around a defect is taken at these distances from its half-depth line, in half-widths."""
_OUTLINE = 0.25
"""The outline runs at this share of the depth, or up to half of it where the material is rough."""
_ROUGHNESS = 2.0
"""Times the scatter of the rim: the outline stays above this."""
_DISTINCT = 6.0
"""Times the scatter of the rim: a change of this size is there beyond doubt."""
_ELONGATED = 2.5
"""A peak so much longer than it is wide, and than what was measured, is a line broken up by texture."""
_FEWEST_RIM_PIXELS = 16
_LENS_BLUR = 1.9
"""The width at half height, in pixels, of a sharp lens and of differences between pixels together."""
_WIDTH_PER_SIGMA = 2.355
"""Of a Gaussian, at half its height."""
_SMOOTH_GROUND = 0.05
"""A rim that scatters by less than this share of the depth needs no smoothing."""
_MOST_BLURRED = 0.7
"""The width of a dent of two or three pixels is too uncertain for a larger correction."""


@dataclass(frozen=True, eq=False)
class _Extent:
    inside: Mask
    change: float
    """At its extreme, from the level of its rim."""
    scatter: float
    """Of the rim."""
    half: Mask
    """Where it has half of its change or more."""


def defects_of(
    peaks: Iterable[Peak], sorter: Sorter, fields: Fields, pixel_size: float | None
) -> Iterator[Defect]:
    """One for each peak, but for those that turn out to lie on a defect that is already listed."""
    outlines: list[Array] = []
    for peak in peaks:
        defect = _measured(peak, sorter.nature(peak), fields, pixel_size)
        places = np.array([(defect.row, defect.column), (np.array(peak.top) + 0.5) * CELL])
        if not any(_encloses(outline, place) for outline in outlines for place in places):
            outlines.append(defect.outline)
            yield defect


def _encloses(outline: Array, place: Array) -> bool:
    """A closed line winds once around a place that is inside it."""
    offsets = (outline - place) @ np.array([1, 1j])
    return bool(abs(np.angle(offsets[1:] * offsets[:-1].conj()).sum()) > np.pi)


def _measured(peak: Peak, nature: str, fields: Fields, pixel_size: float | None) -> Defect:
    window, level = _window(peak, fields.shape)
    piece, step = fields.crop(*window).pyramid(level + 1)[-1], 1 << level
    on_part = np.ones(piece.shape, bool) if piece.cover is None else piece.cover > 0.5
    core = _core_in(peak, window, step, piece.shape)
    on_part = on_part if (core & on_part).any() else np.ones_like(on_part)
    kind, inside, change = _identified(peak, nature, piece, step, core & on_part, on_part)

    length, width = _axes(core)
    if length > _ELONGATED * max(width, _axes(inside)[0]):
        inside = _joined(inside | core, tuple(np.argwhere(core)[0]))

    corner = np.array([span.start for span in window]) + (step - 1) / 2
    places = np.argwhere(inside) * step + corner
    row, column = places.mean(0).tolist()
    unit = pixel_size or 1.0
    return Defect(
        kind,
        peak.score,
        row,
        column,
        x=(column + 0.5) * unit,
        y=(row + 0.5) * unit,
        area=len(places) * (step * unit) ** 2,
        length=_axes(inside)[0] * step * unit,
        depth=abs(change) * step * unit if kind in ("dent", "bump") else None,
        outline=packed(_outline(inside) * step + corner),
    )


def _axes(inside: Mask) -> tuple[float, float]:
    """The extent of some pixels along their principal axes, the longer first."""
    centred = np.argwhere(inside) - np.argwhere(inside).mean(0)
    width, length = np.ptp(centred @ np.linalg.eigh(centred.T @ centred)[1], 0) + 1
    return float(length), float(width)


def _window(peak: Peak, shape: tuple[int, ...]) -> tuple[tuple[slice, ...], int]:
    """The pixels around a peak, and the level at which they are few enough."""
    spans = [
        (CELL * (outer.start + inner.start), CELL * (outer.start + inner.stop))
        for outer, inner in zip(peak.window, bounds(peak.core), strict=True)
    ]
    # A scratch fades towards its ends, and a filter may have seen only the middle of a wide dent.
    margin = max(_LEAST_MARGIN + (6 << peak.reading.level), max(stop - start for start, stop in spans) // 2)
    window = tuple(
        slice(max(start - margin, 0), min(stop + margin, length))
        for (start, stop), length in zip(spans, shape, strict=True)
    )
    longest = max(span.stop - span.start for span in window)
    return window, max(math.ceil(math.log2(longest / _LONGEST_WINDOW)), 0)


def _core_in(peak: Peak, window: tuple[slice, ...], step: int, shape: tuple[int, ...]) -> Mask:
    """The peak's core, in the pixels of the window."""
    rows, columns = (
        (pixels.start + step * np.arange(length)) // CELL - cells.start
        for pixels, cells, length in zip(window, peak.window, shape, strict=True)
    )
    bordered = np.pad(peak.core, 1)
    core = bordered[np.ix_(rows.clip(-1, len(peak.core)) + 1, columns.clip(-1, peak.core.shape[1]) + 1)]
    core[tuple((CELL * at - span.start) // step for at, span in zip(peak.top, window, strict=True))] = True
    return core


def _identified(
    peak: Peak, nature: str, piece: Fields, step: int, core: Mask, on_part: Mask
) -> tuple[str, Mask, float]:
    """The kind, the pixels and the change of height."""
    if nature == "relief":
        height = Surface(piece.slopes[0], piece.slopes[1], mask=on_part).height_in_pixels
        relief = _extent(height, core, on_part)
        is_round = peak.reading.field == "Relief" and peak.reading.measure in ("Blob", "Spot")
        if is_round and (relief.change > 0) != peak.reading.high:
            # It is shallower than the material's own grain, which has to be smoothed away first.
            relief = _extent(gaussian(height, 1 << peak.reading.level), core, on_part)
        return "bump" if relief.change > 0 else "dent", relief.inside, _depth(height, relief, on_part, step)
    field = peak.reading.field
    if field != "Relief":
        plane = piece.chroma[field == "Blue"] if field in ("Red", "Blue") else piece.planes[0]
        mark = _extent(gaussian(plane, _SMOOTHING), core, on_part)
        # A strong mark also changes the texture of brightness.
        if nature == "mark" or abs(mark.change) > _DISTINCT * mark.scatter:
            return "mark", mark.inside, 0.0
    return "texture", core, 0.0


def _extent(plane: Floats, core: Mask, on_part: Mask) -> _Extent:
    """Against a sloping plane, unless the extent then runs off into the material's own hollows."""
    extent = _extent_on_slope(plane, core, on_part)
    if core[tuple(np.argwhere(extent.inside).mean(0).round().astype(int))]:
        return extent
    # No plane fits the ground along a whole scratch. So take the wide hollows away, and stay near the peak.
    half_width = max(np.count_nonzero(core) / _axes(core)[0] / 3, CELL)
    ground = gaussian(plane * on_part, half_width) / np.maximum(gaussian(on_part, half_width), 1e-6)
    near = scipy.ndimage.binary_dilation(core, iterations=2 * CELL)
    return _extent_on_slope(packed(plane - ground), core, on_part & near)


def _extent_on_slope(plane: Floats, core: Mask, on_part: Mask) -> _Extent:
    """Finds the extreme within `core`, and in turn the rim around it and the level of that rim."""
    inside, rim = core, on_part & ~core
    for _ in range(3):
        change, scatter = _levelled(plane, rim if np.count_nonzero(rim) >= _FEWEST_RIM_PIXELS else on_part)
        top = np.unravel_index(np.where(core, abs(change), -1).argmax(), change.shape)
        share = change / (change[top] or 1)
        share[top] = 1
        inside = _joined(on_part & (share >= 0.5), top)
        half_width = max(float(scipy.ndimage.distance_transform_edt(inside).max()), 2.0)
        away = scipy.ndimage.distance_transform_edt(~inside) / half_width
        rim = on_part & (away > _RIM[0]) & (away <= _RIM[1] + 1 / half_width)
    foot = np.clip(_ROUGHNESS * scatter / abs(change[top] or 1), _OUTLINE, 0.5)
    return _Extent(_joined(on_part & (share >= foot), top), float(change[top]), scatter, inside)


def _depth(height: Floats, extent: _Extent, on_part: Mask, step: int) -> float:
    """The change of height, less what the material's own grain adds to the extreme and what blur takes."""
    blur = _LENS_BLUR / step
    if extent.scatter > _SMOOTH_GROUND * abs(extent.change):
        # As wide as half of the dent. The grain then averages out, and the dent's loss is known.
        width = max(_axes(extent.half)[1] / 2, 1)
        extent = _extent(gaussian(height, width / _WIDTH_PER_SIGMA), extent.half, on_part)
        blur = math.hypot(blur, width)
    # Blur widens a dent and keeps its volume, so the true one is deeper by as much as it is narrower.
    shares = [max(1 - (blur / width) ** 2, _MOST_BLURRED) for width in _axes(extent.half)]
    return extent.change / math.sqrt(shares[0] * shares[1])


def _levelled(plane: Floats, rim: Mask) -> tuple[Array, float]:
    """The plane less the slope that fits `rim` best, and the RMS of what is left there."""
    rows, columns = np.nonzero(rim)
    terms = np.column_stack([np.ones(len(rows)), rows, columns])
    level, down, right = np.linalg.lstsq(terms, plane[rim])[0]
    change = plane - (level + down * np.arange(len(plane))[:, None] + right * np.arange(plane.shape[1]))
    return change, max(float(change[rim].std()), 1e-6)


def _joined(mask: Mask, to: tuple[np.intp, ...]) -> Mask:
    pieces, _ = scipy.ndimage.label(mask, EIGHT_NEIGHBOURS)
    return pieces == pieces[to]


def _outline(inside: Mask) -> Array:
    """(K, 2) rows and columns. Just below one half, pixels that touch at a corner stay joined."""
    lines = contour_generator(z=np.pad(inside, 1).astype(float)).lines(0.49)
    return max((np.asarray(line) for line in lines), key=lambda line: np.ptp(line, 0).sum())[:, ::-1] - 1
