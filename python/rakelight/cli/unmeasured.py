"""`--lights estimate` and `--lights ball`: a capture whose lights are found in its own photographs."""

from collections.abc import Callable, Sequence
from contextvars import Context
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from .. import pictures
from ..arrays import Bytes
from ..calibration.ball import measure_ball, search_beside_sample, search_picture
from ..calibration.circle import Circle
from ..calibration.estimation import estimate_lights
from ..data.capture import Capture
from ..data.light import Light, stand_ins
from ..errors import InputError, about, collected_warnings, positive, warn
from ..io import folders
from ..io.authorship import FOUND_LIGHTS_COLUMNS
from ..io.image_writer import write_image
from ..io.images import SUFFIXES, read_header, usual_response
from ..io.listing import photographs_among
from ..io.matching import LeftOut, Page, page_name
from ..io.outputs import writing
from ..io.tables import write_csv
from ..stereo.recovery import recover
from ..views.sheets import relief_picture
from .options import numbers

Load = Callable[[dict[str, Light], str], Capture]
"""Reads the capture with these lights, by name, and this response."""

_SIDES = {"right": 0, "top": 90, "left": 180, "bottom": 270}
_BALL_MARGIN = 1.1
"""Of the radius: the mask also leaves out the ball's blurred rim."""
_SHOWN_SIDE = 600


@dataclass(frozen=True)
class Finder:
    """Finds the lights of the capture at `path`, and writes what the user should look at."""

    path: Path
    load: Load
    response: str
    """As stated, or "auto"."""
    leave_out: Sequence[str]
    stem: str
    """The paths of the files that it writes begin with this."""

    def estimated(self, lit_from: Sequence[str]) -> Capture:
        """With lights from the shading of the sample."""
        response = self.response
        if response == "auto":
            response = usual_response(self._pages()[0][0])
            if response == "srgb":
                warn(
                    f"{self.path}: read as sRGB, as is usual for such files, since unknown lights cannot "
                    "tell; if the camera's gamma was off, use --response linear"
                )
        capture = self._unlit(response)
        tilts = dict(_hint(text, capture.names) for text in lit_from)
        with about(self.path), collected_warnings() as doubts:
            lights = estimate_lights(capture.stack, capture.mask, tilts)
        capture = capture.with_lights(replace(each, distance=capture.lights[0].distance) for each in lights)
        both = self._write_picture("bumps-or-pits.png", _both_ways(capture) if doubts else None)
        for doubt in doubts:
            warn(f"{self.path}: {doubt}. {both} shows both")
        light_list = self._write_list(capture, "estimate")
        warn(f"{self.path}: the lights are estimated, not measured; wrote {light_list}")
        return capture

    def from_ball(self, circle_text: str | None) -> Capture:
        """With lights from the highlights on a ball in the frame, and a mask that leaves the ball out."""
        circle = None
        if circle_text is not None:
            x, y, radius = numbers("--circle", circle_text, "X,Y,R")
            circle = Circle(x, y, positive("the radius", radius))
        # Where a highlight lies does not depend on the response, which is judged once the lights are known.
        unlit = self._unlit("linear")
        names, images = list(unlit.names), list(np.nan_to_num(unlit.images, copy=False, posinf=1, neginf=0))
        del unlit
        try:
            circle = circle or search_beside_sample(images)
            ball = measure_ball(names, images, circle, None)
        except InputError as error:
            cause = str(error) if circle else "no ball was found"
            picture = self._write_picture("ball.png", search_picture(images, circle))
            raise InputError(
                f"{self.path}: {cause}. Look at {picture}, and give the ball as --circle X,Y,R; "
                "without a ball, try --lights estimate"
            ) from None
        del images
        picture = self._write_picture("ball.png", ball.picture())
        capture = self.load(dict(zip(names, ball.lights, strict=True)), self.response)
        rows, columns = np.ogrid[: capture.shape[0], : capture.shape[1]]
        mask = np.hypot(rows - circle.y, columns - circle.x) > _BALL_MARGIN * circle.radius
        mask = mask if capture.mask is None else mask & capture.mask
        if not mask.any():
            raise InputError(
                f"{self.path}: nothing but the ball is in the mask; let the mask show the sample"
            )
        warn(
            f"{self.path}: took the lights from the ball at x {circle.x:.0f}, y {circle.y:.0f}, radius "
            f"{circle.radius:.0f}, and masked it out; wrote {self._write_list(capture, 'ball')} and {picture}"
        )
        return capture.replace(mask=mask)

    def _pages(self) -> list[Page]:
        left_out = LeftOut(self.leave_out)
        with about(self.path):
            if self.path.is_dir():
                pages = photographs_among(folders.files(self.path), left_out)
            elif self.path.suffix.casefold() in SUFFIXES:
                header = read_header(self.path)
                pages = [(header, page) for page in header.pages]
            else:
                raise InputError("is no folder of photographs; to find their lights, give the folder")
            if not pages:
                raise InputError("has no photographs")
        return pages

    def _unlit(self, response: str) -> Capture:
        names = [page_name(*page) for page in self._pages()]
        return self.load(dict(zip(names, stand_ins(len(names)), strict=True)), response)

    def _write_list(self, capture: Capture, way: str) -> Path:
        path = Path(f"{self.stem}found-lights.csv")
        rows = [
            dict(
                zip(FOUND_LIGHTS_COLUMNS, (name, f"{light.tilt:.3f}", f"{light.slant:.3f}", way), strict=True)
            )
            for name, light in zip(capture.names, capture.lights, strict=True)
        ]
        return _written_at_once(path, lambda: write_csv(path, rows, FOUND_LIGHTS_COLUMNS))

    def _write_picture(self, name: str, picture: Bytes | None) -> Path:
        """None removes that of an earlier run."""
        path = Path(f"{self.stem}{name}")
        return _written_at_once(path, lambda: None if picture is None else write_image(path, picture))


def _written_at_once(path: Path, write: Callable[[], None]) -> Path:
    """Apart from the command's set of results, which is dropped if the command fails."""

    def alone() -> None:
        with writing([path]):
            write()

    Context().run(alone)
    return path


def _hint(text: str, names: Sequence[str]) -> tuple[int, float]:
    """The index and the tilt in a value of --lit-from."""
    name, _, side = text.rpartition("=")
    wanted = LeftOut([name])
    matches = [k for k, each in enumerate(names) if each in wanted]
    if not matches and name.isdecimal() and 1 <= int(name) <= len(names):
        matches = [int(name) - 1]
    if not matches:
        raise InputError(
            f"--lit-from is {text!r}, and must begin with a photograph's name, or its number from 1 to "
            f"{len(names)}, as in {names[0]}=left"
        )
    if side.casefold() in _SIDES:
        return matches[0], _SIDES[side.casefold()]
    try:
        return matches[0], float(side)
    except ValueError:
        raise InputError(f"--lit-from is {text!r}, and must end in {', '.join(_SIDES)} or a tilt") from None


def _both_ways(capture: Capture) -> Bytes:
    """The surface and the same turned inside out, each under the hint that chooses it."""
    every = np.s_[:: -(-max(capture.shape) // _SHOWN_SIDE)]
    small = capture.crop(every, every)
    lowest = int(np.argmax([light.slant for light in capture.lights]))
    panels = []
    for turn, title in (0, "as written"), (180, "the other way"):
        turned = small.with_lights(light.turned(turn) for light in small.lights)
        side = list(_SIDES)[round(turned.lights[lowest].tilt / 90) % 4]
        hint = f"--lit-from {capture.names[lowest]}={side}"
        panels.append((f"{title}, lit from the top left: {hint}", relief_picture(recover(turned))))
    return pictures.sheet(panels, 2, _SHOWN_SIDE)
