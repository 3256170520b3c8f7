"""The one reader of images."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import limits
from ..arrays import Array, Floats, empty, encoding_of, linear
from ..data.acquisition import Acquisition, bits_of
from ..data.colour import write_luminance
from ..data.photograph import Photograph
from ..data.white_level import with_white_level
from ..errors import InputError, about
from .atomic import PathLike, as_path
from .image_headers import Header, library, opened, read_header, read_single_header

__all__ = [
    "RELIT",
    "RESULT",
    "SUFFIXES",
    "Header",
    "PhotographFile",
    "library",
    "linear_luminance",
    "load_image",
    "read_channels",
    "read_header",
    "read_levels",
    "read_photograph",
    "read_single_header",
    "usual_acquisition",
]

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
"""Of the formats that are both read and written."""
_BAND_BYTES = 2**21
_BANDED_FORMATS = ("bmp", "jpeg", "png", "tiff")
"""Those in which large photographs come, and which can be read row after row."""
_FLOAT_HEADROOM = 2.0
"""Floats that stay below this have their white at 1."""
RESULT, RELIT = "rakelight", "rakelight relight"
"""The Software tags of what rakelight writes, by which a folder's photographs are told from its outputs."""


def read_channels(header: Header, channels: tuple[int, ...], page: int | None = None) -> Array:
    """(H, W, channels) in the file's own type, of `page` or else the first."""
    with about(header.path):
        _check_room(header)
    page, first, last = header.pages[0] if page is None else page, min(channels), max(channels)
    with opened(header.path) as file:
        stored = (
            file.spec_dimensions(page).format
            if len(header.pages) == 1
            else _type_of_pages(file, header, page)
        )
        values = _read_page(file, header, page, range(first, last + 1), stored)
    return _chosen(values, channels)


def _chosen(values: Array, channels: tuple[int, ...]) -> Array:
    """From values that have all the channels from the lowest of these to the highest."""
    first, last = min(channels), max(channels)
    in_order = channels == tuple(range(first, last + 1))
    return values if in_order else values[..., [channel - first for channel in channels]]


def _read_page(file: Any, header: Header, page: int, channels: range, stored: Any) -> Array:
    whole = None
    for top, band in _bands(file, header, page, channels, stored, range(header.shape[0])):
        if len(band) == header.shape[0]:
            return band
        whole = empty((header.shape[0], *band.shape[1:]), band.dtype) if whole is None else whole
        whole[top : top + len(band)] = band
    assert whole is not None
    return whole


def _bands(
    file: Any, header: Header, page: int, channels: range, stored: Any, rows: range
) -> Iterator[tuple[int, Array]]:
    """The first row and the values of each band that holds some of the `rows`.

    The library copies whatever it has read, and holds the GIL for that. So large pages go in bands.
    """

    def checked(values: Array | None, height: int) -> Array:
        # A truncated JPEG gives pixels too, and only the error tells.
        if file.has_error or values is None or values.shape != (height, header.shape[1], len(channels)):
            raise InputError("is truncated or damaged; copy it again")
        return values

    spec, length = file.spec_dimensions(page), header.shape[0]
    wanted = channels.start, channels.stop, stored
    is_large = header.size > _BAND_BYTES and header.format in _BANDED_FORMATS
    if not is_large or file.spec(page, 0).get_string_attribute("planarconfig") == "separate":
        _check_room(header)
        yield 0, checked(file.read_image(page, 0, *wanted), length)
        return
    tile = max(spec.tile_height, 1)
    height = max(length * _BAND_BYTES // header.size // tile, 1) * tile
    for top in range(rows.start // height * height, rows.stop, height):
        down = spec.y + top, spec.y + min(top + height, length)
        if spec.tile_width:
            band = file.read_tiles(page, 0, spec.x, spec.x + spec.width, *down, 0, 1, *wanted)
        else:
            band = file.read_scanlines(page, 0, *down, 0, *wanted)
        yield top, checked(band, down[1] - down[0])


def _check_room(header: Header) -> None:
    limits.check_pixels(*header.shape)
    limits.check_memory(2 * header.size, str(header.path))


def _type_of_pages(file: Any, header: Header, page: int) -> Any:
    first, this = (file.spec_dimensions(each) for each in (header.pages[0], page))
    if (first.format, first.nchannels) != (this.format, this.nchannels):
        raise InputError(f"page {page + 1} differs from the first in depth or channels; save them alike")
    return this.format


def read_levels(header: Header, page: int | None = None) -> Array:
    """(H, W, 1 or 3) levels of `header.dtype`, in the sensor's order, with zero as black."""
    return _as_levels(read_channels(header, header.planes, page), header)


def _as_levels(levels: Array, header: Header) -> Array:
    if levels.dtype == np.int16:
        return np.maximum(levels, 0).view(np.uint16)
    if levels.dtype != header.dtype:
        return levels.astype(np.float32)
    return np.invert(levels, out=levels) if header.inverted else levels


def linear_luminance(levels: Array, response: str, white_level: float | None) -> Floats:
    """Of (H, W, 1 or 3) levels."""
    write_luminance(levels, encoding_of(levels.dtype, response, white_level), out := empty(levels.shape[:2]))
    return out


def read_photograph(path: PathLike, known: Acquisition) -> Photograph:
    """The levels as they are stored, and what they mean, given what is `known`."""
    return PhotographFile(read_single_header(as_path(path)), known).read()


@dataclass(frozen=True)
class PhotographFile:
    """A photograph that is not read yet. One from a line-scan camera may be too long to read whole."""

    header: Header
    acquisition: Acquisition
    """What is known beforehand."""

    def read(self) -> Photograph:
        """All of it."""
        return _photograph(read_levels(self.header), self.header, self.acquisition)

    def bands(self, rows: range | None = None) -> Iterator[Photograph]:
        """These `rows`, or all, a few megabytes at a time."""
        header, rows = self.header, rows or range(self.header.shape[0])
        page, channels = header.pages[0], range(min(header.planes), max(header.planes) + 1)
        with opened(header.path) as file:
            for top, band in _bands(file, header, page, channels, file.spec_dimensions(page).format, rows):
                band = _chosen(band[max(rows.start - top, 0) : rows.stop - top], header.planes)
                yield _photograph(_as_levels(band, header), header, self.acquisition)

    def lines(self, rows: range) -> Photograph:
        """These `rows`, in one piece."""
        bands = list(self.bands(rows))
        return replace(bands[0], levels=np.concatenate([band.levels for band in bands]))


def _photograph(levels: Array, header: Header, known: Acquisition) -> Photograph:
    acquisition = replace(
        known,
        white_level=header.as_read(known.white_level),
        channels=header.channels,
        bits=bits_of(header.dtype),
    )
    if levels.dtype.kind == "f" and (known.white_level or 0) >= 255 and not (levels > _FLOAT_HEADROOM).any():
        acquisition = replace(acquisition, white_level=None)  # that was for the camera's integer files
    elif not header.declared_white:
        acquisition = with_white_level(levels, acquisition)
    return Photograph(levels[..., 0] if header.channels == 1 else levels, acquisition)


def usual_response(header: Header) -> str:
    """That of `usual_acquisition`."""
    curved = header.is_tagged_srgb or (header.dtype == np.uint8 and header.profile is None)
    return "srgb" if curved else "linear"


def usual_acquisition(path: PathLike) -> Acquisition:
    """What a lone photograph most likely holds, when nothing is stated.

    A file of 8 bits is sRGB unless its profile says linear. Others are linear unless they are tagged as sRGB.
    """
    header = read_single_header(as_path(path))
    acquisition = Acquisition(usual_response(header), channels=header.channels)
    if header.dtype != np.uint16 or header.declared_white or header.profile is not None:
        return acquisition
    return with_white_level(read_levels(header), acquisition, guess=True)


def load_image(path: PathLike, response: str, white_level: float | None = None) -> Floats:
    """One photograph as (H, W) linear luminance, with white at 1.

    Args:
        path: The image file.
        response: "linear" or "srgb". One photograph cannot tell which it is.
        white_level: The stored level of white, such as 4095. By default it is the top of the file's range,
            unless the photograph is saturated at 10, 12 or 14 bits.

    Example:
        >>> from PIL import Image
        >>> Image.new("L", (48, 32), 188).save("grey.png")
        >>> round(float(load_image("grey.png", "srgb").mean()), 2)
        0.5
    """
    photograph = read_photograph(path, Acquisition(response, white_level))
    levels, acquisition = photograph.levels, photograph.acquisition
    if levels.ndim == 3:
        levels = linear_luminance(levels, acquisition.response, acquisition.white_level)
        acquisition = Acquisition()
    return linear(levels, acquisition.response, acquisition.white_level)
