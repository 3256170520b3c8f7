"""The one reader of light lists."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from .. import limits
from ..data.light import Light
from ..errors import InputError, about, warn
from .atomic import PathLike, as_path, write_text
from .light_rows import LightRow, refuse_faults
from .light_table import ADD_HEADER, parse_table
from .lp import format_lp, numbered_lines, parse_intensities, parse_lp
from .text import read_text

_DILIGENT = "light_directions.txt"
_PLAINER_NAMES = ("lights.txt", "lights.tsv", "light_directions.csv")


def is_light_list(path: Path) -> bool:
    """Whether a file in a capture's folder is taken for its light list."""
    return is_usual_list(path) or path.name.casefold() in _PLAINER_NAMES


def is_usual_list(path: Path) -> bool:
    """Whether it has a name that nothing but a light list has. A `lights.txt` beside it may be notes."""
    name = path.name.casefold()
    return name.endswith(".lp") or name in ("lights.csv", _DILIGENT)


def read_light_rows(path: PathLike) -> list[LightRow]:
    """The rows of a list of any form, which is told from its content."""
    with about(path):
        file = as_path(path)
        text = read_text(file)
        rows = parse_table(text)
        if rows is None:
            rows = (
                _bare_table(text, path)
                if file.suffix.casefold() in (".csv", ".tsv")
                else parse_lp(text, path)
            )
        limits.check_light_count(len(rows))
        if len(rows) < 3:
            raise InputError(f"lists {len(rows)} lights, and a surface needs three or more")
        if any(row.name for row in rows) and (bare := next((row for row in rows if not row.name), None)):
            raise InputError(f"{bare.place}: has no file's name, or lacks a number; other rows have both")
        return rows


def _bare_table(text: str, source: PathLike) -> list[LightRow]:
    """A CSV file without a header can only hold vectors."""
    try:
        rows = parse_lp(re.sub(r"\Asep=.", "", text), source)  # Excel's hint of the delimiter
    except InputError as error:
        raise InputError(f"{ADD_HEADER} ({error})") from None
    # Angles and indices are never negative, while lamps around a sample have some negative x or y.
    if len(rows) > 3 and all(row.light and row.light.tilt <= 90 for row in rows):
        raise InputError(ADD_HEADER)
    return rows


def with_diligent_files(rows: list[LightRow], path: Path) -> list[LightRow]:
    """Adds the names and the lamps' intensities, which DiLiGenT keeps in files beside its list at `path`."""
    if path.name.casefold() != _DILIGENT:
        return rows
    beside = {file.name.casefold(): file for file in path.parent.iterdir()}
    if file := beside.get("filenames.txt"):
        with about(file):
            names = [line.strip('"') for _, line in numbered_lines(read_text(file))]
            if len(names) != len(rows):
                raise InputError(f"has {len(names)} names for {len(rows)} lights")
        rows = [replace(row, name=name) for row, name in zip(rows, names, strict=True)]
    if file := beside.get("light_intensities.txt"):
        with about(file):
            intensities = parse_intensities(read_text(file))
            if len(intensities) != len(rows):
                raise InputError(f"has {len(intensities)} rows for {len(rows)} lights")
        rows = [replace(row, intensity=each) for row, each in zip(rows, intensities, strict=True)]
    return rows


def lights_of(rows: Sequence[LightRow], path: PathLike) -> list[Light]:
    """Of rows that have no photographs to be left out with."""
    with about(path):
        refuse_faults(rows)
    if low := [row.place for row in rows if row.light is None]:
        warn(f"{path}: left out the lights just below the horizon: {', '.join(low)}")
    return [row.light for row in rows if row.light]


def load_lights(path: PathLike) -> list[Light]:
    """The lights of a light list, in the file's order.

    Args:
        path: A `.lp` file, a CSV file or a list of vectors.

    Example:
        >>> _ = Path("lights.csv").write_text("tilt,slant,distance\\n0,45,300\\n120,45,300\\n240,45,300")
        >>> load_lights("lights.csv")[1]
        Light(tilt=120.0, slant=45.0, distance=300.0)
    """
    return lights_of(read_light_rows(path), path)


def save_lights(path: PathLike, names: Sequence[str], lights: Sequence[Light]) -> None:
    """Writes a `.lp` file."""
    write_text(path, format_lp(names, lights))
