"""What a check says."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from ..data.capture import Capture

Verdict = Literal["ok", "unknown", "warning", "fault"]


@dataclass(frozen=True)
class Finding:
    """A "fault" would give a wrong result, a "warning" a poorer one; "unknown" cannot be seen."""

    check: str
    verdict: Verdict
    message: str
    remedy: str = ""
    photographs: tuple[str, ...] = ()
    leave_out: bool = False
    """Whether leaving those photographs out is a certain remedy."""


def names_of(capture: Capture, indices: Iterable[int]) -> tuple[str, ...]:
    return tuple(capture.names[k] for k in indices)


def listed(names: tuple[str, ...]) -> str:
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def leaving_out(names: tuple[str, ...]) -> str:
    return " ".join(f'--leave-out "{name}"' if " " in name else f"--leave-out {name}" for name in names[:3])
