"""Painted labels as people's tools save them: numbered pixels, flat colours, or LabelMe's shapes."""

from __future__ import annotations

import zlib
from pathlib import Path

import numpy as np

from .. import limits
from ..arrays import Array, Mask
from ..errors import InputError, about, warn
from .atomic import PathLike, as_path
from .images import Header, read_channels, read_levels, read_single_header
from .masks import opaque_part, solid_part

_SAME_COLOUR = 16
"""Levels out of 255, in any channel, by which rounding at a soft edge may change a paint."""
_FEWEST_SOLID = 8
"""Pixels inside a paint's strokes. Where two soft strokes cross, a blend may have a few."""
_LEAST_FLAT = 0.5
"""The share of the painted pixels that must have one of the flat colours."""
_MOST_THIN_CLASSES = 16
"""More grey levels than this with no inside are soft edges, and not classes."""
_SPECK = 20
"""Pixels of a mark that is too small to be meant."""
_WHITE = 0xFFFFFF


def read_labels(path: PathLike, shape: tuple[int, ...]) -> tuple[Array, list[str] | None]:
    """(H, W) int32 labels with 0 unpainted, for photographs of `shape`, and the names of 1, 2, ... if any.

    A grey or indexed image keeps its numbers and has no names. Colours are named like "#ff8000".
    """
    file = as_path(path)
    names: list[str] | None
    with about(path):
        if file.suffix.casefold() == ".json":
            from .labelme import read_labelme

            labels, names = read_labelme(file, tuple(shape))
        elif (wide := _wide_integers(file)) is not None:
            _check_size(wide.shape, tuple(shape))
            labels, names = _numbered(wide), None
        else:
            labels, names = _read_image(read_single_header(file), tuple(shape))
        if not labels.any():
            raise InputError("has nothing painted on it; 0, black or transparent is unpainted")
        if (count := len(np.unique(labels[labels > 0]))) > limits.CLASSES:
            raise InputError(f"has {count} labels, and the limit is {limits.CLASSES}; is it a photograph?")
        return labels.astype(np.int32), names


def _check_size(found: tuple[int, ...], shape: tuple[int, ...]) -> None:
    if found != shape:
        raise InputError(
            f"is {' x '.join(map(str, found[::-1]))}, and the photographs are {shape[1]} x {shape[0]}; "
            "save the whole layer, neither scaled nor cropped"
        )


def _wide_integers(path: Path) -> Array | None:
    """The pixels of a TIFF of 64-bit integers, which napari writes and OpenImageIO cannot read."""
    if path.suffix.casefold() not in (".tif", ".tiff"):
        return None
    import tifffile

    try:
        with tifffile.TiffFile(path) as file:
            series = file.series[0]
            if series.dtype not in (np.int64, np.uint64):
                return None
            limits.check_memory(series.nbytes, "the labels")
            return series.asarray().squeeze()
    except (ValueError, IndexError, zlib.error):  # the usual reader names the cause
        return None


def _read_image(header: Header, shape: tuple[int, ...]) -> tuple[Array, list[str] | None]:
    _check_size(header.shape, shape)
    if header.format == "jpeg":
        raise InputError("is a JPEG, whose compression blurs labels; save it as PNG")
    if header.channels == 3 and (indices := _palette_indices(header.path)) is not None:
        return _numbered(indices), None
    painted = opaque_part(header)
    values = read_channels(header, header.planes)
    if painted is None and (values == values[..., :1]).all():
        return _numbered(values[..., 0]), None
    return _coloured(_packed_colours(read_levels(header)), painted, header.path)


def _palette_indices(path: Path) -> Array | None:
    """None unless the file is indexed with 0 as its background. OpenImageIO gives only the colours."""
    from PIL import Image

    try:
        with Image.open(path) as image:
            if image.mode != "P":
                return None
            clear = image.info.get("transparency", 0)
            # A paint program's palette is in no order, and holds the blends of its soft edges.
            only_zero = clear == 0 or (isinstance(clear, bytes) and clear.rstrip(b"\xff") in (b"", b"\0"))
            return np.asarray(image) if only_zero else None
    except (OSError, Image.DecompressionBombError):  # a format or a size that only OpenImageIO reads
        return None


def _numbered(values: Array) -> Array:
    if not (np.isfinite(values) & (values >= 0) & (values < 2**31) & (values == np.round(values))).all():
        raise InputError("holds values that are not whole numbers from 0; save the labels, not probabilities")
    values = values.astype(np.int32)
    thin = np.setdiff1d(values[values > 0], values[solid_part(values)])
    if len(thin) <= _MOST_THIN_CLASSES:
        return values
    flat = np.where(np.isin(values, thin), 0, values)
    _check_flat(flat, values > 0)
    return flat


def _packed_colours(levels: Array) -> Array:
    """(H, W) of 0xRRGGBB."""
    white = np.iinfo(levels.dtype).max if levels.dtype.kind == "u" else 1
    eight_bits = np.rint(np.clip(np.nan_to_num(levels) * np.float32(255 / white), 0, 255)).astype(np.int32)
    red, green, blue = np.moveaxis(np.broadcast_to(eight_bits, (*levels.shape[:2], 3)), 2, 0)
    return red << 16 | green << 8 | blue


def _apart(colours: Array, other: int) -> Array:
    """The largest difference in any channel."""
    return np.max([abs((colours >> shift & 255) - (other >> shift & 255)) for shift in (16, 8, 0)], axis=0)


def _coloured(colours: Array, painted: Mask | None, path: Path) -> tuple[Array, list[str]]:
    """Each flat colour is a class. Blends between them are left unpainted."""
    if painted is None:  # a flattened layer: its background is black or white
        background = max((0, _WHITE), key=lambda colour: np.count_nonzero(colours == colour))
        painted = _apart(colours, background) > _SAME_COLOUR
    solid, counts = np.unique(
        colours[painted & solid_part(np.where(painted, colours, -1))], return_counts=True
    )
    paints: list[int] = []
    for k in np.argsort(-counts, kind="stable")[: limits.CLASSES]:
        if counts[k] >= _FEWEST_SOLID and (_apart(np.array(paints, int), solid[k]) > _SAME_COLOUR).all():
            paints.append(int(solid[k]))
    paints.sort()
    seen, where = np.unique(colours[painted], return_inverse=True)
    label_of_seen, nearest = np.zeros(len(seen), np.int32), np.full(len(seen), _SAME_COLOUR + 1)
    for label, paint in enumerate(paints, 1):
        apart = _apart(seen, paint)
        label_of_seen[apart < nearest] = label
        nearest = np.minimum(nearest, apart)
    labels = np.zeros(colours.shape, np.int32)
    labels[painted] = label_of_seen[where]
    _check_flat(labels, painted)
    _name_lost_strokes(labels, painted, path)
    return labels, [f"#{paint:06x}" for paint in paints]


def _check_flat(labels: Array, painted: Mask) -> None:
    if np.count_nonzero(labels) < _LEAST_FLAT * np.count_nonzero(painted):
        raise InputError(
            "is not painted in flat colours; save the layer of strokes alone, without the photograph, "
            "and make them about 12 pixels wide"
        )


def _name_lost_strokes(labels: Array, painted: Mask, path: Path) -> None:
    from scipy import ndimage

    strokes, count = ndimage.label(painted, np.ones((3, 3)))
    lost = np.bincount(strokes[painted], minlength=count + 1) > _SPECK
    lost[strokes[labels > 0]] = False
    if lost.any():
        row, column = np.argwhere(strokes == lost.argmax())[0]
        warn(f"{path}: left out {lost.sum()} strokes that are too thin, such as at x {column}, y {row}")
