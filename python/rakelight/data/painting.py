"""One class that was painted on a capture or a photograph."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..arrays import Mask, Realigned
from .capture import Capture
from .photograph import Photograph
from .surface import Surface


@dataclass(frozen=True, eq=False)
class Painting(Realigned):
    """What `painted` gives for each class. Unlike others, it may differ from the rest in shade alone."""

    source: Capture | Surface | Photograph
    mask: Mask = field(repr=False)
    """The strokes, and what surely belongs to the same regions."""
    surface: Surface | None = field(default=None, repr=False)
    """The matte fit of a capture, which all its classes share."""
