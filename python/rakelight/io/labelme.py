"""LabelMe's JSON: named polygons, rectangles, circles, lines, points and masks."""

from __future__ import annotations

import base64
import io
import json
import math
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image, ImageDraw

from ..arrays import Array
from ..errors import InputError, number
from .text import natural_key, read_text

_MOST_BYTES = 512 * 2**20
"""The file may hold the photograph too."""
_STROKE_WIDTH = 12
"""Pixels that a line or a point is drawn with: enough to learn a class from."""
_UNPAINTED = ("_background_", "__ignore__")
_FARTHEST = 1e6
"""Pixels from the corner at which a point is surely a mistake."""


def read_labelme(path: Path, shape: tuple[int, ...]) -> tuple[Array, list[str]]:
    """The labels, and their names in natural order. A later shape covers an earlier one."""
    try:
        entries = json.loads(read_text(path, _MOST_BYTES))
    except json.JSONDecodeError as error:
        raise InputError(f"line {error.lineno}: {error.msg}; save it again from LabelMe") from None
    except (RecursionError, ValueError):
        entries = None
    if not isinstance(entries, dict) or not isinstance(shapes := entries.get("shapes"), list):
        raise InputError('is not a LabelMe file: it has no list of "shapes"')
    drawn_on = tuple(
        number(key, entries.get(key) or side)
        for key, side in zip(("imageHeight", "imageWidth"), shape, strict=True)
    )
    if drawn_on != shape:
        raise InputError(
            f"was drawn on {drawn_on[1]:g} x {drawn_on[0]:g} pixels, and the photographs are "
            f"{shape[1]} x {shape[0]}; draw on one of them, neither scaled nor turned"
        )
    labels = [_label(each, k) for k, each in enumerate(shapes)]
    names = sorted(set(labels) - set(_UNPAINTED), key=natural_key)
    canvas = Image.new("I", (shape[1], shape[0]))
    for k, (each, label) in enumerate(zip(shapes, labels, strict=True)):
        try:
            _draw(ImageDraw.Draw(canvas), each, 0 if label in _UNPAINTED else names.index(label) + 1)
        except InputError as error:
            raise InputError(f"shape {k + 1} ({label}): {error}") from None
        except (KeyError, TypeError, ValueError, OSError):
            raise InputError(f"shape {k + 1} ({label}): is not whole; draw it again") from None
    return np.asarray(canvas), names


def _label(shape: Any, index: int) -> str:
    label = shape.get("label") if isinstance(shape, dict) else None
    if not isinstance(label, str | int) or not str(label).strip():
        raise InputError(f"shape {index + 1} has no label; name it")
    return " ".join(str(label).split())


def _draw(draw: ImageDraw.ImageDraw, shape: dict[str, Any], value: int) -> None:
    points = [(number("x", x), number("y", y)) for x, y in shape["points"]]
    if max(abs(at) for point in points for at in point) > _FARTHEST:
        raise InputError("lies far outside the photograph; draw it again")
    kind = shape.get("shape_type") or "polygon"
    if kind in ("polygon", "oriented_rectangle", "rotation"):
        draw.polygon(points, value)
    elif kind == "rectangle":
        across, down = zip(*points, strict=True)
        draw.rectangle((min(across), min(down), max(across), max(down)), value)
    elif kind == "circle":
        centre, rim = points
        _disc(draw, centre, math.dist(centre, rim), value)
    elif kind in ("line", "linestrip"):
        draw.line(points, value, _STROKE_WIDTH, joint="curve")
    elif kind in ("point", "points"):
        for point in points:
            _disc(draw, point, _STROKE_WIDTH / 2, value)
    elif kind == "mask":  # a PNG of the part within the box that the points span
        patch = np.asarray(
            Image.open(io.BytesIO(base64.b64decode(shape["mask"])), formats=["PNG"]).convert("L")
        )
        draw.bitmap((int(points[0][0]), int(points[0][1])), Image.fromarray(patch > 0), value)
    else:
        raise InputError(f"is a {kind!r:.40}, which is not known; draw it as a polygon")


def _disc(draw: ImageDraw.ImageDraw, centre: tuple[float, float], radius: float, value: int) -> None:
    x, y = centre
    draw.ellipse((x - radius, y - radius, x + radius, y + radius), value)
