"""Which classes a model will confuse, measured on parts of the photographs that a copy of it has not seen."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, bounds
from ..data.capture import Capture
from ..data.light import Light, nearest
from ..errors import InputError
from .recognizer import Recognizer
from .segmenter import Segmenter

_KEPT_SIDE = 448
_HELD_SHARE = 0.35
_SMALLEST_PART = 64
_TEST_LIGHTS = [Light(tilt, slant) for tilt, slant in zip(range(0, 360, 60), (45, 35, 55) * 2, strict=True)]
_WORTH_TELLING = 0.05


@dataclass(frozen=True, eq=False)
class Assessment:
    names: tuple[str, ...]
    """The classes that were large enough to hold a part out."""
    confusion: Array
    """(K, K + 1): the share of each held-out part that got each label; the last is "none of these"."""
    untested: tuple[str, ...]

    def confused(self) -> list[tuple[str, str | None, float]]:
        """(class, what it is taken for, share), the worst first."""
        labels = [*self.names, None]
        pairs = [(k, j) for k, j in zip(*np.nonzero(self.confusion >= _WORTH_TELLING), strict=True) if k != j]
        return sorted(
            ((self.names[k], labels[j], float(self.confusion[k, j])) for k, j in pairs),
            key=lambda row: -row[2],
        )


def split(capture: Capture) -> tuple[Capture, Capture] | None:
    """The middle of a capture as a part to train on and a part to test; None if it is too small for both."""
    box = (
        [slice(0, length) for length in capture.shape] if capture.mask is None else list(bounds(capture.mask))
    )
    for axis, span in enumerate(box):
        trim = max(span.stop - span.start - _KEPT_SIDE, 0) // 2
        box[axis] = slice(span.start + trim, span.stop - trim)
    lengths = [span.stop - span.start for span in box]
    axis = int(np.argmax(lengths))
    if min(lengths) < _SMALLEST_PART or lengths[axis] < 2 * _SMALLEST_PART:
        return None
    cut = box[axis].stop - max(int(_HELD_SHARE * lengths[axis]), _SMALLEST_PART)
    try:
        known, held = (
            capture.crop(*(part if k == axis else box[k] for k in (0, 1)))
            for part in (slice(box[axis].start, cut), slice(cut, box[axis].stop))
        )
    except InputError:  # the mask has a hole there
        return None
    thin = any(part.mask is not None and part.mask.sum() < 1.5 * _SMALLEST_PART**2 for part in (known, held))
    return None if thin else (known, held)


def assess(
    model: Segmenter | Recognizer,
    captures: Mapping[str, Capture],
    progress: Callable[[str], object] | None = None,
) -> Assessment:
    """Trains a model with the settings of `model` on a part of each capture, and tests it on the rest."""
    return assess_parts(model, {name: split(capture) for name, capture in captures.items()}, progress)


def assess_parts(
    model: Segmenter | Recognizer,
    parts: Mapping[str, tuple[Capture, Capture] | None],
    progress: Callable[[str], object] | None = None,
) -> Assessment:
    usable = {name: pair for name, pair in parts.items() if pair}
    counts = np.zeros((len(usable), len(usable) + 1))
    if usable:
        trial = type(model)(model.method, **model.options)
        trial._extend({}, {name: known for name, (known, _) in usable.items()}, progress, quiet=True)
        for k, (_, held) in enumerate(usable.values()):
            counts[k] = np.bincount(_answers(trial, held) % (len(usable) + 1), minlength=len(usable) + 1)
    untested = tuple(name for name in parts if name not in usable)
    return Assessment(tuple(usable), counts / counts.sum(1, keepdims=True), untested)


def _answers(model: Segmenter | Recognizer, held: Capture) -> Array:
    if isinstance(model, Segmenter):
        chosen = sorted({nearest(held.lights, light) for light in _TEST_LIGHTS})
        maps = [model.segment(held.image(k), held.lights[k]).labels for k in chosen]
        return np.concatenate([labels.ravel() if held.mask is None else labels[held.mask] for labels in maps])
    pieces, side = [held], min(held.shape)
    if held.mask is None:
        spans = [
            [slice(start, start + side) for start in range(0, length - side + 1, side // 2)]
            for length in held.shape
        ]
        pieces = [held.crop(rows, columns) for rows in spans[0] for columns in spans[1]]
    names = [model.recognize(piece).name for piece in pieces]
    return np.array([-1 if name is None else model.names.index(name) for name in names])
