"""Rendered images and animations."""

from __future__ import annotations

import io
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from .. import pictures
from ..arrays import Floats, quantised
from ..stereo.response import to_srgb
from .atomic import write_bytes
from .image_writer import write_image
from .images import RELIT, RESULT

_LONGEST_FRAME = 900
_SWEEP_MILLISECONDS = 3000
_SHORTEST_FRAME_MILLISECONDS = 20
"""Browsers slow quicker frames down."""
_HEADROOM = 1.15
"""Other tilts are a little brighter than the first, which sets the exposure."""
_PALETTE_FRAMES = 4
_FLOAT_FORMATS = (".tif", ".tiff", ".exr", ".pfm", ".hdr")
_SIXTEEN_BIT_FORMATS = (".png", ".pgm", ".ppm")


def save_relit(path: Path, image: Floats, response: str) -> None:
    """Grey or RGB as the camera would have stored it: in its response, and as deep as the format allows."""
    suffix = path.suffix.casefold()
    if suffix in _FLOAT_FORMATS:
        levels = to_srgb(image) if response == "srgb" else image
    else:
        levels = quantised(image, np.uint16 if suffix in _SIXTEEN_BIT_FORMATS else np.uint8, curve=response)
    write_image(path, levels, RELIT, srgb=response == "srgb")


def save_animation(path: Path, images: Iterable[Floats]) -> None:
    """Linear grey or RGB images as a looping GIF, with one exposure and one palette for all."""
    from PIL import Image

    frames, white = [], 0.0
    for image in images:
        step = -(-max(image.shape[:2]) // _LONGEST_FRAME)
        channels = np.moveaxis(np.atleast_3d(image), -1, 0)
        small = np.dstack([np.asarray(Image.fromarray(channel).reduce(step)) for channel in channels])
        white = white or _HEADROOM * float(np.percentile(small, 99.5))
        frames.append(Image.fromarray(pictures.tones(small if image.ndim == 3 else small[..., 0], white)))
    if frames[0].mode == "RGB":  # a palette for each frame would flicker
        some = frames[:: -(-len(frames) // _PALETTE_FRAMES)]
        palette = Image.fromarray(np.vstack([np.asarray(frame) for frame in some])).quantize()
        frames = [frame.quantize(palette=palette) for frame in frames]
    duration, file = max(_SWEEP_MILLISECONDS // len(frames), _SHORTEST_FRAME_MILLISECONDS), io.BytesIO()
    animation = {"save_all": True, "append_images": frames[1:], "duration": duration, "loop": 0}
    frames[0].save(file, "GIF", optimize=False, comment=RESULT, **animation)
    write_bytes(path, file.getvalue())
