"""Images into files, with every byte accounted for."""

from __future__ import annotations

import io
import os
from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import numpy as np

from ..arrays import Array, packed
from ..errors import InputError
from .atomic import PathLike, as_path, real_path, replacing, write_bytes
from .images import RESULT, SUFFIXES, library

_PNG_COMPRESSION, _PNG_ROW_FILTER = 1, 16
"""The cheapest that still compress: these files are written for every frame."""
_JPEG_QUALITY = 98
_EXIF_SOFTWARE = 305
_TIFF = (".tif", ".tiff")
_ENDINGS = {".png": b"IEND\xaeB`\x82", ".tga": b"TRUEVISION-XFILE.\0"}
"""The last bytes of the formats whose readers do not miss them."""


def check_name(path: Path) -> None:
    """OpenImageIO takes only names that are text."""
    name = str(real_path(path))
    if path.suffix.casefold() in SUFFIXES and name != name.encode(errors="replace").decode():
        raise InputError(f"{path}: has a name or a folder that is not UTF-8; write somewhere else")


def check_output(path: PathLike) -> str:
    """The suffix of an image that is to be written."""
    if (suffix := as_path(path).suffix.casefold()) not in SUFFIXES:
        raise InputError(f"{path}: its suffix names no image format; end it with .png, .tif, .jpg or .exr")
    check_name(as_path(path))
    return suffix


def write_image(path: PathLike, pixels: Array, software: str | None = RESULT, srgb: bool = False) -> None:
    """Writes (H, W) or (H, W, channels) levels of uint8, uint16 or float32, as they are.

    The file says nothing of what its levels mean, unless they are light that is encoded as `srgb`.
    """
    if check_output(path) in (".jpg", ".jpeg"):
        write_bytes(path, _jpeg(pixels, software))
        return
    write_bands(path, len(pixels), [pixels], software, srgb)


def write_bands(
    path: PathLike, rows: int, bands: Iterable[Array], software: str | None = RESULT, srgb: bool = False
) -> None:
    """`write_image` for `rows` that are made a band at a time, from the top. It does not write JPEG."""
    oiio, suffix = library(), check_output(path)
    rest = (packed(np.atleast_3d(band), band.dtype) for band in bands)
    first = next(rest)
    _, columns, channels = first.shape
    spec = oiio.ImageSpec(columns, rows, channels, first.dtype.name.replace("float32", "float"))
    spec["png:compressionLevel"], spec["png:filter"] = _PNG_COMPRESSION, _PNG_ROW_FILTER
    spec["oiio:UnassociatedAlpha"] = 1
    if suffix == ".png":
        spec["oiio:ColorSpace"] = "sRGB" if srgb else "unknown"
    if suffix in _TIFF:
        spec["compression"] = "none"
    if software:
        spec["Software"] = software
    with replacing(path) as draft:
        file = oiio.ImageOutput.create(str(draft))
        if file is None:
            raise OSError(oiio.geterror())
        written, top = file.open(str(draft), spec), 0
        for band in chain([first], rest):
            written = written and file.write_scanlines(top, top + len(band), 0, band)
            top += len(band)
        closed, reason = file.close(), file.geterror()
        # OpenImageIO's writers report success on a full disk.
        if not (written and closed and _is_whole(draft, rows * first[0].nbytes)):
            raise OSError(" ".join(reason.split()) or "it was cut short; the disk may be full")


def _jpeg(levels: Array, software: str | None) -> bytes:
    """Encoded in memory, since on a full disk OpenImageIO's JPEG writer ends the process."""
    from PIL import Image

    exif, file = Image.Exif(), io.BytesIO()
    exif[_EXIF_SOFTWARE] = software or ""
    Image.fromarray(levels).save(file, "JPEG", quality=_JPEG_QUALITY, exif=exif)
    return file.getvalue()


def has_its_ending(path: Path) -> bool:
    """False for a file that can be read without its last bytes, and lacks them."""
    with path.open("rb") as file:
        ending = _ENDINGS.get(path.suffix.casefold(), b"")
        file.seek(max(file.seek(0, os.SEEK_END) - len(ending), 0))
        return file.read() == ending


def _is_whole(path: Path, pixel_bytes: int) -> bool:
    suffix = path.suffix.casefold()
    if not has_its_ending(path):
        return False
    if suffix in _TIFF:  # its pixels are not compressed, and its directory comes after them
        return path.stat().st_size > pixel_bytes and _decodes(path, last_row_only=True)
    return _checksums_hold(path) if suffix == ".png" else _decodes(path)


def _checksums_hold(png: Path) -> bool:
    """Far quicker than decoding."""
    from PIL.PngImagePlugin import PngImageFile

    try:
        with PngImageFile(png) as image:
            image.verify()
    except (OSError, SyntaxError):
        return False
    return True


def _decodes(path: Path, last_row_only: bool = False) -> bool:
    oiio = library()
    file = oiio.ImageInput.open(str(path))
    if file is None:
        oiio.geterror()
        return False
    pixels = (
        file.read_scanline(file.spec().height - 1, 0, "unknown")
        if last_row_only
        else file.read_image("unknown")
    )
    file.close()
    return not file.geterror() and pixels is not None
