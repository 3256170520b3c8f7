from collections.abc import Iterator, Sequence
from typing import TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from ..data.capture import Capture
from ..data.photograph import Photograph
from ..data.surface import Surface
from .archive import Archive
from .arrays import Floats

_Part: TypeAlias = Photograph | Capture | Surface
_Settings: TypeAlias = tuple[float, float | None, float, bool, float | None]
_Squares: TypeAlias = tuple[NDArray[np.bool_], int, int, int]

MAP_CELL: int

@final
class Defect:
    kind: str
    score: float
    strength: float
    middle: list[float]
    x: float
    y: float
    area: float
    length: float
    depth: float | None
    outline: NDArray[np.float64]
    squares: _Squares

@final
class Inspection:
    passed: bool
    score: float
    defects: list[Defect]
    fault: tuple[str, str] | None
    unit: str
    shape: tuple[int, int]
    cells: Floats
    cell: int
    first_line: int
    worst_lines: tuple[int, int]
    nearest: int | None
    exposures: list[float]

@final
class Strip:
    def add(self, block: _Part, names: Sequence[str]) -> list[Inspection]: ...
    def finish(self, names: Sequence[str]) -> Inspection: ...

@final
class Training:
    def good(self, part: _Part) -> None: ...
    def bad(self, part: _Part, kind: str | None, marked: NDArray[np.bool_] | None) -> None: ...
    def finish(self) -> Inspector: ...

@final
class Inspector:
    settings: _Settings
    region: NDArray[np.bool_] | None
    acquisitions: list[tuple[str, float | None, float, float | None, int, int | None]]
    takes_captures: bool
    part_counts: list[int]
    kinds: list[str]
    variant_count: int
    noted_parts: list[list[int]]
    layout_is_grain: bool
    expected_false_alarms: float
    learnt_again: bool
    def __new__(cls, chosen: _Settings) -> Inspector: ...
    def with_settings(self, chosen: _Settings) -> Inspector: ...
    def with_region(self, region: NDArray[np.bool_]) -> Inspector: ...
    def fitting(self, count: int) -> Training: ...
    def adding(self) -> Training: ...
    def inspect(self, part: _Part, names: Sequence[str]) -> Inspection: ...
    def is_strip(self, shape: Sequence[int]) -> bool: ...
    def inspect_blocks(self, shape: Sequence[int], blocks: Iterator[_Part]) -> Inspection: ...
    def strip(self) -> Strip: ...
    def picture(self, number: int) -> Floats | None: ...
    def to_archive(self) -> Archive: ...
    @staticmethod
    def from_archive(archive: Archive) -> Inspector: ...

def draw_map(cells: Floats, cell: int, shape: Sequence[int], out: Floats) -> None: ...
def draw_mask(defects: Sequence[_Squares], step: int, out: NDArray[np.bool_]) -> None: ...
