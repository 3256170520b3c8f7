"""`demo`, `simulate` and `experiment`: the commands that need no photographs."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..data.light import THESIS_LIGHTS, Light
from ..errors import InputError, choice
from .frame import Outcome, command, numbers
from .reading import Scheduler
from .terminal import printable, progress, table, wrote

Folder = Annotated[Path, Option("-o", "--output", metavar="DIR", help="The folder to write to.")]
Seed = Annotated[int, Option(min=0, help="Each seed gives other pieces of the simulated materials.")]
_SHOWN = ("fracture2", "embossed1", "burlap", "seeds")
_MOVED_LIGHT = Light(110, 50)
_SIMULATED = "rakelight simulate"


@command
def demo(output: Folder = Path("rakelight-demo"), seed: Seed = 0) -> Outcome:
    """Move the lamp over four simulated materials, and see which classifiers survive it.

    Example: rakelight demo -o demo
    """
    from ..io.image_writer import write_image
    from ..models.segmenter import Segmenter
    from ..papers.comparison import compare
    from ..papers.sheet import comparison_sheet
    from ..synthetic import sample

    with progress("training", len(_SHOWN)) as step:
        known = {name: sample(name, 2 * seed).capture([*THESIS_LIGHTS, _MOVED_LIGHT]) for name in _SHOWN}
        others = [sample(name, 2 * seed + 1).capture([*THESIS_LIGHTS, _MOVED_LIGHT]) for name in _SHOWN]
        model = Segmenter().fit({name: capture.select(range(3)) for name, capture in known.items()}, step)
        comparison = compare(known, [_MOVED_LIGHT], test=others, segmenter=model)
    write_image(output / "demo.png", comparison_sheet(comparison, _SHOWN))
    errors = {
        "default" if name == "segmenter" else name: values[0] for name, values in comparison.errors.items()
    }
    training = {
        "naive": "a photograph under the old light",
        "model_based": "a rendering of the recovered surfaces",
        "best": "a photograph under the new light",
        "default": "the recovered surfaces, under any light",
    }
    rows = [(name.replace("_", "-"), source, f"{errors[name]:.1f}%") for name, source in training.items()]
    text = [
        (
            "Other pieces of four simulated materials, with the lamp moved "
            f"from tilt 0 to {_MOVED_LIGHT.tilt:.0f}:"
        ),
        *table(("classifier", "trained on", "wrong pixels"), rows),
        wrote(output / "demo.png"),
    ]
    return Outcome({"errors": errors, "light": vars(_MOVED_LIGHT), "files": [output / "demo.png"]}, text)


@command
def simulate(
    output: Folder,
    material: Annotated[
        list[str] | None,
        Option(metavar="NAME", help="May be repeated; or all.", show_default=", ".join(_SHOWN)),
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

    from ..io.image_writer import write_image
    from ..io.images import RELIT, read_header
    from ..io.lights import save_lights
    from ..io.surfaces import words
    from ..papers.montages import montage
    from ..synthetic import MATERIALS, sample

    names = list(MATERIALS if material == ["all"] else dict.fromkeys(material or _SHOWN))
    lights = [
        Light(*numbers("--light", each, "TILT,SLANT"))
        for each in light or ("0,45", "90,45", "180,45", "270,45")
    ]
    files = [f"{k + 1:02}.png" for k in range(len(lights))]
    for name in names:
        choice("--material", name, list(MATERIALS))
        present = (output / name).iterdir() if (output / name).is_dir() else ()
        if not all(
            path.name == "lights.lp" or (path.suffix == ".png" and read_header(path).software == _SIMULATED)
            for path in present
        ):
            raise InputError(f"{output / name}: holds other files; write to another folder")
    others = []
    with progress("simulating", len(names)) as step:
        for name in names:
            capture = sample(name, 2 * seed, size).turned(rotation).capture(lights)
            for file, image in zip(files, capture.images, strict=True):
                write_image(output / name / file, words(image), _SIMULATED)
            save_lights(output / name / "lights.lp", files, lights)
            others.append(sample(name, 2 * seed + 1, size).turned(rotation).photograph(_MOVED_LIGHT))
            step()
    image, truth = montage(others, "cells", seed)
    write_image(output / "montage.png", words(image), RELIT)
    write_image(output / "montage.truth.png", truth.astype(np.uint8))
    text = [
        printable(f"wrote {len(names)} captures to {output}: {', '.join(names)}"),
        f"and montage.png, of other pieces under tilt {_MOVED_LIGHT.tilt:.0f}, "
        f"slant {_MOVED_LIGHT.slant:.0f}, with its truth",
    ]
    data = {
        "captures": [output / name for name in names],
        "classes": names,
        "montage": output / "montage.png",
    }
    return Outcome({**data, "truth": output / "montage.truth.png", "light": vars(_MOVED_LIGHT)}, text)


@command
def experiment(
    name: Annotated[str, Argument(metavar="NAME", help="prediction, classification or rotation.")],
    output: Folder,
    dataset: Annotated[
        Path | None,
        Argument(metavar="[DATASET]", help="A folder of captures; without one, simulated surfaces."),
    ] = None,
    seed: Seed = 0,
    quick: Annotated[bool, Option("--quick", help="A few materials and lights, as a trial.")] = False,
    response: Annotated[str, Option(help="Of the dataset: linear, srgb or auto.")] = "auto",
    rig: Annotated[Path | None, Option(help="Of the dataset: a file from calibrate.")] = None,
    scheduler: Scheduler = None,
) -> Outcome:
    """Repeat the papers' experiments, with the default methods beside them, and write a report.

    Example: rakelight experiment classification -o chapter7
    """
    from ..experiments import report

    with progress(printable(name) if name.isalpha() else "") as step:
        results = report.experiment(
            name,
            dataset,
            output,
            seed=seed,
            quick=quick,
            response=response,
            rig=rig,
            scheduler=scheduler,
            progress=step,
        )
    text = [
        printable(f"{each['verdict']:17} {each['claim']}: {each['evidence']}")
        for each in results.summary["findings"]
    ]
    text += [printable(f"not run: {reason}") for reason in results.summary["unsupported"]]
    return Outcome(
        {**results.summary, "report": output / "report.html"}, [*text, wrote(output / "report.html")]
    )
