"""What is painted on: its picture, and the segmenter that its strokes give. Nothing here needs a window."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

import numpy as np

from .. import pictures
from ..arrays import Bytes, Labels
from ..cli.reading import Reading
from ..data.capture import Capture
from ..data.light import TOP_LEFT, Light
from ..data.photograph import Photograph
from ..data.surface import Surface
from ..errors import InputError
from ..io.datasets import entry_at
from ..io.outputs import writing
from ..io.strokes import MOST_CLASSES, Strokes, stroke_colours
from ..models.painting import painted
from ..models.segmenter import Segmenter
from ..stereo.recovery import recover

NONE_OF_THESE = MOST_CLASSES + 1
"""Its number in a map."""
_WHITE_PERCENTILE = 99.5


class Scene:
    """A capture, a photograph or a normal map, read as `train` reads it, with its strokes."""

    def __init__(self, path: Path, reading: Reading, force: bool) -> None:
        self.path = path = path.resolve()
        reading = reading.finding_lights(f"{path}.")
        self._inputs = reading.inputs(path)
        self.source = source = reading.specimen(entry_at(path), force)
        self.strokes = Strokes(path, source.shape)
        self._shown = recover(source) if isinstance(source, Capture) else source
        self.can_be_relit = isinstance(self._shown, Surface)

    def picture(self, light: Light = TOP_LEFT, relief_only: bool = False) -> Bytes:
        """RGB. It has no cast shadows, which would hide what is to be painted."""
        if isinstance(shown := self._shown, Photograph):
            values, is_linear = shown.levels.astype(np.float32), shown.acquisition.response == "linear"
        else:
            shown = Surface(shown.p, shown.q) if relief_only else shown
            values, is_linear = shown.render(light, "self", colour=shown.chroma is not None), True
        white = pictures.percentile(values, _WHITE_PERCENTILE, self.source.mask)
        shades = pictures.tones(values, white) if is_linear else pictures.levels(values, 0, white)
        return shades if shades.ndim == 3 else pictures.as_rgb(shades)

    def train(self, strokes: Bytes, names: list[str]) -> tuple[Segmenter, Labels]:
        """The model, and its map in the numbers of the strokes, with 0 outside the scene's mask."""
        if np.count_nonzero(np.bincount(strokes.ravel())[1:]) < 2:
            raise InputError("paint at least two classes first; the background is one too")
        classes = painted(self.source, strokes, dict(enumerate(names, 1)), first_label=1)
        numbers = [number for number, name in enumerate(names, 1) if (strokes == number).any()]
        for name, colour in zip(classes, stroke_colours()[numbers].tolist(), strict=False):
            classes[name] = replace(classes[name], colour=tuple(colour))
        model = Segmenter().fit(classes)
        found = np.array([*numbers, NONE_OF_THESE], np.int16)[model.segment(self.source).labels]
        return model, found if self.source.mask is None else found * self.source.mask

    def save(self, model: Segmenter, path: Path) -> None:
        """It never replaces a photograph or the strokes."""
        with writing(named=[path], inputs=[*self._inputs, self.strokes.path]):
            model.save(path)
