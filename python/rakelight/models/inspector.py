"""A verdict on a part, and its defects, learnt from good parts."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _core, limits, pictures
from ..arrays import Bytes, Mask, mask_of, real
from ..data.acquisition import Acquisition
from ..data.capture import Capture
from ..data.inspection import Inspection
from ..data.photograph import Photograph
from ..data.surface import Surface
from ..errors import InputError, about, number, positive, warn
from ..io.images import PhotographFile
from .inspections import inspection_of, names_in, picture_of
from .photographs import Known, as_file, as_source
from .saved import Saved
from .sources import with_room
from .strips import Strip

PartLike: TypeAlias = Capture | Surface | Photograph | ArrayLike | str | os.PathLike[str]
BadPart: TypeAlias = PartLike | tuple[PartLike, ArrayLike | None]
BadParts: TypeAlias = Iterable[BadPart] | Mapping[str, Iterable[BadPart]]
Progress: TypeAlias = Callable[[int], object]

_ENOUGH_PARTS = 4


class Inspector(Saved):
    """Learns what good parts look like, and finds where another part differs.

    Args:
        false_alarms: The share of good parts that may fail, above 0 and at most 0.5.
        smallest: Defects shorter than this are ignored: in millimetres with a pixel size, or else in pixels.
        region: (H, W), true where parts are inspected. They must then have this shape.
        layout: Whether to look for a shape, print or embossing that the good parts share.
        limit: Every score is divided by this. So 1.2 passes what would score up to 1.2.
        per_length: For a web: `false_alarms` is then the share of good pieces of this length that may fail,
            however long each image is. In millimetres with a pixel size, or else in lines.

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
        limit: float = 1.0,
        per_length: float | None = None,
    ) -> None:
        settings = _checked(false_alarms, smallest, limit, layout, per_length)
        self._take(_in_region(_core.Inspector(settings), region))

    def _take(self, model: _core.Inspector) -> Self:
        self._model = model
        self._pictures: dict[int, Bytes | None] = {}
        vars(self).pop("_acquisitions", None)
        return self

    def fit(
        self,
        good: Iterable[PartLike],
        bad: BadParts | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Learns from good parts, and from bad ones if there are any. It forgets all others.

        Args:
            good: Captures or surfaces; or else photographs, as `Photograph`s, arrays or paths. A sequence
                is read one part at a time.
            bad: A list of the same, or a dict from the name of a defect to such a list. A part may be a pair
                `(part, mask)`, whose mask is true on the defect.
            progress: Called with the number of parts that have been read.

        Example:
            >>> Inspector().fit([sample("linen", k, 128).photograph((0, 45)) for k in range(4)]).part_count
            4
        """
        if callable(bad):
            raise InputError("the second argument of fit is the bad parts; give progress by its name")
        parts = _listed(good, "good")
        return self._learn(self._model.fitting(len(parts)), parts, bad, progress, None)

    def add(
        self,
        good: Iterable[PartLike] | None = None,
        bad: BadParts | None = None,
        progress: Progress | None = None,
    ) -> Self:
        """Learns from more parts. A good one passes from then on, however unlike the others it is.

        Args:
            good: As for `fit`: false alarms, or parts of another batch or design.
            bad: As for `fit`.
            progress: Likewise.

        Example:
            >>> inspector = Inspector().fit([sample("fracture2", k, 128).capture() for k in range(4)])
            >>> inspector.add(good=[sample("fracture2", 9, 128).capture()]).part_count
            5
        """
        parts = [] if good is None else _listed(good, "good")
        return self._learn(self._model.adding(), parts, bad, progress, self.acquisitions)

    def _learn(
        self,
        training: _core.Training,
        good: Sequence[PartLike],
        bad: BadParts | None,
        progress: Progress | None,
        known: Known,
    ) -> Self:
        kinds = bad.items() if isinstance(bad, Mapping) else [(None, () if bad is None else bad)]
        groups = [(_name_of(kind), _listed(parts, "bad")) for kind, parts in kinds]
        seen = []
        for k in range(len(good)):
            with about(_called(part := good[k], f"good part {k + 1}")):
                training.good(source := with_room(as_source(part, known)))
            seen.append(source.acquisition)
            if progress:
                progress(k + 1)
        done = len(good)
        for kind, parts in groups:
            for k in range(len(parts)):
                part, marked = _with_mask(parts[k])
                with about(_called(part, f"bad part {k + 1}" + (f" of {kind!r}" if kind else ""))):
                    source = with_room(as_source(part, known or seen))
                    training.bad(source, kind, _mask_of_defect(marked, source))
                done += 1
                if progress:
                    progress(done)
        self._take(training.finish())
        for remark in self._remarks():
            warn(remark)
        return self

    def inspect(self, part: PartLike | PhotographFile) -> Inspection:
        """The verdict on one part, with its map and its defects.

        Args:
            part: Of the kind that was learnt from. A path or an array is read as the good parts were.
                A line-scan image may have any number of rows, and is inspected in bounded memory.

        Example:
            >>> inspector = Inspector().fit([sample("fracture2", k, 128).capture() for k in range(6)])
            >>> inspector.inspect(sample("fracture2", 9, 128).capture()).passed
            True
        """
        if isinstance(part, str | os.PathLike):
            part = as_file(part, self.acquisitions)
        if isinstance(part, PhotographFile):
            if self._model.is_strip(part.header.shape):
                found = self._model.inspect_blocks(part.header.shape, part.bands())
                return self._result(found, part.lines(range(*found.worst_lines)))
            part = part.read()
        source = as_source(part, self.acquisitions, any_size=True)
        if not self._model.is_strip(source.shape) or source.mask is not None:
            limits.check_pixels(*with_room(source).shape)
        found = self._model.inspect(source, names_in(source))
        result = self._result(found, picture_of(source, found.exposures, slice(*found.worst_lines)))
        is_floats = isinstance(part, np.ndarray) and part.dtype.kind == "f"
        if is_floats and not result.passed and all(each.response == "srgb" for each in self.acquisitions):
            warn(
                "floats are read as linear, and the good parts were sRGB; if these are levels over 255, "
                "give the levels themselves"
            )
        return result

    def strip(self) -> Strip:
        """Begins a web whose lines come in blocks, and may never end. It needs `per_length`.

        Example:
            >>> good = [sample("linen", k, 128).photograph((0, 45)) for k in range(4)]
            >>> strip = Inspector(per_length=10_000).fit(good).strip()
            >>> strip.add(sample("linen", 9, 128).photograph((0, 45)))
            []
            >>> strip.finish().passed
            True
        """
        return Strip(self._model.strip(), self.acquisitions, self._result)

    def _result(self, found: _core.Inspection, photograph: Photograph) -> Inspection:
        return inspection_of(found, photograph, self._picture(found.nearest))

    def _picture(self, number: int | None) -> Bytes | None:
        if number is not None and number not in self._pictures:
            shown = self._model.picture(number)
            self._pictures[number] = (
                None if shown is None else pictures.levels(shown.repeat(3 // shown.shape[2], 2), 0, 1)
            )
        return None if number is None else self._pictures[number]

    def with_settings(
        self,
        false_alarms: float | None = None,
        smallest: float | None = None,
        region: ArrayLike | None = None,
        limit: float | None = None,
        per_length: float | None = None,
    ) -> Self:
        """Another inspector that knows the same parts. What is not given stays.

        Args:
            false_alarms: As for `Inspector`.
            smallest: Likewise; 0 ignores nothing.
            region: Likewise; one that is true everywhere inspects everything. It takes as long as `fit`.
            limit: Likewise.
            per_length: Likewise; with 0, `false_alarms` holds for each part again.

        Example:
            >>> Inspector(smallest=5).with_settings(false_alarms=0.001)
            <Inspector(false_alarms=0.001, smallest=5.0) of 0 good parts>
        """
        settings = _checked(
            self.false_alarms if false_alarms is None else false_alarms,
            self.smallest if smallest is None else smallest,
            self.limit if limit is None else limit,
            self.layout,
            self.per_length if per_length is None else per_length,
        )
        return type(self)()._take(_in_region(self._model.with_settings(settings), region))

    def setting_for(self, score: float) -> dict[str, float]:
        """The arguments of `with_settings` with which just those parts fail that now score more than this.

        Args:
            score: Above 0.

        Example:
            >>> Inspector(limit=2).setting_for(0.75)
            {'limit': 1.5}
        """
        return {"limit": self.limit * positive("the score", score)}

    @property
    def false_alarms(self) -> float:
        """The share of good parts that may fail."""
        return self._model.settings[0]

    @property
    def smallest(self) -> float | None:
        """Defects shorter than this are ignored."""
        return self._model.settings[1]

    @property
    def limit(self) -> float:
        """Every score is divided by this."""
        return self._model.settings[2]

    @property
    def layout(self) -> bool:
        """Whether `fit` looks for a layout."""
        return self._model.settings[3]

    @property
    def per_length(self) -> float | None:
        """The length of web for which `false_alarms` holds. None is each part."""
        return self._model.settings[4]

    @property
    def region(self) -> Mask | None:
        """True where parts are inspected."""
        return self._model.region

    @cached_property
    def _acquisitions(self) -> tuple[Acquisition, ...]:
        return tuple(Acquisition(*fields) for fields in self._fitted.acquisitions)

    @property
    def acquisitions(self) -> tuple[Acquisition, ...]:
        """Of the good parts, the commonest first. Files and arrays are read with them."""
        return self._acquisitions

    @property
    def acquisition(self) -> Acquisition:
        """The commonest among the good parts."""
        return self._acquisitions[0]

    @property
    def takes_captures(self) -> bool:
        """Whether it learnt from captures or surfaces, and not from single photographs."""
        return self._fitted.takes_captures

    @property
    def part_count(self) -> int:
        """Of the good parts that were given, strays included."""
        return self._model.part_counts[0]

    @property
    def kinds(self) -> tuple[str, ...]:
        """The names that bad parts were given under."""
        return tuple(self._model.kinds)

    @property
    def has_layout(self) -> bool:
        """Whether the good parts share a layout, with which each part is then compared."""
        return self._fitted.variant_count > 0

    @property
    def strays(self) -> tuple[int, ...]:
        """The positions in the list, from 0, of good parts that looked flawed and were left out."""
        return tuple(self._model.noted_parts[0])

    @property
    def expected_false_alarms(self) -> float:
        """The share of good parts that is likely to fail. Few parts cannot promise a small `false_alarms`."""
        return self._model.expected_false_alarms

    def summary(self) -> str:
        """A few lines on what was learnt.

        Example:
            >>> inspector = Inspector().fit([sample("fracture2", k, 128).capture() for k in range(6)])
            >>> inspector.summary().splitlines()[0]
            'Learnt from 6 good captures, which share no layout.'
        """
        kind, variants = "capture" if self.takes_captures else "photograph", self._model.variant_count
        shared = f"{variants} layouts" if variants > 1 else "a layout" if variants else "no layout"
        registered = ": each part is registered and compared with them" * self.has_layout
        lines = [f"Learnt from {self.part_count} good {kind}s, which share {shared}{registered}."]
        if self.part_count == 1:
            lines = [f"Learnt from one good {kind}."]
        if bad := self._model.part_counts[1]:
            named = f", with the defects {', '.join(self.kinds)}" if self.kinds else ""
            lines.append(f"Taught by {bad} bad part{'s' * (bad > 1)}{named}.")
        lines += [f"{remark.capitalize()}." for remark in self._remarks()]
        pieces, unit = "parts", "lines" if self.acquisition.pixel_size is None else "mm"
        if self.per_length:
            pieces = f"lengths of {self.per_length:,.10g} {unit}"
        lines.append(f"Expect about {100 * self.expected_false_alarms:.2g}% of good {pieces} to fail.")
        return "\n".join(lines)

    def _remarks(self) -> list[str]:
        strays, copies, missed = self._model.noted_parts
        distinct = self.part_count - len(copies)
        remarks = {
            f"left out as flawed or unlike the others: {_numbered('good', strays)}; "
            "what is sound can be taught with add": strays,
            f"left out as copies of the same piece: {_numbered('good', copies)}": copies,
            "the good parts match in all their grain; if they are photographs of one piece of material, "
            "any other piece will fail": self._model.layout_is_grain,
            f"the limit rests on too few good parts ({distinct}); give {_ENOUGH_PARTS} or more": distinct
            < _ENOUGH_PARTS,
            f"no stranger than good parts, and so still passed: {_numbered('bad', missed)}": missed,
        }
        return [remark for remark, holds in remarks.items() if holds]

    def _to_archive(self) -> _core.Archive:
        return self._model.to_archive()

    def _to_file(self) -> _core.Archive:
        return self._fitted.to_archive()

    @classmethod
    def _from_archive(cls, archive: _core.Archive) -> Self:
        return cls()._take(_core.Inspector.from_archive(archive))

    @property
    def _learnt_again(self) -> bool:
        return self._model.learnt_again

    def __repr__(self) -> str:
        settings = f"false_alarms={self.false_alarms}, smallest={self.smallest}"
        limit = f", limit={self.limit}" if self.limit != 1 else ""
        length = f", per_length={self.per_length}" if self.per_length else ""
        return f"<Inspector({settings}{limit}{length}) of {self.part_count} good parts>"

    @property
    def _fitted(self) -> _core.Inspector:
        if not self.part_count:
            raise InputError("the Inspector knows no good parts yet; call fit first")
        return self._model


def _checked(
    false_alarms: float, smallest: float | None, limit: float, layout: bool, per_length: float | None
) -> tuple[float, float | None, float, bool, float | None]:
    shortest = None if smallest is None or smallest == 0 else positive("smallest", smallest)
    length = None if per_length is None or per_length == 0 else positive("per_length", per_length)
    return number("false_alarms", false_alarms), shortest, positive("limit", limit), bool(layout), length


def _in_region(model: _core.Inspector, region: ArrayLike | None) -> _core.Inspector:
    if region is None:
        return model
    shape = real(region, "the region", 2).shape
    inside = mask_of(region, shape)
    return model.with_region(np.ones(shape, bool) if inside is None else inside)


def _listed(parts: Any, which: str) -> Sequence[Any]:
    one_photograph = isinstance(parts, np.ndarray) and (parts.ndim < 3 or parts.shape[2:] in [(3,), (4,)])
    if one_photograph or isinstance(parts, str | Mapping) or not hasattr(parts, "__iter__"):
        raise InputError(f"give a list of {which} parts; put a single one in a list too")
    return parts if isinstance(parts, Sequence) else list(parts)


def _name_of(kind: object) -> str | None:
    if kind is None or (isinstance(kind, str) and kind.strip()):
        return kind
    raise InputError(f"the name of a defect is {kind!r}; give some text")


def _with_mask(item: Any) -> tuple[PartLike, ArrayLike | None]:
    return item if isinstance(item, tuple) and len(item) == 2 else (item, None)


def _mask_of_defect(marked: ArrayLike | None, part: Photograph | Capture | Surface) -> Mask | None:
    """One that marks nothing, or everything, does not say where the defect is."""
    if marked is None or not real(marked, "the defect's mask", 2).any():
        return None
    return mask_of(marked, part.levels.shape[:2] if isinstance(part, Photograph) else part.shape)


def _called(part: PartLike, otherwise: str) -> str | os.PathLike[str]:
    return part if isinstance(part, str | os.PathLike) else otherwise


def _numbered(which: str, positions: Sequence[int]) -> str:
    return f"{which} part{'s' * (len(positions) > 1)} {', '.join(str(k + 1) for k in positions)}"
