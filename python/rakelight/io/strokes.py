"""The strokes that are being painted on one scene, and the file that keeps them."""

from __future__ import annotations

import io
import json
import zlib
from contextlib import suppress
from pathlib import Path

import numpy as np
from PIL import Image
from PIL.PngImagePlugin import PngImageFile, PngInfo

from .. import pictures
from ..arrays import Bytes
from ..errors import InputError
from .atomic import real_path, write_bytes
from .images import RESULT

MOST_CLASSES = 255
_NAMES = "Classes"
"""The PNG's text that holds the names, as a list in JSON."""


def stroke_colours() -> Bytes:
    """(257, 3): black for 0, the colour of each class from 1, and last that of "none of these"."""
    return np.insert(pictures.palette(MOST_CLASSES), 0, 0, axis=0)


class Strokes:
    """They are an indexed PNG, which `train --labels` reads.

    It lies beside the scene or, where that cannot be written, in the user's home folder.

    Attributes:
        labels: (H, W) as last saved, with 0 where nothing is painted.
        names: Of the classes from 1, as last saved.
        path: Of the file, which is first written when there is something to keep.
    """

    def __init__(self, scene: Path, shape: tuple[int, ...]) -> None:
        """Takes up the strokes that the scene has."""
        scene = real_path(scene)
        beside = scene.with_name(f"{scene.name}.strokes.png")
        self._at_home = Path.home() / "rakelight" / f"{zlib.crc32(bytes(scene)):08x}.{beside.name}"
        self.path = self._at_home if self._at_home.exists() else beside
        self._shape = shape
        self.labels, self.names = self._read()

    def save(self, labels: Bytes, names: list[str]) -> None:
        """Writes what has changed since the last time, so that strokes from another window stay."""
        if names == self.names and np.array_equal(labels, self.labels):
            return
        try:
            saved, saved_names = self._read() if self.path.exists() else (self.labels, self.names)
            merged = np.where(labels == self.labels, saved, labels), names + saved_names[len(names) :]
            write_bytes(self.path, _encoded(*merged))
        except (InputError, OSError):
            merged = labels.copy(), names
            write_bytes(self._at_home, _encoded(*merged))
            self.path = self._at_home
        self.labels, self.names = merged

    def _read(self) -> tuple[Bytes, list[str]]:
        if not self.path.exists():
            return np.zeros(self._shape, np.uint8), []
        with suppress(OSError, SyntaxError, ValueError, TypeError), PngImageFile(self.path) as image:
            if image.mode in ("P", "L") and image.size[::-1] == self._shape:
                return np.array(image), list(map(str, json.loads(image.text.get(_NAMES, "[]"))))
        raise InputError(
            f"{self.path}: should hold the strokes, as an indexed PNG of {self._shape[1]} x "
            f"{self._shape[0]} pixels, and does not; move it away to paint anew"
        )


def _encoded(labels: Bytes, names: list[str]) -> bytes:
    image, text, file = Image.fromarray(labels), PngInfo(), io.BytesIO()
    image.putpalette(stroke_colours()[:-1].tobytes())
    text.add_text("Software", RESULT)  # so that no command takes it for a photograph
    text.add_text(_NAMES, json.dumps(names))
    image.save(file, "PNG", pnginfo=text, transparency=0, compress_level=1)
    return file.getvalue()
