"""`inspect`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument

from ..io.inspections import DEFECT_COLUMNS, VERDICT_COLUMNS
from .frame import BAD_INPUT, PART_FAILED, Outcome, command
from .options import (
    FalseAlarms,
    Folder,
    Limit,
    ModelPath,
    PerLength,
    Region,
    Scheduler,
    Settle,
    Smallest,
    Watch,
    refuse_unless,
)
from .reading import Reading
from .terminal import counted, read_as, table

_DECIMALS = ("row", "column", "x", "y", "area", "length", "depth", "score", "strength")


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
    per_length: PerLength = None,
    smallest: Smallest = None,
    region: Region = None,
    limit: Limit = None,
    scheduler: Scheduler = None,
    watch: Watch = False,
    settle: Settle = None,
) -> Outcome:
    """Pass or fail each part, and list its defects. Exits with 3 if a part fails.

    Example: rakelight inspect good.npz line/ -o verdicts

    Example: rakelight inspect good.npz camera/ --watch -o verdicts
    """
    from ..io.saved_tables import Columns
    from ..models.inspector import Inspector
    from . import batch
    from .batch_tables import LOG_COLUMNS, Table
    from .items import captures_among, photographs_among
    from .jobs import InspectJob
    from .models import open_model

    refuse_unless(watch, "--watch", settle=settle)
    refuse_unless(not watch, "a run without --watch", scheduler=scheduler)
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
        limit=limit,
        per_length=per_length,
    )
    # Bad options are refused once, and not for each part.
    reading.stated()
    job.inspector()
    # The defects come first, so that whoever sees a verdict finds them too.
    logs = [
        Table("defects.csv", Columns(("part", *DEFECT_COLUMNS, *LOG_COLUMNS), _DECIMALS), _defects),
        Table("verdicts.csv", Columns(("part", *VERDICT_COLUMNS, *LOG_COLUMNS), ["score"]), _verdict),
    ]
    if watch:
        from . import watching

        watching.watch(job, parts, output, settle, logs=logs)
    paths = captures_among(parts, output) if takes_captures else photographs_among(parts, region)
    entries = batch.run(job, paths, output, scheduler, "inspecting", logs=logs)
    done, text = [entry for entry in entries if "error" not in entry], []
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


def _verdict(result: dict[str, Any]) -> list[dict[str, Any]]:
    """A part that could not be read has a row too, so that none is taken to have passed."""
    if "error" in result:
        return [{"verdict": "error", "fault": result["error"]}]
    return [dict(zip(VERDICT_COLUMNS, result["rows"]["verdict"], strict=True))]


def _defects(result: dict[str, Any]) -> list[dict[str, Any]]:
    rows = [] if "error" in result else result["rows"]["defects"]
    return [dict(zip(DEFECT_COLUMNS, row, strict=True)) for row in rows]
