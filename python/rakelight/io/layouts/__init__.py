"""The one reader of folders that say what their specimens are, for `train` and for `evaluate`."""

from .class_lists import examples_listed
from .examples import Example, Layout, Purpose
from .names import GOOD, UNNAMED, meaning_of_kind
from .parts import parts_in
from .scenes import examples_in

__all__ = [
    "GOOD",
    "UNNAMED",
    "Example",
    "Layout",
    "Purpose",
    "examples_in",
    "examples_listed",
    "meaning_of_kind",
    "parts_in",
]
