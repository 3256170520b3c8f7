"""Captures from folders and light files."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from .. import _core, limits
from ..arrays import RESPONSES, Array, Mask, empty, encoding_of
from ..data.acquisition import Acquisition
from ..data.capture import Capture
from ..data.colour import LUMINANCE, ChromaSums, stored_as, write_luminance
from ..data.light import directions
from ..data.rig import Rig
from ..data.stack import Stack
from ..errors import InputError, about, choice
from ..stereo.response import SAMPLE, can_tell_response, misfit
from ..tasks import each_result
from .atomic import PathLike, as_path
from .images import linear_luminance, read_levels
from .listing import Listing, Shot, list_capture
from .masks import read_mask
from .rigs import as_rig

T = TypeVar("T")
Progress = Callable[[int, int], object] | None
_HELD_BYTES = 500_000_000
"""Of photographs that wait in colour for the response to be chosen."""
_FEWEST_HELD = 6


def load_capture(
    path: PathLike,
    response: str = "auto",
    *,
    rig: Rig | PathLike | None = None,
    white_level: float | None = None,
    pixel_size: float | None = None,
    leave_out: Iterable[str] = (),
    rotation: int | None = None,
    progress: Progress = None,
) -> Capture:
    """Reads a folder, a light file or a TIFF with a page for each light.

    `response` is "linear", "srgb" or "auto": the rig's, or else the one that fits better. `leave_out` names
    photographs to skip, and `rotation` picks one of a PhoTex sample's. `progress(done, all)` follows the
    files.
    """
    choice("response", response, ("auto", *RESPONSES))
    rig = as_rig(rig)
    if rig:
        response = (rig.response or response) if response == "auto" else response
        white_level = rig.white_level if white_level is None else white_level
    with about(path):
        listing = list_capture(as_path(path), rig, rotation, leave_out)
        _core.check_lights(directions(shot.light for shot in listing.shots if shot.light))
        capture = read_listing(listing, response, white_level, rig, progress)
        return capture.replace(acquisition=capture.acquisition.stating(pixel_size=pixel_size))


def in_threads(work: Callable[[T], Any], items: Sequence[T], progress: Progress = None) -> list[Any]:
    """`work` on every item, on all cores. Decoders release the GIL."""
    results = []
    for result in each_result(work, items):
        results.append(result)
        if progress:
            progress(len(results), len(items))
    return results


def read_listing(
    listing: Listing,
    response: str,
    white_level: float | None,
    rig: Rig | None,
    progress: Progress = None,
) -> Capture:
    shots, first = listing.shots, listing.shots[0].header
    for header in *(shot.header for shot in shots), listing.mask, listing.dark:
        if header and header.shape != first.shape:
            sizes = [f"{each.path.name} is {each.shape[1]} x {each.shape[0]}" for each in (header, first)]
            raise InputError(f"{' and '.join(sizes)}; all images of a capture must be of one size")
    if rig:
        rig.falloff(first.shape)
    limits.check_memory(
        len(shots) * first.shape[0] * first.shape[1] * _kept_type(shots).itemsize
        + 2 * _core.threads() * first.size,
        f"{len(shots)} photographs of {first.shape[1]} x {first.shape[0]}",
    )
    mask = read_mask(listing.mask) if listing.mask else None
    dark = read_levels(listing.dark) if listing.dark else None

    def read_as(response: str, levels: Callable[[int], Array] = lambda k: _read(shots[k])) -> Capture:
        return _assemble(shots, levels, first.shape, mask, dark, response, white_level, rig, progress)

    if response != "auto":
        return read_as(response)
    if not can_tell_response(shot.light for shot in shots if shot.light):
        return read_as(_usual_response(shots))

    area = first.shape[0] * first.shape[1] if mask is None else np.count_nonzero(mask)
    thin = (slice(None, None, max(int(np.sqrt(area / SAMPLE)), 1)),) * 2
    thinned: dict[int, Array] = {}

    def read_and_thin(k: int) -> Array:
        whole = _read(shots[k])
        thinned[k] = whole[thin].copy()
        return whole

    def judge() -> tuple[str, dict[str, float]]:
        judged = sorted(thinned)
        residuals = _compare_responses(
            [shots[k] for k in judged],
            [thinned[k] for k in judged],
            None if mask is None else mask[thin],
            None if dark is None else dark[thin],
            white_level,
            rig and replace(rig, shape=None),
        )
        return min(residuals, key=residuals.__getitem__), residuals

    # Those that fit wait in colour for a first verdict. A part can mislead, so all give the last.
    chosen = _spread(shots, max(_HELD_BYTES // first.size, _FEWEST_HELD))
    # A copy lets the decoder reuse its memory, whose fresh pages are dear.
    held = dict(in_threads(lambda k: (k, read_and_thin(k).copy()), chosen, progress))
    response, residuals = judge()
    capture = read_as(response, lambda k: held.pop(k) if k in held else read_and_thin(k))
    if len(chosen) < len(shots):
        response, residuals = judge()
    if response != capture.response:
        del capture  # two stacks may not fit
        capture = read_as(response)
    return capture.replace(response_residuals=residuals)


def _read(shot: Shot) -> Array:
    return read_levels(shot.header, shot.page)


def _usual_response(shots: list[Shot]) -> str:
    if all(shot.header.dtype != np.uint8 for shot in shots):
        return "linear"
    raise InputError(
        "these lights cannot tell whether 8-bit photographs are linear "
        "or sRGB. Industrial cameras with gamma "
        "off give linear, and phones, webcams and JPEG from other cameras give sRGB; state it with "
        "--response linear or --response srgb (response= in Python), or once for all in the rig"
    )


def _spread(shots: list[Shot], count: int) -> list[int]:
    """The indices of `count` shots whose slants are typical of all."""
    order = np.argsort([shot.light.slant for shot in shots if shot.light], kind="stable")
    return [int(part[len(part) // 2]) for part in np.array_split(order, min(count, len(shots)))]


def _compare_responses(
    shots: list[Shot],
    small: list[Array],
    mask: Mask | None,
    dark: Array | None,
    white_level: float | None,
    rig: Rig | None,
) -> dict[str, float]:
    residuals = {}
    for response in RESPONSES:
        capture = _assemble(
            shots, small.__getitem__, small[0].shape[:2], mask, dark, response, white_level, rig
        )
        residuals[response] = misfit(capture.sample(SAMPLE), capture, response)
    return residuals


def _stays_encoded(shots: list[Shot]) -> bool:
    """Grey photographs of one type are kept as they are stored."""
    return all(shot.header.channels == 1 and shot.header.dtype == shots[0].header.dtype for shot in shots)


def _kept_type(shots: list[Shot]) -> np.dtype[Any]:
    return np.result_type(*{shot.header.dtype for shot in shots}, "u1" if _stays_encoded(shots) else "u2")


def _assemble(
    shots: list[Shot],
    levels: Callable[[int], Array],
    shape: tuple[int, ...],
    mask: Mask | None,
    dark: Array | None,
    response: str,
    white_level: float | None,
    rig: Rig | None,
    progress: Progress = None,
) -> Capture:
    stored, encoded = empty((len(shots), *shape), _kept_type(shots)), _stays_encoded(shots)
    sums = ChromaSums(shape) if any(shot.header.channels == 3 for shot in shots) else None
    # Dividing each channel by its lamp is a change of balance, which keeps the range, and then one gain.
    balances = 1 / np.array([shot.intensity for shot in shots])
    gains = 1 / (balances @ LUMINANCE)
    can_clip = stored.dtype.kind == "u" or white_level is not None
    threads = None if stored[0].size > SAMPLE * 4 else 1
    for k, image in enumerate(each_result(levels, range(len(shots)), threads=threads)):
        if encoded:
            stored[k] = image[..., 0]
        else:
            encoding, balance = encoding_of(image.dtype, response, white_level), balances[k] * gains[k]
            write_luminance(
                image, encoding, stored[k], can_clip=can_clip, balance=balance.tolist(), sums=sums
            )
        if progress:
            progress(k + 1, len(shots))
    if encoded:
        stack = Stack.of(stored, Acquisition(response, white_level))
    else:
        encoding, marking = stored_as(stored.dtype)
        steps = (
            encoding_of(shots[0].header.dtype, response, white_level)[0] if stored.dtype.kind == "u" else None
        )
        stack = Stack(
            stored, encoding, marking if can_clip else "never", steps, None if sums is None else sums.finish()
        )
    if dark is not None:
        dark = np.nan_to_num(linear_luminance(dark, response, white_level), copy=False, posinf=0, neginf=0)
    return Capture(
        stack if np.allclose(gains, 1) else stack.divided_by(gains[:, None, None]),
        [shot.light for shot in shots if shot.light],
        mask,
        response=response,
        white_level=white_level,
        dark=dark,
        rig=rig and rig.select([shot.lamp or 0 for shot in shots]),
        names=[shot.name for shot in shots],
    ).replace(rig=rig)
