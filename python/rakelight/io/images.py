"""The one reader of images."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from .. import limits
from ..arrays import Array, Floats, empty, encoding_of, linear
from ..data.acquisition import Acquisition
from ..data.colour import write_luminance
from ..data.photograph import Photograph
from ..errors import InputError, about
from .atomic import PathLike, as_path

SUFFIXES = frozenset(
    {
        ".png",
        ".tif",
        ".tiff",
        ".bmp",
        ".jpg",
        ".jpeg",
        ".pgm",
        ".ppm",
        ".pnm",
        ".pfm",
        ".exr",
        ".hdr",
        ".webp",
        ".tga",
    }
)
RESULT, RELIT = "rakelight", "rakelight relight"
"""The Software tags of what rakelight writes, by which a folder's photographs are told from its outputs."""


@dataclass(frozen=True)
class Header:
    path: Path
    shape: tuple[int, int]
    channels: int
    """1 or 3; alpha is not read."""
    dtype: np.dtype[Any]
    pages: tuple[int, ...]
    """The sub-images of the full size."""
    software: str

    @property
    def size(self) -> int:
        return self.shape[0] * self.shape[1] * self.channels * self.dtype.itemsize


@cache
def library() -> Any:
    import OpenImageIO

    # Files are spread over the cores instead. Its own pools would hang after a fork.
    OpenImageIO.attribute("threads", 1)
    OpenImageIO.attribute("exr_threads", -1)
    return OpenImageIO


@contextmanager
def _opened(path: Path) -> Iterator[Any]:
    oiio = library()
    with about(path):
        if not path.stat().st_size or not path.is_file():
            raise InputError("is a folder, not an image" if path.is_dir() else "is empty; copy it again")
        if not str(path).isprintable() and str(path) != str(path).encode(errors="replace").decode():
            raise InputError("has a name that is not UTF-8; rename it")
        options = oiio.ImageSpec()
        options["oiio:UnassociatedAlpha"], options["oiio:reorient"] = 1, 0
        file = oiio.ImageInput.open(str(path), options)
        if file is None:
            oiio.geterror()
            raise InputError(
                "is not an image that can be read, or is damaged; use PNG, TIFF, JPEG, BMP or EXR"
            )
        try:
            yield file
        finally:
            file.close()
            file.geterror()


def read_header(path: Path) -> Header:
    with _opened(path) as file:
        spec, pages = file.spec(), [0]
        shape = (spec.height, spec.width)
        if min(*shape, spec.nchannels) < 1 or spec.depth != 1 or spec.deep:
            raise InputError("is not a flat image with pixels in it")
        limits.check_pixels(*shape)
        dtype = np.dtype({"uint8": "u1", "uint16": "u2"}.get(str(spec.format), "f4"))
        channels, page = 3 if spec.nchannels >= 3 else 1, 1
        try:
            software = spec.get_string_attribute("Software")
        except UnicodeDecodeError:
            software = ""
        # A camera's JPEG may carry previews and gain maps as further pages.
        while file.format_name() != "jpeg" and page <= 2 * limits.LIGHTS and file.seek_subimage(page, 0):
            if (file.spec().height, file.spec().width) == shape:
                pages.append(page)
            page += 1
        return Header(path, shape, channels, dtype, tuple(pages), software)


def read_single_header(path: Path) -> Header:
    header = read_header(path)
    if len(header.pages) > 1:
        raise InputError(f"{path}: has {len(header.pages)} pages, where one image is wanted; split it")
    return header


def read_levels(header: Header, page: int = 0) -> Array:
    """(H, W, channels) as stored, in the sensor's order."""
    limits.check_memory(2 * header.size, str(header.path))
    with _opened(header.path) as file:
        levels = file.read_image(page, 0, 0, header.channels, header.dtype.name.replace("float32", "float"))
        # A truncated JPEG gives pixels too, and only the error tells.
        if file.has_error or levels is None or levels.shape != (*header.shape, header.channels):
            raise InputError("is truncated or damaged; copy it again")
        return levels


def linear_luminance(levels: Array, response: str, white_level: float | None) -> Floats:
    """Of (H, W, 1 or 3) levels."""
    write_luminance(levels, encoding_of(levels.dtype, response, white_level), out := empty(levels.shape[:2]))
    return out


def read_photograph(path: PathLike, known: Acquisition) -> Photograph:
    """The levels as they are stored, and what they mean, given what is `known`."""
    levels = read_levels(read_single_header(as_path(path)))
    return Photograph(
        levels[..., 0] if levels.shape[2] == 1 else levels, known.stating(channels=levels.shape[2])
    )


def load_image(path: PathLike, response: str, white_level: float | None = None) -> Floats:
    """(H, W) linear luminance. One photograph cannot tell whether it is "linear" or "srgb", so say which."""
    photograph = read_photograph(path, Acquisition(response, white_level))
    levels, acquisition = photograph.levels, photograph.acquisition
    if levels.ndim == 3:
        levels = linear_luminance(levels, acquisition.response, acquisition.white_level)
        acquisition = Acquisition()
    return linear(levels, acquisition.response, acquisition.white_level)
