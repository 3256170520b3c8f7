"""The papers' experiments. They measure, and `report` draws."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from .._core import VERSION
from ..errors import choice
from ..io.atomic import PathLike, as_path
from ..io.outputs import writing
from . import classification, prediction, rotation
from .subjects import Setting, forget_photographs
from .table import Results, Row, Table, finding

__all__ = ["EXPERIMENTS", "Results", "Table", "experiment"]

EXPERIMENTS = {"prediction": prediction.run, "classification": classification.run, "rotation": rotation.run}


def experiment(
    name: str,
    dataset: PathLike | None = None,
    output: PathLike | None = None,
    *,
    seed: int = 0,
    quick: bool = False,
    response: str = "auto",
    rig: PathLike | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Results:
    """Repeats an experiment of the papers, with the default methods beside the published ones.

    Args:
        name: "prediction", "classification" or "rotation".
        dataset: A folder of captures. Without one, the surfaces are simulated.
        output: A folder for `results.csv`, `summary.json`, the figures and `report.html`.
        seed: Chooses the simulated pieces, or the members of a dataset's montages.
        quick: A trial on a few materials and lights. It measures, but gives no verdicts.
        response: Of the dataset: "linear", "srgb" or "auto".
        rig: Of the dataset: a file from `calibrate`.
        scheduler: The address of a Dask cluster to spread the work over.
        progress: Called with the number of tasks that are done, and of all.

    Example:
        >>> experiment("prediction", quick=True).summary["findings"][0]["verdict"]
        'cannot tell'
    """
    protocol = EXPERIMENTS[choice("the experiment", name, list(EXPERIMENTS))]
    folder = None if dataset is None else as_path(dataset)
    rig_file = None if rig is None else as_path(rig).absolute()
    files = []
    if output is not None:
        from .report import page  # it imports matplotlib, which only the report needs

        files = page.files_of_report(name, as_path(output))
    with writing(files, inputs=[folder, rig_file]):
        setting = Setting.of(folder, seed, quick, response, rig_file, scheduler)
        try:
            results = protocol(setting, progress or (lambda *_: None))
            responses = {subject.name: subject.response_used() for subject in setting.some()}
        finally:
            forget_photographs()
        summary = {
            "experiment": name,
            "data": "simulated" if folder is None else folder.resolve().name,
            "simulated": folder is None,
            "seed": seed,
            "quick": quick,
            "version": VERSION,
            "responses": responses,
            **results.summary,
        }
        if quick:
            summary["findings"] = list(map(_withheld, results.summary["findings"]))
        results = replace(results, summary=summary)
        if output is not None:
            page.write_report(results, as_path(output))
    return results


def _withheld(found: Row) -> Row:
    """A few small pieces can give the opposite of what the whole experiment finds."""
    return finding(found["claim"], None, f"a quick run is too small to judge; in it, {found['evidence']}")
