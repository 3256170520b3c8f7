"""What an image file holds, found before any pixel is read: which page and channels are the photograph."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from .. import limits
from ..errors import InputError, about

RAW_SUFFIXES = frozenset(
    ".3fr .arw .cr2 .cr3 .crw .dng .iiq .nef .nrw .orf .pef .raf .raw .rw2 .srw".split()  # noqa: SIM905
)
CONVERT_RAW = "convert it to a linear 16-bit TIFF first, as with dcraw -4 -T"

# Values of TIFF's PhotometricInterpretation, and a bit of its NewSubfileType.
_ZERO_IS_WHITE, _ZERO_IS_BLACK = 0, 1
_LAB = (8, 9, 10)
_RAW = (32803, 34892)
_PREVIEW = 1
_EXIF_ORIENTATION, _EXIF_SOFTWARE = 274, 305
_BYTES = np.dtype(np.uint8)
_LINEAR_PROFILE = re.compile(r"linear|g10\b|gamma[ =]*1(\.0+)?\b(?!\.)", re.I)
_PNM_HEADER = re.compile(rb"P[2356](?:(?:\s|#[^\n]*\n)+(\d+)){3}")
_PNM_HEADER_BYTES = 4096
_LONGEST_FRAME = 2
"""Times its width. What is longer may be from a line-scan camera."""
_TYPES = {"uint8": "u1", "uint16": "u2", "int16": "u2"}


@dataclass(frozen=True)
class Header:
    """One image file."""

    path: Path
    shape: tuple[int, int]
    channels: int
    """Of the photograph: 1 or 3."""
    dtype: np.dtype[Any] = _BYTES
    """That the levels are read in: uint8, uint16 or float32."""
    pages: tuple[int, ...] = (0,)
    """The sub-images of the full size."""
    software: str = ""
    format: str = ""
    """OpenImageIO's name for it, such as "jpeg"."""
    planes: tuple[int, ...] = (0,)
    """Where the photograph's channels are among the file's."""
    alpha: int | None = None
    profile: str | None = None
    """The description of its ICC profile; None if it has none."""
    has_srgb_chunk: bool = False
    """Of a PNG of 16 bits. In one of 8 it says nothing new."""
    orientation: int = 1
    """The Exif tag: 1 if viewers show the pixels as they are stored."""
    inverted: bool = False
    """Whether the library gives levels in which zero is white."""
    declared_white: int | None = None
    """Of a file that declares a smaller range than its type's. The library stretches that to the type's."""

    @property
    def size(self) -> int:
        """Bytes of one page's levels."""
        return self.shape[0] * self.shape[1] * self.channels * self.dtype.itemsize

    @property
    def is_tagged_srgb(self) -> bool:
        """Whether it has an ICC profile that does not call itself linear, or else PNG's sRGB chunk."""
        return self.has_srgb_chunk if self.profile is None else not _LINEAR_PROFILE.search(self.profile)

    def as_read(self, stated_white: float | None) -> float | None:
        """A white level that is stated in the file's own units, in the units that its levels are read in."""
        if stated_white is None or self.dtype.kind != "u":
            return stated_white
        top = np.iinfo(self.dtype).max
        if self.declared_white and stated_white <= self.declared_white:
            return stated_white * top / self.declared_white
        # A white that the type cannot reach was stated for deeper files.
        return stated_white if stated_white <= top + 1 else None


@cache
def library() -> Any:
    """OpenImageIO, imported when it is first needed."""
    import OpenImageIO

    # Files are spread over the cores instead. Its own pools would hang after a fork.
    OpenImageIO.attribute("threads", 1)
    OpenImageIO.attribute("exr_threads", -1)
    # A line-scan image may have any length. Our own limits hold for whatever is read whole.
    OpenImageIO.attribute("limits:resolution", 0)
    OpenImageIO.attribute("limits:imagesize_MB", 0)
    return OpenImageIO


def _as_stored() -> Any:
    """Not cached: Qt would keep it past the exit, and the library would print a report of leaks."""
    options = library().ImageSpec()
    options["oiio:UnassociatedAlpha"], options["oiio:reorient"] = 1, 0
    return options


@contextmanager
def opened(path: Path) -> Iterator[Any]:
    """The library's reader of a file. A refusal within names the file."""
    with about(path):
        if not path.is_file() or not path.stat().st_size:
            path.stat()  # says so if it is missing
            raise InputError("is a folder, not an image" if path.is_dir() else "is empty; copy it again")
        if not str(path).isprintable() and str(path) != str(path).encode(errors="replace").decode():
            raise InputError("has a name that is not UTF-8; rename it")
        if path.suffix.casefold() in RAW_SUFFIXES:
            raise InputError(f"is a camera's raw file; {CONVERT_RAW}")
        file = library().ImageInput.open(str(path), _as_stored())
        if file is None:
            library().geterror()
            raise InputError(
                "is not an image that can be read, or is damaged; use PNG, TIFF, JPEG, BMP or EXR, "
                "and TIFF for one of over 65,000 lines"
            )
        try:
            yield file
        finally:
            file.close()
            file.geterror()


def read_header(path: Path) -> Header:
    """Refuses a file that holds no photograph, or one past the limits."""
    if path.suffix.casefold() in (".jpg", ".jpeg") and (header := _jpeg_header(path)):
        return header
    with opened(path) as file:
        pages, spec = _full_pages(file)
        if min(spec.height, spec.width, spec.nchannels) < 1 or spec.depth != 1 or spec.deep:
            raise InputError("is not a flat image with pixels in it")
        # A line-scan image is read in bands, so its length counts only where it is read whole.
        limits.check_pixels(min(spec.height, _LONGEST_FRAME * spec.width), spec.width)
        photometric = spec.get_int_attribute("tiff:PhotometricInterpretation", -1)
        if photometric in _RAW:
            raise InputError(f"is a camera's raw file, or a Bayer mosaic; {CONVERT_RAW}")
        if photometric in _LAB:
            raise InputError("holds Lab colour; save it as RGB or grey")
        planes = _exr_planes(spec) if file.format_name() == "openexr" else _planes(spec, photometric)
        dtype = np.dtype(_TYPES.get(str(spec.format), "f4"))
        # The library itself inverts only levels of 8 bits or fewer.
        inverted = photometric == _ZERO_IS_WHITE and dtype != np.uint8
        if inverted and str(spec.format) != "uint16":
            raise InputError(
                "says that zero is white, and has no level for black; save it with zero as black"
            )
        has_profile = spec.extra_attribs.contains("ICCProfile")
        return Header(
            path=path,
            shape=(spec.height, spec.width),
            channels=len(planes),
            dtype=dtype,
            pages=pages,
            software=_text(spec, "Software"),
            format=file.format_name(),
            planes=planes,
            alpha=spec.alpha_channel if spec.alpha_channel > 0 else None,
            profile=_text(spec, "ICCProfile:profile_description") if has_profile else None,
            has_srgb_chunk=file.format_name() == "png" and dtype == np.uint16 and _has_srgb_chunk(path),
            orientation=spec.get_int_attribute("Orientation", 1),
            inverted=inverted,
            declared_white=_declared_white(path, file.format_name(), spec, dtype),
        )


def _has_srgb_chunk(png: Path) -> bool:
    """From Pillow, since OpenImageIO calls every PNG sRGB."""
    from PIL.PngImagePlugin import PngImageFile

    try:
        with PngImageFile(png) as image:
            return "srgb" in image.info
    except (OSError, SyntaxError, ValueError):  # a damaged file is reported when its pixels are read
        return False


def _jpeg_header(path: Path) -> Header | None:
    """From Pillow, since OpenImageIO decodes all of a progressive JPEG to open it. None if it is no JPEG."""
    from PIL.JpegImagePlugin import JpegImageFile

    if not path.is_file():
        return None
    try:
        with JpegImageFile(path) as image:
            tags = image.getexif() if "exif" in image.info else {}
    except (OSError, SyntaxError, ValueError, struct.error):
        return None
    with about(path):
        limits.check_pixels(image.height, image.width)
    planes = (0,) if image.mode == "L" else (0, 1, 2)
    orientation = tags.get(_EXIF_ORIENTATION)
    return Header(
        path,
        (image.height, image.width),
        len(planes),
        software=str(tags.get(_EXIF_SOFTWARE, "")),
        format="jpeg",
        planes=planes,
        orientation=orientation if isinstance(orientation, int) else 1,
    )


def read_single_header(path: Path) -> Header:
    """Of a file that must hold one image."""
    header = read_header(path)
    if len(header.pages) > 1:
        raise InputError(f"{path}: has {len(header.pages)} pages, where one image is wanted; split it")
    return header


def _text(spec: Any, name: str) -> str:
    try:
        return spec.get_string_attribute(name)
    except UnicodeDecodeError:
        return ""


def _full_pages(file: Any) -> tuple[tuple[int, ...], Any]:
    """The pages of the largest size, and the first one's description. Smaller ones are thumbnails."""
    specs = [file.spec(0, 0)]
    # A camera's JPEG may carry previews and gain maps as further pages.
    if file.format_name() != "jpeg":
        while len(specs) <= 2 * limits.LIGHTS and file.seek_subimage(len(specs), 0):
            specs.append(file.spec(len(specs), 0))
    sizes = {
        page: (spec.height * spec.width, spec.width)
        for page, spec in enumerate(specs)
        if not spec.get_int_attribute("tiff:subfiletype", 0) & _PREVIEW
    }
    if not sizes:
        raise InputError(f"shows only a preview, as a camera's raw file does; {CONVERT_RAW}")
    largest = max(sizes.values())
    pages = tuple(page for page, size in sizes.items() if size == largest)
    return pages, specs[pages[0]]


def _planes(spec: Any, photometric: int) -> tuple[int, ...]:
    besides_alpha = spec.nchannels - (spec.alpha_channel > 0)
    if photometric in (_ZERO_IS_WHITE, _ZERO_IS_BLACK) and besides_alpha > 1:
        raise InputError(
            f"has {spec.nchannels} grey channels, so which is the photograph is not known; "
            "save it as grey or RGB, with a page or a file for each light"
        )
    return (0, 1, 2) if besides_alpha >= 3 else (0,)


def _exr_planes(spec: Any) -> tuple[int, ...]:
    """EXR channels have names, and renderers add depth, normals and other layers."""
    names = list(spec.channelnames)
    layers = [name[:-1] for name in names if name == "R" or name.endswith(".R")]
    layers = [layer for layer in layers if {layer + "G", layer + "B"} <= set(names)]
    layers = [layer for layer in layers if layer == "" or layer.endswith("Combined.")] or layers
    if "" not in layers and "Y" in names and "X" not in names:
        return (names.index("Y"),)
    if "" in layers or len(layers) == 1:
        return tuple(names.index(min(layers, key=len) + colour) for colour in "RGB")
    others = [k for k, name in enumerate(names) if not re.search(r"(^|\.)[AZ]$|depth|alpha", name, re.I)]
    if len(others) != 1:
        raise InputError(
            f"has the channels {', '.join(names[:8])}, so which is the photograph is not known; "
            "save it with R, G and B, or Y"
        )
    return (others[0],)


def _declared_white(path: Path, file_format: str, spec: Any, dtype: np.dtype[Any]) -> int | None:
    if dtype.kind != "u":
        return None
    white = 2 ** spec.get_int_attribute("oiio:BitsPerSample", 8 * dtype.itemsize) - 1
    if file_format == "pnm":  # the library does not pass on the header's highest level
        with path.open("rb") as file:
            match = _PNM_HEADER.match(file.read(_PNM_HEADER_BYTES))
        white = int(match[1]) if match else white
    return white if 0 < white < np.iinfo(dtype).max else None
