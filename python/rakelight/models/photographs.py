"""Whatever users pass as one photograph: an array, a path or a `Photograph`."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from .. import _core, limits
from ..arrays import grey_or_colour, mask_of, packed, stored_type
from ..data.acquisition import Acquisition, bits_of
from ..data.capture import Capture
from ..data.photograph import Photograph
from ..data.surface import Surface
from ..data.white_level import with_white_level
from ..errors import InputError, warn
from ..io.atomic import as_path
from ..io.images import PhotographFile, read_single_header, usual_acquisition

Known: TypeAlias = Acquisition | Sequence[Acquisition] | None
"""How a model's training photographs were acquired, the commonest first. None while it is trained."""


def as_photograph(image: Any, known: Known = None, *, any_size: bool = False, **stated: Any) -> Photograph:
    """With checked levels that the core can read. What is `stated` overrules all else.

    A file, and an array of its levels, are read as the `known` photographs of that depth were.
    With none known, a file is read as such files usually are, and an array is linear.
    With `any_size`, it is for the caller to check the limit on an array's pixels.
    """
    if isinstance(image, str | os.PathLike):
        image = as_file(image, known, **stated).read()
    elif isinstance(image, Photograph):
        image = replace(image, acquisition=image.acquisition.stating(**stated))
    else:
        levels = grey_or_colour(image, "the image", 2)
        acquisition = of_array(levels.dtype, known, **stated)
        image = Photograph(levels, with_white_level(levels, acquisition) if known else acquisition)
    levels = grey_or_colour(image.levels, "the image", 2)
    if not any_size:
        limits.check_pixels(*levels.shape[:2])
    if levels.dtype != stored_type(levels) or not levels.flags.aligned:
        levels = packed(levels, stored_type(levels))
    acquisition = image.acquisition.stating(
        channels=3 if levels.ndim == 3 else None, bits=bits_of(levels.dtype)
    )
    return Photograph(levels, acquisition, mask_of(image.mask, levels.shape[:2]))


def as_source(source: Any, known: Known = None, **stated: Any) -> Photograph | Capture | Surface:
    """What the core's models take: a capture or a surface as it is, and all else `as_photograph`."""
    return source if isinstance(source, Capture | Surface) else as_photograph(source, known, **stated)


def of_array(dtype: np.dtype[Any], known: Known, **stated: Any) -> Acquisition:
    """What the levels of an array mean. Floats are linear, since that is what rakelight itself gives."""
    bits, choices = bits_of(dtype), _listed(known)
    usual = Acquisition(*_core.acquisition_of_array(choices, bits))
    is_of_other_depth = bits == 8 and usual.bits is None and stated.get("response") is None
    if is_of_other_depth and usual.response != _at_depth(choices, bits).response:
        warn(
            "an 8-bit array is read as linear, since the model's sRGB photographs had more bits; "
            "if it is sRGB too, give it as a Photograph that says so"
        )
    return usual.stating(**stated)


def as_file(path: str | os.PathLike[str], known: Known, **stated: Any) -> PhotographFile:
    """A file that is not read yet, with what its levels mean."""
    if Path(path).is_dir():
        raise InputError(f"{path}: is a folder; read a capture with load_capture, or list its photographs")
    header = read_single_header(as_path(path))
    usual = _at_depth(known, bits_of(header.dtype)) if known else usual_acquisition(path)
    return PhotographFile(header, usual.stating(**stated))


def _at_depth(known: Acquisition | Sequence[Acquisition], bits: int) -> Acquisition:
    return Acquisition(*_core.acquisition_at_depth(_listed(known), bits))


def _listed(known: Known) -> Sequence[Acquisition]:
    return [known] if isinstance(known, Acquisition) else known or []
