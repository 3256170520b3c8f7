"""Writes an experiment's files, and a page that needs none of the others."""

from __future__ import annotations

import base64
from pathlib import Path

import jinja2
import matplotlib

from ...io.atomic import PathLike, as_path, replacing, write_text
from ...io.tables import write_csv, write_json
from .. import Results
from . import classification, prediction, rotation
from .parts import STYLE, Picture

_REPORTS = {"prediction": prediction, "classification": classification, "rotation": rotation}


def write_report(results: Results, output: PathLike) -> None:
    folder, report, embedded = as_path(output), _REPORTS[results.summary["experiment"]], {}
    write_csv(folder / "results.csv", results.table.rows, results.table.columns)
    write_json(folder / "summary.json", results.summary)
    with matplotlib.rc_context(STYLE):
        sections = list(report.sections(results))
        for picture in (part for section in sections for part in section.parts if isinstance(part, Picture)):
            with replacing(folder / f"{picture.name}.png") as draft:
                draft.write_bytes(png := picture.png())
            embedded[picture.name] = base64.b64encode(png).decode()
    template = jinja2.Template(
        Path(__file__).with_name("report.html").read_text("utf-8"), autoescape=True, trim_blocks=True
    )
    page = template.render(
        title=report.TITLE, paper=report.PAPER, summary=results.summary, sections=sections, embedded=embedded
    )
    write_text(folder / "report.html", page)
