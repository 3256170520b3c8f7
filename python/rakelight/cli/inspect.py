"""`inspect`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from ..io.inspections import DEFECT_COLUMNS, VERDICT_COLUMNS
from .frame import BAD_INPUT, PART_FAILED, Outcome, command
from .options import FalseAlarms, Folder, ModelPath, Region, Scheduler, Smallest, refuse_unless
from .reading import Reading
from .terminal import counted, read_as, table

_VERDICT_COLUMNS, _DEFECT_COLUMNS = ("part", *VERDICT_COLUMNS), ("part", *DEFECT_COLUMNS)


@command
def inspect(
    model: ModelPath,
    parts: Annotated[
        list[Path],
        Argument(metavar="PART...", help="Captures or photographs, as in training; or folders of them."),
    ],
    output: Folder,
    reading: Reading,
    false_alarms: FalseAlarms = None,
    smallest: Smallest = None,
    region: Region = None,
    scheduler: Scheduler = None,
) -> Outcome:
    """Pass or fail each part, and list its defects. Exits with 3 if a part fails.

    Example: rakelight inspect good.npz line/ -o verdicts
    """
    from ..io.datasets import captures_in, photographs_in
    from ..models.inspector import Inspector
    from . import batch
    from .jobs import InspectJob
    from .models import open_model

    takes_captures = open_model(model, Inspector).takes_captures
    refuse_unless(takes_captures, "a model that was trained on captures", **reading.capture_options())
    job = InspectJob(
        model.absolute(),
        output.absolute(),
        reading.absolute(),
        takes_captures,
        false_alarms=false_alarms,
        smallest=smallest,
        region=region and region.absolute(),
    )
    # Bad options are refused once, and not for each part.
    reading.stated()
    job.inspector()
    if takes_captures:
        paths = list(dict.fromkeys(inner for path in parts for inner in captures_in(path)))
    else:
        paths = [path for path in photographs_in(parts) if not region or path.resolve() != region.resolve()]
    tables = [
        batch.Table("verdicts.csv", _VERDICT_COLUMNS, _verdict),
        batch.Table("defects.csv", _DEFECT_COLUMNS, _defects),
    ]
    entries = batch.run(job, paths, output, tables, scheduler, "inspecting")
    done, text = [entry for entry in entries if "error" not in entry], []
    for entry in done:
        del entry["rows"]
    failed = sum(not entry["passed"] for entry in done)
    if done:
        text = [
            *table(("part", "verdict"), [(entry["file"], entry["summary"]) for entry in done]),
            f"{failed} of {counted(len(done), 'part')} failed; {read_as(each['response'] for each in done)}",
            batch.written(output, done),
        ]
    errors = len(entries) - len(done)
    data = {"parts": entries, "passed": len(done) - failed, "failed": failed, "errors": errors}
    return Outcome(data, text, BAD_INPUT if errors else PART_FAILED if failed else 0)


def _verdict(entry: dict[str, Any]) -> list[dict[str, Any]]:
    """A part that could not be read has a row too, so that none is taken to have passed."""
    if "error" in entry:
        return [{"part": str(entry["file"]), "verdict": "error", "fault": entry["error"]}]
    return [dict(zip(_VERDICT_COLUMNS, [str(entry["file"]), *entry["rows"]["verdict"]], strict=True))]


def _defects(entry: dict[str, Any]) -> list[dict[str, Any]]:
    rows = [] if "error" in entry else entry["rows"]["defects"]
    return [dict(zip(_DEFECT_COLUMNS, [str(entry["file"]), *row], strict=True)) for row in rows]
