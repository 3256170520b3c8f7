"""Folders that come with their true answers: classes, label files, or good and flawed parts."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from ..errors import InputError, collected_warnings, warn
from . import folders
from .authorship import is_ours
from .datasets import LABELS_NAME, Entry, class_name, classes_in, entries_in, name_unused, subfolders
from .images import SUFFIXES

GOOD = "good"
_GOOD_FOLDERS = (GOOD, "ok")
_MASK_FOLDERS = ("ground_truth", "truth", "masks")
_TRAINING_FOLDERS = ("train", "validation")
_FLAWED_FOLDERS = ("bad", "ng", "nok")


@dataclass(frozen=True)
class Example:
    """A specimen on disk, and what is true of it."""

    entry: Entry
    name: str | None = None
    """Its class; for an inspector, "good" or the kind of its defect."""
    labels: Path | None = None
    """Its label file; for an inspector, the mask of its defects."""


def _by_name(folder: Path) -> dict[str, Path]:
    return {below.name.casefold(): below for below in subfolders(folder)} if folder.is_dir() else {}


def has_flawed_parts(folder: Path) -> bool:
    """Whether a folder is laid out to test an inspector, and so must not be trained on whole."""
    below = _by_name(folder)
    beside_good = below.keys() & _GOOD_FOLDERS and below.keys() & _FLAWED_FOLDERS
    return bool(beside_good or below.keys() & _MASK_FOLDERS or GOOD in _by_name(folder / "test"))


def _label_files(folder: Path, only_marked: bool) -> dict[str, Path]:
    """By the stem of what they label: a.truth.png, a_mask.png and LabelMe's a.json are all of a."""
    found = {}
    for path in folders.files(folder) if folder.is_dir() else ():
        suffix, stem = path.suffix.casefold(), path.stem
        if suffix == ".json" or (suffix in SUFFIXES and not only_marked):
            found[stem] = path
        # Beside the photographs, a.labels.png is what `segment` answered, and not the truth.
        if (
            suffix in SUFFIXES
            and (mark := LABELS_NAME.search(stem))
            and not (only_marked and _is_answer(path))
        ):
            found[stem[: mark.start()]] = path
    return found


def _is_answer(path: Path) -> bool:
    return path.stem.endswith(".labels") and is_ours(path)


def _stem(entry: Entry) -> str:
    return class_name(entry.path) if entry.path.is_dir() else folders.stem(entry.path)


def parts_in(folder: Path, bare: bool) -> list[Example]:
    """MVTec's layout: test/good, test/<kind> and ground_truth/<kind>. Or the same without test/."""
    tested = _by_name(folder).get("test", folder)
    root = tested.absolute().parent if tested.absolute().name.casefold() == "test" else tested
    masks = [path for name, path in _by_name(root).items() if name in _MASK_FOLDERS]
    kinds = {
        name: path for name, path in _by_name(tested).items() if name not in _MASK_FOLDERS + _TRAINING_FOLDERS
    }
    if not kinds:
        raise InputError(
            f"{folder}: an inspector is tested on a folder that has good/ and a folder for each kind of "
            "defect, or has those within test/"
        )
    name_unused(folders.image_paths(tested), "parts must lie in good/, or in the folder of their defect")
    examples = []
    for name, path in kinds.items():
        entries = entries_in(path, bare, labelled=True)
        if name in _GOOD_FOLDERS:
            examples += [Example(entry, GOOD) for entry in entries]
            continue
        files = _label_files(path, only_marked=True)
        for place in *masks, *(each / path.name for each in masks):
            files |= _label_files(place, only_marked=False)
        examples += [Example(entry, path.name, files.get(_stem(entry))) for entry in entries]
    return examples


def examples_in(paths: Sequence[Path], labels: Path | None, bare: bool) -> list[Example]:
    """Specimens with label files, beside them or in `labels`; or else classes, as `train` takes them."""
    with collected_warnings() as messages:
        entries = [entry for path in paths for entry in entries_in(path, bare, labelled=True)]
    if labels and not labels.is_dir():
        entries = [entry for entry in entries if entry.path.resolve() != labels.resolve()]
        if len(entries) != 1:
            raise InputError(f"{labels}: is one file for {len(entries)} specimens; give a folder of them")
        return [Example(entries[0], labels=labels)]
    places = {entry: labels or entry.path.absolute().parent for entry in entries}
    files = {place: _label_files(place, only_marked=labels is None) for place in set(places.values())}
    found = {entry: files[place].get(_stem(entry)) for entry, place in places.items()}
    used = {path.resolve() for path in found.values() if path}
    if not used and labels:
        raise InputError(f"{labels}: has no file with the name of a photograph or a capture")
    if not used:
        return [Example(entry, name) for name, own in classes_in(paths, bare).items() for entry in own]
    for message in messages:
        warn(message)
    lacking = [entry.path for entry, path in found.items() if not path and entry.path.resolve() not in used]
    name_unused(lacking, "no label file has that name")
    return [Example(entry, labels=path) for entry, path in found.items() if path]
