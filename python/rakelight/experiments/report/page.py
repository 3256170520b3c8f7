"""Writes an experiment's files, and a page that needs none of the others."""

from __future__ import annotations

from pathlib import Path

import matplotlib

from ...io.atomic import write_bytes
from ...io.authorship import is_figure_of_report
from ...io.pages import Item, Picture, Section, write_page
from ...io.tables import write_csv, write_json
from ..table import Results
from . import classification, prediction, rotation
from .parts import STYLE

REPORTS = {"prediction": prediction, "classification": classification, "rotation": rotation}
_REFERENCES = (
    "Andreu Gonzalez. Model-based texture classification under varying illumination. "
    "Dissertation RM/02/8, Heriot-Watt University, Edinburgh, September 2002.",
    "Jiahua Wu and Mike J. Chantler. Combining gradient and albedo data for rotation invariant "
    "classification of 3D surface texture. IEEE International Conference on Computer Vision, 2003.",
)


def files_of_report(experiment: str, folder: Path) -> list[Path]:
    """What a report replaces. The figures of another experiment's report go when that report does."""
    own = (path for pattern in REPORTS[experiment].FIGURES for path in folder.glob(pattern))
    earlier = filter(is_figure_of_report, folder.glob("*.png"))
    return [folder / "results.csv", folder / "summary.json", folder / "report.html", *own, *earlier]


def write_report(results: Results, folder: Path) -> None:
    summary = results.summary
    report = REPORTS[summary["experiment"]]
    write_csv(folder / "results.csv", results.table.rows, results.table.columns)
    write_json(folder / "summary.json", summary)
    sections = [Section("Findings", "", points=[Item(**each) for each in summary["findings"]])]
    if lacking := summary["unsupported"]:
        sections.append(Section("What these data cannot support", "", points=list(map(Item, lacking))))
    with matplotlib.rc_context(STYLE):
        sections += report.sections(results)
    sections.append(Section("References", "", points=list(map(Item, _REFERENCES))))
    for part in (part for section in sections for part in section.parts):
        if isinstance(part, Picture):
            write_bytes(folder / f"{part.name}.png", part.png)

    if summary["simulated"]:
        notice = "These surfaces are simulated. They are not the paper's samples, so compare"
    else:
        notice = "These are your photographs. Unless they are the paper's own samples, compare"
    notice += " the findings and not the numbers."
    if summary["quick"]:
        notice += " This was a quick run, on too few materials and lights to judge the findings."
    responses = " and ".join(dict.fromkeys(summary["responses"].values()))
    about = f"After {report.PAPER}. Data: {summary['data']}, read as {responses}. Seed {summary['seed']}."
    write_page(folder / "report.html", report.TITLE, about, sections, notice)
