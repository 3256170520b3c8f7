"""A rig from photographs of a chrome ball and of a white card."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from .. import _core, limits
from ..arrays import Floats
from ..data.capture import Capture
from ..data.light import directions, nearest
from ..data.rig import Rig
from ..errors import InputError, about, number, positive
from ..io import folders
from ..io.atomic import PathLike, as_path
from ..io.captures import in_threads, load_capture
from ..io.images import Header, linear_luminance, load_image, read_levels, read_single_header
from ..io.lights import load_lights
from ..io.masks import read_mask
from .ball import Ball, measure_ball
from .card import measure_card
from .circle import Circle

__all__ = ["Ball", "Calibration", "Circle", "calibrate"]


@dataclass(frozen=True)
class Calibration:
    rig: Rig
    ball: Ball | None
    """None where the lights came from a list."""


def calibrate(
    sphere: PathLike,
    *,
    circle: Sequence[float] | None = None,
    mask: PathLike | None = None,
    white: PathLike | None = None,
    dark: PathLike | None = None,
    black: PathLike | None = None,
    response: str | None = None,
    white_level: float | None = None,
    pixel_size: float | None = None,
) -> Calibration:
    """Finds the lights from a folder of a chrome ball under each lamp, or takes a light list.

    The ball is at `circle` (x, y, radius), or in `mask` or the folder's own mask, or is searched for.
    `white` is a folder of a white card under each lamp, `dark` that card with the lamps off, and `black` a
    capped lens.
    """
    if dark is not None and white is None:
        raise InputError(
            "a dark frame is measured against the white card, so give that too; "
            "or put it in a capture's folder as dark.png, where it is subtracted"
        )
    path, ball = as_path(sphere), None
    with about(sphere):
        ball = None if path.is_file() else _ball(path, circle, mask)
        lights = ball.lights if ball else tuple(load_lights(path))
        _core.check_lights(directions(lights))
    rig = Rig(lights, response=response, white_level=white_level, pixel_size=pixel_size)
    card = None if white is None else load_capture(white, rig=rig)
    if card and len(card) != len(lights):
        raise InputError(f"{white}: has {len(card)} photographs, and the rig has {len(lights)} lamps")
    rig = replace(rig, response=card.response) if card else rig
    if black is not None:
        if rig.response is None:
            raise InputError("a black level needs the response; give --response linear or --response srgb")
        rig = replace(rig, black_level=max(float(load_image(black, rig.response, white_level).mean()), 0))
    if card:
        unlit = card.stack.dark if dark is None else load_image(dark, card.response, white_level)
        if unlit is None and rig.black_level:
            unlit = np.full(card.shape, rig.black_level, np.float32)
        with about(white):
            rig = measure_card(rig, card.select(_by_lamp(card, rig)), unlit)
    return Calibration(rig, ball)


def _by_lamp(card: Capture, rig: Rig) -> list[int]:
    """A card with a light list of its own may be in another order than the rig."""
    return (
        list(range(len(card)))
        if card.lights == rig.lights
        else [nearest(card.lights, light) for light in rig.lights]
    )


def _ball(folder: Path, circle: Sequence[float] | None, mask: PathLike | None) -> Ball:
    mask_file = folders.mask_among(folders.files(folder)) if mask is None else as_path(mask)
    pages = [(header, page) for header, page in folders.photograph_pages(folder) if header.path != mask_file]
    if len(pages) < 3:
        raise InputError(
            f"has {len(pages)} photographs; take one of the ball under each of three or more lamps"
        )
    limits.check_light_count(len(pages))
    mask_header, shape = read_single_header(mask_file) if mask_file else None, pages[0][0].shape
    for header in *(header for header, _ in pages), mask_header:
        if header and header.shape != shape:
            raise InputError(f"{header.path.name} and {pages[0][0].path.name} differ in size")
    limits.check_memory(4 * shape[0] * shape[1] * (len(pages) + 8), "the photographs of the ball")
    if circle is not None:
        if len(circle) != 3:
            raise InputError(f"the circle is {circle}, and must be x, y and radius")
        circle = Circle(number("x", circle[0]), number("y", circle[1]), positive("the radius", circle[2]))
    names = [header.path.name for header, _ in pages]
    return measure_ball(
        names, in_threads(_levels, pages), circle, read_mask(mask_header) if mask_header else None
    )


def _levels(photograph: tuple[Header, int]) -> Floats:
    """Where a highlight lies does not depend on the response."""
    grey = linear_luminance(read_levels(*photograph), "linear", None)
    return np.nan_to_num(grey, copy=False, posinf=1, neginf=0)
