"""A verdict on a part, and its defects, learnt from good parts."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Floats, Mask, mask_of, packed, real
from ..data.acquisition import Acquisition
from ..data.inspection import Defect, Fault, Inspection
from ..errors import InputError, number, positive, warn
from ..io.archives import Archive, write_archive
from .inspecting import storage
from .inspecting.defects import defects_of
from .inspecting.faults import Condition
from .inspecting.good_parts import GoodParts
from .inspecting.kinds import Sorter
from .inspecting.learning import Knowledge, learn
from .inspecting.limit import expected_false_alarms
from .inspecting.parts import PartLike, check_alike, in_region, read_part
from .inspecting.peaks import peaks_of
from .inspecting.scorer import CELL
from .inspecting.template import MISPLACED

FAULT_SCORE = 1000.0
"""Of a frame that cannot be judged: higher than any defect's, and finite."""
MOST_DEFECTS = 100
"""That one result lists."""
_ENOUGH_PARTS = 4


class Inspector:
    """Learns what good parts look like, and finds where another part differs.

    Args:
        false_alarms: The share of good parts that may fail, above 0 and at most 0.5.
        smallest: Defects shorter than this are ignored: in millimetres with a pixel size, or else in pixels.
        region: (H, W), true where parts are inspected. They must then have this shape.
        layout: Whether to look for print, embossing or edges that all the good parts share.

    Example:
        >>> from rakelight.synthetic import flawed
        >>> inspector = Inspector().fit([sample("fracture2", k, 128).capture() for k in range(6)])
        >>> result = inspector.inspect(flawed(sample("fracture2", 9, 128), "dent", 40, 70).capture())
        >>> result.passed, result.defects[0].kind
        (False, 'dent')
    """

    TASK = "inspect"

    def __init__(
        self,
        false_alarms: float = 0.01,
        smallest: float | None = None,
        region: ArrayLike | None = None,
        layout: bool = True,
    ) -> None:
        self.false_alarms = number("false_alarms", false_alarms)
        if not 0 < self.false_alarms <= 0.5:
            raise InputError(
                f"false_alarms is {false_alarms!r}; give a share above 0 and at most 0.5, such as 0.01"
            )
        self.smallest = None if smallest is None or smallest == 0 else positive("smallest", smallest)
        self.region: Mask | None = None
        if region is not None:
            self.region = mask_of(region, real(region, "the region", 2).shape)
        self.layout = bool(layout)
        self._region_cover = None if self.region is None else packed(self.region)
        self._knowledge: Knowledge | None = None
        # SciPy would load this on the first flawed part, and delay its verdict.
        importlib.import_module("scipy.ndimage")

    def fit(self, parts: Iterable[PartLike], progress: Callable[[int], object] | None = None) -> Self:
        """Learns from good parts, and forgets any others.

        Args:
            parts: Captures or surfaces; or else photographs, as `Photograph`s, arrays or paths. A sequence
                is read one part at a time, and more than once if the parts are large.
            progress: Called with the number of parts that have been read.

        Example:
            >>> Inspector().fit([sample("linen", k, 128).photograph((0, 45)) for k in range(4)]).part_count
            4
        """
        one_photograph = isinstance(parts, np.ndarray) and (parts.ndim < 3 or parts.shape[2:] in [(3,), (4,)])
        if one_photograph or isinstance(parts, str | Mapping) or not hasattr(parts, "__iter__"):
            raise InputError("fit takes a list of good parts; put a single one in a list too")
        sources = parts if isinstance(parts, Sequence) else list(parts)
        if not sources:
            raise InputError("fit needs at least one good part")
        self._knowledge = known = learn(GoodParts(sources, self._region_cover, progress), self.layout)
        if known.strays:
            warn(self._about_strays())
        if known.part_count < _ENOUGH_PARTS:
            warn(f"the limit rests on too few good parts ({known.part_count}); give {_ENOUGH_PARTS} or more")
        return self

    def inspect(self, part: PartLike) -> Inspection:
        """The verdict on one part, with its map and its defects.

        Args:
            part: Of the kind that was learnt from. A path or an array is read with `acquisition`.

        Example:
            >>> inspector = Inspector().fit([sample("fracture2", k, 128).capture() for k in range(6)])
            >>> inspector.inspect(sample("fracture2", 9, 128).capture()).passed
            True
        """
        known = self._known
        seen = read_part(part, known.acquisition)
        check_alike(seen, known.scorer.relief, known.scorer.colour, known.acquisition, "the good parts")
        pixel_size = seen.acquisition.pixel_size or known.acquisition.pixel_size
        fields = seen.fields if known.scorer.colour else seen.fields.without_colour()
        pyramid = in_region(fields, self._region_cover).pyramid()
        condition = Condition.of(seen, pyramid)
        fault = known.faults.fault(condition, seen.names)

        def result(
            score: float, defects: tuple[Defect, ...], fault: Fault | None, cells: Floats
        ) -> Inspection:
            unit = "px" if pixel_size is None else "mm"
            return Inspection(score, defects, fault, unit, seen.fields.shape, cells, CELL, seen.picture)

        if known.template:
            if (pose := known.template.pose_of(pyramid if self.region is None else [fields])) is None:
                everywhere = np.full([-(-length // CELL) for length in fields.shape], FAULT_SCORE, np.float32)
                return result(FAULT_SCORE, (), fault or MISPLACED, everywhere)
            fields, weighted = known.template.departure(fields, pose)
            pyramid = in_region(weighted, self._region_cover).pyramid()

        cells, winners = known.scorer.strangeness(pyramid)
        limit = known.tail.limit(self.false_alarms, pyramid[0].area)
        cells /= np.float32(limit)
        if (score := float(cells.max())) <= 1:
            fault = fault or known.faults.wrong_part(condition)
        if fault:
            return result(FAULT_SCORE, (), fault, cells)
        if score <= 1:
            return result(score, (), None, cells)
        peaks, sorter = (
            peaks_of(cells, winners, known.scorer.readings),
            Sorter(known.scorer, pyramid[0], limit),
        )
        found = defects_of(peaks, sorter, replace(fields, cover=pyramid[0].cover), pixel_size)
        # The smallest size is in the unit of the good parts, whatever this one states.
        shortest = (self.smallest or 0) * (1 if known.acquisition.pixel_size else pixel_size or 1)
        defects = tuple(islice((defect for defect in found if defect.length >= shortest), MOST_DEFECTS))
        return result(defects[0].score if defects else 1.0, defects, None, cells)

    def with_settings(
        self,
        false_alarms: float | None = None,
        smallest: float | None = None,
        region: ArrayLike | None = None,
    ) -> Self:
        """Another inspector that knows the same good parts. What is not given stays.

        Args:
            false_alarms: As for `Inspector`.
            smallest: Likewise; 0 ignores nothing.
            region: Likewise; one that is true everywhere inspects everything.

        Example:
            >>> Inspector(smallest=5).with_settings(false_alarms=0.001)
            <Inspector(false_alarms=0.001, smallest=5.0) of 0 good parts>
        """
        changed = type(self)(
            self.false_alarms if false_alarms is None else false_alarms,
            self.smallest if smallest is None else smallest,
            self.region if region is None else region,
            self.layout,
        )
        changed._knowledge = self._knowledge
        return changed

    @property
    def acquisition(self) -> Acquisition:
        """The commonest among the good parts. Files are read with it."""
        return self._known.acquisition

    @property
    def takes_captures(self) -> bool:
        """Whether it learnt from captures or surfaces, and not from single photographs."""
        return self._known.scorer.relief

    @property
    def part_count(self) -> int:
        """Of the good parts that were given, strays included."""
        return 0 if self._knowledge is None else self._knowledge.part_count

    @property
    def has_layout(self) -> bool:
        """Whether the good parts share a layout, with which each part is then compared."""
        return self._known.template is not None

    @property
    def strays(self) -> tuple[int, ...]:
        """The positions in the list, from 0, of good parts that looked flawed and were left out."""
        return self._known.strays

    @property
    def expected_false_alarms(self) -> float:
        """The share of good parts that is likely to fail. Few parts cannot promise a small `false_alarms`."""
        return expected_false_alarms(self._known.held_out, self.false_alarms)

    def summary(self) -> str:
        """A few lines on what was learnt.

        Example:
            >>> inspector = Inspector().fit([sample("fracture2", k, 128).capture() for k in range(6)])
            >>> inspector.summary().splitlines()[0]
            'Learnt from 6 good captures, which share no layout.'
        """
        kind = "capture" if self.takes_captures else "photograph"
        shared = "a layout: each part is registered and compared with it" if self.has_layout else "no layout"
        lines = [f"Learnt from {self.part_count} good {kind}s, which share {shared}."]
        if self.part_count == 1:
            lines = [f"Learnt from one good {kind}."]
        if self.strays:
            lines.append(f"{self._about_strays().capitalize()}.")
        lines.append(f"Expect about {100 * self.expected_false_alarms:.2g}% of good parts to fail.")
        return "\n".join(lines)

    def _about_strays(self) -> str:
        numbers = ", ".join(str(k + 1) for k in self.strays)
        return f"left out as flawed or unlike the others: good part{'s' * (len(self.strays) > 1)} {numbers}"

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file for `load_model`. A failed write leaves an older file whole.

        Args:
            path: By custom it ends in `.npz`.

        Example:
            >>> Inspector().fit([sample("fracture2", k, 128).capture() for k in range(4)]).save("plaster.npz")
            >>> rl.load_model("plaster.npz").part_count
            4
        """
        write_archive(path, self._archive(storage.as_archive(self._known)))

    def _archive(self, knowledge: Archive) -> Archive:
        options = {"false_alarms": self.false_alarms, "smallest": self.smallest, "layout": self.layout}
        region = {} if self.region is None else {"region": self.region}
        return Archive(
            {"task": self.TASK, "options": options, **knowledge.header}, {**knowledge.arrays, **region}
        )

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        """For `load_model`. What other features made is learnt again from the good parts' pixels."""
        options = archive.header["options"]
        if unknown := set(options) - {"false_alarms", "smallest", "layout"}:
            raise InputError(f"has the option {min(unknown)!r}; upgrade rakelight to open it")
        inspector = cls(region=archive.optional("region"), **options)
        inspector._knowledge = storage.from_archive(archive)
        return inspector

    def __reduce__(self) -> tuple[Any, ...]:
        if self._knowledge is None:
            return type(self), (self.false_alarms, self.smallest, self.region, self.layout)
        return self.from_archive, (self._archive(storage.as_archive(self._knowledge)),)

    def __repr__(self) -> str:
        settings = f"false_alarms={self.false_alarms}, smallest={self.smallest}"
        return f"<Inspector({settings}) of {self.part_count} good parts>"

    @property
    def _known(self) -> Knowledge:
        if self._knowledge is None:
            raise InputError("the Inspector knows no good parts yet; call fit first")
        return self._knowledge
