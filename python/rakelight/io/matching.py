"""Which file a name in a light list means, and which photographs no list means."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from ..errors import InputError
from . import folders
from .images import Header
from .light_rows import LightRow

UNREAD = (0, 0)
"""The shape of a damaged photograph that is left out. It only keeps its place among the others."""
Page = tuple[Header, int]
"""A photograph: its file, and its page there."""


def page_name(header: Header, page: int) -> str:
    """The file's name, with "#2" for the second photograph of a stack."""
    name = header.path.name
    return name if len(header.pages) == 1 else f"{name}#{header.pages.index(page) + 1}"


def file_name(listed: str) -> str:
    """The last part of a path of any system."""
    return re.split(r"[\\/]", listed)[-1]


class LeftOut:
    """The photographs that the user leaves out, by name, with or without suffix, in any letter case."""

    def __init__(self, names: Iterable[str]) -> None:
        self._names = {
            _folded(file_name(str(name))): name for name in ([names] if isinstance(names, str) else names)
        }
        self._seen: set[str] = set()

    def __contains__(self, name: str) -> bool:
        if not self._names:
            return False
        found = self._names.keys() & {_folded(file_name(name)), _without_suffix(file_name(name))}
        self._seen |= found
        return bool(found)

    def refuse_unknown(self) -> None:
        """Raises for a name that was never met: it is a slip of the pen."""
        if unknown := self._names.keys() - self._seen:
            raise InputError(f"has no photograph {self._names[min(unknown)]!r} to leave out")


def likely_strays(pages: Sequence[Page]) -> list[Page]:
    """The photographs that differ from most in size, or in the pattern of their names."""
    kinds = [(header.shape, re.sub(r"\d+", "0", _folded(header.path.name))) for header, _ in pages]
    strays = set()
    for aspect in zip(*kinds, strict=True):
        usual, count = Counter(aspect).most_common(1)[0]
        if count > len(pages) / 2:
            strays |= {k for k, kind in enumerate(aspect) if kind != usual and kind != UNREAD}
    return [pages[k] for k in sorted(strays)]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _without_suffix(name: str) -> str:
    return re.sub(r"\.[a-z][a-z0-9]{1,3}$", "", _folded(name))


def _skeleton(name: str) -> str:
    """What is left of a name that was saved in a legacy code page."""
    return re.sub(r"[^ -~]+", "?", _without_suffix(name))


def match_names(rows: Sequence[LightRow], folder: Path, files: list[Path]) -> list[Path | None]:
    """The file that each row names. A name is only compared with what is in `folder`, and never followed."""
    by_name = {path.name: path for path in files}
    exact = [by_name.get(row.name or "") for row in rows]
    if all(exact) and len(set(exact)) == len(exact):  # the usual case, and the quickest
        return exact
    wanted = [re.split(r"[\\/]", row.name or "") for row in rows]
    here = _match(rows, wanted, list(filter(folders.may_be_image, files)))
    plain = all(here) and len(set(here)) == len(here)
    return (
        here
        if plain
        else _match(rows, wanted, list(filter(folders.may_be_image, folders.files_below(folder))))
    )


def _match(rows: Sequence[LightRow], wanted: list[list[str]], candidates: list[Path]) -> list[Path | None]:
    keys: list[Callable[[str], str]] = [str, _folded, _without_suffix, _skeleton]
    index = defaultdict(list)
    for path in candidates:
        for key in keys:
            index[key, key(path.name)].append(path)
    matches: list[Path | None] = []
    for row, parts in zip(rows, wanted, strict=True):
        tried = keys if "\N{REPLACEMENT CHARACTER}" in parts[-1] else keys[:-1]
        found = next((index[key, key(parts[-1])] for key in tried if index.get((key, key(parts[-1])))), [])
        closeness = partial(_closeness, parts)
        found = sorted(found, key=closeness, reverse=True)
        if len(found) > 1 and closeness(found[0]) == closeness(found[1]):
            raise InputError(f"{row.place}: {row.name!r} could be {found[0]} or {found[1]}; move one away")
        matches.append(found[0] if found else None)
    return matches


def _closeness(listed: list[str], path: Path) -> tuple[int, int]:
    """The more of the listed path's last folders a file shares, the likelier; then the less deep it is."""
    shared = 0
    for ours, theirs in zip(reversed(path.parts[:-1]), reversed(listed[:-1]), strict=False):
        if _folded(ours) != _folded(theirs):
            break
        shared += 1
    return shared, -len(path.parts)
