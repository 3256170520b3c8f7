"""All the checks of a capture, and the mending of what is certain."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from .. import _core
from ..data.capture import Capture
from ..data.names import listed
from ..errors import InputError, instance, warn
from . import exposure, lights
from .duplicates import duplicates
from .evidence import Evidence
from .findings import Finding
from .lamps import lamps
from .movement import movement
from .nearness import nearness
from .order import order
from .turns import orientation, turns

_UNSEEN = Finding(
    "bumps or pits",
    "unknown",
    "a light list that is turned by 180 degrees fits as well, and swaps bumps and pits",
    "look at the relief lit from the top left; if it is inside out, use --turn 180",
)


@dataclass(frozen=True)
class Diagnosis:
    """What `check` found.

    Args:
        capture: The one that was checked.
        findings: One for each check.
        noise_gain: By how much stereo multiplies the photographs' noise, in its worst direction.
        residuals: The mean misfit of each photograph to Lambert's law, as a share of the albedo.
        aligned: Where the sample certainly moved, the good photographs with that undone.

    Example:
        >>> diagnosis = check(sample("leather", size=128).capture())
        >>> diagnosis.faults, diagnosis.mended() is diagnosis.capture
        ((), True)
    """

    capture: Capture
    findings: tuple[Finding, ...]
    noise_gain: float
    residuals: dict[str, float] = field(repr=False)
    aligned: Capture | None = field(default=None, repr=False)

    @property
    def faults(self) -> tuple[Finding, ...]:
        """The findings that would give a wrong result."""
        return tuple(finding for finding in self.findings if finding.verdict == "fault")

    def mended(self) -> Capture:
        """The capture without its certainly bad photographs, and aligned if it certainly moved.

        Each change comes with a warning. Any other fault is refused.
        """
        for fault in self.faults:
            if not fault.mendable:
                raise InputError(f"{fault.message}; {fault.remedy}")
        bad: set[str] = set()
        for finding in self.findings:
            if finding.leave_out:
                warn(f"{finding.message}; left out {listed(finding.photographs)}")
                bad.update(finding.photographs)
            elif finding.align:
                warn(f"{finding.message}; the photographs were aligned")
        capture = self.capture
        if self.aligned is not None:
            return self.aligned
        if bad:
            capture = capture.select(k for k, name in enumerate(capture.names) if name not in bad)
        return capture


def check(capture: Capture) -> Diagnosis:
    """Tests the lights, the levels and the photographs of a capture. It reads only a small part of them.

    Args:
        capture: From `load_capture`, or from arrays.

    Example:
        >>> capture = sample("seeds", size=128).capture()
        >>> mirrored = capture.with_lights(light.flipped("y") for light in capture.lights)
        >>> [fault.check for fault in check(mirrored).faults]
        ['axes']
    """
    evidence = Evidence(instance("the capture", capture, Capture))
    residuals = dict(zip(capture.names, evidence.residuals().tolist(), strict=True))
    findings = [exposure.darkness(evidence), exposure.clipping(evidence), orientation(evidence)]
    # A bad photograph would raise false alarms in the later checks, so they go without it.
    for test in lamps, duplicates, turns:
        finding = test(evidence)
        if finding.leave_out:
            finding, evidence = _without(finding, evidence)
        findings.append(finding)
    finding, aligned = movement(evidence)
    if finding.leave_out:
        finding, evidence = _without(finding, evidence)
    findings.append(finding)
    evidence = evidence if aligned is None else Evidence(aligned)
    for later in lights.geometry, order, lights.axes, nearness, exposure.ambient, exposure.response:
        findings.append(later(evidence))
    findings += filter(None, [exposure.mosaic(evidence)])
    return Diagnosis(capture, (*findings, _UNSEEN), lights.noise_gain(evidence), residuals, aligned)


def _without(finding: Finding, evidence: Evidence) -> tuple[Finding, Evidence]:
    """Leaves out the photographs of a finding, unless too few would remain."""
    capture = evidence.capture
    rest = [k for k in evidence.kept if capture.names[k] not in finding.photographs]
    try:
        _core.check_lights(capture.vectors[rest])
    except InputError:
        remedy = "too few lights remain without it; photograph again"
        return replace(finding, verdict="fault", leave_out=False, remedy=remedy), evidence
    return finding, Evidence(capture, rest)
