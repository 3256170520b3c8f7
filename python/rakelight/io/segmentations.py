"""A class map in files."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from ..arrays import Bytes
from ..data.segmentation import Segmentation, enlarged
from .image_writer import write_image

KINDS = ("labels", "overlay", "confidence", "novelty")
NOVELTY_LEVEL = 100
"""The grey level of a novelty of 1."""
_LONGEST_CLASS_NAME = 20
"""Characters of a class's name that go into a file's name."""


def output_paths(folder: Path, stem: str, masked: Sequence[str] = ()) -> dict[str, Path]:
    """The files of one result, with a mask for each of the `masked` classes."""
    paths = {kind: folder / f"{stem}.{kind}.png" for kind in KINDS}
    for label, name in enumerate(masked):
        # A name must not steer the path, and the label keeps apart those that become the same.
        harmless = re.sub(r"\W+", "_", name)[:_LONGEST_CLASS_NAME]
        paths[f"class {label}"] = folder / f"{stem}.class-{label}-{harmless}.png"
    return paths


def save_segmentation(result: Segmentation, overlay: Bytes, paths: Mapping[str, Path]) -> None:
    """Writes the files of `output_paths`."""
    # -1 wraps to the type's largest value.
    write_image(paths["labels"], result.labels.astype(np.uint8 if len(result.names) < 256 else np.uint16))
    write_image(paths["overlay"], overlay)
    for kind, cells, scale in (
        ("confidence", result.confidence_cells, 255),
        ("novelty", result.novelty_cells, NOVELTY_LEVEL),
    ):
        levels = np.clip(cells * np.float32(scale), 0, 255) + np.float32(0.49)
        write_image(paths[kind], enlarged(levels, result.cell, result.labels.shape).astype(np.uint8))
    for label in range(len(result.names)):
        if path := paths.get(f"class {label}"):
            write_image(path, (result.labels == label).view(np.uint8) * np.uint8(255))
