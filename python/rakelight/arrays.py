"""Whatever users pass as an array, made ready for the core."""

from __future__ import annotations

import math
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from . import _core, limits
from .errors import InputError, choice, positive

Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]
Mask: TypeAlias = NDArray[np.bool_]
Labels: TypeAlias = NDArray[np.int16]
Bytes: TypeAlias = NDArray[np.uint8]
Array: TypeAlias = NDArray[Any]
Encoding: TypeAlias = tuple[float, bool]
"""The white level, and whether the response is sRGB."""

RESPONSES = ("linear", "srgb")
_LAYOUTS = {1: "(N,)", 2: "(rows, columns)", 3: "(photographs, rows, columns)"}
_PAGE = 4096
_HUGE_PAGE = 2**21
_LARGE = 8 * _HUGE_PAGE
"""An array of this many bytes starts on a huge page, which spares hundreds of faults on small ones."""
_STORED = tuple(map(np.dtype, "BHfd"))


def real(values: ArrayLike, name: str, ndim: int) -> Array:
    """A non-empty array of real numbers, not copied."""
    try:
        array = np.asarray(values)
    except (ValueError, TypeError) as error:
        raise InputError(f"{name} must be one array, with parts of equal size: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"{name} must hold real numbers, not {array.dtype}")
    if array.ndim != ndim:
        colour = array.ndim == ndim + 1 and array.shape[-1] in (3, 4)
        hint = "; reduce colour to one channel, as load_image does" if colour else ""
        raise InputError(f"{name} has shape {array.shape}, and must be {_LAYOUTS[ndim]}{hint}")
    if not array.size:
        raise InputError(f"{name} is empty: its shape is {array.shape}")
    return array


def grey_or_colour(values: ArrayLike, name: str, ndim: int) -> Array:
    """As `real`, with or without a last axis of red, green and blue. An alpha channel is dropped."""
    if isinstance(values, list | tuple) and ndim == 3:
        types = {str(stored_type(np.asarray(image))) for image in values if hasattr(image, "dtype")}
        if len(types) > 1 and not types <= {"float32", "float64"}:
            raise InputError(f"{name} mix the types {' and '.join(sorted(types))}; convert them to one scale")
    try:
        array = np.asarray(values)
    except (ValueError, TypeError):
        return real(values, name, ndim)  # which names the cause
    if array.ndim == ndim + 1 and array.shape[-1] in (1, 3, 4):
        return (
            real(array[..., 0], name, ndim) if array.shape[-1] == 1 else real(array[..., :3], name, ndim + 1)
        )
    return real(array, name, ndim)


def packed(array: Array, dtype: DTypeLike = np.float32) -> Array:
    """Row-major, aligned and of `dtype`; copied only if it is not."""
    if array.dtype == dtype and array.flags.c_contiguous and array.flags.aligned:
        return array
    result = empty(array.shape, dtype)
    with np.errstate(over="ignore"):
        np.copyto(result, array, casting="unsafe")
    return result


class Realigned:
    """Arrays that come out of a pickle may lie anywhere in its buffer, and the core needs them aligned."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        for name, value in state.items():
            vars(self)[name] = packed(value, value.dtype) if isinstance(value, np.ndarray) else value


def empty(shape: tuple[int, ...], dtype: DTypeLike = np.float32) -> Array:
    """Starts on a page. Just after an input's place in its page, each store would stall the next loads."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    limits.check_memory(size, "the result")
    page = _PAGE if size < _LARGE else _HUGE_PAGE
    room = np.empty(size + page, np.uint8)
    return np.ndarray(shape, dtype, room, -_core.address(room) % page)


def stored_type(array: Array) -> np.dtype[Any]:
    """The type that the core reads `array` in: its own if it is uint8, uint16 or a float."""
    native = array.dtype.newbyteorder("=")
    return native if native in _STORED else np.dtype(np.float32)


def encoding_of(dtype: np.dtype[Any], response: str = "linear", white_level: float | None = None) -> Encoding:
    if white_level is None:
        white_level = float(np.iinfo(dtype).max) if dtype.kind == "u" else 1.0
    return positive("white_level", white_level), choice("response", response, RESPONSES) == "srgb"


def image_argument(
    image: ArrayLike, response: str = "linear", white_level: float | None = None, colour: bool = False
) -> tuple[Array, Encoding]:
    """One image as the core takes it. The core follows strides, so a mapped file stays on disk."""
    array = grey_or_colour(image, "the image", 2) if colour else real(image, "the image", 2)
    limits.check_pixels(*array.shape[:2])
    dtype = stored_type(array)
    if array.dtype != dtype or not array.flags.aligned:
        array = packed(array, dtype)
    return array, encoding_of(dtype, response, white_level)


def linear(image: ArrayLike, response: str = "linear", white_level: float | None = None) -> Floats:
    """The linear luminance of a grey or RGB image."""
    argument = image_argument(image, response, white_level, colour=True)
    _core.decode_image(argument, out := empty(argument[0].shape[:2]))
    return out


def quantised(
    values: Array, dtype: DTypeLike, black: float = 0, white: float = 1, curve: str = "linear"
) -> Array:
    """The nearest uint8 or uint16 levels, spread by the `curve` "linear", "root" or "srgb". NaN is black."""
    _core.quantise(packed(values), (black, white), curve, out := empty(values.shape, dtype))
    return out


def finite_plane(values: ArrayLike, name: str, shape: tuple[int, ...] | None = None) -> Floats:
    plane = packed(real(values, name, 2))
    if shape is not None and plane.shape != shape:
        raise InputError(f"{name} has shape {plane.shape}, and {shape} is needed")
    if not max(-plane.min(), plane.max()) < 1e15:
        raise InputError(f"{name} holds values that are not finite; set them to 0 and mask them out")
    return plane


def mask_of(mask: ArrayLike | None, shape: tuple[int, ...]) -> Mask | None:
    """True inside; None where there is no mask or it covers everything."""
    if mask is None:
        return None
    inside = packed(real(mask, "the mask", 2) > 0, np.bool_)
    if inside.shape != shape:
        raise InputError(f"the mask has shape {inside.shape}, and the images have {shape}")
    if not inside.any():
        raise InputError("the mask leaves no pixel; it must be true, or white, on the sample")
    return None if inside.all() else inside


def intersection(first: Mask | None, second: Mask | None) -> Mask | None:
    """Of two masks, where None is everything."""
    return second if first is None else first if second is None else first & second


def bounds(mask: Mask) -> tuple[slice, slice]:
    """The smallest rectangle around a mask."""
    rows, cols = np.flatnonzero(mask.any(1)), np.flatnonzero(mask.any(0))
    return slice(rows[0], rows[-1] + 1), slice(cols[0], cols[-1] + 1)
