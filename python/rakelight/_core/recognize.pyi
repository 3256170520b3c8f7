from collections.abc import Sequence
from typing import ClassVar, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from .arrays import (
    Floats,
    SurfaceArgument,
)

Answer: TypeAlias = tuple[NDArray[np.uintp], Floats, float, tuple[float, float] | None]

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
    FEATURE_SET: ClassVar[str]
    def __new__(cls, values: Floats) -> Signature: ...
    @staticmethod
    def learn(pieces: Sequence[SurfaceArgument]) -> Signature: ...
    def values(self) -> Floats: ...

@final
class Gallery:
    def __new__(cls, classes: Sequence[Signature]) -> Gallery: ...
    def recognize(self, surface: SurfaceArgument) -> Answer: ...
