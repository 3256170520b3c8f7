"""Recovered normals against true ones."""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..arrays import Array
from ..errors import InputError, about

_SHORTEST_NORMAL = 0.5
"""A true normal has a length of 1. Where there is none, its file holds zeros or NaN."""


@dataclass(frozen=True)
class AngularError:
    """In degrees, over the pixels that have a true normal."""

    mean: float
    median: float
    pixels: int

    def __str__(self) -> str:
        return (
            f"the angle to {self.pixels:,} true normals has a mean of {self.mean:.2f} degrees, "
            f"and a median of {self.median:.2f}"
        )


def angular_error(found: Array, truth: Array) -> AngularError:
    """Of two (H, W, 3) fields of normals."""
    if found.shape != truth.shape:
        raise InputError(f"the true normals have the shape {truth.shape}, and those found {found.shape}")
    is_known = np.linalg.norm(truth, axis=-1) > _SHORTEST_NORMAL
    if not is_known.any():
        raise InputError("no pixel has a true normal")
    found, truth = found[is_known], truth[is_known]
    sines, cosines = np.linalg.norm(np.cross(found, truth), axis=-1), (found * truth).sum(-1)
    angles = np.degrees(np.arctan2(sines, cosines))
    return AngularError(float(angles.mean(dtype=float)), float(np.median(angles)), len(angles))


def read_true_normals(path: Path) -> Array:
    """The one (H, W, 3) array of floats in a file of NumPy or of MATLAB, such as DiLiGenT's Normal_gt.mat."""
    from scipy.io.matlab import MatReadError, loadmat

    with about(path):
        if path.suffix.casefold() not in (".mat", ".npy"):
            raise InputError("true normals must be in a .mat or a .npy file")
        with path.open("rb") as file:
            try:
                held = loadmat(file).values() if path.suffix.casefold() == ".mat" else [np.load(file)]
            except (ValueError, EOFError, IndexError, NotImplementedError, MatReadError, zlib.error):
                raise InputError("cannot be read; save it with numpy.save, or with MATLAB's -v7") from None
        arrays = [each for each in held if isinstance(each, np.ndarray) and each.dtype.kind == "f"]
        fields = [each for each in arrays if each.ndim == 3 and each.shape[2] == 3]
        if len(fields) != 1:
            raise InputError("must hold one array of floats, with the shape (rows, columns, 3)")
        return fields[0].astype(np.float32)
