"""Which files in a folder are photographs, which its mask, and which its dark frame."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..errors import InputError, about
from .image_headers import RAW_SUFFIXES
from .images import RELIT, RESULT, SUFFIXES, read_header
from .named_lights import has_light_in_name
from .text import natural_key

_IMAGE_SUFFIXES = SUFFIXES | {".dpx", ".fits", ".gif", ".j2k", ".jfif", ".jp2", ".jpe", ".jxl", ".psd"}
_UNREADABLE_SUFFIXES = RAW_SUFFIXES | {".avif", ".heic", ".heif"}
_MASK = re.compile(r"(.*[ ._-])?mask", re.I)
_DARK = re.compile(r"(.*\.)?(dark([ _-]?frame)?|ambient)", re.I)
_DERIVED = re.compile(
    r"normals?(_gt|[ _-]?map)?|albedo|height|valid|residual|sheet|"
    r"check|.*\.(labels|overlay|confidence|novelty)",
    re.I,
)
_SEARCH_DEPTH = 3
_MOST_FOLDERS = 200


def is_hidden(name: str) -> bool:
    return name.startswith((".", "__MACOSX"))


def _listed(folder: Path) -> list[os.DirEntry[str]]:
    with about(folder), os.scandir(folder) as found:
        visible = [entry for entry in found if not is_hidden(entry.name)]
    return sorted(visible, key=lambda entry: natural_key(entry.name))


def entries(folder: Path) -> list[Path]:
    """Files and folders in natural order, without hidden ones."""
    return [folder / entry.name for entry in _listed(folder)]


def files(folder: Path) -> list[Path]:
    """In natural order, without hidden ones."""
    return [folder / entry.name for entry in _listed(folder) if not entry.is_dir()]


def files_below(folder: Path) -> list[Path]:
    """The files of a folder and of a few levels below it. Links to folders are not followed."""
    found, folders = [], [folder]
    for current in folders:
        deeper = len(current.parts) - len(folder.parts) < _SEARCH_DEPTH
        for entry in _listed(current):
            if not entry.is_dir():
                found.append(current / entry.name)
            elif deeper and len(folders) < _MOST_FOLDERS and not entry.is_symlink():
                folders.append(current / entry.name)
    return found


def may_be_image(path: Path) -> bool:
    """By its name: it has an image's suffix, or none."""
    suffix = path.suffix.casefold()
    return suffix in _IMAGE_SUFFIXES or not (suffix[1:].isalpha() or suffix in _UNREADABLE_SUFFIXES)


def stem(path: Path) -> str:
    """The name without an image's suffix."""
    return path.stem if path.suffix.casefold() in _IMAGE_SUFFIXES else path.name


def _only(candidates: Sequence[Path], pattern: re.Pattern[str], what: str) -> Path | None:
    found = [path for path in candidates if pattern.fullmatch(stem(path)) and may_be_image(path)]
    found = [path for path in found if stem(path).casefold() == what] or found
    if len(found) > 1:
        raise InputError(
            f"{found[0].parent}: {found[0].name} and {found[1].name} could each be the {what}; keep one"
        )
    return found[0] if found else None


def mask_among(candidates: Sequence[Path]) -> Path | None:
    """The file that is named as a capture's mask."""
    return _only(candidates, _MASK, "mask")


def dark_among(candidates: Sequence[Path]) -> Path | None:
    """The file that is named as a capture's dark frame."""
    return _only(candidates, _DARK, "dark")


def is_named_as_no_photograph(path: Path) -> bool:
    """Whether its name is that of a mask, a dark frame or a result, such as normals.png."""
    return any(pattern.fullmatch(stem(path)) for pattern in (_MASK, _DARK, _DERIVED))


def images_among(paths: Iterable[Path], relit: bool = False) -> list[Path]:
    """Without system files and rakelight's own outputs; with `relit`, what `relight` wrote counts.

    A damaged file with an image's name is kept, so that it is reported when it is read.
    """
    found = []
    for path in filter(may_be_image, paths):
        try:
            header = read_header(path)
            animation = header.format == "gif" and len(header.pages) > 1
            keep = not animation and header.software not in ((RESULT,) if relit else (RESULT, RELIT))
        except InputError:
            keep = path.suffix.casefold() in _IMAGE_SUFFIXES or has_light_in_name(path)
        if keep:
            found.append(path)
    return found


def unreadable_among(paths: Sequence[Path]) -> list[Path]:
    """Raw files and the like, but for those that have a converted copy beside them."""
    unreadable = [path for path in paths if path.suffix.casefold() in _UNREADABLE_SUFFIXES]
    converted = {stem(path).casefold() for path in paths if may_be_image(path)} if unreadable else set()
    return [path for path in unreadable if path.stem.casefold() not in converted]


def image_paths(folder: Path) -> list[Path]:
    """Every image of a folder, whatever its name, but for rakelight's own results.

    Those that cannot be read are among them, so that they are reported.
    """
    paths = files(folder)
    found = {*images_among(paths, relit=True), *unreadable_among(paths)}
    return [path for path in paths if path in found]


def photograph_paths(folder: Path, relit: bool = False) -> list[Path]:
    """The images that are likely to be a capture's photographs, to tell what kind of folder this is."""
    return images_among((path for path in files(folder) if not is_named_as_no_photograph(path)), relit)
