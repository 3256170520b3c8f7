"""The report of `classification`."""

from __future__ import annotations

from collections.abc import Iterator

from ...io.pages import Grid, Picture, Section
from ...papers.sheet import comparison_sheet
from .. import printed
from ..table import Results, Table
from .parts import lines, panels, picture

TITLE = "Classifying texture under a moving lamp"
PAPER = "Gonzalez 2002, chapter 7"
FIGURES = ("tilt.png", "tilt-other.png", "slant.png", "differences.png", "maps-montage*.png")
_KEYS = ("best", "model_based", "naive", "reduction", "efficiency", "sensitivity")
_HEADER = ["montage", "best %", "model-based %", "naive %", "R", "E", "S"]
_MEASURES = (
    "Best is trained on photographs under the test light, naive on photographs under another light, and "
    "model-based on a rendering under the test light. From their mean errors: the reduction "
    "R = 1 - model-based / naive is the share of the naive errors that the rendering removes; the efficiency "
    "E = best / model-based is 1 where a rendering serves as well as a photograph; and the sensitivity "
    "S = naive / best says how much moving the lamp hurts."
)


def sections(results: Results) -> Iterator[Section]:
    summary, by_specimen = results.summary, results.table.groups("specimen")

    def ours(caption: str, key: str) -> Grid:
        return Grid(
            caption,
            [*_HEADER, "default %"],
            [[row[each] for each in ("name", *_KEYS, "default")] for row in summary[key]],
        )

    others = (
        "other pieces of the same materials"
        if summary["simulated"]
        else "the right half of each capture, after training on the left"
    )
    nearest = (
        ""
        if summary["simulated"]
        else " Each capture lends its photograph nearest to each light, within 14 degrees."
    )
    yield Section(
        "Mean errors over the tilt (experiments 7.1 and 7.4)",
        "As in the thesis, the three published classifiers are trained on "
        "the montage itself. The default method is "
        "trained on each material alone, from three photographs. The second "
        f"table tests all four on {others}.{nearest} {_MEASURES}",
        [
            ours("Tables 7.2 and 7.3, ours: the specimens that were trained on", "montages"),
            ours("Ours: other specimens", "other_specimens"),
            Grid(
                "Tables 7.2 and 7.3 as printed",
                _HEADER,
                [[name, *(value and str(value) for value in row)] for name, row in printed.TABLES_7.items()],
            ),
        ],
    )
    if not summary["simulated"]:
        members = [[name, ", ".join(names)] for name, names in summary["members"].items()]
        yield Section("The montages", "", [Grid("", ["montage", "captures"], members)])
    same = by_specimen.get("same", Table())
    yield Section(
        "Error against the light (experiments 7.1 and 7.2)",
        "The naive classifier is trained at tilt 0 and slant 45.",
        [
            _sweep(same, "tilt", "Figure 7.3. At slant 45."),
            _sweep(by_specimen.get("other", Table()), "tilt", "The same on other specimens.", "tilt-other"),
            _sweep(same, "slant", "Figure 7.5. At tilt 0."),
        ],
    )
    figure, (axes,) = panels(1, height=3.4)
    gaps = {}
    for name, rows in same.where(sweep="tilt").groups("montage").items():
        (tilts, best), (_, modelled) = (
            rows.where(method=method).curve("tilt") for method in ("best", "model_based")
        )
        gaps[name] = (tilts[tilts <= 180], abs(modelled - best)[tilts <= 180])
    lines(axes, gaps, xlabel="tilt", xticks=range(0, 181, 45), ylabel="points of error")
    yield Section(
        "Model-based less best (section 7.4, experiment 7.3)",
        "Under a light that the surfaces were recovered from, the rendering "
        "is the photograph, and the two are equal.",
        [picture("differences", "Figure 7.7. The absolute difference.", figure)],
    )
    maps = [
        picture(
            f"maps-{name}",
            f"{name}, with each classifier's error.",
            comparison_sheet(found, summary["members"][name], 280),
        )
        for name, found in results.exhibits.items()
    ]
    yield Section(
        "Class maps (figures 7.4 and 7.6)",
        "Each under the light at which the naive classifier does worst.",
        maps,
    )


def _sweep(table: Table, sweep: str, caption: str, name: str | None = None) -> Picture:
    by_montage = table.where(sweep=sweep).groups("montage")
    figure, all_axes = panels(len(by_montage), 4, 2.5)
    for axes, (montage, rows) in zip(all_axes, by_montage.items(), strict=True):
        curves = {method: own.curve(sweep) for method, own in rows.groups("method").items()}
        lines(
            axes, curves, axes is all_axes[0], title=montage, xlabel=sweep, ylabel="error, %", ylim=(0, None)
        )
    return picture(name or sweep, caption, figure)
