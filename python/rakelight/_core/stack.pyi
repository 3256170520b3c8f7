import numpy as np
from numpy.typing import NDArray

from .arrays import Array, Encoding, Floats, StackArgument, Vector

CEILING: float
WHITE_OF_16_BIT_LUMINANCE: float

def decode_stack(stack: StackArgument, first: int, last: int, out: Floats) -> None: ...
def gather(stack: StackArgument, pixels: NDArray[np.uintp]) -> Floats: ...
def regrid(grids: Floats, ends: tuple[Vector, Vector], out: Floats) -> None: ...
def luminance(
    rgb: Array,
    encoding: Encoding,
    can_clip: bool,
    balance: Vector,
    out: Array,
    sums: tuple[Floats, Floats] | None,
) -> None: ...
def luminance_and_chroma(
    rgb: Array, encoding: Encoding, can_clip: bool, out: Array, chroma: Floats
) -> None: ...
def add_lit_colour(
    rgb: Array,
    encoding: Encoding,
    can_clip: bool,
    balance: Vector,
    unlit: float | tuple[Array, Encoding],
    sums: tuple[Floats, Floats],
) -> None: ...
def clear_chroma(sums: tuple[Floats, Floats]) -> None: ...
def finish_chroma(sums: tuple[Floats, Floats]) -> None: ...
def coloured(luminance: Floats, chroma: Floats, out: Floats) -> None: ...
