"""A table that gains rows and never loses one. A kill at any moment leaves no row cut or doubled."""

from __future__ import annotations

import os
import re
import sqlite3
import weakref
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from .atomic import refused_if_unwritable
from .saved_tables import Columns, SavedTable

_ID_DIGITS = 16
_ID = re.compile(rb"\br[0-9a-f]{%d}\b" % _ID_DIGITS)
_OFFSET_BYTES = 8


def entry_id(digest: str) -> str:
    """From hexadecimal digits. The letter before them keeps a spreadsheet from taking it for a number."""
    return f"r{digest[:_ID_DIGITS]}"


class Log:
    """An entry takes the same time and memory however long the log is. Whoever shares it must hold a lock.

    Args:
        path: The CSV file.
        columns: Ours.
        intent: A file that holds each entry while it is added, so that one that was cut can be finished.
    """

    def __init__(self, path: Path, columns: Columns, intent: Path) -> None:
        self._path, self._columns, self._intent = path, columns, intent
        self._searched = (0, 0)
        """The inode, and the bytes of it, that `_ids` are from."""

    def check(self) -> None:
        """Refuses a file to which no row could be added."""
        if not self._path.exists():
            return
        with refused_if_unwritable(self._path), self._path.open("r+b") as file:
            self.finish_cut_entry()
            # An open quotation mark would swallow every later row. Only the whole table can tell.
            may_be_open = sum(line.count(b'"') for line in file) % 2 == 1
        SavedTable.read(self._path, self._columns, whole=may_be_open)

    def add(self, entry: str, rows: Iterable[Mapping[str, Any]]) -> None:
        """Appends the `rows` with this `entry_id` in the column "id", unless a row has it already."""
        self.finish_cut_entry()
        self.append([] if self._has(entry) else ({**row, "id": entry} for row in rows))

    def append(self, rows: Iterable[Mapping[str, Any]]) -> None:
        """They are on the disk when it returns."""
        self.finish_cut_entry()
        table = SavedTable.read(self._path, self._columns, whole=False)
        if table.lacks_columns:
            table = SavedTable.read(self._path, self._columns)
            table.add_columns()
            table.write()
            self._searched = (0, 0)
        if content := table.encoded(map(table.filled, rows)):
            with self._path.open("rb") as file:
                end = file.seek(-1, os.SEEK_END) + 1
                ends_its_line = file.read(1) in b"\r\n"
            self._append(end, content if ends_its_line else table.line_end.encode() + content)

    @cached_property
    def _ids(self) -> sqlite3.Connection:
        """A temporary database, which keeps on the disk what does not fit its small cache."""
        ids = sqlite3.connect("", check_same_thread=False)
        ids.execute("CREATE TABLE ids (id PRIMARY KEY) WITHOUT ROWID")
        weakref.finalize(self, ids.close)
        return ids

    def _has(self, entry: str) -> bool:
        """Reads only what the file has gained since the last time."""
        if not self._path.exists():
            return False
        with self._path.open("rb") as file, self._ids as ids:
            status = os.fstat(file.fileno())
            if status.st_ino == self._searched[0] and status.st_size >= self._searched[1]:
                file.seek(self._searched[1])
            else:
                ids.execute("DELETE FROM ids")
            found = ((each,) for line in file for each in _ID.findall(line))
            ids.executemany("INSERT OR IGNORE INTO ids VALUES (?)", found)
            self._searched = status.st_ino, file.tell()
            return bool(ids.execute("SELECT 1 FROM ids WHERE id = ?", [entry.encode()]).fetchone())

    def _append(self, end: int, content: bytes) -> None:
        try:
            self._intent.write_bytes(end.to_bytes(_OFFSET_BYTES) + content)
            self._write(content)
        except OSError as error:
            with suppress(OSError):
                os.truncate(self._path, end)
            raise OSError(f"{self._path}: could not be written: {error.strerror}") from None
        self._intent.unlink()

    def _write(self, content: bytes) -> None:
        with self._path.open("ab") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())

    def finish_cut_entry(self) -> None:
        """Writes the rest of one that a kill has cut short."""
        with suppress(FileNotFoundError):
            intent = self._intent.read_bytes()
            with self._path.open("rb") as file:
                file.seek(int.from_bytes(intent[:_OFFSET_BYTES]))
                content, written = intent[_OFFSET_BYTES:], file.read(len(intent))
            if written and content.startswith(written):
                self._write(content[len(written) :])
            self._intent.unlink()
