"""The CSV files of a batch: logs, which gain rows, and summaries, which have the latest of each item."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from time import time

from filelock import FileLock

from ..errors import about
from ..io.atomic import make_folder, real_path
from ..io.drafts import remove_abandoned
from ..io.latest_tables import Latest, update_table
from ..io.logs import Log, entry_id
from ..io.saved_tables import Columns, SavedTable
from .contents import as_json, digest_of_data
from .records import FOLDER, Record, Records, Row

LOG_COLUMNS = ("time", "model", "id")
"""Every log ends with these."""
_MODEL_DIGITS = 16


@dataclass(frozen=True)
class Table:
    """One CSV file. Its first column names the item."""

    name: str
    columns: Columns
    rows: Callable[[Row], Iterable[Row]]
    """Of one item's result, which may be an "error"; without the first column and the `LOG_COLUMNS`."""
    key: Sequence[str] = ()
    """Of a summary: the columns that tell the rows of one item apart."""

    def named_rows(self, item: str, result: Row) -> list[Row]:
        """With the first column."""
        return [{self.columns.names[0]: item, **row} for row in self.rows(result)]


@dataclass(frozen=True)
class Finding:
    """What came of one item."""

    result: Row
    """What was found, or the "error"."""
    record: Record
    """As it is to be kept. It has an earlier result if that still holds."""
    model: str
    """The digest of the model."""
    digest: str
    """Of the item's contents."""
    resumed: bool = False
    is_new: bool = False
    """Whether `entered` gave it an entry of its own."""


def entered(path: Path, finding: Finding) -> Finding:
    """With a new entry in its record, unless it is the last finding of its item over again.

    An entry's id follows from what it says and from the entry before it. So a run that is killed before it
    has kept the record gives the same id again, and the logs know it.
    """
    record = replace(finding.record, spelling=finding.record.spelling or str(path))
    said = {name: value for name, value in finding.result.items() if name != "warnings"}
    digest = digest_of_data(str(real_path(path)), finding.digest, finding.model, said)
    if is_new := digest != record.entry_digest:
        entry = entry_id(digest_of_data(digest, record.entry))
        record = replace(record, entry=entry, entry_digest=digest, time=time())
    return replace(finding, record=record, is_new=is_new)


def stamp_of(finding: Finding) -> Row:
    """The `LOG_COLUMNS` of a finding that was `entered`."""
    return {
        "time": datetime.fromtimestamp(finding.record.time).astimezone().isoformat(timespec="seconds"),
        "model": f"sha256:{finding.model[:_MODEL_DIGITS]}",
        "id": finding.record.entry,
    }


class BatchTables:
    """Takes findings one at a time. Several runs may share a folder, so each change is made under a lock.

    Args:
        at_once: Whether the summaries gain each item's rows as the logs do, and not only at the `finish`.
    """

    def __init__(
        self, records: Records, logs: Sequence[Table], summaries: Sequence[Table], at_once: bool = False
    ) -> None:
        """Refuses a table that cannot be continued, and tidies up after a killed run."""
        self._records, self._logs, self._summaries, self._at_once = records, logs, summaries, at_once
        self._stale = records.home / "stale"
        """This file is there while the summaries may differ from the records."""
        folder, self._files = records.folder, dict[str, Log]()
        for table in *logs, *summaries:
            SavedTable.read(folder / table.name, table.columns, whole=False)
            intent = records.home / f"{table.name}.intent"
            self._files[table.name] = Log(folder / table.name, table.columns, intent)
        self._lock = FileLock(folder / FOLDER / "lock")
        with about(folder):
            make_folder(records.home)
        with self._lock:
            for table in *logs, *summaries:
                if at_once or table in logs:
                    self._files[table.name].check()
                else:
                    self._files[table.name].finish_cut_entry()
                    SavedTable.read(folder / table.name, table.columns)
            records.take_over_old()
        for each in folder, folder / FOLDER, records.home:
            remove_abandoned(each)

    def add(self, path: Path, stem: str, finding: Finding) -> None:
        """Logs a finding that was `entered`, and then keeps its record."""
        record, stamp = finding.record, stamp_of(finding)
        for table in self._logs:
            rows = [row | stamp for row in table.named_rows(str(path), finding.result)]
            with self._lock:
                self._files[table.name].add(record.entry, rows)
        old = self._records.read(stem) or Record(record.item)
        if self._summaries and as_json(record.result) != as_json(old.result):
            self._summarise(stem, record, replaces_rows=bool(old.result))
        elif record != old:
            self._records.write(stem, record)
        self._records.release(stem)

    def _summarise(self, stem: str, record: Record, replaces_rows: bool) -> None:
        """Keeps a record whose result is new. Only a `finish` can take an item's old rows out."""
        with self._lock:
            stays_stale = replaces_rows or not self._at_once or self._stale.exists()
            self._stale.touch()
            self._records.write(stem, record)
            for table in self._summaries if self._at_once else ():
                self._files[table.name].append(table.named_rows(record.spelling, record.result))
            if not stays_stale:
                self._stale.unlink()

    def finish_if_stale(self) -> None:
        if self._stale.exists():
            self.finish()

    def finish(self) -> None:
        """Writes the summaries from all the records, so that they have what a killed run did too."""
        if not self._summaries:
            return
        with self._lock:
            records = [record for record in self._records.all() if record.result]
            # One file at a time, since only a lone file is never missing, and the user's notes are in it.
            for table in self._summaries:
                inputs = [
                    Latest(Path(each.item), each.spelling or each.item, table.rows(each.result))
                    for each in records
                ]
                update_table(self._records.folder / table.name, table.columns, table.key, inputs)
            self._stale.unlink(missing_ok=True)
