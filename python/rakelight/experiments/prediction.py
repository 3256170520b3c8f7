"""How well a recovered surface predicts photographs (thesis chapter 6 and appendix B)."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np

from .. import _core
from ..data.light import Light
from ..data.surface import Surface
from ..errors import InputError
from ..stereo.recovery import recover
from . import prediction_findings
from .subjects import Setting, Subject, available, three_lights
from .table import Results, Row, Table

SLANTS = (30, 45, 60, 75)
LEVELS = 255
"""Errors are in squared levels of eight bits."""


def measure(subject: Subject) -> list[Row]:
    photograph = cache(subject.photograph)

    @cache
    def surface(slant: float) -> Surface | None:
        """With three lights, the thesis's stereo and the default one are the same."""
        return (
            recover(subject.capture(lights), "least_squares")
            if (lights := three_lights(subject, slant))
            else None
        )

    def errors(
        experiment: str, input_slant: float, lights: list[Light], naive: bool = False
    ) -> Iterator[Row]:
        if (model := surface(input_slant)) is None:
            return
        for light in available([subject], lights):
            actual, lamp = photograph(light)
            predictions = {"published": model.render(lamp, "none"), "default": model.render(lamp)}
            if naive:
                predictions["naive"] = photograph(model.lights[0])[0]
            for method, predicted in predictions.items():
                mse, variance = _core.prediction_error(actual, predicted, model.mask)
                row = {"experiment": experiment, "method": method, "input_slant": input_slant, **vars(light)}
                yield {**row, "metric": "mse", "value": mse * LEVELS**2}
                yield {**row, "metric": "normalised_mse", "value": mse / max(variance, 1e-20)}

    rows: list[Row] = []
    for slant in SLANTS[1:]:
        rows += errors("6.1-6.2", slant, [Light(tilt, slant) for tilt in range(0, 360, 30)])
    rows += errors("6.3-6.4", 45, [Light(tilt, 45) for tilt in range(0, 360, 10)], naive=True)
    for slant in range(10, 81, 10):
        rows += errors("6.5", slant, [Light(270, slant)])
    for slant in SLANTS:
        rows += errors("6.6", slant, [Light(270, output) for output in SLANTS])
    if model := surface(45):
        rows += ({"experiment": "B", **row} for row in _slopes(model))
    return [
        {"experiment": row["experiment"], "material": subject.name, "family": subject.family, **row}
        for row in rows
    ]


def _slopes(surface: Surface) -> Iterator[Row]:
    roughness, inside = surface.roughness(None), ... if surface.mask is None else surface.mask
    yield {"metric": "aasr", "value": roughness.aasr}
    centres = (roughness.slope_edges[1:] + roughness.slope_edges[:-1]) / 2
    for name in "pq":
        yield {
            "metric": f"{name}_mean",
            "value": float(np.clip(getattr(surface, name)[inside], -5, 5).mean(dtype=float)),
        }
        for slope, share in zip(
            centres.tolist(), getattr(roughness, f"{name}_histogram").tolist(), strict=True
        ):
            yield {"slope": slope, "metric": f"{name}_share", "value": share}


def run(setting: Setting, progress: Callable[[int, int], object]) -> Results:
    subjects = setting.some()
    table = Table(row for rows in setting.each(measure, subjects, progress) for row in rows)
    if not table:
        raise InputError(
            "no capture has lights near tilts 0, 90 and 180 at one slant, which every prediction needs"
        )
    unsupported = []
    for experiment in "6.1-6.2", "6.3-6.4", "6.5", "6.6":
        measured = table.where(experiment=experiment).groups("material")
        if lacking := [subject.name for subject in subjects if subject.name not in measured]:
            unsupported.append(
                f"experiment {experiment} on {', '.join(lacking)}: no photographs near its lights"
            )
    if setting.dataset:
        unsupported.append("experiment 6.1 as printed, which needs one material at four degrees of roughness")
    summary: dict[str, Any] = prediction_findings.summarise(table)
    return Results(table, {**summary, "unsupported": unsupported})
