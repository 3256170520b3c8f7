"""Pictures and pages. Nothing here measures."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ...io.atomic import PathLike

if TYPE_CHECKING:
    from .. import Results


def experiment(
    name: str, dataset: PathLike | None = None, output: PathLike | None = None, **options: Any
) -> Results:
    """Runs "prediction", "classification" or "rotation" on a folder of captures, or on simulated surfaces.

    With `output`, it writes `results.csv`, `summary.json`, the figures and `report.html` there.
    `options` are those of `rakelight.experiments.run`: seed, quick, response, rig, scheduler and progress.
    """
    from .. import run
    from .page import write_report

    results = run(name, dataset, **options)
    if output is not None:
        write_report(results, output)
    return results
