import numpy as np
from numpy.typing import NDArray

from .arrays import Array, Encoding, Floats, StackArgument, Vector

def decode_stack(stack: StackArgument, first: int, last: int, out: Floats) -> None: ...
def gather(stack: StackArgument, pixels: NDArray[np.uintp]) -> Floats: ...
def luminance(
    rgb: Array,
    encoding: Encoding,
    can_clip: bool,
    balance: Vector,
    out: Array,
    sums: tuple[Floats, Floats] | None,
) -> None: ...
def finish_chroma(sums: tuple[Floats, Floats]) -> None: ...
def coloured(luminance: Floats, chroma: Floats, out: Floats) -> None: ...
