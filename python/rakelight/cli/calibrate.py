"""`calibrate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..errors import InputError
from .frame import Outcome, command
from .options import numbers
from .terminal import progress, table, wrote

if TYPE_CHECKING:
    from ..calibration import Calibration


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
    leave_out: Annotated[
        list[str] | None, Option(metavar="NAME", help="Skip this image; may be repeated.")
    ] = None,
    dome_radius: Annotated[
        float | None, Option(metavar="MM", help="The distance of all the lamps from the sample.")
    ] = None,
) -> Outcome:
    """Make a rig file, so that a folder of bare photographs is enough from then on.

    Example: rakelight calibrate ball --white card --response linear -o rig.json
    """
    from .. import calibration
    from ..io.image_writer import write_image
    from ..io.images import SUFFIXES
    from ..io.lights import save_lights
    from ..io.outputs import writing
    from ..io.rigs import save_rig

    if not output.name or output.suffix.casefold() in (".lp", ".png"):
        raise InputError(
            f"{output}: give the rig a name of its own, such as rig.json; its .lp and .png go beside it"
        )
    light_list, picture = output.with_suffix(".lp"), output.with_suffix(".png")
    # A rig from a light list has nothing beside it, so the list itself may have the rig's stem.
    beside = [light_list, picture] if sphere.is_dir() or sphere.suffix.casefold() in SUFFIXES else []
    with writing(beside, [output], [sphere, mask, white, dark, black]), progress("calibrating"):
        found = calibration.calibrate(
            sphere,
            circle=None if circle is None else numbers("--circle", circle, "X,Y,R"),
            mask=mask,
            white=white,
            dark=dark,
            black=black,
            response=None if (response or "").casefold() == "auto" else response,
            white_level=white_level,
            pixel_size=pixel_size,
            leave_out=leave_out or (),
            dome_radius=dome_radius,
        )
        save_rig(found.rig, output)
        if found.ball:
            save_lights(light_list, found.ball.names, found.rig.lights)
            write_image(picture, found.ball.picture())
    return _outcome(found, [output, *beside] if found.ball else [output])


def _outcome(found: "Calibration", files: list[Path]) -> Outcome:
    rig, ball, text = found.rig, found.ball, []
    names = ball.names if ball else [str(k + 1) for k in range(len(rig.lights))]
    lamps = list(zip(names, rig.lights, rig.gains or [None] * len(names), strict=True))
    data: dict[str, object] = {
        "lamps": [{"photograph": name, **vars(light), "gain": gain} for name, light, gain in lamps],
        "ambient": rig.ambient,
        "response": rig.response,
        "files": files,
    }
    if ball:
        data |= {"circle": ball.circle._asdict(), "highlights": ball.highlights}
        text.append("ball at x {:.2f}, y {:.2f}, radius {:.2f}".format(*ball.circle))
    rows = [
        (
            name,
            f"{light.tilt:.1f}",
            f"{light.slant:.1f}",
            gain and f"{gain:.3f}",
            light.distance and f"{light.distance:.0f}",
        )
        for name, light, gain in lamps
    ]
    text += table(("photograph", "tilt", "slant", "gain", "distance mm"), rows)
    text.append(
        f"the rig's response is {rig.response}"
        if rig.response
        else "the rig has no response, so that of each capture will be judged; --response states it"
    )
    return Outcome(data, [*text, wrote(*files)])
