"""The one writer of images."""

from __future__ import annotations

import numpy as np

from ..arrays import Array, packed
from ..errors import InputError
from .atomic import PathLike, as_path, replacing
from .images import RESULT, SUFFIXES, library


def check_output(path: PathLike) -> str:
    """The suffix of an image that is to be written."""
    if (suffix := as_path(path).suffix.casefold()) not in SUFFIXES:
        raise InputError(f"{path}: its suffix names no image format; end it with .png, .tif, .jpg or .exr")
    return suffix


def write_image(path: PathLike, pixels: Array, software: str | None = RESULT) -> None:
    """Writes (H, W) or (H, W, 3) levels of uint8, uint16 or float32, as they are."""
    oiio, suffix = library(), check_output(path)
    pixels = packed(np.atleast_3d(pixels), pixels.dtype)
    spec = oiio.ImageSpec(
        pixels.shape[1], pixels.shape[0], pixels.shape[2], pixels.dtype.name.replace("float32", "float")
    )
    # Cheap compression: these files are written on every frame.
    spec["png:compressionLevel"], spec["png:filter"] = 1, 16
    if suffix in (".tif", ".tiff"):
        spec["compression"] = "none"
    if software:
        spec["Software"] = software
    with replacing(path) as draft:
        file = oiio.ImageOutput.create(str(draft))
        if file is None:
            raise OSError(f"{path}: {oiio.geterror()}")
        written = file.open(str(draft), spec) and file.write_image(pixels)
        if not (file.close() and written):
            raise OSError(f"{path}: could not be written: {file.geterror()}")
