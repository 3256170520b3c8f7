"""The options with which every command reads captures, photographs and normal maps."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from ..data.acquisition import Acquisition
from ..data.capture import Capture
from ..data.light import Light
from ..data.names import leaving_out, listed
from ..data.photograph import Photograph
from ..data.surface import Surface
from ..errors import InputError, about, collected_warnings, number, warn
from .options import refuse_unless

if TYPE_CHECKING:
    from ..io.datasets import Entry
    from ..io.images import PhotographFile

Progress = Callable[..., None] | None


def _option(text: str, metavar: str | None = None) -> Any:
    return Option(help=text, metavar=metavar, rich_help_panel="Reading the photographs")


@dataclass(frozen=True)
class Reading:
    response: Annotated[str, _option("linear, srgb or auto.")] = "auto"
    rig: Annotated[Path | None, _option("A file from calibrate, or a light list.")] = None
    lights: Annotated[
        Path | None, _option("A light list kept elsewhere; or ball, or estimate, to find them.")
    ] = None
    lit_from: Annotated[list[str] | None, _option("For estimate, such as 3=left.", "NAME=SIDE")] = None
    circle: Annotated[str | None, _option("For ball: where it is, in pixels.", "X,Y,R")] = None
    distance: Annotated[float | None, _option("Of all the lamps from the sample.", "MM")] = None
    white_level: Annotated[float | None, _option("Such as 4095 for 12 bits.")] = None
    pixel_size: Annotated[float | None, _option("On the sample, in mm.")] = None
    leave_out: Annotated[list[str] | None, _option("Skip this photograph; may be repeated.", "NAME")] = None
    flip: Annotated[str | None, _option("Mirror the lights.", "x|y")] = None
    turn: Annotated[float, _option("Then turn them counter-clockwise.", "DEGREES")] = 0
    rotation: Annotated[int | None, _option("Which rotation of a PhoTex sample.")] = None
    investigation: Annotated[str | None, _option("Which investigation of a PhoTex sample.")] = None
    convention: Annotated[str, _option("Of a normal map that is read: opengl, directx or auto.")] = "auto"

    def inputs(self, *paths: Path) -> list[Path]:
        """All that reading `paths` may open. A light list or a stack is read with the files beside it."""
        from ..io.datasets import is_capture_file

        beside = [path.parent for path in paths if is_capture_file(path)]
        return [*paths, *beside, *filter(None, [self.rig, self.lights])]

    @property
    def has_lights(self) -> bool:
        """Whether a folder of bare photographs is a capture."""
        return bool(self.rig or self.lights)

    @property
    def way_to_lights(self) -> str | None:
        """Which of "ball" and "estimate", if the lights are to be found. A file of that name is a list."""
        named = self.lights and str(self.lights) in ("ball", "estimate") and not self.lights.is_file()
        return str(self.lights) if named else None

    def finding_lights(self, stem: str) -> "Reading":
        """For a command on one capture, which may find its lights. Their files' paths begin with `stem`."""
        self._refuse_idle_hints()
        return _FindingLights(**vars(self), stem=stem) if self.way_to_lights else self

    def _refuse_idle_hints(self) -> None:
        refuse_unless(self.way_to_lights == "estimate", "--lights estimate", lit_from=self.lit_from or None)
        refuse_unless(self.way_to_lights == "ball", "--lights ball", circle=self.circle)

    def absolute(self) -> "Reading":
        """For a worker, whose folder may be another."""
        return replace(
            self, rig=self.rig and self.rig.absolute(), lights=self.lights and self.lights.absolute()
        )

    def capture_options(self) -> dict[str, object]:
        """Those that mean nothing for a lone photograph; None where they are not given."""
        return {
            "leave_out": self.leave_out or None,
            "flip": self.flip,
            "turn": self.turn or None,
            **{name: getattr(self, name) for name in ("lights", "distance", "rotation", "investigation")},
        }

    def stated(self) -> dict[str, Any]:
        """What the options, or else the rig, say of the acquisition. The rest is None."""
        from ..io.rigs import as_rig

        self._refuse_idle_hints()
        if self.way_to_lights and not isinstance(self, _FindingLights):
            raise InputError(
                f"--lights {self.way_to_lights} is for check, recover, relight, view and paint, which show "
                "what was found; run one of them first, and give the list that it writes"
            )
        rig = as_rig(self.rig)
        own = {
            "response": None if self.response.casefold() == "auto" else self.response,
            "white_level": self.white_level,
            "pixel_size": self.pixel_size,
            "black_level": None,
        }
        stated = {name: getattr(rig, name, None) if value is None else value for name, value in own.items()}
        Acquisition().stating(**stated)  # refuses a bad value before any file is read
        return stated

    def defaulting_to(self, usual: Acquisition) -> "Reading":
        """With a model's response and pixel size, where none is stated."""
        known = usual.stating(**self.stated())
        return replace(self, response=known.response, pixel_size=known.pixel_size)

    def photograph(self, path: Path, known: Sequence[Acquisition] = ()) -> Photograph:
        """What is not stated is as a model has `known` it, or else as is usual for such a file."""
        return self.photograph_file(path, known).read()

    def photograph_file(self, path: Path, known: Sequence[Acquisition] = ()) -> "PhotographFile":
        """The same, not read yet."""
        from ..models.photographs import as_file

        stated = self.stated()
        if known and stated["pixel_size"] is None:
            stated["pixel_size"] = known[0].pixel_size
        return as_file(path, known or (Acquisition() if stated["response"] else None), **stated)

    def normal_map(self, path: Path) -> Surface:
        from ..io.surfaces import load_surface

        return load_surface(path, self.convention, pixel_size=self.stated()["pixel_size"])

    def load(self, path: Path, progress: Progress = None) -> Capture:
        """The capture as it is."""
        capture = self._with_its_lights(path, progress)
        if self.flip is None and not number("--turn", self.turn):
            return capture
        flipped = (light if self.flip is None else light.flipped(self.flip) for light in capture.lights)
        return capture.with_lights(light.turned(self.turn) for light in flipped)

    def _with_its_lights(self, path: Path, progress: Progress) -> Capture:
        return self._read(path, progress, self.lights, self.response)

    def _read(
        self, path: Path, progress: Progress, lights: Path | dict[str, Light] | None, response: str
    ) -> Capture:
        from ..io.captures import load_capture

        return load_capture(
            path,
            response,
            rig=self.rig,
            white_level=self.white_level,
            pixel_size=self.pixel_size,
            leave_out=self.leave_out or (),
            rotation=self.rotation,
            investigation=self.investigation,
            lights=lights,
            distance=self.distance,
            progress=progress,
        )

    def _load_or_as(self, usual: Acquisition, path: Path) -> Capture:
        """A capture that cannot tell its own response has that of `usual`, which is a model's."""
        try:
            return self.load(path)
        except InputError:
            if self.stated()["response"]:
                raise
            return replace(self, response=usual.response).load(path)

    def checked(self, path: Path, force: bool, progress: Progress = None) -> Capture:
        """Mends what is certain, and refuses what else would give a wrong result."""
        capture = self.load(path, progress)
        return capture if force else mended(capture, path)

    def capture_or_normal_map(self, path: Path, force: bool, progress: Progress = None) -> Capture | Surface:
        from ..io.datasets import entry_at, is_capture_file

        if path.is_file() and not is_capture_file(path):
            if entry_at(path).kind == "photograph":
                raise InputError(
                    f"{path}: is one photograph, and no normal map; give the folder with one for each light"
                )
            return self.normal_map(path)
        return self.checked(path, force, progress)

    def specimen(
        self, entry: "Entry", force: bool, known: Sequence[Acquisition] = ()
    ) -> Capture | Photograph | Surface:
        """Whichever kind `entry` is. `known` has the `acquisitions` of the model that it is for."""
        if entry.kind == "photograph":
            return self.photograph(entry.path, known)
        if entry.kind == "normal map":
            return self.normal_map(entry.path)
        capture = self._load_or_as(known[0], entry.path) if known else self.load(entry.path)
        return capture if force else mended(capture, entry.path)

    def part(self, entry: "Entry", known: Sequence[Acquisition]) -> Capture | Photograph | Surface:
        """For an inspector. It is not checked, since a dead lamp must fail the part and not be mended."""
        if entry.kind != "capture":
            return self.specimen(entry, True, known)
        capture = self.defaulting_to(known[0]).load(entry.path)
        refuse_missing(capture, entry.path)
        return aligned_if_moved(capture, entry.path)


@dataclass(frozen=True)
class _FindingLights(Reading):
    stem: str = ""

    def _with_its_lights(self, path: Path, progress: Progress) -> Capture:
        from .unmeasured import Finder

        refuse_unless(False, "lights that were measured", rig=self.rig)
        load = partial(self._read, path, progress)
        finder = Finder(path, load, self.response.casefold(), self.leave_out or (), self.stem)
        if self.way_to_lights == "ball":
            return finder.from_ball(self.circle)
        return finder.estimated(self.lit_from or ())


def refuse_missing(capture: Capture, path: Path) -> None:
    """Refuses a capture whose light list names a photograph that is not there."""
    if capture.missing:
        raise InputError(
            f"{path}: lacks {listed(capture.missing)}, so the part was not wholly seen; take it "
            f"again or, if every part lacks the same, use {leaving_out(capture.missing)}"
        )


def mended(capture: Capture, path: Path) -> Capture:
    """Runs the checks, and says under the capture's name what they found and did."""
    from ..checks import check

    with about(path), collected_warnings() as messages:
        diagnosis = check(capture)
        try:
            capture = diagnosis.mended()
        except InputError as error:
            raise InputError(f"{error}. --force overrules this") from None
    doubts = [each for each in diagnosis.findings if each.verdict == "warning" and not each.mendable]
    for message in *(f"{each.message}; {each.remedy}" for each in doubts), *messages:
        warn(f"{path}: {message}")
    return capture


def aligned_if_moved(capture: Capture, path: Path) -> Capture:
    """Aligns a capture that has certainly moved, and says so."""
    from ..checks import check
    from ..data.alignment import estimate_shifts

    # The estimate is quick, but only the checks can rule out that gloss explains what it saw.
    if not estimate_shifts(capture).moved:
        return capture
    aligned = check(capture).aligned
    if aligned is None or aligned.shifts is None or len(aligned) < len(capture):
        return capture
    warn(f"{path}: aligned the photographs, which had moved by up to {abs(aligned.shifts).max():.1f} pixels")
    return aligned


def described(source: Capture | Surface) -> dict[str, object]:
    """For --json."""
    data = {"width": source.shape[1], "height": source.shape[0], "response": source.response}
    if isinstance(source, Surface):
        return {"photographs": 0, **data}
    fitted = {"response_residuals": source.response_residuals, "shifts": source.shifts}
    return {"photographs": len(source), **data, **fitted}


def headline(source: Capture | Surface) -> str:
    """What was read, and how."""
    size = f"{source.shape[1]} x {source.shape[0]}"
    if isinstance(source, Surface):
        return f"a normal map of {size}, read as {source.response}"
    fits = ", ".join(f"{name} {value:.2%}" for name, value in source.response_residuals.items())
    evidence = f" (residuals: {fits})" if fits else ""
    return f"{len(source)} photographs of {size}, read as {source.response}{evidence}"
