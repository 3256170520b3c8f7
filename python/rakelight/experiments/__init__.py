"""The papers' experiments. They measure, and `rakelight.report` draws."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from .._core import VERSION
from ..errors import choice
from ..io.atomic import PathLike, as_path
from . import classification, prediction, rotation
from .subjects import Setting, forget_photographs
from .table import Results, Table

__all__ = ["EXPERIMENTS", "Results", "Table", "run"]

EXPERIMENTS = {"prediction": prediction.run, "classification": classification.run, "rotation": rotation.run}


def run(
    name: str,
    dataset: PathLike | None = None,
    *,
    seed: int = 0,
    quick: bool = False,
    response: str = "auto",
    rig: PathLike | None = None,
    scheduler: str | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Results:
    """Runs one of `EXPERIMENTS` on a folder of captures, or on simulated surfaces."""
    protocol = EXPERIMENTS[choice("the experiment", name, list(EXPERIMENTS))]
    folder, rig_file = (
        None if dataset is None else as_path(dataset),
        None if rig is None else as_path(rig).absolute(),
    )
    try:
        results = protocol(
            Setting.of(folder, seed, quick, response, rig_file, scheduler), progress or (lambda *_: None)
        )
    finally:
        forget_photographs()
    data = "simulated" if folder is None else folder.resolve().name
    about = {
        "experiment": name,
        "data": data,
        "simulated": folder is None,
        "seed": seed,
        "quick": quick,
        "version": VERSION,
    }
    return replace(results, summary={**about, **results.summary})
