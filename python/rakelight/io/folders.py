"""Which files in a folder are photographs, and which of them a light list means."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import takewhile
from pathlib import Path

from ..errors import InputError, about
from .images import RELIT, RESULT, SUFFIXES, Header, read_header
from .light_rows import LightRow
from .named_lights import has_light_in_name
from .text import natural_key

_MASK = re.compile(r"(.*[ ._-])?mask", re.I)
_DARK = re.compile(r"(.*\.)?(dark([ _-]?frame)?|ambient)", re.I)
_DERIVED = re.compile(
    r"normals?(_gt|[ _-]?map)?|albedo|height|valid|residual|sheet|"
    r"check|.*\.(labels|overlay|confidence|novelty)",
    re.I,
)
_SEARCH_DEPTH = 3
_MOST_FOLDERS = 200


def entries(folder: Path) -> list[Path]:
    """In natural order, without hidden ones."""
    with about(folder):
        visible = [path for path in folder.iterdir() if not path.name.startswith((".", "__MACOSX"))]
    return sorted(visible, key=lambda path: natural_key(path.name))


def files(folder: Path) -> list[Path]:
    return [path for path in entries(folder) if not path.is_dir()]


def may_be_image(path: Path) -> bool:
    return path.suffix.casefold() in SUFFIXES or not path.suffix[1:].isalpha()


def stem(path: Path) -> str:
    return path.stem if path.suffix.casefold() in SUFFIXES else path.name


def _only(candidates: Sequence[Path], pattern: re.Pattern[str], what: str) -> Path | None:
    found = [path for path in candidates if may_be_image(path) and pattern.fullmatch(stem(path))]
    found = [path for path in found if stem(path).casefold() == what] or found
    if len(found) > 1:
        raise InputError(
            f"{found[0].parent}: {found[0].name} and {found[1].name} could each be the {what}; keep one"
        )
    return found[0] if found else None


def mask_among(candidates: Sequence[Path]) -> Path | None:
    return _only(candidates, _MASK, "mask")


def dark_among(candidates: Sequence[Path]) -> Path | None:
    return _only(candidates, _DARK, "dark")


def photograph_paths(folder: Path, relit: bool = False) -> list[Path]:
    """Without masks, dark frames, system files and outputs; with `relit`, what `relight` wrote counts.

    A damaged file with an image's name is kept, so that it is reported when it is read.
    """
    found = []
    for path in files(folder):
        if may_be_image(path) and not any(
            pattern.fullmatch(stem(path)) for pattern in (_MASK, _DARK, _DERIVED)
        ):
            try:
                keep = read_header(path).software not in ((RESULT,) if relit else (RESULT, RELIT))
            except InputError:
                keep = path.suffix.casefold() in SUFFIXES or has_light_in_name(path)
            if keep:
                found.append(path)
    return found


def image_paths(folder: Path) -> list[Path]:
    """Every image of a folder, whatever its name, but for rakelight's own results."""
    return [path for path in files(folder) if _is_image(path, (RESULT,))]


def _is_image(path: Path, but_not_from: tuple[str, ...]) -> bool:
    """A damaged file with an image's name counts, so that it is reported when it is read."""
    if not may_be_image(path):
        return False
    try:
        return read_header(path).software not in but_not_from
    except InputError:
        return path.suffix.casefold() in SUFFIXES or has_light_in_name(path)


def photograph_pages(folder: Path) -> list[tuple[Header, int]]:
    """Each photograph of a folder, in natural order: its file, and its page there."""
    return [(header, page) for header in map(read_header, photograph_paths(folder)) for page in header.pages]


def _folded(name: str) -> str:
    return unicodedata.normalize("NFC", name).casefold()


def _without_suffix(name: str) -> str:
    return re.sub(r"\.[a-z][a-z0-9]{1,3}$", "", _folded(name))


def _skeleton(name: str) -> str:
    """What is left of a name that was saved in a legacy code page."""
    return re.sub(r"[^ -~]+", "?", _without_suffix(name))


def _images_below(folder: Path) -> list[Path]:
    found, folders = [], [folder]
    for current in folders:
        for path in entries(current):
            if not path.is_dir():
                found += [path] * may_be_image(path)
            elif len(path.parts) - len(folder.parts) <= _SEARCH_DEPTH and len(folders) < _MOST_FOLDERS:
                folders += [path] * (not path.is_symlink())
    return found


def match_names(rows: Sequence[LightRow], folder: Path) -> list[Path | None]:
    """The file that each row names. A name is only compared with what is in `folder`, and never followed."""
    wanted = [re.split(r"[\\/]", row.name or "") for row in rows]
    here = _match(rows, wanted, [path for path in files(folder) if may_be_image(path)])
    plain = all(here) and len(set(here)) == len(here)
    return here if plain else _match(rows, wanted, _images_below(folder))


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

        def closeness(path: Path, parts: list[str] = parts) -> tuple[int, int]:
            pairs = zip(reversed(path.parts[:-1]), reversed(parts[:-1]), strict=False)
            return len(list(takewhile(lambda pair: _folded(pair[0]) == _folded(pair[1]), pairs))), -len(
                path.parts
            )

        found = sorted(found, key=closeness, reverse=True)
        if len(found) > 1 and closeness(found[0]) == closeness(found[1]):
            raise InputError(f"{row.place}: {row.name!r} could be {found[0]} or {found[1]}; move one away")
        matches.append(found[0] if found else None)
    return matches
