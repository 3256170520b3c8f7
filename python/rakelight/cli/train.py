"""`train`: its options, and which kind of training they ask for."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import InputError, choice
from .frame import Outcome, command
from .options import ClassNames, FalseAlarms, Force, Region, Smallest, names_of, refuse_unless
from .reading import Reading
from .terminal import wrote


@command
def train(
    sources: Annotated[
        list[Path],
        Argument(
            metavar="SOURCE...",
            help="A capture, or a folder of photographs: its name is the class. Or a folder of such folders.",
        ),
    ],
    output: Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The model file to write.")],
    reading: Reading,
    task: Annotated[str | None, Option(help="segment, recognize or inspect.", show_default="segment")] = None,
    method: Annotated[str, Option(help="default; gonzalez2002 to segment; wu2003 to recognize.")] = "default",
    labels: Annotated[
        Path | None, Option(metavar="FILE", help="The classes, painted on the one SOURCE.")
    ] = None,
    names: ClassNames = None,
    any_rotation: Annotated[
        bool, Option("--any-rotation", help="Segment pieces that lie at any angle.")
    ] = False,
    add_to: Annotated[
        Path | None, Option(metavar="MODEL", help="Start from this model, and keep its settings.")
    ] = None,
    assess: Annotated[bool, Option(help="Train again on parts, and test on the rest.")] = True,
    false_alarms: FalseAlarms = None,
    smallest: Smallest = None,
    region: Region = None,
    force: Force = False,
) -> Outcome:
    """Learn materials, and report which will be confused; or learn what a good part looks like.

    Example: rakelight train captures/slate captures/felt -o model.npz

    Example: rakelight train captures/coin --labels strokes.png -o coin.npz

    Example: rakelight train captures --task recognize -o names.npz

    Example: rakelight train good/ --task inspect -o good.npz
    """
    from ..io.outputs import writing
    from ..models.inspector import Inspector
    from ..models.loading import TASKS, load_model
    from ..models.recognizer import Recognizer
    from ..models.segmenter import Segmenter
    from . import training

    model = load_model(add_to) if add_to else None
    task = choice("--task", task or (model.TASK if model else Segmenter.TASK), list(TASKS))
    if model and task != model.TASK:
        raise InputError(f"{add_to}: was trained to {model.TASK}, and not to {task}; leave --task out")
    inspects = task == Inspector.TASK
    refuse_unless(inspects, "--task inspect", false_alarms=false_alarms, smallest=smallest, region=region)
    refuse_unless(not inspects, "classes", add_to=add_to, labels=labels, method=method != "default")
    refuse_unless(task == Segmenter.TASK, "--task segment", any_rotation=any_rotation)
    refuse_unless(labels is not None, "--labels", names=names)
    reading.stated()

    # The model that is added to is no input in this sense: the new one has all its classes.
    with writing(named=[output], inputs=[*reading.inputs(*sources), labels, region]):
        if inspects:
            model, outcome = training.from_good_parts(sources, reading, force, false_alarms, smallest, region)
        else:
            model = model or (
                Segmenter(method, any_rotation) if task == Segmenter.TASK else Recognizer(method)
            )
            assert not isinstance(model, Inspector)
            if labels:
                outcome = training.from_strokes(model, sources, reading, force, labels, names_of(names))
            else:
                outcome = training.from_classes(model, sources, reading, force, assess)
        model.save(output)
    return Outcome({"task": task, **outcome.data, "files": [output]}, [*outcome.text, wrote(output)])
