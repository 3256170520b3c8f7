"""The one writer: which files a run may replace, and its outputs as one set.

with writing(results=[folder / "a.png", folder / "b.csv"], inputs=[capture]):  # refuses before the work
    write_image(folder / "a.png", ...)  # a draft
    write_csv(folder / "b.csv", ...)  # both take their places at the end of the block
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path

from ..errors import InputError
from .atomic import FileSet, PathLike, as_path, check_folder, check_target, open_set, real_path
from .authorship import SIMULATED, is_ours, software_of
from .folders import may_be_image
from .image_writer import check_name
from .images import RELIT, SUFFIXES, read_header

_SEARCH_DEPTH = 4
"""Folders below an input in which its photographs may lie."""
_LIST_SUFFIXES = (".lp", ".txt", ".tsv")


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for every name of one file: through links, and in any letter case."""
    with suppress(OSError):
        status = path.stat()
        return status.st_dev, status.st_ino
    return None


def _files_below(folder: Path, depth: int = _SEARCH_DEPTH) -> Iterator[Path]:
    with suppress(OSError), os.scandir(folder) as entries:
        for entry in entries:
            if not entry.is_dir():
                yield Path(entry.path)
            elif depth and not entry.name.startswith("."):
                yield from _files_below(Path(entry.path), depth - 1)


def may_be_read(path: Path) -> bool:
    """Whether a file in an input folder may be a photograph, a mask or a light list."""
    suffix = path.suffix.casefold()
    if suffix in SUFFIXES:
        return not is_ours(path) or software_of(path) in (SIMULATED, RELIT)
    if suffix == ".csv":
        return "light" in path.name.casefold()
    return suffix in _LIST_SUFFIXES or (may_be_image(path) and _is_photograph(path))


def _is_photograph(path: Path) -> bool:
    try:
        header = read_header(path)
    except InputError:
        return False
    return header.format != "gif" or len(header.pages) == 1  # an animation is a sweep


class Inputs:
    """The files that a run reads: those that are given, and the photographs and lists in given folders."""

    def __init__(self, paths: Iterable[PathLike | None] = ()) -> None:
        self._paths = [as_path(path) for path in paths if path is not None]

    @cached_property
    def _given(self) -> set[tuple[int, int] | None]:
        return set(map(_identity, self._paths))

    @cached_property
    def _in_folders(self) -> dict[tuple[int, int] | None, Path]:
        return {_identity(file): file for path in self._paths for file in _files_below(path)}

    def spare(self, path: Path) -> None:
        """Refuses an output that is one of them."""
        if (identity := _identity(path)) is None:
            return
        if identity in self._given or (
            identity in self._in_folders and may_be_read(self._in_folders[identity])
        ):
            raise InputError(f"{path}: is one of the inputs; write to another name")


def check_outputs(
    results: Iterable[Path] = (), named: Iterable[Path] = (), inputs: Inputs | None = None
) -> None:
    """Refuses whatever would fail, or lose a file, when these are written. `writing` has the arguments."""
    results, named = list(results), list(named)
    for path in *named, *results:
        check_target(path)
        check_name(path)
    for path in results:
        if path.exists() and not is_ours(path):
            raise InputError(
                f"{path}: is in the way, and rakelight did not write it; move it, or write somewhere else"
            )
    # A light list that we wrote is a result, even where it lies among the photographs.
    for path in *named, *(path for path in results if path.suffix != ".lp"):
        if inputs:
            inputs.spare(path)
    for folder in {path.parent for path in (*named, *results)}:
        check_folder(folder)


class _OutputSet(FileSet):
    def __init__(self, inputs: Inputs) -> None:
        super().__init__(lambda path: self.claim([path], [], obsolete=False))
        self.inputs = inputs
        self.results: list[Path] = []
        self._claimed: set[Path] = set()

    def claim(self, results: list[Path], named: list[Path], obsolete: bool = True) -> None:
        new = [path for path in results if real_path(path) not in self._claimed]
        check_outputs(new, named, self.inputs)
        self._claimed.update(map(real_path, (*new, *named)))
        self.results += new if obsolete else []


@contextmanager
def writing(
    results: Iterable[PathLike] = (), named: Iterable[PathLike] = (), inputs: Iterable[PathLike | None] = ()
) -> Iterator[None]:
    """Makes one set of all that is written within: it replaces the old set whole, or not at all.

    Whatever stands in the way is refused at the start, before the work. A block within another joins it.

    Args:
        results: Files whose names rakelight chose. They replace only what rakelight wrote. Old ones that
            are not written this time are removed. A file that is written but not listed counts as a result.
        named: Files whose names the user gave. They replace anything but an input.
        inputs: The files and folders that the run reads.
    """
    outer = open_set.get()
    files = outer if isinstance(outer, _OutputSet) else _OutputSet(Inputs(inputs))
    files.claim(list(map(as_path, results)), list(map(as_path, named)))
    if files is outer:
        yield
        return
    token = open_set.set(files)
    try:
        yield
        files.commit(files.results)
    finally:
        open_set.reset(token)
        files.clean_up()
