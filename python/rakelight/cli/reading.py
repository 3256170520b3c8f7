"""The options with which every command reads a capture."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..data.capture import Capture
from ..errors import InputError, about, number, warn

_PANEL = "Reading the capture"

CapturePath = Annotated[Path, Argument(metavar="CAPTURE", help="A folder of photographs, or its light file.")]
Force = Annotated[bool, Option("--force", help="Go on with the capture as it is, whatever the checks find.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Spread the work over this Dask cluster.")]


@dataclass(frozen=True)
class Reading:
    response: Annotated[str, Option(help="linear, srgb or auto.", rich_help_panel=_PANEL)] = "auto"
    rig: Annotated[Path | None, Option(help="A file from calibrate.", rich_help_panel=_PANEL)] = None
    white_level: Annotated[float | None, Option(help="Such as 4095 for 12 bits.", rich_help_panel=_PANEL)] = (
        None
    )
    pixel_size: Annotated[float | None, Option(help="On the sample, in mm.", rich_help_panel=_PANEL)] = None
    leave_out: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="Skip this photograph; may be repeated.", rich_help_panel=_PANEL),
    ] = None
    flip: Annotated[str | None, Option(metavar="x|y", help="Mirror the lights.", rich_help_panel=_PANEL)] = (
        None
    )
    turn: Annotated[
        float, Option(metavar="DEGREES", help="Then turn them counter-clockwise.", rich_help_panel=_PANEL)
    ] = 0
    rotation: Annotated[
        int | None, Option(help="Which rotation of a PhoTex sample.", rich_help_panel=_PANEL)
    ] = None

    def load(self, path: Path, progress: Callable[..., None] | None = None) -> Capture:
        from ..io.captures import load_capture

        capture = load_capture(
            path,
            self.response,
            rig=self.rig,
            white_level=self.white_level,
            pixel_size=self.pixel_size,
            leave_out=self.leave_out or (),
            rotation=self.rotation,
            progress=progress,
        )
        if self.flip is None and not number("--turn", self.turn):
            return capture
        flipped = (light if self.flip is None else light.flipped(self.flip) for light in capture.lights)
        return capture.with_lights(light.turned(self.turn) for light in flipped)

    def checked(self, path: Path, force: bool, progress: Callable[..., None] | None = None) -> Capture:
        """Mends what is certain, and refuses what else would give a wrong result."""
        from ..checks import check

        capture = self.load(path, progress)
        if force:
            return capture
        diagnosis = check(capture)
        for finding in diagnosis.findings:
            if finding.verdict == "warning" and not finding.leave_out:
                warn(f"{path}: {finding.message}; {finding.remedy}")
        with about(path):
            try:
                return diagnosis.mended()
            except InputError as error:
                raise InputError(f"{error}. --force overrules this") from None


def described(capture: Capture) -> dict[str, object]:
    return {
        "photographs": len(capture),
        "width": capture.shape[1],
        "height": capture.shape[0],
        "response": capture.response,
        "response_residuals": capture.response_residuals,
    }


def headline(capture: Capture) -> str:
    fits = ", ".join(f"{name} {value:.4f}" for name, value in capture.response_residuals.items())
    size = f"{capture.shape[1]} x {capture.shape[0]}"
    return (
        f"{len(capture)} photographs of {size}, read as {capture.response}"
        + f" (residuals: {fits})" * bool(fits)
    )
