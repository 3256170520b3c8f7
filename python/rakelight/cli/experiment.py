"""`experiment`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from .frame import Outcome, command
from .options import Folder, Scheduler, Seed
from .terminal import printable, progress, read_as, wrote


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
    from .. import experiments

    with progress(printable(name) if name.isalpha() else "") as step:
        results = experiments.experiment(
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
    text.append(read_as(results.summary["responses"].values()))
    text += [printable(f"not run: {reason}") for reason in results.summary["unsupported"]]
    return Outcome(
        {**results.summary, "report": output / "report.html"}, [*text, wrote(output / "report.html")]
    )
