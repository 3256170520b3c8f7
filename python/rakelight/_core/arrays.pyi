from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

# These exist for annotations only.
Floats: TypeAlias = NDArray[np.float32]
Doubles: TypeAlias = NDArray[np.float64]
Array: TypeAlias = NDArray[Any]
Vector: TypeAlias = Sequence[float]
Encoding: TypeAlias = tuple[float, bool]
MaskArgument: TypeAlias = NDArray[np.bool_] | None
ImageArgument: TypeAlias = tuple[Array, Encoding]
StackArgument: TypeAlias = tuple[Array, Encoding, str, Floats | None, Floats | None]
SurfaceArgument: TypeAlias = tuple[Floats, Floats, Floats, MaskArgument]

def address(bytes: Array) -> int: ...
def quantise(values: Floats, range: tuple[float, float], curve: str, out: Array) -> None: ...
