"""`.lp` files and bare lists of vectors: an optional count, then an optional name and x y z on each line."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence

import numpy as np

from .. import limits
from ..data.light import Light
from ..errors import InputError, warn
from .light_rows import LightRow, from_vector
from .text import parse_number

_UNIT_TOLERANCE = 0.02
"""A unit vector that was rounded to two decimals is this near to length 1."""
_FILLED_LINE = re.compile(
    r"""
    ^(?![ \t]*\#(?:\s|\#|[^\n\d]*$))  # not a comment, although a file's name may start with a hash
    [^\n]*?[^\s;,\x1a][^\n]*          # more than a spreadsheet's empty cells, or DOS's end of file
    """,
    re.M | re.X,
)


def _numbers(words: Iterable[str]) -> list[float] | None:
    values = [parse_number(word.strip("\"'").rstrip(",;")) for word in words]
    return None if None in values else values  # type: ignore[return-value]


def _split(line: str, most: int) -> list[str]:
    """From the right, at white space; failing that, at the semicolons or commas of a spreadsheet."""
    splits = [[word.strip() for word in line.rsplit(separator, most)] for separator in (None, ";", ",")]
    return next((words for words in splits if len(words) >= 3 and _numbers(words[-3:])), splits[0])


def numbered_lines(text: str) -> list[tuple[int, str]]:
    """Each line with its number, without comments and blank lines."""
    lines, position, number = [], 0, 1
    for match in _FILLED_LINE.finditer(text):
        number += text.count("\n", position, match.start())
        position = match.start()
        lines.append((number, match[0].rstrip(" \t;,\x1a").strip()))
        limits.check_light_count(len(lines) - 1)  # the first may be the count
    return lines


def parse_lp(text: str, source: object) -> list[LightRow]:
    """The rows of the text. `source` is its file, for warnings."""
    lines, declared = numbered_lines(text), None
    if lines and re.fullmatch(r"\d{1,9}", lines[0][1].strip('"'), re.A):
        declared = int(lines.pop(0)[1].strip('"'))
    if len(lines) == 3 and (columns := _as_columns([line for _, line in lines], declared)) is not None:
        return [from_vector(None, column, f"column {k + 1}") for k, column in enumerate(columns)]
    rows = []
    for number, line in lines:
        words = _split(line, 3)
        if len(words) < 3 or (vector := _numbers(words[-3:])) is None:
            raise InputError(f"line {number}: {line[:60]!r} is not a light; write a file's name, then x y z")
        name = words[0].rstrip(",;").strip("\"'") if len(words) == 4 else None
        if name and _ends_in_a_stray_number(name):
            raise InputError(f"line {number}: has more than three numbers; write a file's name, then x y z")
        rows.append(from_vector(name, vector, f"line {number}"))
    if declared not in (None, len(rows)) and rows and not any(row.fault for row in rows):
        warn(f"{source}: declares {declared} lights and lists {len(rows)}; the rows were used")
    return rows


def _ends_in_a_stray_number(name: str) -> bool:
    """As in "a.png 0.5", which is left when a row has four numbers."""
    words = name.rsplit(None, 2)
    has_suffix = len(words) > 1 and re.search(r"\.\w+[\"']?$", words[-2][-40:])
    return bool(has_suffix and _numbers(words[-1:]))


def _as_columns(lines: list[str], declared: int | None) -> list[list[float]] | None:
    """The lights of three lines that hold x, y and z; None if the lines hold one light each."""
    table = [_numbers(_split(line, limits.LIGHTS + 1)) for line in lines]
    if declared == 3 or not all(table) or len({len(row or ()) for row in table}) > 1:
        return None
    matrix = np.array(table)
    limits.check_light_count(matrix.shape[1])
    if matrix.shape[1] < 3:
        return None
    with np.errstate(all="ignore"):
        by_row, by_column = (
            bool((abs(np.linalg.norm(vectors, axis=1) - 1) < _UNIT_TOLERANCE).all())
            for vectors in (matrix[:, -3:], matrix.T)
        )
    if matrix.shape[1] == 3 and by_row == by_column:
        raise InputError(
            f"3 x 3 numbers whose rows and columns are {'both' if by_row else 'neither'} unit vectors can be "
            "read two ways; put each photograph's name before its x y z"
        )
    # Three rows of four may also be three lights, each with its photograph's number first.
    numbered = matrix.shape[1] == 4 and not by_column and (matrix[:, 0] == matrix[:, 0].round()).all()
    return None if numbered or (matrix.shape[1] == 3 and by_row) else matrix.T.tolist()


def parse_intensities(text: str) -> list[list[float]]:
    """DiLiGenT's `light_intensities.txt`: each lamp's red, green and blue, or one value."""
    rows = []
    for number, line in numbered_lines(text):
        values = _numbers(_split(line, 3))
        if not values or len(values) not in (1, 3) or not all(1e-9 < value < 1e9 for value in values):
            raise InputError(f"line {number}: {line[:60]!r} must be one or three intensities above 0")
        rows.append(values * (3 // len(values)))
    return rows


def format_lp(names: Sequence[str], lights: Sequence[Light]) -> str:
    """The text of a `.lp` file."""
    rows = (
        "{} {:.6f} {:.6f} {:.6f}\n".format(name, *light.xyz)
        for name, light in zip(names, lights, strict=True)
    )
    return f"{len(lights)}\n{''.join(rows)}"
