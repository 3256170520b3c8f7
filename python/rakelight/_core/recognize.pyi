from collections.abc import Sequence
from typing import TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from .arrays import (
    Floats,
    SurfaceArgument,
)

Answer: TypeAlias = tuple[NDArray[np.uintp], Floats, float, tuple[float, float] | None]
PieceArgument: TypeAlias = tuple[SurfaceArgument, tuple[Floats, Floats] | None]

def patch_features(piece: PieceArgument) -> list[tuple[str, float]]: ...
def rescale_field(field: Floats, zoom: float, out: Floats) -> None: ...
def spectra(surface: SurfaceArgument) -> list[tuple[Floats, Floats, Floats, Floats]]: ...

@final
class Templates:
    @staticmethod
    def learn(pieces: Sequence[SurfaceArgument]) -> Templates: ...

@final
class Matcher:
    def __new__(
        cls, classes: Sequence[Templates], gradient: bool, albedo: bool, two_dimensional: bool
    ) -> Matcher: ...
    def recognize(self, surface: SurfaceArgument) -> Answer: ...

@final
class Signature:
    @staticmethod
    def cache_key() -> str: ...
    def __new__(cls, values: Floats) -> Signature: ...
    @staticmethod
    def learn(pieces: Sequence[PieceArgument]) -> Signature: ...
    def values(self) -> Floats: ...

@final
class Gallery:
    def __new__(cls, classes: Sequence[Signature]) -> Gallery: ...
    def recognize(self, piece: PieceArgument) -> Answer: ...
