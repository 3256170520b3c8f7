"""The one reader of light lists."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ..data.light import Light
from ..errors import InputError, about, warn
from .atomic import PathLike, as_path, write_text
from .light_rows import LightRow
from .light_table import parse_table
from .lp import format_lp, parse_lp
from .text import read_text


def is_light_list(path: Path) -> bool:
    """Whether a file in a capture's folder is taken for its light list."""
    name = path.name.casefold()
    return name.endswith(".lp") or name in ("lights.csv", "light_directions.txt")


def read_light_rows(path: PathLike) -> list[LightRow]:
    with about(path):
        file = as_path(path)
        text = read_text(file)
        rows = parse_table(text) if file.suffix.casefold() in (".csv", ".tsv") else parse_lp(text, path)
        if len(rows) < 3:
            raise InputError(f"lists {len(rows)} lights, and a surface needs three or more")
        if any(row.name for row in rows) and (bare := next((row for row in rows if not row.name), None)):
            raise InputError(f"{bare.place}: has no file's name, or lacks a number; other rows have both")
        return rows


def load_lights(path: PathLike) -> list[Light]:
    """The lights of a `.lp` file, a CSV file or a list of vectors, in the file's order."""
    rows = read_light_rows(path)
    if low := [row.place for row in rows if row.light is None]:
        warn(f"{path}: left out the lights just below the horizon: {', '.join(low)}")
    return [row.light for row in rows if row.light]


def save_lights(path: PathLike, names: Sequence[str], lights: Sequence[Light]) -> None:
    """Writes a `.lp` file."""
    write_text(path, format_lp(names, lights))
