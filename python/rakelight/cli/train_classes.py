"""`train` from a folder, a capture or a photograph for each class."""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from typing import Any

from ..errors import InputError, warn
from ..evaluation.assessment import Assessment, HeldOut
from ..io.datasets import Entry, OnDemand
from ..io.layouts import Layout
from ..models.recognizer import Recognizer
from ..models.segmenter import Segmenter
from ..pictures import NONE_OF_THESE
from .frame import Outcome
from .reading import Reading
from .terminal import counted, printable, progress, table

Classifier = Segmenter | Recognizer


def described(entries: list[Entry]) -> str:
    kinds = [entry.kind for entry in entries]
    return ", ".join(counted(kinds.count(kind), kind) for kind in dict.fromkeys(kinds))


def settings_of(model: Classifier) -> dict[str, Any]:
    return {"method": model.method, "classes": model.names, "response": model.response}


def from_classes(model: Classifier, layout: Layout, reading: Reading, force: bool, assess: bool) -> Outcome:
    """Each specimen is read when the model asks for it."""
    classes: dict[str, list[Entry]] = {}
    for example in layout.examples:
        if example.name in model.names:
            raise InputError(f"the model that is added to already has a class {example.name!r}")
        classes.setdefault(str(example.name), []).append(example.entry)
    if model.method != "default":
        for name, entries in classes.items():
            if any(entry.kind == "photograph" for entry in entries):
                raise InputError(
                    f"class {name!r} has photographs without lights, from which only the default method "
                    "learns; add a light list (.lp, lights.csv), or give a rig"
                )
    usual = model.acquisitions if model.names else ()
    responses: dict[str, dict[str, None]] = defaultdict(dict)
    held_out = HeldOut(list(classes))

    def read(name: str, entry: Entry) -> Any:
        specimen = reading.specimen(entry, force, usual)
        responses[name][specimen.acquisition.response] = None
        if assess:
            held_out.offer(name, specimen)
        return specimen

    with progress("training", len(classes) * (2 if assess else 1)) as step:
        model.extend(
            {name: OnDemand(entries, partial(read, name)) for name, entries in classes.items()}, step
        )
        assessment = held_out.assess(model, step) if assess else None
    if odd := [name for name, own in responses.items() if list(own) != [model.response]]:
        warn(
            f"the classes differ in response: the model keeps {model.response}, "
            f"and {', '.join(odd)} had the other"
        )

    used = {name: " and ".join(own) for name, own in responses.items()}
    accuracy = dict(zip(assessment.names, assessment.confusion.diagonal(), strict=True)) if assessment else {}
    rows = [
        (
            label,
            name,
            described(classes[name]) if name in classes else "the earlier model",
            used.get(name),
            f"{accuracy[name]:.1%}" if name in accuracy else None,
        )
        for label, name in enumerate(model.names)
    ]
    text = [
        *map(printable, layout.lines),
        *table(("label", "class", "from", "response", "held-out part right"), rows),
    ]
    data = settings_of(model) | {"responses": used, "held_out": assessment and vars(assessment)}
    return Outcome(data, text + (confusions(assessment) if assessment else []))


def confusions(assessment: Assessment) -> list[str]:
    lines = [
        f"{name} is taken for {other or NONE_OF_THESE} in {share:.0%}"
        for name, other, share in assessment.confused()
    ]
    if assessment.names and not lines:
        lines.append("no class is confused with another on what was held out")
    lines += [f"{name} is too small to hold a part out, so it was not tested" for name in assessment.untested]
    return list(map(printable, lines))
