"""`train`."""

from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from ..data.capture import Capture
from ..errors import InputError, choice, warn
from .frame import Outcome, command
from .reading import Force, Reading
from .terminal import printable, progress, table, wrote

if TYPE_CHECKING:
    from ..models.assessment import Assessment


class _OnDemand(Mapping[str, list[Capture]]):
    """Reads a class when training asks for it, so that one is in memory at a time."""

    def __init__(self, paths: dict[str, list[Path]], read: Callable[[str, Path], Capture]) -> None:
        self._paths, self._read = paths, read

    def __getitem__(self, name: str) -> list[Capture]:
        return [self._read(name, path) for path in self._paths[name]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._paths)

    def __len__(self) -> int:
        return len(self._paths)


@command
def train(
    captures: Annotated[
        list[Path],
        Argument(
            metavar="CAPTURE...", help="A folder's name is its class. A folder of captures is all of them."
        ),
    ],
    output: Annotated[Path, Option("-o", "--output", metavar="MODEL", help="The model file to write.")],
    reading: Reading,
    task: Annotated[str, Option(help="segment or recognize.")] = "segment",
    method: Annotated[str, Option(help="default; gonzalez2002 to segment; wu2003 to recognize.")] = "default",
    any_rotation: Annotated[
        bool, Option("--any-rotation", help="Segment pieces that lie at any angle.")
    ] = False,
    add_to: Annotated[
        Path | None, Option(metavar="MODEL", help="Start from this model, and keep its settings.")
    ] = None,
    assess: Annotated[bool, Option(help="Train again on parts, and test on the rest.")] = True,
    force: Force = False,
) -> Outcome:
    """Learn materials from their captures, and report which will be confused.

    Example: rakelight train captures/slate captures/felt -o model.npz

    Example: rakelight train captures --task recognize -o names.npz
    """
    from ..io.datasets import captures_in, class_name
    from ..models.assessment import assess_parts, split
    from ..models.loading import TASKS, load_model
    from ..models.segmenter import Segmenter

    kind = TASKS[choice("--task", task, list(TASKS))]
    model = (
        load_model(add_to)
        if add_to
        else Segmenter(method, any_rotation)
        if kind is Segmenter
        else kind(method)
    )
    if output.is_dir():
        raise InputError(f"{output}: is a folder; give the name of a file to write, such as model.npz")
    paths: dict[str, list[Path]] = {}
    for path in dict.fromkeys(inner for given in captures for inner in captures_in(given)):
        if (name := class_name(path)) in model.names:
            raise InputError(f"{add_to}: already has a class {name!r}")
        paths.setdefault(name, []).append(path)
    for name, folders in paths.items():
        if len(folders) > 1:
            warn(f"{' and '.join(map(str, folders))} have one name, and are one class, {name!r}")

    parts: dict[str, tuple[Capture, Capture] | None] = {}
    responses: dict[str, str] = {}

    def read(name: str, path: Path) -> Capture:
        capture = reading.checked(path, force)
        parts[name], responses[name] = (
            parts.get(name) or (split(capture) if assess else None),
            capture.response,
        )
        return capture

    with progress("training", len(paths) * (1 + assess)) as step:
        model.extend(_OnDemand(paths, read), step)
        model.save(output)
        assessment = assess_parts(model, parts, step) if assess else None
    if odd := [name for name, response in responses.items() if response != model.response]:
        warn(
            f"the captures differ in response: the model keeps {model.response}, "
            f"and {', '.join(odd)} had the other"
        )

    accuracy = dict(zip(assessment.names, assessment.confusion.diagonal(), strict=True)) if assessment else {}
    rows = [
        (k, name, responses.get(name), f"{accuracy[name]:.1%}" if name in accuracy else None)
        for k, name in enumerate(model.names)
    ]
    data: dict[str, object] = {
        "task": model.TASK,
        "method": model.method,
        "classes": model.names,
        "response": model.response,
    }
    data |= {"responses": responses, "held_out": assessment and vars(assessment), "files": [output]}
    text = [
        *table(("label", "class", "response", "held-out part right"), rows),
        *_told(assessment),
        wrote(output),
    ]
    return Outcome(data, text)


def _told(assessment: "Assessment | None") -> list[str]:
    if assessment is None:
        return []
    lines = [
        f"{name} is taken for {other or 'none of these'} in {share:.0%}"
        for name, other, share in assessment.confused()
    ]
    if assessment.names and not lines:
        lines.append("no class is confused with another on the parts that were held out")
    lines += [f"{name} is too small to hold a part out, so it was not tested" for name in assessment.untested]
    return list(map(printable, lines))
