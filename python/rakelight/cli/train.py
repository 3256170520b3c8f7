"""`train`: its options, and which kind of training they ask for."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..errors import InputError, choice
from .frame import Outcome, command
from .options import (
    BadParts,
    ClassNames,
    FalseAlarms,
    FirstLabel,
    Force,
    GoodParts,
    LabelFiles,
    Limit,
    PerLength,
    Region,
    Smallest,
    names_of,
    refuse_unless,
)
from .reading import Reading
from .terminal import wrote


@command
def train(
    output: Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The model file to write.")],
    reading: Reading,
    sources: Annotated[
        list[Path] | None,
        Argument(
            metavar="SOURCE...",
            help="A capture or a folder of photographs for each class, or a list of files and classes; "
            "or scenes that have labels; or parts.",
        ),
    ] = None,
    task: Annotated[str | None, Option(help="segment, recognize or inspect.", show_default="segment")] = None,
    method: Annotated[str, Option(help="default; gonzalez2002 to segment; wu2003 to recognize.")] = "default",
    labels: LabelFiles = None,
    first_label: FirstLabel = None,
    names: ClassNames = None,
    any_rotation: Annotated[
        bool, Option("--any-rotation", help="Segment pieces that lie at any angle.")
    ] = False,
    add_to: Annotated[
        Path | None, Option(metavar="MODEL", help="Start from this model, and keep its settings.")
    ] = None,
    assess: Annotated[bool, Option(help="Train again on parts, and test on the rest.")] = True,
    good: GoodParts = None,
    bad: BadParts = None,
    false_alarms: FalseAlarms = None,
    per_length: PerLength = None,
    limit: Limit = None,
    smallest: Smallest = None,
    region: Region = None,
    force: Force = False,
) -> Outcome:
    """Learn materials, and report which will be confused; or learn what a good part looks like.

    Example: rakelight train captures/slate captures/felt -o model.npz

    Example: rakelight train captures/coin --labels strokes.png -o coin.npz

    Example: rakelight train images --labels masks --first-label 0 -o steel.npz

    Example: rakelight train captures --task recognize -o names.npz

    Example: rakelight train good/ crack/ --task inspect -o good.npz
    """
    from ..io.labels import folded
    from ..io.layouts import examples_in, examples_listed, parts_in
    from ..io.masks import read_mask
    from ..io.outputs import writing
    from ..models.inspector import Inspector
    from ..models.loading import TASKS, load_model
    from ..models.recognizer import Recognizer
    from ..models.segmenter import Segmenter
    from .train_classes import from_classes
    from .train_parts import from_parts
    from .train_scenes import from_scenes

    model = load_model(add_to) if add_to else None
    task = choice("--task", task or (model.TASK if model else Segmenter.TASK), list(TASKS))
    if model and task != model.TASK:
        raise InputError(f"{add_to}: was trained to {model.TASK}, and not to {task}; leave --task out")
    inspects = task == Inspector.TASK
    refuse_unless(inspects, "--task inspect", false_alarms=false_alarms, smallest=smallest, region=region)
    refuse_unless(inspects, "--task inspect", good=good or None, bad=bad or None, limit=limit)
    refuse_unless(inspects, "--task inspect", per_length=per_length)
    refuse_unless(not inspects, "classes", method=method != "default")
    refuse_unless(task == Segmenter.TASK, "--task segment", any_rotation=any_rotation)
    sources, labels, good, bad = (each or [] for each in (sources, labels, good, bad))
    if not (given := [*sources, *good, *bad]):
        raise InputError("there is nothing to train on; give a SOURCE")
    reading.stated()

    if inspects:
        # A folder that is named after a defect which the model knows holds more of those.
        kinds = set(map(folded, model.kinds)) if isinstance(model, Inspector) else set()
        bad = [*bad, *(path for path in sources if folded(path.name) in kinds and path not in good)]
        layout = parts_in(sources, "training", reading.has_lights, labels, good, bad, region)
    else:
        layout = examples_listed(sources, labels) or examples_in(
            sources, "training", reading.has_lights, labels
        )
    of_scenes = layout.has_labels and not inspects
    refuse_unless(of_scenes, "scenes that have labels", names=names, first_label=first_label)

    # The model that is added to is no input in this sense: the new one has all that it knew.
    inputs = [*reading.inputs(*given), *(each.entry.path for each in layout.examples)]
    with writing(named=[output], inputs=[*inputs, *layout.label_files, *labels, region]):
        if inspects:
            model = model or Inspector()
            assert isinstance(model, Inspector)
            inside = read_mask(region) if region else None
            model = model.with_settings(false_alarms, smallest, inside, limit, per_length)
            outcome = from_parts(model, layout, reading, force)
        else:
            model = model or (
                Segmenter(method, any_rotation) if task == Segmenter.TASK else Recognizer(method)
            )
            assert not isinstance(model, Inspector)
            if not of_scenes:
                outcome = from_classes(model, layout, reading, force, assess)
            elif isinstance(model, Segmenter):
                outcome = from_scenes(model, layout, reading, force, names_of(names), first_label)
            else:
                raise InputError(
                    f"{layout.label_files[0]}: labels are only for --task segment; leave them out"
                )
        model.save(output)
    return Outcome({"task": task, **outcome.data, "files": [output]}, [*outcome.text, wrote(output)])
