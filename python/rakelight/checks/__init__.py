"""What is wrong with a capture, and what to do about it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from .. import _core
from ..data.capture import Capture
from ..errors import InputError, instance, warn
from . import exposure, frames, lights
from .evidence import Evidence
from .findings import Finding, listed

__all__ = ["Diagnosis", "Finding", "check"]

_UNSEEN = Finding(
    "bumps or pits",
    "unknown",
    "a light list that is turned by 180 degrees fits as well, and swaps bumps and pits",
    "look at the relief lit from the top left; if it is inside out, use --turn 180",
)


@dataclass(frozen=True)
class Diagnosis:
    capture: Capture
    findings: tuple[Finding, ...]
    noise_gain: float
    residuals: dict[str, float] = field(repr=False)
    """The mean misfit of each photograph, as a share of the albedo."""

    @property
    def faults(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.verdict == "fault")

    def mended(self) -> Capture:
        """The capture without the photographs that are certainly bad. Any other fault is refused."""
        for fault in self.faults:
            if not fault.leave_out:
                raise InputError(f"{fault.message}; {fault.remedy}")
        bad: set[str] = set()
        for finding in self.findings:
            if finding.leave_out:
                warn(f"{finding.message}; left out {listed(finding.photographs)}")
                bad.update(finding.photographs)
        return (
            self.capture.select(k for k, name in enumerate(self.capture.names) if name not in bad)
            if bad
            else self.capture
        )


def check(capture: Capture) -> Diagnosis:
    """Tests the lights, the levels and the photographs of a capture."""
    whole = evidence = Evidence(instance("the capture", capture, Capture))
    findings, kept = [exposure.darkness(whole), exposure.clipping(whole)], list(range(len(capture)))
    # A bad photograph would raise false alarms in the later checks, so they go without it.
    for test in exposure.lamps, frames.duplicates, frames.movement:
        finding = test(evidence)
        if finding.leave_out:
            rest = [k for k in kept if capture.names[k] not in finding.photographs]
            try:
                _core.check_lights(capture.vectors[rest])
                kept, evidence = rest, Evidence(capture, rest)
            except InputError:
                finding = replace(
                    finding,
                    verdict="fault",
                    leave_out=False,
                    remedy="too few lights remain without it; photograph again",
                )
        findings.append(finding)
    findings += [
        test(evidence)
        for test in (lights.geometry, lights.order, lights.axes, exposure.ambient, exposure.response)
    ]
    residuals = dict(zip(capture.names, whole.residuals().tolist(), strict=True))
    return Diagnosis(capture, (*findings, _UNSEEN), lights.noise_gain(evidence), residuals)
