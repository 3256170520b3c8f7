"""The core's verdict as an `Inspection`, with its pictures."""

from __future__ import annotations

from collections.abc import Sequence

from .. import _core
from ..arrays import Bytes
from ..data.acquisition import Acquisition
from ..data.capture import Capture
from ..data.inspection import Defect, Fault, Inspection, Squares
from ..data.light import TOP_LEFT
from ..data.photograph import Photograph
from ..data.surface import Surface

_LONGEST_PICTURE = 4096


def inspection_of(found: _core.Inspection, photograph: Photograph, nearest: Bytes | None) -> Inspection:
    """`photograph` shows the worst lines, and `nearest` the good part that is most like them."""
    defects = found.defects
    return Inspection(
        found.passed,
        found.score,
        tuple(map(_defect, defects)),
        Fault(*found.fault) if found.fault else None,
        found.unit,
        found.shape,
        found.cells,
        found.cell,
        _thinned(photograph),
        range(*found.worst_lines),
        found.first_line,
        found.nearest,
        nearest,
        tuple(Squares(*each.squares) for each in defects),
    )


def _defect(found: _core.Defect) -> Defect:
    row, column = found.middle
    sizes = found.area, found.length, found.depth
    return Defect(
        found.kind, found.score, row, column, found.x, found.y, *sizes, found.outline, found.strength
    )


def names_in(part: Photograph | Capture | Surface) -> Sequence[str]:
    """Of its photographs, for the message of a dead lamp."""
    return part.names if isinstance(part, Capture) else ()


def picture_of(part: Photograph | Capture | Surface, exposures: Sequence[float], rows: slice) -> Photograph:
    """What the overlay is drawn on. Of a capture it is the first photograph, unless that is dark."""
    if isinstance(part, Photograph):
        return Photograph(part.levels[rows], part.acquisition)
    if isinstance(part, Surface):
        return Photograph(part.render(TOP_LEFT, "self")[rows])
    white, srgb = part.stack.encoding
    shown = exposures.index(max(exposures)) if exposures[0] < max(exposures) / 2 else 0
    return Photograph(part.stack.levels[shown, rows], Acquisition("srgb" if srgb else "linear", white))


def _thinned(photograph: Photograph) -> Photograph:
    """A copy, since a camera's buffer may be written again before the overlay is drawn."""
    step = -(-max(photograph.shape) // _LONGEST_PICTURE)
    return Photograph(photograph.levels[::step, ::step].copy(), photograph.acquisition)
