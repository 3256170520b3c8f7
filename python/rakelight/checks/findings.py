"""What a check says."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal

Verdict = Literal["ok", "unknown", "warning", "fault"]


@dataclass(frozen=True)
class Finding:
    """The result of one check.

    Args:
        check: Its name, such as "lamps".
        verdict: A "fault" would give a wrong result, and a "warning" a poorer one. "unknown" means that these
            photographs cannot show it. Otherwise it is "ok".
        message: What was seen.
        remedy: What to do about it.
        photographs: The names of those that it concerns.
        leave_out: Whether leaving those photographs out is a certain remedy.
        align: Whether aligning the photographs is a certain remedy.

    Example:
        >>> Finding("lamps", "fault", "dead lamp", photographs=("3.png",), leave_out=True).mendable
        True
    """

    check: str
    verdict: Verdict
    message: str
    remedy: str = ""
    photographs: tuple[str, ...] = ()
    leave_out: bool = False
    align: bool = False

    @property
    def mendable(self) -> bool:
        """Whether `Diagnosis.mended` can put it right."""
        return self.leave_out or self.align
