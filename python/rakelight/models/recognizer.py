"""The name of one material, and how far it is turned."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

from .. import _core
from ..arrays import Array, Floats
from ..errors import choice
from .classes import SampledClasses
from .model import Model, as_strictness
from .photographs import as_source
from .sources import Part, Source, with_room

VARIANTS = tuple(method for method in _core.Recognizer.METHODS if method != "default")
"""Wu and Chantler's six classifiers."""


@dataclass(frozen=True, eq=False)
class Match:
    """The answer of `Recognizer.recognize` for one query.

    Example:
        >>> model = rl.Recognizer().fit({"linen": sample("linen", size=128).capture()})
        >>> match = model.recognize(sample("linen", seed=1, size=128).turned(100).capture())
        >>> match.name, round(match.rotation), match.period
        ('linen', 10, 90.0)
    """

    name: str | None
    """None for a material that was not trained, and for a blank query."""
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


class Recognizer(Model[SampledClasses[_core.Recognizer]]):
    """Names the material in a photograph or a capture of 64 pixels or more, and tells how far it is turned.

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

    def recognize(self, capture: Part, *, strictness: float = 0.5) -> Match:
        """The material that a photograph, a capture or a surface shows.

        Args:
            capture: Or its surface; or one photograph, as an array, a file or a `Photograph`. A mask limits
                it to a region. A pixel size is converted to the model's.
            strictness: From 0, which rejects only what is blank, to 1. The name is None where the novelty
                is over 0.5 / strictness. The paper's methods find nothing novel.
        """
        trained, strictness = self._trained, as_strictness(strictness)
        source = with_room(as_source(capture, trained.acquisitions))
        best, confidence, novelty, turn, order, chances = trained.core.recognize(source, strictness)
        name, (rotation, period) = None if best is None else trained.names[best], turn or (None, None)
        return Match(name, rotation, period, confidence, novelty, trained.names, order, chances)

    def variant(self, method: str) -> Recognizer:
        """Another `method` of Wu and Chantler's six, from the spectra that this one has learnt."""
        core = self._trained.core.variant(choice("method", method, VARIANTS))
        return Recognizer(method)._with_state(SampledClasses(core))

    @property
    def options(self) -> dict[str, Any]:
        """It has none beside `method`."""
        return {}

    def _empty(self, classes: Mapping[str, Source]) -> SampledClasses[_core.Recognizer]:
        return SampledClasses(_core.Recognizer(self.method))

    @classmethod
    def _from_archive(cls, archive: _core.Archive) -> Self:
        core = _core.Recognizer.from_archive(archive)
        return cls(core.method)._with_state(SampledClasses(core))
