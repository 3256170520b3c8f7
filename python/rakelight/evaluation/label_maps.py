"""True class maps in a model's own numbers, from labels that may be numbered or named in other ways."""

from __future__ import annotations

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array, Labels
from ..errors import InputError, about
from ..io.authorship import is_ours
from ..io.images import read_levels, read_single_header
from ..io.labels import read_labels
from .scores import UNLABELLED

_NUMBERED_CLASS = re.compile(r"\d+")
"""The name that a painted class gets when the user gives it none."""


class LabelMaps:
    """Reads the labels of one evaluation.

    Arrays, and files that rakelight wrote, number the classes from 0. Files of strokes number them from 1,
    and leave 0 unpainted. Other files do either, so the numbering is settled once, from all of them.
    """

    def __init__(self, classes: Sequence[str], first_label: int | None, names: Sequence[str] | None) -> None:
        if first_label not in (None, 0, 1):
            raise InputError(f"first_label is {first_label!r}, and must be 0 or 1")
        self._classes, self._stated, self._names = list(classes), first_label, names
        self._first_in_files = first_label
        numbers = [_NUMBERED_CLASS.fullmatch(name) for name in classes]
        self._painted_numbers = [int(each[0]) for each in numbers if each] if all(numbers) else None

    def settle(self, all_labels: Sequence[Any]) -> None:
        """Finds whether the numbers in files start from 0 or from 1, or refuses to guess."""
        if self._stated is not None or self._painted_numbers:
            return
        count, unsure = len(self._names or self._classes), None
        for path in all_labels:
            if not isinstance(path, Path) or path.suffix.casefold() == ".json" or is_ours(path):
                continue
            labels, names = read_labels(path, _shape_of(path))
            if names is None and labels.max() >= count:
                self._first_in_files = 1
                return
            unsure = unsure or (path if names is None else None)
        if unsure:
            raise InputError(
                f"{unsure}: 0 may be the first class, or unpainted; say which with --first-label 0 "
                "or --first-label 1 (first_label= in Python)"
            )

    def read(self, labels: Any, shape: tuple[int, ...]) -> Labels:
        """Indices of the model's classes; -1 for a material that it was not trained on, or UNLABELLED."""
        if not isinstance(labels, Path):
            return self._of_numbers(_checked(np.asarray(labels), shape), self._stated or 0)
        with about(labels):
            if is_ours(labels):
                levels = _checked(read_levels(read_single_header(labels))[..., 0], shape)
                return self._of_numbers(
                    np.where(levels == np.iinfo(levels.dtype).max, -1, levels.astype(int)), 0
                )
            numbers, names = read_labels(labels, shape)
            if names is not None:
                return self._of_names(numbers, self._renamed(names))
            if self._painted_numbers and self._stated is None and not self._names:
                by_number = dict(zip(self._painted_numbers, self._classes, strict=True))
                return self._of_names(numbers, [by_number.get(k + 1, "") for k in range(numbers.max())])
            return self._of_numbers(numbers, self._first_in_files or 0)

    def _renamed(self, own: list[str]) -> Sequence[str]:
        """A file's own names; or the stated ones for its colours, which have only their order to go by."""
        if self._names is None or not all(name.startswith("#") for name in own):
            return own
        if len(own) != len(self._names):
            raise InputError(f"has the colours {', '.join(own)}, and {len(self._names)} names were given")
        return self._names

    def _of_numbers(self, numbers: Array, first: int) -> Labels:
        names = self._names or self._classes
        if numbers.max() >= first + len(names):
            hint = "; if 0 is unpainted, say first_label=1" if first == 0 else ""
            raise InputError(
                f"has the label {numbers.max()}, and the {len(names)} classes are numbered from {first}{hint}"
            )
        return self._of_names(np.maximum(numbers.astype(np.int32) + 1 - first, 0), names)

    def _of_names(self, numbers: Array, names: Sequence[str]) -> Labels:
        """`numbers` count `names` from 1."""
        if not set(names) & set(self._classes):
            raise InputError(
                f"its classes ({', '.join(names)}) are none of the model's ({', '.join(self._classes)}); "
                "name them in that order with --names (names= in Python)"
            )
        indices = [self._classes.index(name) if name in self._classes else -1 for name in names]
        return np.array([UNLABELLED, *indices], np.int16)[numbers]


def _shape_of(path: Path) -> tuple[int, ...]:
    if path.suffix.casefold() not in (".tif", ".tiff"):
        return read_single_header(path).shape
    import tifffile  # OpenImageIO cannot open napari's 64-bit integers

    with about(path):
        try:
            with tifffile.TiffFile(path) as file:
                return file.pages.first.imagelength, file.pages.first.imagewidth
        except ValueError:
            return read_single_header(path).shape


def _checked(labels: Array, shape: tuple[int, ...]) -> Array:
    if labels.shape != tuple(shape) or labels.dtype.kind not in "iub":
        raise InputError(
            f"the labels are {labels.dtype} of shape {labels.shape}, and must be integers of shape {shape}"
        )
    return labels
