"""What the measurements of `prediction` say about the thesis's findings."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..arrays import Array, Doubles
from . import printed
from .table import Row, Table, correlation, finding

LOBES = {"k1": (0, 90), "k2": (90, 180), "k3": (180, 360)}
"""The ranges of tilt in equations 6.2 and 6.3."""


def lobe(tilts: Array, name: str) -> Doubles:
    """One parabola of 6.2 or 6.3, for a constant of 1; zero outside its range."""
    low, high = LOBES[name]
    return np.maximum((tilts - low) * (high - tilts), 0)


def fit_lobes(tilts: Array, errors: Array) -> dict[str, float]:
    """The least-squares constants, and the share of the variance that they explain."""
    shapes = {name: lobe(tilts, name) for name in LOBES}
    constants = {
        name: float(shape @ errors / (shape @ shape)) if shape.any() else np.nan
        for name, shape in shapes.items()
    }
    fitted = np.nansum([constants[name] * shape for name, shape in shapes.items()], 0)
    return {
        **constants,
        "r_squared": float(1 - np.mean((errors - fitted) ** 2) / errors.var()) if np.ptp(errors) else np.nan,
    }


def determinant(slants: Array) -> Doubles:
    """Of the three lights' matrix (6.5)."""
    return 2 * np.sin(np.radians(slants)) ** 2 * np.cos(np.radians(slants))


def summarise(table: Table) -> dict[str, Any]:
    by_experiment = table.groups("experiment")
    published = {
        name: by_experiment.get(name, Table()).where(method="published")
        for name in ("6.1-6.2", "6.3-6.4", "6.5", "6.6")
    }
    slopes = by_experiment.get("B", Table())
    aasr, p, q = (slopes.where(metric=metric).means("material") for metric in ("aasr", "p_mean", "q_mean"))
    by_tilt = published["6.3-6.4"].where(metric="mse").groups("material")
    fits = {material: fit_lobes(*rows.curve("tilt")) for material, rows in by_tilt.items()}
    matrix = by_experiment.get("6.6", Table()).where(metric="mse")
    return {
        "findings": [
            _roughness(published["6.1-6.2"], aasr),
            _slant(published["6.5"]),
            _lobes(by_tilt, fits),
            _input_slant(published["6.6"].where(metric="mse")),
        ],
        "materials": [
            {"name": name, "aasr": aasr[name], "p_mean": p[name], "q_mean": q[name], **fits.get(name, {})}
            for name in aasr
        ],
        "slant_matrix": {
            method: {
                str(given): {f"{slant:g}": mse for slant, mse in row.means("slant").items()}
                for given, row in rows.groups("input_slant").items()
            }
            for method, rows in matrix.groups("method").items()
        },
        "mean_normalised_mse": table.where(experiment="6.1-6.2", metric="normalised_mse").means("method"),
    }


def _roughness(rows: Table, aasr: dict[str, float]) -> Row:
    claim, by_slant = "Prediction error rises with roughness", rows.where(metric="mse").groups("slant")
    slant = 60 if 60 in by_slant else next(iter(by_slant), None)
    errors = {
        name: mse for name, mse in by_slant.get(slant, Table()).means("material").items() if name in aasr
    }
    if len(errors) < 4:
        return finding(claim, None, "it takes four or more materials")
    r = correlation(np.array([aasr[name] for name in errors]), np.sqrt(list(errors.values())))
    thesis = f"the thesis has {printed.ROUGHNESS_CORRELATION:.2f}"
    return finding(
        claim,
        r > 0.5,
        f"RMS error and AASR correlate at {r:.2f} over {len(errors)} materials at slant {slant:g}; {thesis}",
    )


def _slant(rows: Table) -> Row:
    claim, ends = "Prediction error rises with slant", []
    for own in rows.where(metric="normalised_mse").groups("material").values():
        slants, errors = own.curve("slant")
        if len(errors := errors[slants >= 30]) > 1:
            ends.append(errors[-1] / errors[0])
    if not ends:
        return finding(claim, None, "no material has photographs at two slants from 30 up")
    rising = int(np.sum(np.array(ends) > 1))
    evidence = f"from slant 30 to the highest, normalised error rises for {rising} of {len(ends)} materials"
    return finding(
        claim, rising >= 2 / 3 * len(ends), f"{evidence}, by a median factor of {np.median(ends):.2g}"
    )


def _lobes(by_tilt: dict[str, Table], fits: dict[str, dict[str, float]]) -> Row:
    claim, curves = (
        "The error's lobes lie between the training tilts",
        [rows.curve("tilt") for rows in by_tilt.values()],
    )
    if not curves or max(len(tilts) for tilts, _ in curves) < 8:
        return finding(claim, None, "it takes eight or more tilts at slant 45")
    tilts, errors = np.concatenate(
        [[tilts, errors / max(errors.mean(), 1e-30)] for tilts, errors in curves], 1
    )
    grid = np.arange(0, 361, 5)
    nearness = np.exp(-0.5 * (((grid[:, None] - tilts + 180) % 360 - 180) / 10) ** 2) + 1e-30
    smooth = nearness @ errors / nearness.sum(1)
    peaks = {
        span: int(grid[inside][smooth[inside].argmax()])
        for span in LOBES.values()
        for inside in [(grid >= span[0]) & (grid <= span[1])]
    }
    central = all(abs(peak - (low + high) / 2) < 0.3 * (high - low) for (low, high), peak in peaks.items())
    explained = np.nanmedian([fit["r_squared"] for fit in fits.values()])
    where = ", ".join(map(str, peaks.values()))
    return finding(
        claim,
        central,
        f"the mean curve peaks at tilts {where}; equations 6.2 and 6.3 explain "
        f"a median {explained:.0%} of the variance",
    )


def _input_slant(rows: Table) -> Row:
    claim = "The best input slant is 30 to 45 degrees"
    whole = Table(row for own in rows.groups("material").values() if len(own) == 16 for row in own.rows)
    if not whole:
        return finding(claim, None, "no material has all four slants of 30, 45, 60 and 75")
    means = whole.means("input_slant")
    listed = ", ".join(f"{mse:.0f} from {slant}" for slant, mse in means.items())
    return finding(
        claim,
        min(means, key=means.__getitem__) <= 45,
        f"the mean square error over all output slants is {listed}",
    )
