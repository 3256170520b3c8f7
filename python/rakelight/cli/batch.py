"""What `segment` and `inspect` share: a task for each item, here or on a cluster, that a later run skips."""

from __future__ import annotations

import math
import os
import zlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from .. import __version__
from ..errors import InputError, collected_warnings, warn
from ..io import folders
from ..io.datasets import Entry, class_name, entry_at
from ..io.images import read_header
from ..io.outputs import Inputs, check_outputs, writing
from ..tasks import each_result
from .batch_tables import BatchTables, Finding, Table, entered
from .contents import contents_of, digest_of, digest_of_data, files_of, joint_digest, model_digest, state_of
from .reading import Reading
from .records import Record, Records, Row, states_of
from .terminal import complain, progress, wrote

_SMALL_PIXELS = 8_000_000
"""In all the photographs of an item. Several such items fit in memory at once."""
_LONGEST_STEM = 160
"""In bytes. It leaves room for the endings of the results in a name of 255."""


@dataclass(frozen=True)
class Job(ABC):
    """What to do with each item. Its paths are absolute, since a worker's folder may be another."""

    TASK: ClassVar[str]
    model: Path
    folder: Path
    reading: Reading
    takes_captures: bool

    @abstractmethod
    def usual_outputs(self, folder: Path, stem: str) -> dict[str, Path]:
        """The files of one item."""

    @abstractmethod
    def work(self, path: Path, outputs: Mapping[str, Path]) -> Row:
        """Writes the files of one item, and returns what was found as plain data."""

    def other_inputs(self) -> list[Path]:
        """The files that every item depends on, beside the model."""
        return self.reading.inputs()

    def entry(self, path: Path) -> Entry:
        return entry_at(path) if self.takes_captures else Entry(path, "photograph")

    @property
    def records(self) -> Records:
        return Records(self.folder, self.TASK)

    def outputs(self, folder: Path, stem: str) -> dict[str, Path]:
        """Both commands have an overlay. Unless this one is sure to be the first, its own gains its name.

        Each claims the stem before it asks, and releases it after its record is kept. So of two that come at
        the same moment, at least one sees the other, in its claim or else in its record.
        """
        usual, records = self.usual_outputs(folder, stem), self.records
        short, long = usual["overlay"], self.usual_outputs(folder, f"{stem}.{self.TASK}")["overlay"]
        own = records.names(stem)
        is_contested = short.name not in own and records.is_claimed_by_others(stem)
        gives_way = is_contested or long.name in own or short.name in records.names_of_others(stem)
        return usual | {"overlay": long} if gives_way else usual

    def check_owner(self, item: Path, stem: str) -> None:
        """Refuses to replace the results of another item of the same name. One that has moved is the same."""
        old = self.records.read(stem)
        if not old or old.is_of(item) or not self.records.files(old):
            return
        with suppress(InputError):
            if joint_digest(contents_of(files_of(item, self.takes_captures), item)) == old.digest:
                return
        raise InputError(
            f"{self.folder}: holds the results of {old.item}, and those of {item} would replace them; "
            "write to another folder"
        )

    def __call__(self, named_item: tuple[Path, str]) -> Finding:
        """Does one item, unless that was done before. A bad one gives its error."""
        item, stem = named_item
        old, model = self.records.read(stem) or Record(str(item)), model_digest(self.model)
        own = old if old.is_of(item) else Record(str(item))
        contents: list[list[str]] = []
        try:
            files = files_of(item, self.takes_captures)
            states, contents = list(map(state_of, files)), contents_of(files, item)
            if not files:
                raise InputError(f"{item}: holds no photographs")
            others = list(map(digest_of, self.other_inputs()))
            source = digest_of_data(__version__, repr(self), model, others, str(item), contents)
            self.records.claim(stem)
            outputs = self.outputs(self.folder, stem)
            if old.source == source and _are_unchanged(list(outputs.values()), old):
                return Finding(old.result, old, model, old.digest, resumed=True)
            with collected_warnings() as messages, writing([*outputs.values(), *self._old_files(stem, old)]):
                result = {**self.work(item, outputs), "warnings": messages}
                if list(map(state_of, files)) != states:
                    raise InputError(f"{item}: changed while it was read; run this again when it is complete")
            written = states_of(list(outputs.values()))
        except InputError as error:
            result, source, written = {"error": str(error)}, "", []
            # The old results still hold if the item has only gone, or if an option is at fault.
            if not contents or (old.outputs and not old.is_outdated_by(contents)):
                return Finding(result, old, model, joint_digest(contents))
            with writing(self._old_files(stem, old)):
                pass
        record = replace(
            own,
            contents=contents,
            digest=joint_digest(contents),
            source=source,
            outputs=written,
            result=result,
        )
        return Finding(result, record, model, record.digest)

    def _old_files(self, stem: str, old: Record) -> list[Path]:
        taken = self.records.names_of_others(stem)
        return [path for path in self.records.files(old) if path.name not in taken]


def _are_unchanged(outputs: list[Path], record: Record) -> bool:
    return all(path.exists() for path in outputs) and states_of(outputs) == record.outputs


def run(
    job: Job,
    paths: list[Path],
    output: Path,
    scheduler: str | None,
    doing: str,
    logs: Sequence[Table] = (),
    summaries: Sequence[Table] = (),
) -> list[Row]:
    """An entry for each path: its "file", and either its "error" or its "outputs" and what was found."""
    items = list(zip((path.absolute() for path in paths), stems(paths, job.takes_captures), strict=True))
    inputs = Inputs([job.model, *job.other_inputs(), *paths])
    results = [path for _, stem in items for path in job.outputs(output, stem).values()]
    check_outputs(results, [output / table.name for table in (*logs, *summaries)], inputs)
    tables = BatchTables(job.records, logs, summaries)
    for item in items:
        job.check_owner(*item)
    # A run in which every name was mistyped leaves the tables as they are.
    any_exists = any(path.exists() for path in paths)

    entries: list[Row] = []
    findings = each_result(job, items, scheduler, threads_for(paths))
    with progress(doing, len(items)) as step, closing(findings):
        for path, (_, stem), finding in zip(paths, items, findings, strict=True):
            if any_exists:
                tables.add(path, stem, entered(path, finding))
            step()
            entries.append(entry := entry_of(job, path, stem, output, finding))
            for message in entry.pop("warnings", ()):
                warn(message)
            if "error" in entry:
                complain(f"error: {entry['error']}")
    if any_exists:
        tables.finish()
    return entries


def entry_of(job: Job, path: Path, stem: str, output: Path, finding: Finding) -> Row:
    """What is printed of one item as JSON."""
    entry = {"file": path, **finding.result}
    entry.pop("rows", None)  # they are only for the tables, and may be very many
    if "error" in entry:
        return entry
    kinds, names = job.usual_outputs(output, stem), (name for name, *_ in finding.record.outputs)
    outputs = {kind: output / name for kind, name in zip(kinds, names, strict=True)}
    return entry | {"resumed": finding.resumed, "outputs": outputs}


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
    choices = [list(possible_stems(path, captures)) for path in paths]
    names, *longer = zip(*choices, strict=True) if paths else [()]
    for others in longer:
        counts = Counter(name.casefold() for name in names)
        names = tuple(
            other if counts[name.casefold()] > 1 else name for name, other in zip(names, others, strict=True)
        )
    return list(names)


def possible_stems(path: Path, captures: bool) -> Iterator[str]:
    """From the shortest to one that no other path has."""
    is_folder_or_list = path.is_dir() or (captures and not folders.may_be_image(path))
    own = class_name(path) if is_folder_or_list else folders.stem(path)
    checksum = f"{zlib.crc32(bytes(path.absolute())):08x}"
    for name in own, path.name, f"{path.absolute().parent.name}.{own}", f"{path.name}.{checksum}":
        cut = os.fsencode(name)[:_LONGEST_STEM].decode(errors="ignore")
        yield name if cut == name else f"{cut}.{checksum}"
