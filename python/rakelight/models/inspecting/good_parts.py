"""The good parts that an inspector learns from, checked, and read again if they are too many to hold."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence

from ...arrays import Floats
from ...data.acquisition import Acquisition
from ...errors import InputError, about
from .faults import Condition, FaultFinder
from .fields import Fields
from .parts import Part, PartLike, check_alike, in_region, read_part

_HELD_BYTES = 2**29


class GoodParts:
    def __init__(
        self, sources: Sequence[PartLike], region: Floats | None, progress: Callable[[int], object] | None
    ) -> None:
        self._sources, self._region = sources, region
        self._held: dict[int, Fields] = {}
        self.acquisitions: list[Acquisition] = []
        self.conditions: list[Condition] = []
        self._kind: tuple[bool, bool] | None = None
        names, room = [], _HELD_BYTES
        for k in range(len(sources)):
            part = self._read(k)
            self.acquisitions.append(part.acquisition)
            self.conditions.append(Condition.of(part, self.in_region(part.fields).pyramid()))
            names.append(part.names)
            if (room := room - sum(plane.nbytes for plane in part.fields.planes)) > 0:
                self._held[k] = part.fields
            if progress:
                progress(k + 1)
        finder = FaultFinder(self.conditions)
        self.usable = [k for k, each in enumerate(self.conditions) if not finder.fault(each, names[k])]
        """The positions of those whose frames have no fault."""
        if not self.usable:
            raise InputError(
                "the good parts are blank, or have nothing in common; check the lamps and the files"
            )

    def __len__(self) -> int:
        return len(self._sources)

    def fields(self, k: int) -> Fields:
        return self._held[k] if k in self._held else self._read(k).fields

    def in_region(self, fields: Fields) -> Fields:
        return in_region(fields, self._region)

    def _read(self, k: int) -> Part:
        source = self._sources[k]
        with about(source if isinstance(source, str | os.PathLike) else f"good part {k + 1}"):
            part = read_part(source, None)
            self._kind = self._kind or (part.fields.relief, bool(part.fields.chroma))
            check_alike(
                part, *self._kind, (self.acquisitions or [part.acquisition])[0], "the first good part"
            )
            if bool(part.fields.chroma) != self._kind[1]:
                raise InputError("it is in colour, and the first good part is grey; give them all alike")
            self.in_region(part.fields)
        return part
