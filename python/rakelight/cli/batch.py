"""What `segment` and `inspect` share: a task for each item, here or on a cluster, that a later run skips."""

from __future__ import annotations

import math
import os
import zlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import InputError, about, collected_warnings, warn
from ..io import folders
from ..io.datasets import Entry, class_name, entry_at
from ..io.images import read_header
from ..io.outputs import Inputs, check_outputs, writing
from ..io.tables import write_csv
from ..tasks import each_result
from .reading import Reading
from .records import FOLDER, Record, state_of
from .terminal import complain, progress, wrote

Row = dict[str, Any]
_SMALL_PIXELS = 8_000_000
"""In all the photographs of an item. Several such items fit in memory at once."""
_LONGEST_STEM = 160
"""In bytes. It leaves room for the endings of the results in a name of 255."""


@dataclass(frozen=True)
class Job(ABC):
    """What to do with each item. Its paths are absolute, since a worker's folder may be another."""

    model: Path
    folder: Path
    reading: Reading
    takes_captures: bool

    @abstractmethod
    def outputs(self, folder: Path, stem: str) -> dict[str, Path]:
        """The files of one item."""

    @abstractmethod
    def work(self, path: Path, outputs: Mapping[str, Path]) -> Row:
        """Writes the files of one item, and returns what was found as plain data."""

    def other_inputs(self) -> list[Path]:
        """The files that every item depends on, beside the model."""
        return self.reading.inputs()

    def entry(self, path: Path) -> Entry:
        return entry_at(path) if self.takes_captures else Entry(path, "photograph")

    def record(self, path: Path, stem: str) -> Record:
        return Record(self.folder, stem, path.absolute(), self.takes_captures)

    def __call__(self, item: tuple[Path, str]) -> Row:
        """What was found for one item. A bad one gives its error, and loses its old results."""
        record = self.record(*item)
        try:
            source = record.source(self.model, [repr(self), *map(state_of, self.other_inputs())])
            if result := record.finished(source):
                return {**result, "resumed": True}
            outputs = self.outputs(self.folder, record.stem)
            with collected_warnings() as messages, writing([*outputs.values(), *record.old_files()]):
                result = {**self.work(record.item, outputs), "warnings": messages}
        except InputError as error:
            # Where only an option is at fault, the old results still hold.
            stale = [] if record.item_is_unchanged() else record.old_files()
            with writing(stale):
                return {"error": str(error), "lost_results": bool(stale)}
        record.write(source, list(outputs.values()), result)
        return {**result, "resumed": False}


@dataclass(frozen=True)
class Table:
    """A CSV file of the whole batch."""

    name: str
    columns: Sequence[str]
    rows: Callable[[Row], Sequence[Row]]
    """Of one item's entry."""


def run(
    job: Job, paths: list[Path], output: Path, tables: Sequence[Table], scheduler: str | None, doing: str
) -> list[Row]:
    """An entry for each path: its "file", and either its "error" or its "outputs" and what was found."""
    items = list(zip((path.absolute() for path in paths), stems(paths, job.takes_captures), strict=True))
    table_paths = [output / table.name for table in tables]
    results = [path for _, stem in items for path in job.outputs(output, stem).values()]
    check_outputs([*results, *table_paths], inputs=Inputs([job.model, *job.other_inputs(), *paths]))
    for item in items:
        job.record(*item).check_owner()
    with about(output):
        (output / FOLDER).mkdir(parents=True, exist_ok=True)

    entries: list[Row] = []
    with progress(doing, len(items)) as step:
        for path, (_, stem), found in zip(
            paths, items, each_result(job, items, scheduler, threads_for(paths)), strict=True
        ):
            step()
            for message in found.pop("warnings", ()):
                warn(message)
            if "error" in found:
                complain(f"error: {found['error']}")
            else:
                found["outputs"] = job.outputs(output, stem)
            entries.append({"file": path, **found})

    changed = [entry.pop("lost_results", True) for entry in entries]
    # A run in which every name was mistyped leaves the tables of the last one.
    if any(changed) or any(path.exists() for path in paths):
        with writing(table_paths):
            for table, path in zip(tables, table_paths, strict=True):
                write_csv(path, (row for entry in entries for row in table.rows(entry)), table.columns)
    return entries


def written(output: Path, entries: list[Row]) -> str:
    """The last line of a batch."""
    skipped = sum(entry.get("resumed", False) for entry in entries)
    return wrote(output) + (f" ({skipped} done before)" if skipped else "")


def threads_for(paths: Sequence[Path]) -> int | None:
    """For `each_result`. Small items go several at a time, since their files and checks use one thread."""
    return None if len(paths) > 1 and all(map(_is_small, paths)) else 1


def _is_small(item: Path) -> bool:
    """A light list, or a folder with subfolders, may stand for any number of photographs."""
    try:
        if not item.is_dir() and not folders.may_be_image(item):
            return False
        entries = folders.entries(item) if item.is_dir() else [item]
        if any(entry.is_dir() for entry in entries):
            return False
        headers = map(read_header, folders.images_among(entries, relit=True))
        return sum(len(header.pages) * math.prod(header.shape) for header in headers) < _SMALL_PIXELS
    except InputError:
        return True


def stems(paths: list[Path], captures: bool = False) -> list[str]:
    """What each item's results are called: its stem, made longer where two would be the same."""

    def own(path: Path) -> str:
        is_folder_or_list = path.is_dir() or (captures and not folders.may_be_image(path))
        return class_name(path) if is_folder_or_list else folders.stem(path)

    def checksum(path: Path) -> str:
        return f"{zlib.crc32(bytes(path.absolute())):08x}"

    def writable(name: str, path: Path) -> str:
        cut = os.fsencode(name)[:_LONGEST_STEM].decode(errors="ignore")
        return name if cut == name else f"{cut}.{checksum(path)}"

    names = list(map(own, paths))
    longer = (
        lambda path: path.name,
        lambda path: f"{path.absolute().parent.name}.{own(path)}",
        lambda path: f"{path.name}.{checksum(path)}",
    )
    for rename in longer:
        counts = Counter(name.casefold() for name in names)
        names = [
            rename(path) if counts[name.casefold()] > 1 else name
            for path, name in zip(paths, names, strict=True)
        ]
    return list(map(writable, names, paths))
