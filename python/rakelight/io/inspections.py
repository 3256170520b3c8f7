"""An inspection in files: its overlay, its map, its mask, and its rows of the tables."""

from __future__ import annotations

import numpy as np

from .. import _core
from ..data.inspection import Inspection
from .atomic import PathLike
from .image_writer import write_image

VERDICT_COLUMNS = ("verdict", "score", "defects", "fault")
DEFECT_COLUMNS = (
    *("defect", "kind", "row", "column", "x", "y"),
    *("area", "length", "depth", "unit", "score", "strength", "outline"),
)
_OUTLINE_POINTS = 200
"""A spreadsheet cuts a cell off at 32,767 characters."""


def verdict_row(result: Inspection) -> list[str]:
    """The texts of `VERDICT_COLUMNS`."""
    fault = result.fault.name if result.fault else ""
    return ["pass" if result.passed else "fail", f"{result.score:.4f}", str(len(result.defects)), fault]


def defect_rows(result: Inspection) -> list[list[str]]:
    """The texts of `DEFECT_COLUMNS` for each defect. An outline is `row column` pairs, parted by `|`."""
    rows = []
    for number, defect in enumerate(result.defects, 1):
        place = [f"{defect.row:.1f}", f"{defect.column:.1f}"]
        sizes = [defect.x, defect.y, defect.area, defect.length, defect.depth]
        texts = ["" if size is None else f"{size:.6g}" for size in sizes]
        points = defect.outline[:: -(-len(defect.outline) // _OUTLINE_POINTS)].clip(0)
        outline = "|".join(f"{row:.1f} {column:.1f}" for row, column in points.tolist())
        scores = [f"{defect.score:.4f}", f"{defect.strength:.4f}"]
        rows.append([str(number), defect.kind, *place, *texts, result.unit, *scores, outline])
    return rows


def inspection_names(stem: str) -> tuple[str, str]:
    """Of the overlay and of the map."""
    return f"{stem}.overlay.png", f"{stem}.map.tif"


def mask_name(stem: str) -> str:
    """Of the picture of the defects' pixels."""
    return f"{stem}.defects.png"


def write_inspection(
    result: Inspection, overlay_path: PathLike, map_path: PathLike, mask_path: PathLike | None = None
) -> None:
    """The map is written as floats, in which 1 is the limit. The mask is white on the defects.

    Those of a very long strip have one pixel for each cell.
    """
    is_reduced = result.cell > _core.MAP_CELL
    write_image(overlay_path, result.overlay())
    write_image(map_path, result.cells if is_reduced else result.map)
    if mask_path is not None:
        write_image(mask_path, result.reduced_mask(result.cell if is_reduced else 1) * np.uint8(255))
