"""Whatever users pass as one photograph: an array, a path or a `Photograph`."""

from __future__ import annotations

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from .. import limits
from ..arrays import grey_or_colour, mask_of, packed, stored_type
from ..data.acquisition import Acquisition
from ..data.photograph import Photograph
from ..errors import InputError


def as_photograph(image: Any, known: Acquisition | None = None, **stated: Any) -> Photograph:
    """With checked levels that the core can read. What is `stated` overrules all else.

    A file is read as `known`, or else as such files usually are. An array is linear.
    """
    if isinstance(image, str | os.PathLike):
        from ..io.images import read_photograph, usual_acquisition

        if Path(image).is_dir():
            raise InputError(
                f"{image}: is a folder; read a capture with load_capture, or list its photographs"
            )
        image = read_photograph(image, (known or usual_acquisition(image)).stating(**stated))
    elif isinstance(image, Photograph):
        image = replace(image, acquisition=image.acquisition.stating(**stated))
    else:
        levels = grey_or_colour(image, "the image", 2)
        image = Photograph(levels, of_array(levels.dtype, known).stating(**stated))
    levels = grey_or_colour(image.levels, "the image", 2)
    limits.check_pixels(*levels.shape[:2])
    if levels.dtype != stored_type(levels) or not levels.flags.aligned:
        levels = packed(levels, stored_type(levels))
    acquisition = image.acquisition.stating(channels=3 if levels.ndim == 3 else None)
    return Photograph(levels, acquisition, mask_of(image.mask, levels.shape[:2]))


def of_array(dtype: np.dtype[Any], known: Acquisition | None) -> Acquisition:
    """An array is linear. If it has 16 bits, it has the white level of the camera that is `known`."""
    sixteen_bits = dtype.kind == "u" and dtype.itemsize == 2
    deep_camera = known and known.white_level and known.white_level > np.iinfo(np.uint8).max
    return Acquisition(white_level=known.white_level if known and sixteen_bits and deep_camera else None)
