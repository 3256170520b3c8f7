"""What bad input raises, and the checks of plain arguments."""

from __future__ import annotations

import math
import os
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, TypeVar

from ._core import InputError

__all__ = [
    "InputError",
    "InputWarning",
    "about",
    "choice",
    "collected_warnings",
    "instance",
    "number",
    "positive",
    "warn",
]

T = TypeVar("T")


class InputWarning(UserWarning):
    """Part of the input was left out or mended. The message says which."""


_collector: ContextVar[list[str] | None] = ContextVar("collector", default=None)


def warn(message: str) -> None:
    if (messages := _collector.get()) is None:
        warnings.warn(message, InputWarning, stacklevel=3)
    else:
        messages.append(message)


@contextmanager
def collected_warnings() -> Iterator[list[str]]:
    """Keeps the messages of `warn` in a list instead. Unlike `warnings.catch_warnings`, it suits threads."""
    messages: list[str] = []
    token = _collector.set(messages)
    try:
        yield messages
    finally:
        _collector.reset(token)


@contextmanager
def about(subject: object) -> Iterator[None]:
    """Puts `subject`, such as a file or a class, at the head of any refusal within."""
    try:
        yield
    except InputError as error:
        raise _naming(subject, error) from None
    except OSError as error:
        raise InputError(f"{error.filename or subject}: {error.strerror or error}") from None


def _naming(subject: object, error: InputError) -> InputError:
    """A message that already starts with a file in the subject's folder needs no second path."""
    folder = os.path.dirname(os.path.normpath(str(subject)))  # noqa: PTH120
    named = str(error).startswith(
        (str(subject), os.path.normpath(str(subject)), *([folder + os.sep] * bool(folder)))
    )
    return error if named else InputError(f"{subject}: {error}")


def choice(name: str, value: object, allowed: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in allowed:
        raise InputError(f"{name} is {value!r}; choose from {', '.join(map(repr, allowed))}")
    return value


def instance(name: str, value: object, kind: type[T]) -> T:
    if not isinstance(value, kind):
        raise InputError(f"{name} must be a rakelight.{kind.__name__}, not {type(value).__name__}")
    return value


def number(name: str, value: Any) -> float:
    try:
        result = float(value)
    except (TypeError, ValueError, OverflowError):
        result = math.nan
    if not math.isfinite(result):
        raise InputError(f"{name} is {value!r}, and must be a finite number")
    return result


def positive(name: str, value: Any) -> float:
    result = number(name, value)
    if not 1e-30 < result < 1e30:
        raise InputError(f"{name} is {value!r}, and must be above 0 and of an ordinary size")
    return result
