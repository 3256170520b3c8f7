"""A class map in files."""

from __future__ import annotations

from pathlib import Path

import numpy as np

from ..arrays import Array
from ..data.segmentation import Segmentation, enlarged
from .image_writer import write_image

KINDS = ("labels", "overlay", "confidence", "novelty")
NOVELTY_LEVEL = 100
"""The grey level of a novelty of 1."""
_LONGEST_OVERLAY = 4096


def output_paths(folder: Path, stem: str) -> dict[str, Path]:
    return {kind: folder / f"{stem}.{kind}.png" for kind in KINDS}


def save_segmentation(result: Segmentation, image: Array, response: str, folder: Path, stem: str) -> None:
    """`image` is the photograph as it was read, and `response` is its encoding."""
    paths = output_paths(folder, stem)
    # -1 wraps to the type's largest value.
    write_image(paths["labels"], result.labels.astype(np.uint8 if len(result.names) < 256 else np.uint16))
    write_image(paths["overlay"], result.overlay(image, _LONGEST_OVERLAY, response))
    for kind, cells, scale in (
        ("confidence", result.confidence_cells, 255),
        ("novelty", result.novelty_cells, NOVELTY_LEVEL),
    ):
        levels = np.clip(cells * np.float32(scale), 0, 255) + np.float32(0.49)
        write_image(paths[kind], enlarged(levels, result.cell, result.labels.shape).astype(np.uint8))
