"""Best-case, naive and model-based classification under a moving lamp (thesis chapter 7)."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from ..data.capture import Capture
from ..data.light import THESIS_LIGHTS, Light
from ..errors import InputError
from ..models.segmenter import Segmenter
from ..papers.comparison import Comparison, compare
from .subjects import SIDE, Part, Setting, Subject, available, three_lights
from .table import Results, Row, Table, finding

MONTAGES = {
    "montage2A": "fracture3 dunes2",
    "montage4B": "pods oats fluted shale",
    "montage4C": "fracture2 dust spatter dunes2",
    "montage4D": "seeds chickpeas oats cobbles",
    "montage5E": "grit brushed noodles seeds fluted",
    "montage5F": "leather brushed render noodles fluted",
    "montage8G": "spatter dunes2 embossed2 embossed1 millet oats bark chickpeas",
    "montage12H": (
        "seeds dunes1 dust embossed1 millet oats chickpeas cobbles fracture1 dunes2 abrasive burlap"
    ),
}
"""The nearest simulated materials to those of Table 7.1, which names only eleven for the last."""
SPECIMENS: dict[str, tuple[Part, Part]] = {"same": ("whole", "whole"), "other": ("first", "second")}
"""The thesis tests on the montage that it trained on; "other" tests on other specimens."""


@dataclass(frozen=True)
class Montage:
    name: str
    subjects: tuple[Subject, ...]
    tilts: range
    simulated: bool


def measure(montage: Montage) -> tuple[list[Row], list[Row], Comparison | None]:
    """The errors, their summaries over the tilts, and the comparison on the thesis's terms."""
    subjects = montage.subjects
    sweeps = {
        "tilt": available(subjects, [Light(tilt, 45) for tilt in montage.tilts]),
        "slant": available(subjects, [Light(0, slant) for slant in (30, 45, 60, 75)]),
    }
    lights = list(dict.fromkeys([*THESIS_LIGHTS, *sweeps["tilt"], *sweeps["slant"]]))

    @cache
    def photographed(part: Part) -> list[Capture]:
        return [subject.capture(lights, part) for subject in subjects]

    @cache
    def default(part: Part) -> Segmenter:
        return Segmenter().fit({subject.name: subject.capture(THESIS_LIGHTS, part) for subject in subjects})

    rows, summaries, shown = [], [], None
    for specimen, (known, tested) in SPECIMENS.items():
        known = "whole" if montage.simulated else known
        test = None if specimen == "same" else photographed(tested)
        shape = None if montage.simulated else _fitting(photographed(known))
        for sweep, under in filter(lambda sweep: sweep[1], sweeps.items()):
            found = compare(photographed(known), under, test=test, segmenter=default(known), shape=shape)
            common = {"montage": montage.name, "classes": len(subjects), "specimen": specimen, "sweep": sweep}
            for method, errors in found.errors.items():
                for light, error in zip(under, errors.tolist(), strict=True):
                    rows.append(
                        {
                            **common,
                            "method": _named(method),
                            **vars(light),
                            "metric": "error_percent",
                            "value": error,
                        }
                    )
            if sweep == "tilt":
                means = {_named(name): value for name, value in found.summary().items()}
                summaries.append(
                    {"name": montage.name, "classes": len(subjects), "specimen": specimen, **means}
                )
                shown = shown or found
    return rows, summaries, shown


def _named(method: str) -> str:
    return "default" if method == "segmenter" else method


def _fitting(captures: list[Capture]) -> tuple[int, int]:
    """The largest montage, up to the thesis's size, whose regions the captures can fill."""
    rows, (height, width) = math.isqrt(len(captures)), np.min([capture.shape for capture in captures], 0) - 2
    columns = len(captures) // rows
    return min(SIDE, int(height * len(captures) / math.ceil(len(captures) / rows))), min(
        SIDE, int(width) * columns
    )


def _montages(setting: Setting) -> tuple[list[Montage], list[str]]:
    step = 30 if setting.quick else 10
    if not setting.dataset:
        by_name = {subject.name: subject for subject in setting.subjects}
        chosen = list(MONTAGES.items())[: 2 if setting.quick else None]
        tilts = {name: range(0, 360 if name == "montage2A" else 181, step) for name, _ in chosen}
        return [
            Montage(name, tuple(by_name[each] for each in names.split()), tilts[name], True)
            for name, names in chosen
        ], []
    usable = [subject for subject in setting.subjects if three_lights(subject)]
    lacking = [
        f"{each.name}: no photographs near tilts 0, 90 and 180 at slant 45"
        for each in setting.subjects
        if each not in usable
    ]
    if len(usable) < 2:
        raise InputError(
            "classification needs two or more captures with lights near tilts 0, 90 and 180 at slant 45"
        )
    order = [usable[k] for k in np.random.default_rng(setting.seed).permutation(len(usable))]
    sizes = sorted({size for size in (2, 4, 5, 8, 12, min(len(usable), 12)) if size <= len(usable)})
    lacking += [
        f"a montage of {size} textures: the dataset has {len(usable)}"
        for size in (4, 5, 8, 12)
        if size > len(usable)
    ]
    return [
        Montage(f"montage{size}", tuple(order[:size]), range(0, 181, step), False)
        for size in sizes[: 2 if setting.quick else None]
    ], lacking


def run(setting: Setting, progress: Callable[[int, int], object]) -> Results:
    montages, unsupported = _montages(setting)
    # The largest go first, so that the threads end together.
    measured = setting.each(measure, montages[::-1], progress)[::-1]
    table = Table(row for rows, _, _ in measured for row in rows)
    for montage in montages:
        for sweep, experiments in ("tilt", "experiments 7.1, 7.3 and 7.4"), ("slant", "experiment 7.2"):
            if len(table.where(montage=montage.name, sweep=sweep).groups(sweep)) < 2:
                unsupported.append(
                    f"{experiments} on {montage.name}: its captures share fewer than two of the {sweep}s"
                )
    summaries = Table(summary for _, own, _ in measured for summary in own).groups("specimen")
    same, other = (
        [{k: v for k, v in row.items() if k != "specimen"} for row in summaries.get(name, Table()).rows]
        for name in SPECIMENS
    )
    members = {montage.name: [subject.name for subject in montage.subjects] for montage in montages}
    summary = {
        "findings": _findings(same, other),
        "montages": same,
        "other_specimens": other,
        "members": members,
    }
    shown = {montage.name: found for montage, (_, _, found) in zip(montages, measured, strict=True) if found}
    return Results(table, {**summary, "unsupported": unsupported}, shown)


def _findings(same: list[Row], other: list[Row]) -> list[Row]:
    if not same:
        return [
            finding("Model-based lies near best and well under naive", None, "the captures share no tilts")
        ]

    def spread(name: str) -> str:
        values = [row[name] for row in same]
        return f"a median of {np.median(values):.2f}, from {min(values):.2f} to {max(values):.2f}"

    efficiency, reduction = (np.median([row[name] for row in same]) for name in ("efficiency", "reduction"))
    default, published = (np.mean([row[name] for row in other]) for name in ("default", "model_based"))
    return [
        finding(
            "Model-based lies near best",
            efficiency >= 0.8,
            f"the efficiency E, best error over model-based error, has {spread('efficiency')}; "
            "the thesis has 0.8 and more",
        ),
        finding(
            "Model-based lies well under naive",
            reduction >= 0.3,
            f"the reduction R, 1 less model-based error over naive error, has {spread('reduction')}; "
            "the thesis has 0.11 to 0.72",
        ),
        finding(
            "The default method beats the published one (not a claim of the thesis)",
            default < published,
            f"on other specimens their mean errors are {default:.1f}% and {published:.1f}%",
        ),
    ]
