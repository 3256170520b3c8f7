"""Recognition of turned surfaces (Wu and Chantler, section 4)."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial
from itertools import product

import numpy as np

from ..data.light import THESIS_LIGHTS
from ..errors import InputError
from ..models.recognizer import VARIANTS, Recognizer
from ..papers.spectrum import spectra
from ..stereo.recovery import recover
from .subjects import Part, Setting, Subject, three_lights
from .table import Results, Row, Table, finding

PATCH = 256


@lru_cache(1)
def _recognizers(subjects: tuple[Subject, ...]) -> dict[str, Recognizer]:
    """Trained at rotation 0. The six variants share their spectra."""
    surfaces = {subject.name: recover(subject.capture(THESIS_LIGHTS)) for subject in subjects}
    published = Recognizer("wu2003").fit(surfaces)
    return {
        **{method: published.variant(method) for method in VARIANTS},
        "default": Recognizer().fit(surfaces),
    }


def measure(subjects: tuple[Subject, ...], specimens: dict[str, Part], subject: Subject) -> list[Row]:
    """Nine patches at each rotation, under lamps that stay where they are."""
    rows = []
    for (specimen, part), rotation in product(specimens.items(), _turns(subject)):
        surface = recover(subject.capture(THESIS_LIGHTS, part, rotation))
        side = min(PATCH, *(max(length // 2, 64) for length in surface.shape))
        starts = product(*(np.linspace(0, length - side, 3).astype(int) for length in surface.shape))
        for number, (top, left) in enumerate(starts):
            patch = surface.crop(slice(top, top + side), slice(left, left + side))
            for method, recognizer in _recognizers(subjects).items():
                match = recognizer.recognize(patch)
                row = {
                    "material": subject.name,
                    "family": subject.family,
                    "specimen": specimen,
                    "method": method,
                }
                row |= {"rotation": rotation, "patch": number, "answer": match.name}  # type: ignore[dict-item]
                rows.append({**row, "metric": "correct", "value": int(match.name == subject.name)})
                if match.name == subject.name and match.period and match.rotation is not None:
                    miss = (match.rotation - rotation + match.period / 2) % match.period - match.period / 2
                    rows.append({**row, "metric": "angle_error", "value": abs(miss)})
    return rows


def _turns(subject: Subject) -> list[int]:
    return [rotation - subject.rotations[0] for rotation in subject.rotations[1:]]


def run(setting: Setting, progress: Callable[[int, int], object]) -> Results:
    if not any(map(_turns, setting.subjects)):
        raise InputError(
            f"{setting.dataset}: no sample in it was photographed at two "
            "rotations, so it cannot support 'rotation'; "
            "give a PhoTex folder, or no dataset"
        )
    subjects = tuple(subject for subject in setting.some() if three_lights(subject))
    tested = [subject for subject in subjects if _turns(subject)]
    if not tested:
        raise InputError(
            f"{setting.dataset}: no turned sample has lights near tilts 0, 90 and 180 at slant 45"
        )
    unsupported = [
        f"{each.name}: one rotation only, or no lights near tilts 0, 90 and 180"
        for each in setting.some()
        if each not in tested
    ]
    specimens: dict[str, Part] = (
        {"same": "whole"} if setting.dataset else {"same": "whole", "other": "second"}
    )
    if setting.dataset:
        unsupported.append("other specimens: a dataset has one of each material")
    if not setting.scheduler:
        _recognizers(subjects)  # before the threads would each train them
    table = Table(
        row for rows in setting.each(partial(measure, subjects, specimens), tested, progress) for row in rows
    )
    _recognizers.cache_clear()

    answers = table.where(metric="correct").groups("specimen")
    accuracy = {
        specimen: {method: 100 * share for method, share in rows.means("method").items()}
        for specimen, rows in answers.items()
    }
    # An angle means something only where the material has a direction, and the default method says where.
    angles = table.where(metric="angle_error", specimen=list(specimens)[-1])
    directional = set(angles.where(method="default").groups("material"))
    angles = Table(row for row in angles.rows if row["material"] in directional)
    summary = {
        "findings": _findings(answers["same"]),
        "accuracy": accuracy,
        "queries": len(answers["same"].where(method="default")),
        "directional": sorted(directional),
        "angle_error": {
            method: dict(
                zip(("median", "percentile_90"), np.percentile(rows.values(), [50, 90]).tolist(), strict=True)
            )
            for method, rows in angles.groups("method").items()
        },
    }
    shown = next(
        (subject for subject in tested[::-1] if subject.name in directional and subject.family != "piled"),
        tested[0],
    )
    turned = {
        f"{shown.name} at {turn}": spectra(shown.capture(THESIS_LIGHTS, rotation=turn))
        for turn in [0, *_turns(shown)[:3]]
    }
    several = {
        subject.name: spectra(subject.capture(THESIS_LIGHTS))
        for subject in subjects[:: max(len(subjects) // 4, 1)][:4]
    }
    return Results(table, {**summary, "unsupported": unsupported}, {"turned": turned, "several": several})


def _findings(answers: Table) -> list[Row]:
    right = {method: rows.values() for method, rows in answers.groups("method").items()}

    def compared(claim: str, better: str, others: list[str]) -> Row:
        """A sign test on the queries that differ: a lead within two standard deviations may be chance."""
        gaps = right[better] - max((right[name] for name in others), key=np.sum)
        appears = None if abs(gaps.sum()) <= 2 * np.sqrt(abs(gaps).sum()) else bool(gaps.sum() > 0)
        figures = " and ".join(f"{right[name].mean():.1%} for {name}" for name in others)
        lead = f"a lead of {gaps.sum():.0f} in {len(gaps)} queries" + ", which may be chance" * (
            appears is None
        )
        return finding(claim, appears, f"{right[better].mean():.1%} for {better}, against {figures}: {lead}")

    return [
        compared("Both spectra beat either, in 1-D", "wu2003-1d", ["wu2003-1d-albedo", "wu2003-1d-gradient"]),
        compared("Both spectra beat either, in 2-D", "wu2003", ["wu2003-albedo", "wu2003-gradient"]),
        compared("2-D spectra beat 1-D ones", "wu2003", ["wu2003-1d"]),
    ]
