"""The report of `prediction`."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ...io.pages import Grid, Section
from .. import printed
from ..prediction import SLANTS
from ..prediction_findings import LOBES, determinant, lobe
from ..table import Results, Row, Table
from .parts import COLOURS, lines, panels, picture, plain

TITLE = "Predicting photographs from a recovered surface"
PAPER = "Gonzalez 2002, chapter 6 and appendix B"
FIGURES = ("roughness.png", "tilt.png", "naive.png", "slant.png", "histograms.png")
_MSE = "mean square error"
_TILTS: Row = {"xlabel": "tilt", "xticks": range(0, 361, 90)}


def sections(results: Results) -> Iterator[Section]:
    materials, by_experiment = results.summary["materials"], results.table.groups("experiment")
    yield Section(
        "Method",
        "Each surface is recovered from three photographs at tilts 0, 90 "
        "and 180, and rendered under other lights. "
        "The published rendering has no shadows; the default one has cast "
        "shadows. Errors are in squared levels of "
        "eight bits, or over the photograph's variance. The thesis does "
        "not state its scale, so compare shapes.",
    )
    if rows := by_experiment.get("6.1-6.2"):
        yield _roughness(rows.where(metric="mse"), {each["name"]: each["aasr"] for each in materials})
    if rows := by_experiment.get("6.3-6.4"):
        yield _tilt(rows.where(metric="mse"), [each for each in materials if "k1" in each])
    yield _slant(by_experiment.get("6.5", Table()).where(metric="normalised_mse"))
    if results.summary["slant_matrix"]:
        yield _matrix(results.summary["slant_matrix"])
    if rows := by_experiment.get("B"):
        yield _slopes(rows, materials)


def _roughness(rows: Table, aasr: dict[str, float]) -> Section:
    by_slant, parts = rows.groups("slant"), []
    fractures = sorted(name for name in aasr if name.startswith("fracture"))
    if len(fractures) > 1:
        figure, (axes,) = panels(1)
        published = rows.where(method="published").groups("slant")
        curves = {
            f"slant {slant:g}": (
                np.array(list(map(plain, fractures))),
                np.array([own.means("material").get(name, np.nan) for name in fractures]),
            )
            for slant, own in published.items()
        }
        lines(axes, curves, ylabel=_MSE, yscale="log")
        parts.append(
            picture(
                "fractures",
                "Figure 6.3. One kind of fracture, from rough to smooth; published rendering.",
                figure,
            )
        )
    figure, all_axes = panels(len(by_slant))
    for axes, (slant, own) in zip(all_axes, by_slant.items(), strict=True):
        for method, group in own.groups("method").items():
            errors = {name: mse for name, mse in group.means("material").items() if name in aasr}
            axes.plot(
                [aasr[name] for name in errors],
                np.sqrt(list(errors.values())),
                "o" if method == "published" else ".",
                color=COLOURS[method],
                label=method,
            )
        axes.set(title=f"slant {slant:g}", xlabel="AASR", ylabel="RMS error", ylim=(0, None))
    all_axes[0].legend(frameon=False)
    parts.append(
        picture("roughness", "Figure 6.4. One point a material, averaged over twelve tilts.", figure)
    )
    return Section(
        "Roughness (experiments 6.1 and 6.2)",
        f"The thesis found a correlation of {printed.ROUGHNESS_CORRELATION:.2f} at slant 60.",
        parts,
    )


def _tilt(rows: Table, materials: list[Row]) -> Section:
    by_material, grid = rows.groups("material"), np.arange(361)
    chosen = materials[:: max(len(materials) // 8, 1)][:9]
    figure, all_axes = panels(len(chosen), height=2.3)
    for axes, each in zip(all_axes, chosen, strict=True):
        axes.plot(
            grid,
            np.nansum([each[name] * lobe(grid, name) for name in LOBES], 0),
            "--",
            color="#999999",
            label="6.2 and 6.3",
        )
        own = by_material[each["name"]].groups("method")
        lines(
            axes,
            {method: own[method].curve("tilt") for method in ("published", "default")},
            axes is all_axes[0],
            title=plain(each["name"]),
            **_TILTS,
        )
    naive, (axes,) = panels(1)
    lines(
        axes,
        {method: own.curve("tilt") for method, own in rows.groups("method").items()},
        ylabel=_MSE,
        **_TILTS,
    )
    return Section(
        "Tilt (experiments 6.3 and 6.4)",
        "At the three training tilts the published error is zero by "
        "construction, since those are the photographs "
        f"that were fitted. The thesis prints {printed.LOBES}.",
        [
            picture(
                "tilt",
                "Figures 6.6 to 6.10. Mean square error at slant 45, with the fitted parabolas.",
                figure,
            ),
            picture(
                "naive",
                "Figure 6.16. The same, averaged over materials, beside the photograph at tilt 0.",
                naive,
            ),
            Grid(
                "The fits of equations 6.2 and 6.3",
                ["material", *LOBES, "R squared"],
                [[each[key] for key in ("name", *LOBES, "r_squared")] for each in materials],
            ),
        ],
    )


def _slant(rows: Table) -> Section:
    figure, (noise, errors) = panels(2)
    slants = np.arange(8, 87)
    lines(
        noise,
        {"published": (slants, 1 / determinant(slants))},
        False,
        title="figure 6.11",
        xlabel="slant",
        ylabel="1 / det L",
        ylim=(0, 12),
    )
    for own in rows.where(method="published").groups("material").values():
        errors.plot(*own.curve("slant"), color="#cccccc", linewidth=0.6)
    curves = {method: own.curve("slant") for method, own in rows.groups("method").items()}
    lines(errors, curves, title="figure 6.12", xlabel="slant", ylabel="normalised error")
    errors.set_yscale("log" if rows else "linear")
    caption = (
        "The noise gain of the three lights, and the error at tilt 270: means, with each material in grey."
    )
    text = "Input and output slants are equal, and run from 10 to 80 degrees, as section 8.3 asks."
    return Section("Slant (experiment 6.5)", text, [picture("slant", caption, figure)])


def _matrix(matrices: dict[str, dict[str, dict[str, float]]]) -> Section:
    header = ["input slant", *(f"to {slant}" for slant in SLANTS)]
    grids = [
        Grid(
            f"Ours, {method} rendering: mean over materials",
            header,
            [[given, *(row.get(str(slant)) for slant in SLANTS)] for given, row in matrix.items()],
        )
        for method, matrix in matrices.items()
    ]
    for name, matrix in printed.TABLE_6_2.items():
        grids.append(
            Grid(
                f"Table 6.2 as printed: {name}",
                header,
                [[given, *map(str, row)] for given, row in zip(SLANTS, matrix, strict=True)],
            )
        )
    return Section("Input slant by output slant (experiment 6.6)", "Mean square errors at tilt 270.", grids)


def _slopes(rows: Table, materials: list[Row]) -> Section:
    by_material = rows.groups("material")
    figure, all_axes = panels(len(by_material), 6, 1.3, sharex=True)
    for axes, (name, own) in zip(all_axes, by_material.items(), strict=True):
        curves = {slope: own.where(metric=f"{slope}_share").curve("slope") for slope in "pq"}
        lines(axes, curves, axes is all_axes[0], title=plain(name), yticks=[], xticks=[-1, 0, 1])
    table = [[each[key] for key in ("name", "aasr", "p_mean", "q_mean")] for each in materials]
    return Section(
        "Slopes (appendix B)",
        (
            "The histograms and the AASR are taken about the mean slopes. "
            "The thesis's AASR runs from {} to {}."
        ).format(*printed.AASR_RANGE),
        [
            picture("histograms", "Histograms of p and q.", figure),
            Grid("Table B.1", ["material", "AASR", "mean p", "mean q"], table),
        ],
    )
