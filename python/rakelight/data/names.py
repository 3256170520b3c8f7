"""Names of photographs in messages."""

from __future__ import annotations

from collections.abc import Sequence

_MOST_SHOWN = 8


def listed(names: Sequence[str]) -> str:
    """The first few names, and how many more there are."""
    more = f" and {len(names) - _MOST_SHOWN} more" if len(names) > _MOST_SHOWN else ""
    return ", ".join(names[:_MOST_SHOWN]) + more


def leaving_out(names: Sequence[str]) -> str:
    """The options that leave these photographs out."""
    return " ".join(f'--leave-out "{name}"' if " " in name else f"--leave-out {name}" for name in names)
