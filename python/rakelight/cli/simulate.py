"""`simulate`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from ..arrays import quantised
from ..data.light import Light
from ..errors import InputError, choice
from .frame import Outcome, command
from .options import Folder, Seed, light_of
from .terminal import printable, progress

SHOWN = ("fracture2", "embossed1", "burlap", "seeds")
MOVED_LIGHT = Light(110, 50)
_RING = ("0,45", "90,45", "180,45", "270,45")


@command
def simulate(
    output: Folder,
    material: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="May be repeated; or all.", show_default=", ".join(SHOWN)),
    ] = None,
    light: Annotated[
        list[str] | None,
        Option(metavar="TILT,SLANT", help="May be repeated.", show_default="four at slant 45"),
    ] = None,
    size: Annotated[int, Option(min=64, max=8192, help="The side in pixels.")] = 512,
    rotation: Annotated[float, Option(help="Turn the pieces counter-clockwise before they are lit.")] = 0,
    seed: Seed = 0,
) -> Outcome:
    """Write captures of simulated materials, and a montage of other pieces to try them on.

    Example: rakelight simulate -o sim --material linen --material grit
    """
    import numpy as np

    from ..io.authorship import SIMULATED
    from ..io.image_writer import write_image
    from ..io.images import RELIT
    from ..io.lights import save_lights
    from ..io.outputs import writing
    from ..io.text import natural_key
    from ..papers.montages import montage
    from ..synthetic import MATERIALS, sample

    # `train` numbers the folders in this order, so its labels are those of the truth.
    names = sorted(MATERIALS if material == ["all"] else set(material or SHOWN), key=natural_key)
    lights = list(map(light_of, light or _RING))
    files = [f"{k + 1:02}.png" for k in range(len(lights))]
    results, others = [output / "montage.png", output / "montage.truth.png"], []
    for name in names:
        folder = output / choice("--material", name, list(MATERIALS))
        results += [*_earlier_photographs(folder), *(folder / file for file in (*files, "lights.lp"))]
    with writing(results), progress("simulating", len(names)) as step:
        for name in names:
            capture = sample(name, 2 * seed, size).turned(rotation).capture(lights)
            for file, image in zip(files, capture.images, strict=True):
                write_image(output / name / file, quantised(image, np.uint16), SIMULATED)
            save_lights(output / name / "lights.lp", files, lights)
            others.append(sample(name, 2 * seed + 1, size).turned(rotation).photograph(MOVED_LIGHT))
            step()
        image, truth = montage(others, "cells", seed)
        write_image(output / "montage.png", quantised(image, np.uint16), RELIT)
        write_image(output / "montage.truth.png", truth.astype(np.uint8))
    text = [
        printable(f"wrote {len(names)} linear captures to {output}: {', '.join(names)}"),
        f"and montage.png, of other pieces under tilt {MOVED_LIGHT.tilt:.0f}, "
        f"slant {MOVED_LIGHT.slant:.0f}, with its truth",
    ]
    data = {
        "captures": [output / name for name in names],
        "classes": names,
        "response": "linear",
        "montage": output / "montage.png",
    }
    return Outcome({**data, "truth": output / "montage.truth.png", "light": vars(MOVED_LIGHT)}, text)


def _earlier_photographs(folder: Path) -> list[Path]:
    """Of an earlier simulation, which may have had more lights. Any others would mix with the new ones."""
    from ..io.authorship import SIMULATED, software_of
    from ..io.folders import image_paths

    images = image_paths(folder) if folder.is_dir() else []
    if any(software_of(path) != SIMULATED for path in images):
        raise InputError(f"{folder}: holds other photographs; write to another folder")
    return images
