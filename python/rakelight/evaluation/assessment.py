"""Which classes a model will confuse, measured on parts of its specimens that a copy of it has not seen."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any, TypeAlias

import numpy as np

from ..arrays import Array, bounds, grey_or_colour
from ..data.acquisition import Acquisition
from ..data.capture import Capture
from ..data.light import Light, nearest
from ..data.painting import Painting
from ..data.photograph import Photograph
from ..data.surface import Surface
from ..errors import InputError, about, collected_warnings
from ..io.datasets import Entry
from ..io.images import usual_acquisition
from ..models.recognizer import Recognizer
from ..models.segmenter import Segmenter
from .cases import in_memory, read_entry, specimens_of
from .results import WORTH_TELLING
from .scores import UNLABELLED, Confusion, tally

Piece: TypeAlias = Capture | Surface | Photograph

_KEPT_SIDE = 448
"""Only the middle of each specimen is kept, so that the parts of all the classes fit in memory."""
_KEPT_PHOTOGRAPHS, _KEPT_OTHERS = 9, 3
"""Specimens of a class."""
_ENOUGH_PHOTOGRAPHS = 6
"""With fewer, to hold whole ones out would take away the only example of some light."""
_HELD_SHARE = 0.35
_SMALLEST_PART = 64
_SMALLEST_MASKED_AREA = 1.5 * _SMALLEST_PART**2
_TEST_LIGHTS = [Light(tilt, slant) for tilt, slant in zip(range(0, 360, 60), (45, 35, 55) * 2, strict=True)]


@dataclass(frozen=True, eq=False)
class Assessment:
    names: tuple[str, ...]
    """The classes that were large enough to hold a part out."""
    confusion: Array
    """(K, K + 1): the share of each held-out part that got each label; the last is "none of these"."""
    untested: tuple[str, ...]
    iou: Array
    """(K,): intersection over union on what was held out."""

    @classmethod
    def of(cls, names: Sequence[str], counts: Array, untested: Sequence[str]) -> Assessment:
        """From (K + 1, K + 1) counts, as `tally` gives them."""
        confusion = Confusion((*names, ""), counts)
        return cls(tuple(names), confusion.shares[:-1], tuple(untested), confusion.iou[:-1])

    def confused(self) -> list[tuple[str, str | None, float]]:
        """(class, what it is taken for, share), the worst first. None is "none of these"."""
        square = np.vstack([self.confusion, np.zeros(len(self.names) + 1)])
        pairs = Confusion((*self.names, ""), square).confused(WORTH_TELLING)
        return [(name, other or None, share) for name, other, share in pairs]


def assess(
    model: Segmenter | Recognizer,
    captures: Mapping[str, Any] | None = None,
    progress: Callable[[str], object] | None = None,
) -> Assessment:
    """Trains a model with the settings of `model` on a part of each class, and tests it on the rest.

    Of several specimens, whole ones are held out. A single one, or a few photographs, are cut. A segmenter of
    scenes has held scenes or strokes out in its own training, so it needs no classes.

    Args:
        model: With `captures`, only its method and options are used, so it need not be trained.
        captures: The classes, in any form that `fit` takes.
        progress: Called with each name as its class is trained.

    Example:
        >>> classes = {name: sample(name, size=256).capture() for name in ("burlap", "seeds")}
        >>> found = assess(rl.Recognizer(), classes)
        >>> found.confusion.shape, found.confused()
        ((2, 3), [])
    """
    if isinstance(model, Segmenter) and captures is None and model.kind == "scenes":
        return of_scenes(model)
    if not isinstance(model, Segmenter | Recognizer) or not isinstance(captures, Mapping):
        raise InputError("assess takes a Segmenter or a Recognizer, and a dict of classes as fit does")
    if any(isinstance(source, Painting) for source in captures.values()):
        if not isinstance(model, Segmenter):
            raise InputError("painted classes are assessed only for a segmenter")
        return of_scenes(Segmenter(model.method, **model.options).fit(captures, progress))

    def read(entry: Entry) -> Any:
        return read_entry(
            usual_acquisition(entry.path) if entry.kind == "photograph" else Acquisition(), entry
        )

    held_out = HeldOut(list(captures))
    for name, source in captures.items():
        with about(f"class {name!r}"):
            for specimen in specimens_of(source):
                if not held_out.offer(name, in_memory(specimen, read)):
                    break
    return held_out.assess(model, progress)


def of_scenes(model: Segmenter) -> Assessment:
    """From the labelled pixels that a segmenter of scenes held out of its training."""
    size = len(model.names)
    counts = np.zeros((size, size)) if model.held_out is None else np.asarray(model.held_out)
    tested = counts.any(1)
    # An answer of a class that was not tested is still an error, so it stands in the last column.
    kept = np.column_stack([counts[tested][:, tested], counts[tested][:, ~tested].sum(1)])
    names, untested = (list(compress(model.names, each)) for each in np.stack([tested, ~tested]))
    return Assessment.of(names, np.pad(kept, ((0, 1), (0, 0))), untested)


class HeldOut:
    """Keeps the middles of each class's first specimens as they pass, to assess on them afterwards."""

    def __init__(self, names: Sequence[str]) -> None:
        self._pieces: dict[str, list[Piece]] = {name: [] for name in names}

    def offer(self, name: str, specimen: Any) -> bool:
        """Whether the class has room for another."""
        if not isinstance(specimen, Piece):
            specimen = Photograph(grey_or_colour(specimen, "a photograph", 2))
        pieces = self._pieces[name]
        room = _KEPT_PHOTOGRAPHS if isinstance(specimen, Photograph) else _KEPT_OTHERS
        if len(pieces) < room and (middle := _middle(specimen)):
            pieces.append(middle)
        return len(pieces) < room

    def assess(self, model: Segmenter | Recognizer, progress: Callable[[str], object] | None) -> Assessment:
        parts = {name: pair for name, pieces in self._pieces.items() if (pair := _known_and_held(pieces))}
        counts = np.zeros((len(parts) + 1,) * 2, np.int64)
        if parts:
            trial = type(model)(model.method, **model.options)
            with collected_warnings():  # they would be about our parts, and not about the user's specimens
                trial.fit({name: known for name, (known, _) in parts.items()}, progress)
                for label, (_, held) in enumerate(parts.values()):
                    counts += sum(each for piece in held for each in _tallies(trial, piece, label))
        untested = tuple(name for name in self._pieces if name not in parts)
        return Assessment.of(list(parts), counts, untested)


def _cropped(piece: Piece, box: Sequence[slice]) -> Piece | None:
    """None if the part is too small to learn or to test on."""
    rows, columns = box
    if min(span.stop - span.start for span in box) < _SMALLEST_PART:
        return None
    mask = None if piece.mask is None else piece.mask[rows, columns].copy()
    if mask is not None and np.count_nonzero(mask) < _SMALLEST_MASKED_AREA:
        return None
    if isinstance(piece, Photograph):
        return replace(piece, levels=piece.levels[rows, columns].copy(), mask=mask)
    return piece.crop(rows, columns)


def _middle(piece: Piece) -> Piece | None:
    box = [slice(0, length) for length in piece.shape] if piece.mask is None else bounds(piece.mask)
    trims = [max(span.stop - span.start - _KEPT_SIDE, 0) // 2 for span in box]
    return _cropped(piece, [slice(s.start + trim, s.stop - trim) for s, trim in zip(box, trims, strict=True)])


def _known_and_held(pieces: list[Piece]) -> tuple[list[Piece], list[Piece]] | None:
    plain = all(isinstance(piece, Photograph) for piece in pieces)
    if len(pieces) < (_ENOUGH_PHOTOGRAPHS if plain else 2) and (
        pairs := list(filter(None, map(_cut, pieces)))
    ):
        return [known for known, _ in pairs], [held for _, held in pairs]
    count = max(round(_HELD_SHARE * len(pieces)), 1)
    return (pieces[:-count], pieces[-count:]) if len(pieces) > 1 else None


def _cut(piece: Piece) -> tuple[Piece, Piece] | None:
    """A part to train on and a part to test; None if the piece is too small for both."""
    axis, length = int(np.argmax(piece.shape)), max(piece.shape)
    cut = length - max(int(_HELD_SHARE * length), _SMALLEST_PART)
    first, second = (
        _cropped(piece, [span if k == axis else slice(0, piece.shape[k]) for k in (0, 1)])
        for span in (slice(0, cut), slice(cut, length))
    )
    return (first, second) if first and second else None


def _tallies(model: Segmenter | Recognizer, piece: Piece, label: int) -> Iterator[Array]:
    """The counts of each query that one held-out piece gives."""
    classes = len(model.names)
    if isinstance(model, Segmenter):
        truth = np.full(piece.shape, label) if piece.mask is None else np.where(piece.mask, label, UNLABELLED)
        for photograph, light in _photographs(piece):
            yield tally(truth, model.segment(photograph, light).labels, classes)
        return
    for square in _squares(piece):
        name = model.recognize(square).name
        yield tally(label, -1 if name is None else model.names.index(name), classes)


def _photographs(piece: Piece) -> Iterator[tuple[Any, Light | None]]:
    if isinstance(piece, Photograph):
        yield piece, None
        return
    colour = piece.acquisition.channels == 3
    if isinstance(piece, Surface):
        yield from ((piece.render(light, colour=piece.chroma is not None), light) for light in _TEST_LIGHTS)
        return
    for k in sorted({nearest(piece.lights, light) for light in _TEST_LIGHTS}):
        yield piece.image(k, colour), piece.lights[k]


def _squares(piece: Piece) -> list[Piece]:
    """Squares that overlap by half, so that one piece gives several answers."""
    if piece.mask is not None or isinstance(piece, Photograph):
        return [piece]
    side = min(piece.shape)
    down, across = (range(0, length - side + 1, side // 2) for length in piece.shape)
    return [piece.crop(slice(top, top + side), slice(left, left + side)) for top in down for left in across]
