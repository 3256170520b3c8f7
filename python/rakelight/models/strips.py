"""A web whose lines come in blocks."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..data.acquisition import Acquisition
from ..data.capture import Capture
from ..data.inspection import Inspection
from ..data.photograph import Photograph
from .inspections import names_in, picture_of
from .photographs import as_source


class Strip:
    """Gives a verdict on each stretch of a web, whose lines it takes as they come. Its memory does not grow.

    `Inspector.strip` makes one. The verdicts do not depend on how the lines are cut into blocks.
    """

    def __init__(
        self,
        strip: _core.Strip,
        known: Sequence[Acquisition],
        result_of: Callable[[_core.Inspection, Photograph], Inspection],
    ) -> None:
        self._strip, self._known, self._result_of = strip, known, result_of
        self._names: Sequence[str] = ()
        self._waiting: list[Photograph] = []
        """For the overlays: copies of the lines that have no verdict yet."""

    def add(self, lines: Photograph | Capture | ArrayLike | str | os.PathLike[str]) -> list[Inspection]:
        """Takes the next lines, and gives the stretches that they complete. Mostly there are none.

        Args:
            lines: Any number of rows, of the width and the kind of the first.
        """
        block = as_source(lines, self._known)
        stretches = self._strip.add(block, names_in(block))
        picture, self._names = picture_of(block, [1], slice(None)), names_in(block)
        self._waiting.append(Photograph(picture.levels.copy(), picture.acquisition))
        return list(map(self._result, stretches))

    def finish(self) -> Inspection:
        """Ends the strip, and gives its last stretch."""
        return self._result(self._strip.finish(self._names))

    def _result(self, found: _core.Inspection) -> Inspection:
        blocks, acquisition = [each.levels for each in self._waiting], self._waiting[0].acquisition
        own, rest = np.split(np.concatenate(blocks) if len(blocks) > 1 else blocks[0], [found.shape[0]])
        self._waiting = [Photograph(rest, acquisition)]
        return self._result_of(found, Photograph(own, acquisition))
