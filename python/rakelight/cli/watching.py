"""`--watch`: a batch without end, whose items are taken as they arrive in some folders."""

from __future__ import annotations

import json
import os
import signal
import sys
from collections.abc import Callable, Container, Generator, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from time import monotonic
from typing import NoReturn

import typer
import watchfiles

from ..errors import InputError, about
from ..io import folders
from ..io.atomic import real_path
from ..io.images import SUFFIXES
from ..io.outputs import Inputs, check_outputs
from ..io.tables import json_text
from ..tasks import each_result
from . import batch
from .arrivals import Arrival, Arrivals, is_shared, order_of_arrival, state_of_item
from .batch_tables import BatchTables, Finding, Table, entered, stamp_of
from .records import FOLDER, Record
from .terminal import complain

_TICK_MILLISECONDS = 5
_MOST_AT_ONCE = 32
"""Items that are taken before the folders are looked at again."""
_CHORES_SHARE = 0.02
"""Of the time, for each chore whose cost grows with the folders."""
_SEARCHED_AT_ONCE = 50


def watch(
    job: batch.Job,
    watched: list[Path],
    output: Path,
    settle: float | None,
    logs: Sequence[Table] = (),
    summaries: Sequence[Table] = (),
) -> NoReturn:
    """Until Ctrl-C or SIGTERM. The item at hand is finished first, unless the signal comes twice."""
    for folder in watched:
        if not folder.is_dir():
            raise InputError(f"{folder}: is no folder; --watch takes the folders in which the items arrive")
    inputs = Inputs([job.model, *job.other_inputs()])
    check_outputs(named=[output / table.name for table in (*logs, *summaries)], inputs=inputs)
    tables = BatchTables(job.records, logs, summaries, at_once=True)
    watcher = _Watcher(job, watched, output, settle, tables)

    def stop(number: int, _: object) -> None:
        watcher.stopped_by = number
        signal.signal(number, signal.SIG_DFL)

    handlers = {number: signal.signal(number, stop) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        watcher.run()
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    raise typer.Exit(128 + watcher.stopped_by)


class _Pace:
    """Spaces the steps of a chore so that they take a fixed share of the time."""

    def __init__(self) -> None:
        self._next = 0.0

    def if_due(self, step: Callable[[], object]) -> None:
        if (start := monotonic()) >= self._next:
            step()
            self._next = start + (monotonic() - start) / _CHORES_SHARE


class _Watcher:
    """Only the records know what it has done. So its memory does not grow, and a new one can go on."""

    def __init__(
        self, job: batch.Job, watched: list[Path], output: Path, settle: float | None, tables: BatchTables
    ) -> None:
        self.stopped_by = 0
        self._job, self._output, self._tables = job, output, tables
        self._folders = {real_path(folder): folder for folder in watched}
        self._other_inputs = set(map(real_path, job.other_inputs()))
        self._is_shared = any(map(is_shared, watched))
        self._arrivals = Arrivals(settle, sees_writers=not self._is_shared)
        self._search = self._each_entry()
        self._has_named_subfolder = False

    def run(self) -> None:
        searching, tidying = _Pace(), _Pace()
        with closing(self._changes()) as changes:
            next(changes)  # from here on it hears of all that the search below may miss
            self._catch_up()
            for changed in changes:
                self._notice(changed)
                while self._take(list(islice(self._arrivals.complete(), _MOST_AT_ONCE))):
                    pass
                if self.stopped_by:
                    break
                searching.if_due(self._search_on)
                tidying.if_due(self._tables.finish_if_stale)
        self._tables.finish_if_stale()

    def _changes(self) -> Generator[set[Path], None, None]:
        """At each tick, the entries of the folders that have changed."""
        while True:
            # The library gives up at a name that is not UTF-8. The search finds what is missed then.
            with suppress(RuntimeError):
                for changes in watchfiles.watch(
                    *self._folders,
                    watch_filter=None,
                    recursive=False,
                    force_polling=self._is_shared or None,
                    step=_TICK_MILLISECONDS,
                    debounce=_TICK_MILLISECONDS,
                    rust_timeout=_TICK_MILLISECONDS,
                    yield_on_timeout=True,
                ):
                    paths = [Path(name) for _, name in changes if Path(name).parent in self._folders]
                    yield {self._folders[path.parent] / path.name for path in paths}
            yield set()

    def _catch_up(self) -> None:
        """With what a killed run left unsaid, and what came while none ran. Errors get another try."""
        self._tables.finish_if_stale()
        for path in self._job.records.home.glob("*.unsaid"):
            with suppress(FileNotFoundError, ValueError):
                line, record = path.read_text("utf-8"), self._job.records.read(path.stem)
                if record and record.entry == json.loads(line)["id"]:  # or else the item is done again
                    self._job.records.release(path.stem)
                    _say(line)
            path.unlink(missing_ok=True)
        self._notice(path for path in self._each_entry() if self._is_new(path, errors_too=True))
        complain(f"watching {', '.join(map(str, self._folders.values()))}; Ctrl-C stops")

    def _each_entry(self) -> Iterator[Path]:
        for folder in self._folders.values():
            with about(folder), os.scandir(folder) as entries:
                yield from (folder / entry.name for entry in entries)

    def _search_on(self) -> None:
        """Finds what no event told of: a change within a capture, or one of too many at once."""
        if not (paths := list(islice(self._search, _SEARCHED_AT_ONCE))):
            self._search = self._each_entry()
        self._notice(filter(self._is_new, paths))

    def _is_new(self, path: Path, errors_too: bool = False) -> bool:
        _, record = self._place_of(path)
        return not record or record.state != state_of_item(path) or (errors_too and "error" in record.result)

    def _notice(self, paths: Iterable[Path]) -> None:
        for path in sorted(filter(self._may_be_item, paths), key=order_of_arrival):
            self._arrivals.notice(path)

    def _may_be_item(self, path: Path) -> bool:
        """By its name, as for a batch."""
        if folders.is_hidden(path.name):
            return False
        if path.is_file():
            is_aid = self._job.takes_captures and folders.is_named_as_no_photograph(path)
            is_image = folders.may_be_image(path) or bool(folders.unreadable_among([path]))
            return is_image and not is_aid and real_path(path) not in self._other_inputs
        if not path.is_dir() or (path / FOLDER).is_dir() or self._job.folder.is_relative_to(path.absolute()):
            return False
        if not self._job.takes_captures and not self._has_named_subfolder:
            self._has_named_subfolder = True
            complain(f"warning: not used: {path}; folders within a folder are read only if they are given")
        return self._job.takes_captures

    def _place_of(self, path: Path, taken: Container[str] = ()) -> tuple[str, Record | None]:
        """The stem that an item has, with its record; or else the shortest one that is free."""
        free = None
        for stem in batch.possible_stems(path, self._job.takes_captures):
            if (record := self._job.records.read(stem)) and record.is_of(path):
                return stem, record
            if not (free or record or stem.casefold() in taken):
                free = stem
        return free or stem, None

    def _take(self, complete: list[Arrival]) -> bool:
        """Whether more may be waiting."""
        arrivals, items, taken = [], [], set[str]()
        for arrival in complete:
            if not _is_item(arrival.path):
                self._arrivals.forget(arrival.path)
                continue
            stem, _ = self._place_of(arrival.path, taken)
            taken.add(stem.casefold())
            arrivals.append(arrival)
            items.append((arrival.path.absolute(), stem))
        findings = each_result(self._job, items, threads=batch.threads_for([path for path, _ in items]))
        with closing(findings):
            for arrival, (_, stem), finding in zip(arrivals, items, findings, strict=True):
                if not self._arrivals.still_holds(arrival):
                    continue
                if "error" in finding.result and not self._arrivals.is_overdue(arrival):
                    arrival.was_unreadable = True
                    continue
                self._keep(arrival, stem, finding)
                self._arrivals.forget(arrival.path)
                if self.stopped_by:
                    return False
        return len(complete) == _MOST_AT_ONCE

    def _keep(self, arrival: Arrival, stem: str, finding: Finding) -> None:
        """The line is printed after its rows are on the disk, and waits in a file until then."""
        path, unsaid = arrival.path, self._job.records.home / f"{stem}.unsaid"
        finding = entered(path, replace(finding, record=replace(finding.record, state=arrival.state)))
        entry = batch.entry_of(self._job, path, stem, self._output, finding) | stamp_of(finding)
        line = json_text(entry, indent=None)
        if finding.is_new:
            unsaid.write_text(line, "utf-8")
        self._tables.add(path, stem, finding)
        if finding.is_new:
            _say(line)
            unsaid.unlink(missing_ok=True)


def _is_item(path: Path) -> bool:
    """Once it is complete: it is none of rakelight's own results, nor a raw file with a converted copy."""
    if path.is_dir():
        return True
    if folders.unreadable_among([path]):
        return not any(path.with_suffix(case).exists() for each in SUFFIXES for case in (each, each.upper()))
    return bool(folders.images_among([path], relit=True))


def _say(line: str) -> None:
    sys.stdout.write(line)
    sys.stdout.flush()
