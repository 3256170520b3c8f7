"""`check` and `calibrate`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import InputError
from .frame import BAD_INPUT, Outcome, command, numbers
from .reading import CapturePath, Reading, described, headline
from .terminal import printable, progress, table, wrote


@command
def check(
    path: CapturePath,
    reading: Reading,
    output: Annotated[Path, Option("-o", "--output", metavar="IMAGE", help="The picture to write.")] = Path(
        "check.png"
    ),
) -> Outcome:
    """Say what is wrong with a capture, and how to mend it. Exits with 2 if it has a fault.

    Example: rakelight check captures/slate --rig rig.json
    """
    from .. import checks
    from ..checks.sheet import diagnosis_sheet
    from ..io.image_writer import write_image

    with progress("reading") as step:
        capture = reading.load(path, step)
    diagnosis, picture = (
        checks.check(capture),
        output if output.suffix and not output.is_dir() else output / "check.png",
    )
    write_image(picture, diagnosis_sheet(diagnosis))
    text = [headline(capture)]
    for finding in diagnosis.findings:
        verdict = finding.verdict.upper() if finding.verdict in ("fault", "warning") else finding.verdict
        text.append(printable(f"{verdict:8} {finding.check:14} {finding.message}"))
        if finding.remedy:
            text.append(printable(f"{'':23} remedy: {finding.remedy}"))
    data = described(capture) | {
        "ok": not diagnosis.faults,
        "findings": [vars(finding) for finding in diagnosis.findings],
        "noise_gain": diagnosis.noise_gain,
        "residuals": diagnosis.residuals,
        "files": [picture],
    }
    return Outcome(data, [*text, wrote(picture)], BAD_INPUT if diagnosis.faults else 0)


@command
def calibrate(
    sphere: Annotated[
        Path,
        Argument(metavar="SPHERE_FOLDER", help="A chrome ball under each lamp in turn; or a light list."),
    ],
    output: Annotated[Path, Option("-o", "--output", metavar="RIG", help="The rig file to write.")],
    circle: Annotated[
        str | None, Option(metavar="X,Y,R", help="The ball, in pixels from the top left.")
    ] = None,
    mask: Annotated[Path | None, Option(help="An image that is white on the ball.")] = None,
    white: Annotated[Path | None, Option(metavar="FOLDER", help="A white card under each lamp.")] = None,
    dark: Annotated[Path | None, Option(metavar="IMAGE", help="The card with the lamps off.")] = None,
    black: Annotated[Path | None, Option(metavar="IMAGE", help="A photograph with the lens capped.")] = None,
    response: Annotated[str | None, Option(help="linear or srgb.")] = None,
    white_level: Annotated[float | None, Option(help="Such as 4095 for 12 bits.")] = None,
    pixel_size: Annotated[float | None, Option(help="On the sample, in mm.")] = None,
) -> Outcome:
    """Make a rig file, so that a folder of bare photographs is enough from then on.

    Example: rakelight calibrate ball --white card --response linear -o rig.json
    """
    from .. import calibration
    from ..io.image_writer import write_image
    from ..io.lights import save_lights
    from ..io.rigs import save_rig

    if not output.name or output.suffix.casefold() in (".lp", ".png") or output.resolve() == sphere.resolve():
        raise InputError(
            f"{output}: give the rig a name of its own, such as rig.json; its .lp and .png go beside it"
        )
    with progress("calibrating"):
        found = calibration.calibrate(
            sphere,
            circle=None if circle is None else numbers("--circle", circle, "X,Y,R"),
            mask=mask,
            white=white,
            dark=dark,
            black=black,
            response=None if response == "auto" else response,
            white_level=white_level,
            pixel_size=pixel_size,
        )
    rig, ball, files, text = found.rig, found.ball, [output], []
    save_rig(rig, output)
    names = ball.names if ball else [str(k + 1) for k in range(len(rig.lights))]
    gains = rig.gains or [None] * len(names)
    lamps = [
        {"photograph": name, **vars(light), "gain": gain}
        for name, light, gain in zip(names, rig.lights, gains, strict=True)
    ]
    data: dict[str, object] = {
        "lamps": lamps,
        "ambient": rig.ambient,
        "response": rig.response,
        "files": files,
    }
    if ball:
        files += [output.with_suffix(".lp"), output.with_suffix(".png")]
        save_lights(files[1], names, rig.lights)
        write_image(files[2], ball.picture())
        data |= {"circle": ball.circle._asdict(), "highlights": ball.highlights}
        text.append("ball at x {:.2f}, y {:.2f}, radius {:.2f}".format(*ball.circle))
    rows = [
        (name, f"{light.tilt:.1f}", f"{light.slant:.1f}", gain and f"{gain:.3f}")
        for name, light, gain in zip(names, rig.lights, gains, strict=True)
    ]
    return Outcome(data, [*text, *table(("photograph", "tilt", "slant", "gain"), rows), wrote(*files)])
