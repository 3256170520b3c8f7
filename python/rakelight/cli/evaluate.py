"""`evaluate`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from .frame import Outcome, command
from .options import ClassNames, Force, ModelPath, Strictness, light_of, names_of
from .reading import Reading
from .terminal import printable, progress, read_as, table, wrote


@command
def evaluate(
    model: ModelPath,
    data: Annotated[
        list[Path],
        Argument(
            metavar="DATA...",
            help="Classes, as for train; or specimens that have label files; or MVTec's layout of parts.",
        ),
    ],
    reading: Reading,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="DIR", help="For the JSON, and the page with the worst cases."),
    ] = None,
    labels: Annotated[
        Path | None,
        Option(metavar="PATH", help="The label file, or a folder of them.", show_default="NAME.truth.png"),
    ] = None,
    first_label: Annotated[
        int | None, Option(min=0, max=1, help="The number of the first class; with 1, 0 is unpainted.")
    ] = None,
    names: ClassNames = None,
    light: Annotated[str | None, Option(metavar="TILT,SLANT", help="In degrees, if it is known.")] = None,
    strictness: Strictness = None,
    force: Force = False,
) -> Outcome:
    """Score a model against your own truth: accuracy, intersection over union, confusions or AUROC.

    Example: rakelight evaluate model.npz sim/montage.png -o scores

    Example: rakelight evaluate good.npz mvtec/tile -o scores
    """
    from ..evaluation.evaluating import cases_in, score
    from ..evaluation.page import report_paths, write_report
    from ..io.datasets import Entry
    from ..io.outputs import writing
    from ..models.inspector import Inspector
    from ..models.loading import load_model

    opened, lamp = load_model(model), None if light is None else light_of(light)
    reading.stated()

    def read(entry: Entry) -> Any:
        if isinstance(opened, Inspector):
            return reading.part(entry, opened.acquisition)
        return reading.specimen(entry, force, opened.acquisition)

    files = report_paths(output) if output else []
    with writing(files, inputs=[model, labels, *reading.inputs(*data)]), progress("evaluating") as step:
        cases = cases_in(opened, data, labels, reading.has_lights, read)
        found = score(opened, cases, first_label, names_of(names), step, light=lamp, strictness=strictness)
        if output:
            write_report(found, output)
    text = [
        *table(*found.table()),
        *map(printable, found.confusions()),
        f"{found}; {read_as(case.response for case in found.cases)}",
        wrote(*files) if files else "-o DIR writes a page with the worst cases",
    ]
    return Outcome({**found.as_dict(), "files": files}, text)
