"""`lights.csv`: a header, then a file and its angles or its vector on each row."""

from __future__ import annotations

import csv
import io
import math
import re
import string
from collections.abc import Iterator
from itertools import islice, zip_longest

from .. import limits
from ..errors import InputError
from .light_rows import LightRow, from_angles, from_vector
from .text import parse_number

_COLUMNS = {
    "file": "file filename image imagename imagefile name path photo photograph",
    "tilt": "tilt azimuth",
    "slant": "slant zenith",
    "elevation": "elevation",
    "x": "x lx",
    "y": "y ly",
    "z": "z lz",
    "distance": "distance dist",
}
_MEANING = {word: column for column, words in _COLUMNS.items() for word in words.split()}
_FILLERS = {"light", "angle", "deg", "degree", "degrees", "in", "rad", "radians", "lamp", "dir"}
_MILLIMETRES = {
    "mm": 1.0,
    "millimetres": 1.0,
    "millimeters": 1.0,
    "cm": 10.0,
    "m": 1000.0,
    "inch": 25.4,
    "inches": 25.4,
}
_UNITS = {*_FILLERS, *_MILLIMETRES}
_SUMMARIES = ("total", "sum", "mean", "average")
_FORMS = (("tilt", "slant"), ("tilt", "elevation"), ("x", "y", "z"))
_MAY_HAVE_HEADER = re.compile(r"tilt|azimuth|z", re.I)
_FARTHEST = 1e9
_TITLE_ROWS = 30
_MOST_ROWS = 100_000
ADD_HEADER = "has no header with tilt and slant, azimuth and elevation, or x, y and z; add: file,tilt,slant"


def _words(heading: str) -> list[str]:
    return re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading[:80]).lower())


def _meaning(heading: str) -> str | None:
    return _MEANING.get("".join(word for word in _words(heading) if word not in _UNITS))


def _rows(text: str, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    reader = csv.reader(io.StringIO(text.rstrip(" \t\n,;\x1a")), delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            if reader.line_num > _MOST_ROWS:
                raise InputError(f"has more than {_MOST_ROWS} lines, and the limit is {limits.LIGHTS} lights")
            if any(cells := [cell.strip() for cell in row]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"line {reader.line_num}: {error}; is a quotation mark left open?") from None


def parse_table(text: str) -> list[LightRow] | None:
    """The rows under the header. None if there is no header."""
    if not _MAY_HAVE_HEADER.search(text):
        return None
    for delimiter in ",;\t| ":
        rows = _rows(text, delimiter)
        for line, header in islice(rows, _TITLE_ROWS):
            # NumPy writes its header as a comment.
            header = header[1:] if header[0] == "#" and delimiter == " " else header
            meanings = [_meaning(heading) for heading in header[:256]]
            if form := next((form for form in _FORMS if set(form) <= set(meanings)), None):
                for column in "file", "distance", *form:
                    if meanings.count(column) > 1:
                        raise InputError(f"line {line}: two columns give the {column}; keep one")
                return _lights(rows, header, meanings, form)
    return None


def _lights(
    rows: Iterator[tuple[int, list[str]]],
    header: list[str],
    meanings: list[str | None],
    form: tuple[str, ...],
) -> list[LightRow]:
    lights: list[LightRow] = []
    for line, cells in rows:
        named = dict(zip(meanings, cells, strict=False))
        name, texts = named.get("file") or None, [named.get(column, "") for column in form]
        remark = (
            not any(texts)
            and not re.search(r"\.[a-z]{3,4}$", name or "", re.I)
            and sum(map(bool, cells)) == 1
        )
        if cells == header or remark or (cells[0].startswith("#") and not all(map(_is_number, texts))):
            continue
        if (name or cells[0]).casefold().rstrip(":") in _SUMMARIES:
            continue
        if not lights and all(
            cell and set(_words(cell)) <= _UNITS and not _is_number(cell) for cell in texts
        ):
            header = [f"{heading} {unit}" for heading, unit in zip_longest(header, cells, fillvalue="")]
            continue  # a row of units
        if any(cells[len(header) :]):
            raise InputError(
                f"line {line}: has more cells than the header; with decimal "
                "commas, separate the cells by semicolons"
            )
        values = []
        for column, cell in zip(form, texts, strict=True):
            if (value := _value(cell)) is None:
                raise InputError(f"line {line}: {column} is {cell[:40]!r}, and must be a number")
            radians = len(form) == 2 and {"rad", "radians"} & set(_words(header[meanings.index(column)]))
            value = math.degrees(value) if radians else value
            values.append(90 - value if column == "elevation" else value)
        place = f"line {line}"
        distance = None
        if "distance" in meanings:
            distance = _distance(named.get("distance", ""), header[meanings.index("distance")], place)
        if len(form) == 3:
            lights.append(from_vector(name, values, place, distance))
        else:
            lights.append(from_angles(name, values[0], values[1], place, distance))
        limits.check_light_count(len(lights))
    near, far = (
        [row for row in lights if row.light and (row.light.distance is None) == blank]
        for blank in (False, True)
    )
    if near and far:
        raise InputError(f"{far[0].place}: has no distance, and {near[0].place} has one; give every lamp's")
    return lights


def _distance(cell: str, heading: str, place: str) -> float | None:
    """In millimetres, from the unit in the cell or else in the heading. None for an empty cell."""
    if not cell:
        return None
    cell = "".join(cell.split())
    digits = cell.rstrip(string.ascii_letters)
    in_heading = [word for word in _words(heading) if word in _MILLIMETRES] or _words(heading)[1:]
    unit = cell[len(digits) :].lower() or (in_heading[-1] if in_heading else "mm")
    scale = _MILLIMETRES.get("inch" if unit == "in" else unit, 1.0 if unit in ("distance", "dist") else None)
    value = _value(digits)
    if scale is None or value is None or not 0 < value < _FARTHEST:
        raise InputError(f"{place}: distance is {cell[:40]!r}, and must be a number of millimetres above 0")
    if scale == 1 and re.fullmatch(r"[1-9][.,]\d{3}", digits):
        raise InputError(
            f"{place}: the distance {cell!r} can be read two ways; write it in whole millimetres"
        )
    return value * scale


def _value(cell: str) -> float | None:
    # A degree sign that was saved in a legacy code page reads as the replacement character.
    return parse_number(cell.strip("'=\"").rstrip("\N{DEGREE SIGN}\N{REPLACEMENT CHARACTER}"))


def _is_number(cell: str) -> bool:
    return _value(cell) is not None
