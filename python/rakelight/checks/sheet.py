"""The picture that `rakelight check` writes."""

from __future__ import annotations

import math

import numpy as np

from .. import pictures
from ..arrays import Bytes
from ..data.capture import Capture
from ..stereo.recovery import recover
from ..views.sheets import LONGEST, relief_picture
from .diagnosis import Diagnosis

_BLUE, _RED, _GREY = (0, 114, 178), (230, 20, 30), (170, 170, 170)
_MOST_NUMBERED = 100
_NUMBER_ROOM = 20
"""Pixels between two lights whose numbers can both be read."""


def diagnosis_sheet(diagnosis: Diagnosis, side: int = 480) -> Bytes:
    """The lights from above, each photograph's residual, and the relief. Named photographs are red."""
    from PIL import Image, ImageDraw

    capture, font = diagnosis.capture, pictures.font(12)
    named = {name for finding in diagnosis.findings for name in finding.photographs}
    colours = [_RED if name in named else _BLUE for name in capture.names]
    dome, bars = (Image.new("RGB", (side, side), "white") for _ in range(2))

    draw, middle, radius = ImageDraw.Draw(dome), side / 2, side / 2 - 24
    for slant in 30, 60, 90:
        reach = radius * slant / 90
        draw.ellipse((middle - reach, middle - reach, middle + reach, middle + reach), outline=_GREY)
        draw.text(
            (middle - 0.38 * reach, middle + 0.93 * reach), f"{slant}\N{DEGREE SIGN}", _GREY, font, "rt"
        )
    draw.text((side - 2, middle + 12), "+x", _GREY, font, "rm")
    draw.text((middle, 2), "+y", _GREY, font, "mt")
    numbered: list[tuple[float, float]] = []
    for k, (light, colour) in enumerate(zip(capture.lights, colours, strict=True)):
        reach, angle = radius * light.slant / 90, np.radians(light.tilt)
        x, y = middle + reach * np.cos(angle), middle - reach * np.sin(angle)
        draw.ellipse((x - 4, y - 4, x + 4, y + 4), colour)
        has_room = len(capture) <= _MOST_NUMBERED and all(
            math.dist((x, y), at) > _NUMBER_ROOM for at in numbered
        )
        if has_room or colour == _RED:
            numbered.append((x, y))
            draw.text((x + 6, y - 12), str(k + 1), colour, font)

    draw, residuals = ImageDraw.Draw(bars), list(diagnosis.residuals.values())
    top, width, floor = max(*residuals, 0.02), (side - 50) / len(residuals), side - 24
    for share in 0, 0.5, 1:
        draw.line([(44, floor - share * (floor - 14)), (side, floor - share * (floor - 14))], _GREY)
        draw.text((40, floor - share * (floor - 14)), f"{share * top:.1%}", "black", font, "rm")
    for k, (residual, colour) in enumerate(zip(residuals, colours, strict=False)):
        left = 46 + k * width
        draw.rectangle((left, floor - residual / top * (floor - 14), left + 0.75 * width, floor), colour)
        if k % -(-len(residuals) // 14) == 0:
            draw.text((left + 0.4 * width, floor + 4), str(k + 1), "black", font, "mt")
    panels = [
        ("lights from above, by photograph", np.asarray(dome)),
        ("mean residual over albedo, by photograph", np.asarray(bars)),
        ("relief lit from the top left: are bumps bumps?", _relief(diagnosis.aligned or capture)),
    ]
    return pictures.sheet(panels, 3, side)


def _relief(capture: Capture) -> Bytes:
    """Only the pixels that the picture keeps are recovered."""
    step = -(-max(capture.shape) // LONGEST)
    if step > 1 and (capture.mask is None or capture.mask[::step, ::step].any()):
        capture = capture.crop(np.s_[::step], np.s_[::step])
    return relief_picture(recover(capture))
