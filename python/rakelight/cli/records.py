"""The record of each item of a batch. It says whose results are in a folder, and lets a batch go on."""

from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..errors import about
from ..io.atomic import real_path, write_text
from ..io.authorship import is_ours
from .contents import as_json, joint_digest

Row = dict[str, Any]
FOLDER = ".rakelight"
_TASKS = ("segment", "inspect")
_UNREADABLE = (OSError, ValueError, LookupError, TypeError)


@dataclass(frozen=True)
class Record:
    """What was last done under one stem. An item that was never done has a record with only its path."""

    item: str
    """Its absolute path."""
    spelling: str = ""
    """As the user first gave it."""
    contents: list[list[str]] = field(default_factory=list)
    """The name and the digest of each of its files."""
    digest: str = ""
    source: str = ""
    """A digest of all that the results depend on."""
    outputs: list[list[Any]] = field(default_factory=list)
    """The name, size and date of each file of the results."""
    result: Row = field(default_factory=dict)
    """What was found, or the "error"."""
    entry: str = ""
    """The id of its last entry in the logs."""
    entry_digest: str = ""
    """Of what that entry says."""
    time: float = 0
    """Of that entry, in seconds since 1970."""
    state: str = ""
    """Of its files when `--watch` took it, which spares a later watch from reading them."""

    def is_of(self, item: Path) -> bool:
        return self.item == str(item) or real_path(self.item) == real_path(item)

    def is_outdated_by(self, contents: list[list[str]]) -> bool:
        """Whether a file has new bytes. An item whose files have only gone, as to an archive, has none."""
        known = {digest for _, digest in self.contents}
        return joint_digest(contents) != self.digest and any(digest not in known for _, digest in contents)


@dataclass(frozen=True)
class Records:
    """Those of one command in the output `folder`. Each command has its own."""

    folder: Path
    task: str

    @property
    def home(self) -> Path:
        return self.folder / FOLDER / self.task

    def read(self, stem: str) -> Record | None:
        try:
            return Record(**json.loads((self.home / f"{stem}.json").read_bytes()))
        except _UNREADABLE:
            return None

    def write(self, stem: str, record: Record) -> None:
        write_text(self.home / f"{stem}.json", as_json(vars(record)))

    def all(self) -> list[Record]:
        """The oldest first."""
        found = filter(None, (self.read(path.stem) for path in self.home.glob("*.json")))
        return sorted(found, key=lambda record: record.time)

    @property
    def _others(self) -> list[Records]:
        return [Records(self.folder, task) for task in _TASKS if task != self.task]

    def names(self, stem: str) -> set[str]:
        """The files that this command has written under this stem."""
        return {name for name, *_ in record.outputs} if (record := self.read(stem)) else set()

    def names_of_others(self, stem: str) -> set[str]:
        """The files that other commands have written under this stem."""
        return {name for other in self._others for name in other.names(stem)}

    def claim(self, stem: str) -> None:
        """Tells the other commands that this one is writing files that are not yet in its record."""
        with about(self.home):
            (self.home / f"{stem}.claim").touch()

    def release(self, stem: str) -> None:
        (self.home / f"{stem}.claim").unlink(missing_ok=True)

    def is_claimed_by_others(self, stem: str) -> bool:
        return any((other.home / f"{stem}.claim").exists() for other in self._others)

    def files(self, record: Record) -> list[Path]:
        """The results that it lists, as far as they are still there and still rakelight's."""
        return list(filter(is_ours, (self.folder / Path(name).name for name, *_ in record.outputs)))

    def take_over_old(self) -> None:
        """Earlier releases kept one record for each stem, whichever command wrote it, in another form."""
        for path in (self.folder / FOLDER).glob("*.json"):
            with suppress(*_UNREADABLE):
                old = json.loads(path.read_bytes())
                task = "inspect" if "passed" in old["result"] else "segment"
                record = Record(
                    item=old["source"][4],
                    digest=old.get("digest", ""),
                    outputs=[[Path(name).name, *state] for name, *state in old["outputs"]],
                    result={name: value for name, value in old["result"].items() if name == "areas"},
                    time=path.stat().st_mtime,
                )
                Records(self.folder, task).write(path.stem, record)
                path.unlink()


def states_of(outputs: list[Path]) -> list[list[Any]]:
    """For `Record.outputs`."""
    states = []
    for path in outputs:
        with about(path):
            status = path.stat()
        states.append([path.name, status.st_size, status.st_mtime_ns])
    return states
