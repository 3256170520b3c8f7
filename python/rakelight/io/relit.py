"""Rendered images and animations."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from .. import pictures
from ..arrays import Floats
from ..data.light import Light
from ..data.surface import Surface
from ..stereo.response import to_srgb
from .atomic import replacing
from .image_writer import write_image
from .images import RELIT
from .surfaces import words

_LONGEST_FRAME = 900
_SWEEP_MILLISECONDS = 3000


def save_relit(path: Path, image: Floats, response: str) -> None:
    """As the camera would have stored it: in its response, and as deep as the format allows."""
    encoded, suffix = to_srgb(image) if response == "srgb" else image, path.suffix.casefold()
    if suffix in (".tif", ".tiff", ".exr", ".pfm", ".hdr"):
        write_image(path, encoded, RELIT)
    else:
        write_image(
            path, words(encoded) if suffix in (".png", ".pgm") else pictures.levels(encoded, 0, 1), RELIT
        )


def save_animation(
    path: Path, surface: Surface, lights: Sequence[Light], shadows: str, progress: Callable[[], object]
) -> None:
    """A looping GIF, with one exposure for all its frames."""
    from PIL import Image

    frames, white = [], 0.0
    step = -(-max(surface.shape) // _LONGEST_FRAME)
    for light in lights:
        image = np.asarray(Image.fromarray(surface.render(light, shadows)).reduce(step))
        white = white or 1.15 * float(np.percentile(image, 99.5))
        frames.append(Image.fromarray(pictures.tones(image, white)))
        progress()
    with replacing(path) as draft:
        duration = max(_SWEEP_MILLISECONDS // len(frames), 20)
        frames[0].save(
            draft, "GIF", save_all=True, append_images=frames[1:], duration=duration, loop=0, optimize=False
        )
