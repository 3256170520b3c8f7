"""CSV and JSON for other programs."""

from __future__ import annotations

import csv
import io
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from .atomic import PathLike, write_text

_FORMULA = r"""(?=[\s"]*[-=+@\uff0d\uff1d\uff0b\uff20])"""
"""What a spreadsheet runs at the start of a cell. Some take the full-width signs too."""
_FORMULA_STARTS = {
    delimiter: re.compile(rf"^(?= *[\t\r\n])|(?:^|(?<=[{others}\r\n])){_FORMULA}")
    for delimiter, others in {",": ";\t", ";": ",\t", "\t": ",;", "|": ",;\t"}.items()
}
"""By the file's delimiter. A spreadsheet that expects another starts a cell after that, even in quotes."""


def cell_text(value: Any, delimiter: str = ",") -> str:
    """An apostrophe keeps as text whatever a spreadsheet would run as a formula."""
    if isinstance(value, str):
        return _FORMULA_STARTS[delimiter].sub("'", value.encode("utf-8", "backslashreplace").decode())
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else str(value)


def csv_text(rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> str:
    text = io.StringIO()
    lines = [columns, *([row.get(column) for column in columns] for row in rows)]
    csv.writer(text).writerows(map(cell_text, line) for line in lines)
    return text.getvalue()


def write_csv(path: PathLike, rows: Iterable[Mapping[str, Any]], columns: Sequence[str]) -> None:
    write_text(path, csv_text(rows, columns))


def _plain(value: Any) -> Any:
    """JSON has no NaN and no infinity; they become null."""
    if isinstance(value, Mapping):
        return {key: _plain(each) for key, each in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        return _plain(value.tolist())
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value


def json_text(data: Any, indent: int | None = 2) -> str:
    import json

    return json.dumps(_plain(data), indent=indent, default=str) + "\n"


def write_json(path: PathLike, data: Any) -> None:
    write_text(path, json_text(data))
