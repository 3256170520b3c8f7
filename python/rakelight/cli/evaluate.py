"""`evaluate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..errors import InputError
from .frame import Outcome, command
from .options import (
    BadParts,
    ClassNames,
    FirstLabel,
    Force,
    GoodParts,
    LabelFiles,
    Strictness,
    light_of,
    names_of,
    refuse_unless,
)
from .reading import Reading
from .terminal import printable, progress, read_as, table, wrote


@command
def evaluate(
    model: Annotated[
        Path, Argument(metavar="MODEL", help="A file from train; or a normal map, such as recover writes.")
    ],
    reading: Reading,
    data: Annotated[
        list[Path] | None,
        Argument(metavar="DATA...", help="Classes, scenes or parts, as for train; or the true normals."),
    ] = None,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="DIR", help="For the JSON, and the page with the worst cases."),
    ] = None,
    labels: LabelFiles = None,
    first_label: FirstLabel = None,
    names: ClassNames = None,
    light: Annotated[str | None, Option(metavar="TILT,SLANT", help="In degrees, if it is known.")] = None,
    strictness: Strictness = None,
    good: GoodParts = None,
    bad: BadParts = None,
    force: Force = False,
) -> Outcome:
    """Score a model against your own truth: accuracy, intersection over union, confusions, AUROC, AUPRO, F1.

    Example: rakelight evaluate model.npz sim/montage.png -o scores

    Example: rakelight evaluate good.npz mvtec/tile -o scores

    Example: rakelight evaluate cat/normals.png catPNG/Normal_gt.mat
    """
    from ..evaluation.cases import of_examples
    from ..evaluation.evaluating import layout_of, score
    from ..evaluation.page import report_paths, write_report
    from ..io.datasets import Entry
    from ..io.images import SUFFIXES
    from ..io.outputs import writing
    from ..models.inspector import Inspector
    from ..models.loading import load_model

    is_model = model.suffix.casefold() not in SUFFIXES
    refuse_unless(is_model, "a model", output=output, labels=labels or None, first_label=first_label)
    refuse_unless(is_model, "a model", names=names, light=light, strictness=strictness)
    refuse_unless(is_model, "a model", good=good or None, bad=bad or None)
    if not is_model:
        return _of_normals(model, data or [], reading)

    opened, lamp = load_model(model), None if light is None else light_of(light)
    refuse_unless(isinstance(opened, Inspector), "an inspector", good=good or None, bad=bad or None)
    data, labels, good, bad = (each or [] for each in (data, labels, good, bad))
    if not (given := [*data, *good, *bad]):
        raise InputError("there is nothing to evaluate the model on; give DATA")
    reading.stated()

    def read(entry: Entry) -> Any:
        if isinstance(opened, Inspector):
            return reading.part(entry, opened.acquisitions)
        return reading.specimen(entry, force, opened.acquisitions)

    files = report_paths(output) if output else []
    layout = layout_of(opened, data, reading.has_lights, labels, good, bad)
    inputs = [model, *labels, *layout.label_files, *reading.inputs(*given)]
    with writing(files, inputs=inputs), progress("evaluating") as step:
        cases, options = of_examples(layout.examples, read), {"light": lamp, "strictness": strictness}
        found = score(opened, cases, layout.lines, first_label, names_of(names), step, **options)
        if output:
            write_report(found, output)
    text = [
        *map(printable, found.read_as),
        *table(*found.table()),
        *(table(*found.limits()) if found.curve else ()),
        *map(printable, found.confusions()),
        f"{found}; {read_as(case.response for case in found.cases)}",
        wrote(*files) if files else "-o DIR writes a page with the worst cases",
    ]
    return Outcome({**found.as_dict(), "files": files}, text)


def _of_normals(normal_map: Path, truths: list[Path], reading: Reading) -> Outcome:
    from ..evaluation.normals import angular_error, read_true_normals

    if len(truths) != 1:
        raise InputError(
            f"{normal_map}: is no model; to score it as a normal map, give one file of true normals"
        )
    error = angular_error(reading.normal_map(normal_map).normals, read_true_normals(truths[0]))
    return Outcome(vars(error), [str(error)])
