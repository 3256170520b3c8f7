"""The record of a batch's finished item. It says whose results are there, and lets a batch go on."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .. import __version__
from ..errors import InputError, about
from ..io import folders
from ..io.atomic import real_path
from ..io.authorship import is_ours
from ..io.outputs import may_be_read
from ..io.tables import write_json

FOLDER = ".rakelight"
_CAPTURE_DEPTH = 3
"""Levels of folders in which a light list finds its photographs."""
_PATH_IN_SOURCE = 4
"""The place of the item's own path in "source", in the records of every release."""


def state_of(path: Path) -> list[Any]:
    """What changes when a file does."""
    with about(path):
        status = path.stat()
    return [str(path), status.st_size, status.st_mtime_ns]


def files_of(item: Path, is_capture: bool, depth: int = _CAPTURE_DEPTH) -> list[Path]:
    """The files that an item may be read from."""
    if not is_capture or not item.exists():
        return [item]
    found = []
    for path in folders.entries(item if item.is_dir() else item.parent):
        if path.is_dir():
            found += files_of(path, True, depth - 1) if depth else []
        elif may_be_read(path):
            found.append(path)
    return found


def _digest(files: list[Path]) -> str:
    digest = hashlib.sha256()
    for path in files:
        with about(path), path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    return digest.hexdigest()


@dataclass(frozen=True)
class Record:
    """Of the results that are called `stem` in `folder`, which are to be those of `item`."""

    folder: Path
    stem: str
    item: Path
    is_capture: bool

    @property
    def path(self) -> Path:
        return self.folder / FOLDER / f"{self.stem}.json"

    def _read(self) -> dict[str, Any] | None:
        try:
            kept = json.loads(self.path.read_bytes())
            return {
                **kept,
                "item": Path(kept["source"][_PATH_IN_SOURCE]),
                "files": [self.folder / Path(state[0]).name for state in kept["outputs"]],
            }
        except (OSError, ValueError, LookupError, TypeError):
            return None

    def old_files(self) -> list[Path]:
        """The results that it lists, as far as they are still there and still rakelight's."""
        kept = self._read()
        return [path for path in kept["files"] if is_ours(path)] if kept else []

    def item_is_unchanged(self) -> bool:
        """Whether the item has the very bytes that the results were made from."""
        kept = self._read() or {}
        try:
            return kept.get("digest") == _digest(files_of(self.item, self.is_capture))
        except InputError:
            return False

    def check_owner(self) -> None:
        """Refuses to replace the results of another item of the same name. One that has moved is the same."""
        kept = self._read()
        if not kept or real_path(kept["item"]) == real_path(self.item) or not self.old_files():
            return
        if not self.item_is_unchanged():
            raise InputError(
                f"{self.folder}: holds the results of {kept['item']}, and those of {self.item} "
                "would replace them; write to another folder"
            )

    def source(self, model: Path, settings: list[Any]) -> list[Any]:
        """Everything that the results depend on."""
        states = list(map(state_of, files_of(self.item, self.is_capture)))
        return [__version__, *state_of(model), str(self.item), states, *settings]

    def finished(self, source: list[Any]) -> dict[str, Any] | None:
        """What was found before, if nothing has changed since."""
        kept = self._read()
        if not kept or kept["source"] != source or not all(path.exists() for path in kept["files"]):
            return None
        return kept.get("result") if kept["outputs"] == list(map(state_of, kept["files"])) else None

    def write(self, source: list[Any], outputs: list[Path], result: dict[str, Any]) -> None:
        digest = _digest(files_of(self.item, self.is_capture))
        states = list(map(state_of, outputs))
        write_json(self.path, {"source": source, "digest": digest, "outputs": states, "result": result})
