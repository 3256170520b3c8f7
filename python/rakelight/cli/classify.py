"""`segment` and `recognize`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..arrays import RESPONSES
from ..data.light import Light
from ..errors import InputError, choice, positive
from ..pictures import NONE_OF_THESE
from ..tasks import each_result
from .frame import BAD_INPUT, Outcome, command, numbers
from .reading import Reading, Scheduler
from .terminal import complain, progress, table, wrote

ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A file from train.")]
_AREA_COLUMNS = ("file", "label", "class", "pixels", "percent", "area_mm2")
_MATCH_COLUMNS = ("capture", "name", "rotation", "period", "confidence", "error")


@command
def segment(
    model: ModelPath,
    images: Annotated[list[Path], Argument(metavar="IMAGE...", help="Photographs, or folders of them.")],
    output: Annotated[Path, Option("-o", "--output", metavar="DIR", help="The folder to write to.")],
    light: Annotated[
        str | None, Option(metavar="TILT,SLANT", help="In degrees.", show_default="estimated")
    ] = None,
    response: Annotated[
        str | None, Option(help="linear or srgb.", show_default="the rig's, or the model's")
    ] = None,
    rig: Annotated[Path | None, Option(help="For its response, white level and pixel size.")] = None,
    white_level: Annotated[float | None, Option(help="Such as 4095 for 12 bits.")] = None,
    pixel_size: Annotated[float | None, Option(help="On the sample, in mm, for the areas.")] = None,
    scheduler: Scheduler = None,
) -> Outcome:
    """Label every pixel of each photograph. Run again, it skips the files that are done.

    Example: rakelight segment model.npz line/ --light 40,55 -o maps
    """
    from ..io.rigs import as_rig
    from ..io.segmentations import output_paths
    from ..io.tables import write_csv
    from ..models.segmenter import Segmenter
    from . import batch

    lamp = None if light is None else Light(*numbers("--light", light, "TILT,SLANT"))
    segmenter, known = batch.open_model(model, Segmenter), as_rig(rig)
    if lamp is None and segmenter.method != "default":
        raise InputError(
            f"{segmenter.method} needs the light; give --light TILT,SLANT, or train the default method"
        )
    response = None if response == "auto" else response
    response = choice("--response", response or (known and known.response) or segmenter.response, RESPONSES)
    white_level, pixel_size = (
        getattr(known, name, None) if value is None else positive(name, value)
        for name, value in (("white_level", white_level), ("pixel_size", pixel_size))
    )
    paths = batch.images_in(images)
    items = list(zip((path.absolute() for path in paths), batch.stems(paths), strict=True))
    job = batch.Job(model.absolute(), output.absolute(), lamp, response, white_level)
    names, labels = [*segmenter.names, NONE_OF_THESE], [*range(len(segmenter.names)), -1]
    entries, areas, rows = [], [], []
    with progress("segmenting", len(items)) as step:
        records = each_result(job, items, scheduler, None if batch.all_small(paths) else 1)
        for path, (_, stem), record in zip(paths, items, records, strict=True):
            step()
            if "error" in record:
                complain(f"error: {record['error']}")
                entries.append({"file": path, **record})
                continue
            pixels = record.pop("pixels")
            shares = [100 * count / sum(pixels) for count in pixels]
            own = [
                dict(
                    zip(_AREA_COLUMNS, (str(path), *row, pixel_size and row[2] * pixel_size**2), strict=True)
                )
                for row in zip(labels, names, pixels, shares, strict=True)
            ]
            areas += own
            entries.append({"file": path, **record, "areas": own, "outputs": output_paths(output, stem)})
            largest = sorted(zip(shares, names, strict=True), reverse=True)[:4]
            rows.append(
                (
                    path,
                    _light_text(record),
                    ", ".join(f"{name} {share:.1f}%" for share, name in largest if share),
                )
            )
    text = []
    if areas:
        write_csv(output / "areas.csv", areas, _AREA_COLUMNS)
        skipped = sum(entry.get("resumed", False) for entry in entries)
        text = [
            *table(("file", "light", "largest areas"), rows),
            wrote(output) + f" ({skipped} done before)" * bool(skipped),
        ]
    failed = len(entries) - len(rows)
    return Outcome(
        {"classes": segmenter.names, "images": entries, "failed": failed}, text, BAD_INPUT if failed else 0
    )


def _light_text(record: dict[str, Any]) -> str:
    return "{tilt:.0f},{slant:.0f}".format(**record["light"]) + " (tilt modulo 180)" * (
        record["tilt_period"] == 180
    )


@command
def recognize(
    model: ModelPath,
    captures: Annotated[list[Path], Argument(metavar="CAPTURE...", help="Captures, or folders of them.")],
    reading: Reading,
    csv: Annotated[bool, Option("--csv", help="Print the result as CSV.")] = False,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="Also write a .csv or .json.")
    ] = None,
    scheduler: Scheduler = None,
) -> Outcome:
    """Name the material of each capture, and say how far it is turned.

    Example: rakelight recognize names.npz unknown/ --csv
    """
    from ..io.datasets import captures_in
    from ..io.tables import csv_text, write_csv, write_json
    from ..models.recognizer import Recognizer
    from . import batch

    batch.open_model(model, Recognizer)
    paths, matches = [inner for path in captures for inner in captures_in(path)], []
    work = partial(
        batch.match_capture, model.absolute(), replace(reading, rig=reading.rig and reading.rig.absolute())
    )
    with progress("recognizing", len(paths)) as step:
        for path, match in zip(
            paths, each_result(work, [path.absolute() for path in paths], scheduler, 1), strict=True
        ):
            step()
            matches.append({"capture": str(path), **match})
            if "error" in match:
                complain(f"error: {match['error']}")
    if output and output.suffix.casefold() == ".json":
        write_json(output, {"matches": matches})
    elif output:
        write_csv(output, matches, _MATCH_COLUMNS)
    rows = [_row(match) for match in matches if "error" not in match]
    text = table(("capture", "material", "rotation", "confidence", "nearest other"), rows) if rows else []
    text = csv_text(matches, _MATCH_COLUMNS).split("\r\n")[:-1] if csv else text
    return Outcome({"matches": matches}, text, BAD_INPUT if len(rows) < len(matches) else 0)


def _row(match: dict[str, Any]) -> tuple[object, ...]:
    turn = match["period"] and f"{round(match['rotation'], 1) % match['period']:.1f} of {match['period']:.0f}"
    other = next((each["name"] for each in match["ranking"] if each["name"] != match["name"]), None)
    return match["capture"], match["name"] or NONE_OF_THESE, turn, f"{match['confidence']:.2f}", other
