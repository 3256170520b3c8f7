"""Specimens with their truth, from whichever form the user has them in."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..data.acquisition import Acquisition
from ..data.painting import Painting
from ..errors import InputError
from ..io.atomic import PathLike, as_path
from ..io.captures import load_capture
from ..io.datasets import Entry, entries_in, entry_at
from ..io.images import SUFFIXES, read_photograph
from ..io.surfaces import load_surface
from ..io.truth import GOOD, Example

Reader = Callable[[Entry], Any]
FLAWED = "flawed"


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    read: Callable[[], Any]
    """Gives the Capture, Surface, Photograph or array."""
    truth: str | None
    """The class of all of it; for an inspector, "good" or the kind of its defect."""
    labels: Any = None
    """An array or a file: the class of each pixel; for an inspector, the mask of the defects."""


def read_entry(usual: Acquisition, entry: Entry) -> Any:
    """A photograph is read as `usual` says, which is the model's."""
    if entry.kind == "photograph":
        return read_photograph(entry.path, usual)
    return load_capture(entry.path) if entry.kind == "capture" else load_surface(entry.path)


def of_examples(examples: Iterable[Example], read: Reader) -> list[Case]:
    return [
        Case(str(each.entry.path), partial(read, each.entry), each.name, each.labels) for each in examples
    ]


def specimens_of(source: Any) -> Sequence[Any]:
    """A class is one specimen, or several. A sequence stays as it is, since it may be lazy."""
    if isinstance(source, str | os.PathLike) and as_path(source).is_dir():
        return [entry.path for entry in entries_in(as_path(source))] or [source]
    if isinstance(source, np.ndarray) and source.ndim > 2 and (source.ndim > 3 or source.shape[2] > 4):
        return list(source)  # a stack of photographs, since the last axis is too long for channels
    if isinstance(source, str | os.PathLike) or hasattr(source, "shape") or not isinstance(source, Iterable):
        return [source]
    return source if isinstance(source, Sequence) else list(source)


def in_memory(specimen: Any, read: Reader) -> Any:
    if not isinstance(specimen, str | os.PathLike):
        return specimen
    return read(entry_at(as_path(specimen)))


def of_classes(classes: Mapping[str, Any], read: Reader) -> list[Case]:
    """From a dict such as `fit` takes."""

    def one(specimens: Sequence[Any], k: int) -> Any:
        return in_memory(specimens[k], read)

    cases = []
    for name, source in classes.items():
        if isinstance(source, Painting):
            raise InputError("to score against painted labels, give them as a pair: [(source, labels)]")
        specimens = specimens_of(source)
        for k in range(len(specimens)):
            is_path = isinstance(specimens, list | tuple) and isinstance(specimens[k], str | os.PathLike)
            title = str(specimens[k]) if is_path else f"{name} {k + 1}"
            cases.append(Case(title, partial(one, specimens, k), str(name)))
    return cases


def of_pairs(pairs: Any, read: Reader, class_names: Sequence[str] | None) -> list[Case]:
    """From (specimen, truth) pairs. `class_names` is None for an inspector."""
    if not isinstance(pairs, Iterable) or hasattr(pairs, "shape"):
        raise InputError("the truth must be a folder, a dict of classes or a list of (specimen, truth) pairs")
    cases = []
    for k, pair in enumerate(pairs):
        if not (isinstance(pair, tuple | list) and len(pair) == 2):
            raise InputError(f"case {k + 1} is not a pair; give a list of (specimen, truth)")
        specimen, truth = pair
        title = str(specimen) if isinstance(specimen, str | os.PathLike) else f"case {k + 1}"
        cases.append(Case(title, partial(in_memory, specimen, read), *_name_and_labels(truth, class_names)))
    return cases


def _name_and_labels(truth: Any, class_names: Sequence[str] | None) -> tuple[str | None, Any]:
    if isinstance(truth, str) and (truth in (class_names or ()) or not _looks_like_file(truth)):
        return truth, None
    if truth is None or (np.ndim(truth) == 0 and not isinstance(truth, str | os.PathLike)):
        raise InputError(f"a truth is {truth!r}, and must be a name such as {GOOD!r}, a map, or a map's file")
    labels = as_path(truth) if isinstance(truth, str | os.PathLike) else np.asarray(truth)
    if class_names is not None:
        return None, labels
    return FLAWED if isinstance(labels, Path) or labels.any() else GOOD, labels


def _looks_like_file(text: PathLike) -> bool:
    return as_path(text).suffix.casefold() in (*SUFFIXES, ".json")
