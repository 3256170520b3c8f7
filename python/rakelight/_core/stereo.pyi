import numpy as np
from numpy.typing import NDArray

from .arrays import Floats, MaskArgument, StackArgument

def check_lights(vectors: Floats) -> None: ...
def lamp_gains(stack: StackArgument, vectors: Floats, inside: MaskArgument) -> list[float]: ...
def lighting_trend(stack: StackArgument, inside: MaskArgument, nodes: int) -> Floats: ...
def recover(
    stack: StackArgument,
    vectors: Floats,
    inside: MaskArgument,
    method: str,
    fields: Floats,
    valid: NDArray[np.uint16],
) -> None: ...
