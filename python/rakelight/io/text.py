"""Small text files, and numbers as people write them."""

from __future__ import annotations

import re
from functools import lru_cache
from pathlib import Path

from .. import limits
from ..errors import InputError

_NUMBER = re.compile(
    r"[+-]?(?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eEdD][+-]?\d+)?|[+-]?(?:nan|inf|infinity)", re.I | re.A
)


def read_text(path: Path, most_bytes: int = limits.LIGHT_LIST_BYTES) -> str:
    """Of a UTF-8 file, with or without a BOM."""
    if path.exists() and not path.is_file():
        raise InputError("is not a file")
    if path.stat().st_size > most_bytes:
        raise InputError(f"is larger than the limit of {most_bytes >> 20} MB for such a file")
    text = path.read_text("utf-8-sig", "replace")
    if "\0" in text:
        raise InputError("is not UTF-8 text (it may be UTF-16, or a workbook); save it as UTF-8 text or CSV")
    return text


def parse_number(text: str) -> float | None:
    """With a decimal point or comma; None if `text` is not a number."""
    text = text.strip().replace("\N{MINUS SIGN}", "-").replace("\N{EN DASH}", "-")
    if len(text) > 64 or not _NUMBER.fullmatch(text):
        return None
    return float(text.lower().replace(",", ".").replace("d", "e"))


@lru_cache(maxsize=4096)
def natural_key(name: str) -> tuple[list[str], str]:
    """Sorts 2 before 10, in any letter case."""
    return [
        part.rjust(32, "0") if part.isdecimal() else part for part in re.split(r"(\d+)", name.casefold())
    ], name
