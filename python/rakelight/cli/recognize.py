"""`recognize`."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..errors import InputError, about, collected_warnings, warn
from ..pictures import NONE_OF_THESE
from ..tasks import each_result
from .frame import BAD_INPUT, Outcome, command
from .options import Force, ModelPath, Scheduler, Strictness
from .reading import Reading
from .terminal import complain, printable, progress, read_as, table

_COLUMNS = ("capture", "name", "rotation", "period", "confidence", "error", "response")
_RANKS_KEPT = 5


@command
def recognize(
    model: ModelPath,
    captures: Annotated[
        list[Path],
        Argument(metavar="SAMPLE...", help="Photographs, captures, normal maps, or folders of them."),
    ],
    reading: Reading,
    csv: Annotated[bool, Option("--csv", help="Print the result as CSV.")] = False,
    output: Annotated[
        Path | None, Option("-o", "--output", metavar="FILE", help="Also write a .csv or .json.")
    ] = None,
    strictness: Strictness = None,
    force: Force = False,
    scheduler: Scheduler = None,
) -> Outcome:
    """Name the material of each photograph or capture, and say how far it is turned.

    Example: rakelight recognize names.npz unknown/ --csv
    """
    from ..io.outputs import writing
    from ..io.tables import csv_text, write_csv, write_json
    from ..models.recognizer import Recognizer
    from .batch import threads_for
    from .models import open_model

    open_model(model, Recognizer)
    reading.stated()  # bad options are refused once, and not for each capture
    paths, matches = [inner for path in captures for inner in _samples_in(path, reading)], []
    options = {} if strictness is None else {"strictness": strictness}
    work = partial(_match, model.absolute(), reading.absolute(), force, options)
    with writing(named=[output] if output else [], inputs=[model, *reading.inputs(*paths)]):
        with progress("recognizing", len(paths)) as step:
            found = each_result(work, [path.absolute() for path in paths], scheduler, threads_for(paths))
            for path, match in zip(paths, found, strict=True):
                step()
                for message in match.pop("warnings"):
                    warn(message)
                matches.append({"capture": str(path), **match})
                if "error" in match:
                    complain(f"error: {match['error']}")
        if output and output.suffix.casefold() == ".json":
            write_json(output, {"matches": matches})
        elif output:
            write_csv(output, matches, _COLUMNS)
    done, text = [match for match in matches if "error" not in match], []
    if csv:
        harmless = [
            {name: printable(cell) if isinstance(cell, str) else cell for name, cell in match.items()}
            for match in matches
        ]
        text = csv_text(harmless, _COLUMNS).splitlines()
    elif done:
        header = ("sample", "material", "rotation", "confidence", "nearest other")
        text = [*table(header, list(map(_row, done))), read_as(match["response"] for match in done)]
    return Outcome({"matches": matches}, text, BAD_INPUT if len(done) < len(matches) else 0)


def _samples_in(path: Path, reading: Reading) -> Iterator[Path]:
    """A folder that has no lights, and gets none from the options, stands for each of its images."""
    from ..io.datasets import entries_in, is_capture
    from .items import captures_among

    for found in captures_among([path]):
        is_loose = found.is_dir() and not is_capture(found, reading.has_lights)
        yield from ([entry.path for entry in entries_in(found)] if is_loose else []) or [found]


def _match(
    model: Path, reading: Reading, force: bool, options: dict[str, float], path: Path
) -> dict[str, Any]:
    """The answer for one sample, as plain data. A bad one gives its error.

    Its warnings come with it, so that they are shown in the order of the samples.
    """
    from ..io.datasets import entry_at
    from ..models.recognizer import Recognizer
    from .models import open_model

    try:
        with collected_warnings() as messages, about(path):
            recognizer = open_model(model, Recognizer)
            if path.is_file() and entry_at(path).kind == "photograph":
                source: Any = reading.photograph(path, recognizer.acquisitions)
            else:
                source = reading.capture_or_normal_map(path, force)
            match = recognizer.recognize(source, **options)
    except InputError as error:
        return {"error": str(error), "warnings": messages}
    answer = {name: getattr(match, name) for name in ("name", "rotation", "period", "confidence", "novelty")}
    ranking = [{"name": name, "confidence": chance} for name, chance in match.ranking[:_RANKS_KEPT]]
    return {**answer, "ranking": ranking, "response": source.acquisition.response, "warnings": messages}


def _row(match: dict[str, Any]) -> tuple[object, ...]:
    turn = match["period"] and f"{round(match['rotation'], 1) % match['period']:.1f} of {match['period']:.0f}"
    other = next((each["name"] for each in match["ranking"] if each["name"] != match["name"]), None)
    return match["capture"], match["name"] or NONE_OF_THESE, turn, f"{match['confidence']:.2f}", other
