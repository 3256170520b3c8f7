"""Where white lies when a camera's 10, 12 or 14 bits are stored in 16."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .. import _core
from ..arrays import Array
from .acquisition import Acquisition


def with_white_level(levels: Array, acquisition: Acquisition, *, guess: bool = False) -> Acquisition:
    """`acquisition` with the white level that an array of levels shows. Only uint16 shows any."""
    if levels.dtype.kind != "u" or levels.dtype.itemsize != 2:
        return acquisition
    # The core samples them in their order, so it does not matter which axis is which.
    levels = np.require(levels, np.uint16, "A")[(None,) * (4 - levels.ndim)]
    return replace(acquisition, white_level=_core.shown_white_level(levels, acquisition, guess))
