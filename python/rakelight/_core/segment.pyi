from collections.abc import Sequence
from typing import TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from .arrays import (
    Floats,
    ImageArgument,
    SurfaceArgument,
    Vector,
)

Outputs: TypeAlias = tuple[NDArray[np.int16], Floats, Floats]

def image_total(image: ImageArgument) -> float: ...

@final
class Labeller:
    @staticmethod
    def from_surfaces(classes: Sequence[Sequence[SurfaceArgument]], light: Vector) -> Labeller: ...
    @staticmethod
    def from_image(image: ImageArgument, truth: NDArray[np.int16], classes: int) -> Labeller: ...
    @property
    def cell(self) -> int: ...
    def tiles(self, shape: Sequence[int]) -> list[list[tuple[int, int, int]]]: ...
    def segment(self, image: ImageArgument, out: Outputs) -> None: ...
    def segment_window(
        self, window: ImageArgument, shape: Sequence[int], index: int, mean: float, out: Outputs
    ) -> None: ...

def enlarge_cells(cells: Floats, cell: int, out: Floats) -> None: ...
