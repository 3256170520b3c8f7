"""The name of one material, and how far it is turned."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from .. import _core
from ..arrays import Array, Floats
from ..data.capture import Capture
from ..data.specimen import Specimen
from ..data.surface import Surface
from ..errors import InputError, choice, number
from ..stereo.recovery import recover
from .model import Model
from .pieces import as_piece, same_scale
from .specimens import surfaces_of

VARIANTS = {
    "wu2003-1d-albedo": (False, True, False),
    "wu2003-1d-gradient": (True, False, False),
    "wu2003-1d": (True, True, False),
    "wu2003-albedo": (False, True, True),
    "wu2003-gradient": (True, False, True),
    "wu2003": (True, True, True),
}
"""Wu and Chantler's six classifiers: whether each uses the gradient, the albedo and the 2-D spectra."""
_USUAL_STRICTNESS = 0.5


@dataclass(frozen=True, eq=False)
class Match:
    """The answer of `Recognizer.recognize` for one capture.

    Example:
        >>> model = rl.Recognizer().fit({"linen": sample("linen", size=128).capture()})
        >>> match = model.recognize(sample("linen", seed=1, size=128).turned(100).capture())
        >>> match.name, round(match.rotation), match.period
        ('linen', 10, 90.0)
    """

    name: str | None
    """None for a material that was not trained, and for a blank capture."""
    rotation: float | None
    """Counter-clockwise from the class's first piece, from 0 to below `period`; None without a direction."""
    period: float | None
    """The turn after which the material looks the same: 180, 90 or 60 degrees."""
    confidence: float
    """The chance that `name` is right."""
    novelty: float
    """How unlike its best class it is. At 1 it is as likely untrained as not; a blank is infinite."""
    _names: tuple[str, ...] = field(repr=False)
    _order: Array = field(repr=False)
    _chances: Floats = field(repr=False)

    @cached_property
    def ranking(self) -> list[tuple[str, float]]:
        """Every class with its chance, the best first. What they leave of 1 is the chance of none."""
        return [
            (self._names[k], chance)
            for k, chance in zip(self._order.tolist(), self._chances.tolist(), strict=True)
        ]


@dataclass(frozen=True)
class _Learnt:
    """One class: its pieces, and their statistics at each pixel size that a model has wanted."""

    pieces: list[Surface]
    pixel_size: float | None
    """The first that its pieces state."""
    statistics: dict[float | None, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, specimens: list[Specimen]) -> _Learnt:
        pieces = surfaces_of(specimens)
        return cls(pieces, next((piece.pixel_size for piece in pieces if piece.pixel_size), None))


@dataclass(frozen=True)
class _Classifier:
    core: _core.Gallery | _core.Matcher
    pixel_size: float | None
    """The first that the classes state. Other classes, and queries, are converted to it."""


class Recognizer(Model[_Learnt, _Classifier]):
    """Names the material in a capture of 64 pixels or more, and tells how far it is turned.

    Args:
        method: "default" bears another rig and a camera that drifts, and answers None for what it has not
            seen. "wu2003" is Wu and Chantler's 2-D classifier on both spectra; `METHODS` lists their others.

    Example:
        >>> model = Recognizer().fit({name: sample(name, size=128).capture() for name in ("oats", "bark")})
        >>> model.recognize(sample("bark", seed=1, size=128).capture()).name
        'bark'
    """

    TASK = "recognize"
    METHODS = ("default", *VARIANTS)

    def __init__(self, method: str = "default") -> None:
        super().__init__(method)

    def recognize(self, capture: Capture | Surface, *, strictness: float = _USUAL_STRICTNESS) -> Match:
        """The material that a capture shows.

        Args:
            capture: Or its surface. A mask limits it to a region. A pixel size is converted to the model's.
            strictness: From 0, which rejects only a blank capture, to 1. The name is None where the novelty
                is over 0.5 / strictness. The paper's methods find nothing novel.
        """
        trained, strictness = self._trained, number("strictness", strictness)
        if not 0 <= strictness <= 1:
            raise InputError(f"strictness is {strictness:g}, and must be from 0 to 1")
        if not isinstance(capture, Capture | Surface):
            raise InputError(
                f"recognize takes a Capture or a Surface, not {type(capture).__name__}; see load_capture"
            )
        surface = capture if isinstance(capture, Surface) else self._recover(capture)
        order, chances, novelty, turn = _answer(trained.ready, surface, len(trained.names))
        ranking = trained.names, order, chances
        if math.isinf(novelty) or novelty * strictness > _USUAL_STRICTNESS:
            return Match(None, None, None, max(1 - float(chances.sum()), 0.0), novelty, *ranking)
        rotation, period = turn or (None, None)
        return Match(trained.names[order[0]], rotation, period, float(chances[0]), novelty, *ranking)

    def variant(self, method: str) -> Recognizer:
        """Another `method` of Wu and Chantler's six, from the spectra that this one has learnt."""
        choice("this recognizer's method", self.method, list(VARIANTS))
        return Recognizer(choice("method", method, list(VARIANTS)))._install(self._trained.classes)

    @property
    def options(self) -> dict[str, Any]:
        """It has none beside `method`."""
        return {}

    def _recover(self, capture: Capture) -> Surface:
        """Gloss needs six lights, so fitting it would make a material's albedo depend on the rig."""
        return recover(capture, self._stereo_method, gloss=False)

    def _feature_set(self) -> str:
        return _core.Signature.cache_key() if self.method == "default" else "none"

    def _learn(self, specimens: list[Specimen]) -> _Learnt:
        learnt = _Learnt.of(specimens)
        self._statistics(learnt, learnt.pixel_size)
        return learnt

    def _statistics(self, learnt: _Learnt, pixel_size: float | None) -> Any:
        if same_scale(learnt.pixel_size, pixel_size):
            pixel_size = learnt.pixel_size
        if pixel_size not in learnt.statistics:
            pieces = [as_piece(surface, pixel_size) for surface in learnt.pieces]
            learnt.statistics[pixel_size] = (
                _core.Signature.learn(pieces)
                if self.method == "default"
                else _core.Templates.learn([fields for fields, _ in pieces])
            )
        return learnt.statistics[pixel_size]

    def _prepare(self, learnt: list[_Learnt]) -> _Classifier:
        pixel_size = next((each.pixel_size for each in learnt if each.pixel_size), None)
        classes = [self._statistics(each, pixel_size) for each in learnt]
        if self.method == "default":
            return _Classifier(_core.Gallery(classes), pixel_size)
        return _Classifier(_core.Matcher(classes, *VARIANTS[self.method]), pixel_size)

    def _pack(self, learnt: _Learnt) -> Floats | None:
        return learnt.statistics[learnt.pixel_size].values() if self.method == "default" else None

    def _unpack(self, statistics: Floats, specimens: list[Specimen]) -> _Learnt:
        learnt = _Learnt.of(specimens)
        learnt.statistics[learnt.pixel_size] = _core.Signature(statistics)
        return learnt


def _answer(classifier: _Classifier, surface: Surface, classes: int) -> _core.Answer:
    piece = as_piece(surface, classifier.pixel_size)
    try:
        if isinstance(classifier.core, _core.Gallery):
            return classifier.core.recognize(piece)
        return classifier.core.recognize(piece[0])
    except InputError:
        if not _is_mostly_unmeasured(surface):
            raise
    # No patch was found because the capture is black or saturated, and not because it is small.
    return np.arange(classes, dtype=np.uintp), np.zeros(classes, np.float32), math.inf, None


def _is_mostly_unmeasured(surface: Surface) -> bool:
    if surface.measured is None:
        return False
    area = surface.p.size if surface.mask is None else np.count_nonzero(surface.mask)
    return bool(np.count_nonzero(surface.measured) < area / 2)
