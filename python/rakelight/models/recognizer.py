"""The name of one material, and how far it is turned."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from .. import _core
from ..arrays import Array, Floats
from ..data.capture import Capture
from ..data.specimen import Specimen
from ..data.surface import Surface
from ..errors import InputError, choice
from ..stereo.recovery import as_surface
from .model import Model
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


@dataclass(frozen=True, eq=False)
class Match:
    """The answer for one capture."""

    name: str | None
    """None for a material that was not trained."""
    rotation: float | None
    """Counter-clockwise from the training capture, from 0 to below `period`; None without a direction."""
    period: float | None
    confidence: float
    """The chance that `name` is right."""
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


class Recognizer(Model[Any, _core.Gallery | _core.Matcher]):
    """Names the material in a capture of 64 pixels or more, at any rotation.

    "default" works across rigs and answers None for what it has not seen. "wu2003" is Wu and Chantler's
    2-D classifier on both spectra; `METHODS` lists their other five.
    """

    TASK = "recognize"
    METHODS = ("default", *VARIANTS)

    def __init__(self, method: str = "default") -> None:
        super().__init__(method)

    def recognize(self, capture: Capture | Surface) -> Match:
        """A mask limits the query to a region."""
        trained = self._trained
        if not isinstance(capture, Capture | Surface):
            raise InputError(
                f"recognize takes a Capture or a Surface, not {type(capture).__name__}; see load_capture"
            )
        order, chances, unknown, turn = trained.ready.recognize(
            as_surface(capture, self._stereo_method).for_core
        )
        if unknown > 0.5:
            return Match(None, None, None, unknown, trained.names, order, chances)
        rotation, period = turn or (None, None)
        return Match(
            trained.names[order[0]], rotation, period, float(chances[0]), trained.names, order, chances
        )

    def variant(self, method: str) -> Recognizer:
        """Another of Wu and Chantler's six classifiers, from the spectra that this one has learnt."""
        choice("this recognizer's method", self.method, list(VARIANTS))
        return Recognizer(choice("method", method, list(VARIANTS)))._install(self._trained.classes)

    @property
    def options(self) -> dict[str, Any]:
        return {}

    def _feature_set(self) -> str:
        return _core.Signature.FEATURE_SET if self.method == "default" else "none"

    def _learn(self, specimens: list[Specimen]) -> Any:
        kind = _core.Signature if self.method == "default" else _core.Templates
        return kind.learn([crop.for_core for crop in surfaces_of(specimens)])

    def _prepare(self, learnt: list[Any]) -> _core.Gallery | _core.Matcher:
        return (
            _core.Gallery(learnt)
            if self.method == "default"
            else _core.Matcher(learnt, *VARIANTS[self.method])
        )

    def _pack(self, learnt: Any) -> Floats | None:
        return learnt.values() if self.method == "default" else None

    def _unpack(self, statistics: Floats) -> Any:
        return _core.Signature(statistics)
