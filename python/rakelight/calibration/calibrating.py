"""The steps of a calibration, from the files to the rig."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from .. import _core, limits
from ..arrays import Floats
from ..data.capture import Capture
from ..data.light import directions, nearest
from ..data.names import leaving_out, listed
from ..data.rig import Rig
from ..errors import InputError, about, number, positive, warn
from ..io import folders
from ..io.atomic import PathLike, as_path
from ..io.captures import check_sizes, load_capture
from ..io.images import Header, linear_luminance, load_image, read_levels, read_single_header
from ..io.listing import photographs_among
from ..io.masks import read_mask
from ..io.matching import LeftOut, likely_strays, page_name
from ..io.rigs import rig_of_light_list
from ..tasks import each_result
from .ball import Ball, measure_ball
from .card import measure_card
from .circle import Circle


@dataclass(frozen=True)
class Calibration:
    """What `calibrate` found.

    Args:
        rig: To save with `save_rig`, or to give to `load_capture`.
        ball: Its `circle`, `highlights` and `picture()`. None where the lights came from a list.

    Example:
        >>> _ = Path("lights.csv").write_text("tilt,slant\\n0,45\\n120,45\\n240,45")
        >>> calibrate("lights.csv").ball is None
        True
    """

    rig: Rig
    ball: Ball | None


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
    dome_radius: float | None = None,
    leave_out: Iterable[str] = (),
) -> Calibration:
    """Measures a rig, so that a folder of bare photographs is enough from then on.

    Args:
        sphere: A folder of a chrome ball under each lamp in turn, or a light list.
        circle: The ball's x, y and radius, in pixels from the top left.
        mask: An image that is white on the ball. Without either, the folder's own mask or a search finds it.
        white: A folder of a white card under each lamp. It gives the gains, the flat field and, with a pixel
            size, the lamps' distances.
        dark: That card with the lamps off, which gives the room's light.
        black: A photograph with the lens capped, which gives the black level.
        response: "linear" or "srgb".
        white_level: The stored level of white, such as 4095.
        pixel_size: On the sample, in millimetres.
        dome_radius: The distance of every lamp, in millimetres, in place of what the card shows.
        leave_out: The names of stray images in either folder.

    Example:
        >>> _ = Path("lights.csv").write_text("tilt,slant\\n0,45\\n120,45\\n240,45")
        >>> calibrate("lights.csv", pixel_size=0.05, dome_radius=300).rig.lights[0]
        Light(tilt=0.0, slant=45.0, distance=300.0)
    """
    if dark is not None and white is None:
        raise InputError(
            "a dark frame is measured against the white card, so give that too; "
            "or put it in a capture's folder as dark.png, where it is subtracted"
        )
    if dome_radius is not None and pixel_size is None:
        raise InputError("the dome's radius needs the size of a pixel on the sample; give --pixel-size too")
    path, left_out = as_path(sphere), LeftOut(leave_out)
    with about(sphere):
        ball = None if path.is_file() else _ball(path, circle, mask, left_out)
        lights = ball.lights if ball else rig_of_light_list(path).lights
        _core.check_lights(directions(lights))
    if dome_radius is not None:
        lights = tuple(
            replace(light, distance=positive("the dome's radius", dome_radius)) for light in lights
        )
    rig = Rig(lights, response=response, white_level=white_level, pixel_size=pixel_size)
    card = None if white is None else _card(as_path(white), rig, left_out, [dark, black])
    with about(sphere):
        left_out.refuse_unknown()
    if card:
        rig = replace(rig, response=card.response, white_level=white_level or card.white_level)
    if black is not None:
        if rig.response is None:
            raise InputError("a black level needs the response; give --response linear or --response srgb")
        level = float(load_image(black, rig.response, rig.white_level).mean())
        rig = replace(rig, black_level=max(level, 0))
    if card:
        unlit = card.stack.dark if dark is None else load_image(dark, card.response, rig.white_level)
        if unlit is None and rig.black_level:
            unlit = np.full(card.shape, rig.black_level, np.float32)
        with about(white):
            rig = measure_card(rig, card.select(_by_lamp(card, rig)), unlit)
    # A white level that was only guessed from the card is kept if the black level was measured against it.
    return Calibration(rig if rig.black_level else replace(rig, white_level=white_level), ball)


def _card(folder: Path, rig: Rig, left_out: LeftOut, unlit: list[PathLike | None]) -> Capture:
    """The `unlit` frames may lie in the card's folder, under any name."""
    files = folders.files(folder) if folder.is_dir() else []
    frames = {as_path(each).resolve() for each in unlit if each is not None}
    strays = [file.name for file in files if file.name in left_out or file.resolve() in frames]
    card = load_capture(folder, rig=rig, leave_out=strays)
    if len(card) != len(rig.lights):
        raise InputError(f"{folder}: has {len(card)} photographs, and the rig has {len(rig.lights)} lamps")
    return card


def _by_lamp(card: Capture, rig: Rig) -> list[int]:
    """A card with a light list of its own may be in another order than the rig."""
    return (
        list(range(len(card)))
        if np.array_equal(directions(card.lights), directions(rig.lights))
        else [nearest(card.lights, light) for light in rig.lights]
    )


def _ball(folder: Path, circle: Sequence[float] | None, mask: PathLike | None, left_out: LeftOut) -> Ball:
    files = [file for file in folders.files(folder) if file.name not in left_out]
    mask_file = folders.mask_among(files) if mask is None else as_path(mask)
    files = [file for file in files if not (mask_file and file.resolve() == mask_file.resolve())]
    pages = [page for page in photographs_among(files, left_out) if page_name(*page) not in left_out]
    used = {header.path for header, _ in pages}
    if unused := [file.name for file in folders.images_among(file for file in files if file not in used)]:
        warn(f"{folder}: did not take {listed(unused)} for a photograph of the ball")
    if strays := [page_name(*page) for page in likely_strays(pages)]:
        warn(f"{folder}: took {listed(strays)} for a lamp's photograph; if not, use {leaving_out(strays)}")
    if len(pages) < 3:
        raise InputError(
            f"has {len(pages)} photographs; take one of the ball under each of three or more lamps"
        )
    limits.check_light_count(len(pages))
    mask_header, shape = read_single_header(mask_file) if mask_file else None, pages[0][0].shape
    check_sizes([*(header for header, _ in pages), *filter(None, [mask_header])])
    limits.check_memory(4 * shape[0] * shape[1] * (len(pages) + 8), "the photographs of the ball")
    if circle is not None:
        if len(circle) != 3:
            raise InputError(f"the circle is {circle}, and must be x, y and radius")
        circle = Circle(number("x", circle[0]), number("y", circle[1]), positive("the radius", circle[2]))
    names = [page_name(*page) for page in pages]
    return measure_ball(
        names, list(each_result(_levels, pages)), circle, read_mask(mask_header) if mask_header else None
    )


def _levels(photograph: tuple[Header, int]) -> Floats:
    """Where a highlight lies does not depend on the response."""
    grey = linear_luminance(read_levels(*photograph), "linear", None)
    return np.nan_to_num(grey, copy=False, posinf=1, neginf=0)
