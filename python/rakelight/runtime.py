"""Threads and the SIMD level, which hold for the whole process."""

from __future__ import annotations

import os

from . import _core
from ._core import simd_level, simd_levels
from ._core import threads as get_threads
from .errors import InputError, choice

__all__ = ["get_threads", "set_simd_level", "set_threads", "simd_level", "simd_levels"]

_MOST_THREADS = 1024


def set_threads(count: int | None = None) -> None:
    """Sets the most threads that a call uses. Fewer are used while other processes want the processors.

    Args:
        count: From 1 to 1024. None is one for each processor that the process may run on.

    Example:
        >>> before = get_threads()
        >>> set_threads(2)
        >>> get_threads()
        2
        >>> set_threads(before)
    """
    if count is not None and not (hasattr(count, "__index__") and 1 <= count <= _MOST_THREADS):
        raise InputError(f"the number of threads is {count!r}, and must be from 1 to {_MOST_THREADS}")
    _core.set_threads(count or 0)


def set_simd_level(name: str) -> None:
    """Uses another instruction set than the best.

    Args:
        name: One of `simd_levels()`.

    Example:
        >>> set_simd_level(simd_levels()[0])
        >>> simd_level() == simd_levels()[0]
        True
    """
    _core.set_simd_level(choice("the SIMD level", name, simd_levels()))


if _count := os.environ.get("RAKELIGHT_THREADS", "").strip():
    set_threads(int(_count) if _count.isdecimal() else _count)  # type: ignore[arg-type]
if _level := os.environ.get("RAKELIGHT_SIMD"):
    set_simd_level(_level)
