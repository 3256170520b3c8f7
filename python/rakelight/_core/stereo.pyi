from collections.abc import Sequence
from typing import TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from .arrays import Array, Floats, MaskArgument, StackArgument, Vector

# These exist for annotations only.
PlacementArgument: TypeAlias = tuple[Sequence[tuple[Vector, float]], Vector, Floats, int]
SceneArgument: TypeAlias = tuple[StackArgument, Floats, MaskArgument, PlacementArgument | None]
Surveyed: TypeAlias = tuple[list[float], list[float] | None]
MatchParts: TypeAlias = tuple[list[float], float, float]

@final
class ShiftMatcher:
    def __new__(cls, windows: Sequence[Floats], vectors: Floats) -> ShiftMatcher: ...
    def matches(self) -> list[MatchParts]: ...
    def find(self, window: Floats, vector: Vector) -> MatchParts: ...

def check_lights(vectors: Floats) -> None: ...
def fit_lambert(
    samples: Floats, usual: Floats, vectors: Floats, predicted: Floats, albedo: Floats
) -> None: ...
def survey(scene: SceneArgument, gains: bool, gloss: bool) -> Surveyed: ...
def shifted(stack: StackArgument, photograph: int, shift: Vector, out: Array) -> None: ...
def lighting_trend(stack: StackArgument, inside: MaskArgument, nodes: int) -> Floats: ...
def recover(
    scene: SceneArgument, method: str, surveyed: Surveyed, fields: Floats, flags: NDArray[np.uint16]
) -> bool: ...
