"""The report of `rotation`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator

import numpy as np

from ...io.pages import Grid, Picture, Section
from ...pictures import NONE_OF_THESE
from .. import printed
from ..table import Results, Table
from .parts import lines, panels, picture, plain

TITLE = "Recognising turned surfaces"
PAPER = "Wu and Chantler 2003, section 4"
FIGURES = (
    "one-dimensional.png",
    "two-dimensional.png",
    "angles.png",
    "spectra-turned.png",
    "spectra-several.png",
)


def sections(results: Results) -> Iterator[Section]:
    summary, answers = results.summary, results.table.where(metric="correct")
    accuracy, same = summary["accuracy"], answers.where(specimen="same").groups("method")
    rows = [
        [
            method,
            printed.ACCURACY.get(method),
            f"{share:.1f}",
            f"{accuracy['other'][method]:.1f}" if "other" in accuracy else None,
        ]
        for method, share in accuracy["same"].items()
    ]
    yield Section(
        "Accuracy",
        "Each material is trained at its first rotation, and tested on nine patches "
        f"at each of the others: {summary['queries']} "
        "queries. The surface is turned, and the lamps stay. The paper's "
        "classifiers compare amplitude spectra here, "
        "under a Hann window; it states no window, scaling or weights.",
        [
            Grid(
                "Percent right", ["method", "as printed", "ours, same specimen", "ours, other specimen"], rows
            ),
            _by_material(
                same,
                ["wu2003-1d-albedo", "wu2003-1d-gradient", "wu2003-1d"],
                "one-dimensional",
                "Figure 9. 1-D spectra.",
            ),
            _by_material(
                same,
                ["wu2003-albedo", "wu2003-gradient", "wu2003", "default"],
                "two-dimensional",
                "Figure 11. 2-D spectra, and the default method.",
            ),
        ],
    )
    confusions = []
    for method in "wu2003-1d", "wu2003", "default":
        for specimen, own in answers.where(method=method, value=0).groups("specimen").items():
            counts = Counter((row["material"], row["answer"] or NONE_OF_THESE) for row in own.rows)
            confusions += [[method, specimen, *pair, count] for pair, count in counts.most_common(4)]
    yield Section(
        "Confusions",
        "The commonest wrong answers.",
        [Grid("", ["method", "specimen", "material", "taken for", "queries"], confusions)]
        if confusions
        else [],
    )

    angles = results.table.where(metric="angle_error", specimen=list(accuracy)[-1])
    figure, (axes,) = panels(1)
    curves = {}
    for method in "wu2003", "default":
        misses = np.sort(
            [
                row["value"]
                for row in angles.where(method=method).rows
                if row["material"] in summary["directional"]
            ]
        )
        curves[method] = (misses, np.linspace(0, 100, len(misses)))
    lines(
        axes,
        curves,
        xlim=(0, 10),
        xlabel="error of the angle, degrees",
        ylabel="percent of the queries within it",
    )
    errors = [
        [method, each["median"], each["percentile_90"]] for method, each in summary["angle_error"].items()
    ]
    yield Section(
        "The angle",
        f"On the right answers for the {len(summary['directional'])} materials "
        "that have a direction. The paper's methods "
        "answer in whole degrees and always modulo 180, so a square weave can cost them 90.",
        [
            Grid("Error in degrees", ["method", "median", "90th percentile"], errors),
            picture("angles", "The distribution of the error.", figure),
        ],
    )
    captions = {
        "turned": "Figures 3 to 5. A turn shifts the polar spectrum and leaves the radial one.",
        "several": "Figures 7 and 8. Several materials.",
    }
    plots = []
    for name, caption in captions.items():
        (label, first), *others = results.exhibits[name].items()
        plots.append(picture(f"spectra-{name}", caption, first.plot(dict(others), label)))
    yield Section("Spectra", "", plots)


def _by_material(by_method: dict[str, Table], methods: list[str], name: str, caption: str) -> Picture:
    figure, (axes,) = panels(1, height=3.4, width=17.5)
    for k, method in enumerate(methods):
        shares = by_method[method].means("material")
        axes.bar(
            np.arange(len(shares)) + 0.8 * ((k + 0.5) / len(methods) - 0.5),
            100 * np.array(list(shares.values())),
            0.8 / len(methods),
            label=method,
        )
    axes.set_xticks(
        range(len(shares)), list(map(plain, shares)), rotation=60, ha="right", rotation_mode="anchor"
    )
    axes.set(ylabel="percent right", xlim=(-0.7, len(shares) - 0.3))
    figure.legend(loc="outside upper center", ncols=len(methods), frameon=False)
    return picture(name, caption, figure)
