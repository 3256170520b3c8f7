"""Text files that list photographs with their classes, as the test suites of Outex have them."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path

from ...errors import InputError, about
from .. import folders
from ..datasets import entry_at, subfolders
from ..text import read_text
from .examples import Example, Layout
from .names import is_for_photographs

_ROW = re.compile(r"(?P<file>\S.*\.[A-Za-z]{3,4})\s+(?P<name>[^\s,;]+)")
"""Such as "000017.bmp 3". A row of a light list has two numbers or more after its file."""


def examples_listed(paths: Sequence[Path], labels: Sequence[Path]) -> Layout | None:
    """None unless `paths` are such lists. Those hold the truth, so no `labels` go with them."""
    lists = list(filter(_is_class_list, dict.fromkeys(paths)))
    if not lists:
        return None
    if others := [each for each in (*paths, *labels) if each not in lists]:
        raise InputError(f"{lists[0]} lists photographs with their classes; give it without {others[0]}")
    examples, lines = list[Example](), list[str]()
    for path in lists:
        with about(path):
            own = _examples_of(path)
        examples += own
        lines.append(f"{path} lists {len(own)} photographs of {len({each.name for each in own})} classes")
    return Layout(examples, lines)


def _rows(path: Path) -> tuple[int | None, list[str]]:
    """The count that the first line may state, and the other lines that are not empty."""
    with about(path):
        rows = [line.strip() for line in read_text(path).splitlines() if line.strip()]
    return (int(rows[0]), rows[1:]) if rows and rows[0].isdecimal() else (None, rows)


def _is_class_list(path: Path) -> bool:
    if path.suffix.casefold() != ".txt" or not path.is_file():
        return False
    _, rows = _rows(path)
    return bool(rows and _ROW.fullmatch(rows[0]))


def _examples_of(path: Path) -> list[Example]:
    count, rows = _rows(path)
    if count not in (None, len(rows)):
        raise InputError(f"states {count} photographs, and lists {len(rows)}; correct its first line")
    files = _files_near(path)
    by_name = {file.name: file for file in reversed(files)}
    readable_by_stem = {file.stem: file for file in reversed(files) if folders.may_be_image(file)}
    examples = []
    for row in rows:
        if not (match := _ROW.fullmatch(row)):
            raise InputError(f"{row!r} is not the name of a file and its class; correct the row")
        listed = by_name.get(match["file"])
        is_readable = listed and folders.may_be_image(listed)
        if file := listed if is_readable else readable_by_stem.get(Path(match["file"]).stem):
            examples.append(Example(entry_at(file), match["name"]))
        elif listed:
            raise InputError(
                f"{listed.name} is of a format that cannot be read; convert the photographs to PNG, "
                "and leave the list as it is"
            )
        else:
            raise InputError(f"{match['file']} is neither beside the list nor in a folder `images` near it")
    return examples


def _files_near(path: Path) -> list[Path]:
    """Those beside the list, and then those of an images/ beside it or beside its folder."""
    near = [*subfolders(path.parent), *subfolders(path.resolve().parent.parent)]
    return [file for home in (path.parent, *filter(is_for_photographs, near)) for file in folders.files(home)]
