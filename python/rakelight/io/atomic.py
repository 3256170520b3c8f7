"""Writes that leave either the new file or the old one, never a part."""

from __future__ import annotations

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeAlias

from ..errors import InputError

PathLike: TypeAlias = str | os.PathLike[str]


def as_path(path: PathLike) -> Path:
    if not isinstance(path, str | os.PathLike) or "\0" in os.fspath(path):
        raise InputError(f"{path!r:.80} is not a path")
    return Path(path).expanduser()


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yields a hidden name beside `path`, with its suffix, and moves that file into place at the end."""
    target = as_path(path).resolve()
    if target.exists() and not target.is_file():
        raise InputError(f"{path}: is a folder or a device; give the name of a file to write")
    draft = target.with_name(f".rakelight-{os.urandom(6).hex()}{Path(path).suffix}")
    try:
        try:
            target.parent.mkdir(parents=True, exist_ok=True)
            draft.touch()
        except OSError as error:
            raise InputError(f"{path}: cannot be written: {error.strerror}") from None
        yield draft
        draft.replace(target)
    finally:
        with suppress(OSError):
            draft.unlink()


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as draft:
        draft.write_text(text, "utf-8", "backslashreplace", newline="")
