"""Folders of captures."""

from __future__ import annotations

from pathlib import Path

from ..errors import about
from . import folders
from .lights import is_light_list


def _is_capture(folder: Path) -> bool:
    return any(map(is_light_list, folders.files(folder))) or bool(folders.photograph_paths(folder))


def captures_in(path: Path) -> list[Path]:
    """`path` itself if it is a capture, and else the captures in it."""
    with about(path):
        if not path.is_dir() or any(map(is_light_list, folders.files(path))):
            return [path]
        inner = [entry for entry in folders.entries(path) if entry.is_dir() and _is_capture(entry)]
        return inner if inner and len(folders.photograph_paths(path)) < 3 else [path]


def class_name(capture: Path) -> str:
    """The name of a capture's folder."""
    capture = capture.resolve() if capture.name in ("", "..") else capture.absolute()
    return capture.name if capture.is_dir() else capture.parent.name
