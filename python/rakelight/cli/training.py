"""The three ways of `train`: from classes in folders, from painted strokes, and from good parts."""

from __future__ import annotations

from collections import defaultdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..data.capture import Capture
from ..errors import InputError, about, warn
from ..evaluation.assessment import Assessment, HeldOut
from ..io.datasets import Entry, OnDemand, classes_in, entries_in
from ..io.labels import read_labels
from ..io.masks import read_mask
from ..io.truth import has_flawed_parts
from ..models.inspector import Inspector
from ..models.painting import painted
from ..models.recognizer import Recognizer
from ..models.segmenter import Segmenter
from ..pictures import NONE_OF_THESE
from .frame import Outcome
from .reading import Reading, mended
from .terminal import counted, printable, progress, read_as, table

Classifier = Segmenter | Recognizer


def _described(entries: list[Entry]) -> str:
    kinds = [entry.kind for entry in entries]
    return ", ".join(counted(kinds.count(kind), kind) for kind in dict.fromkeys(kinds))


def _refuse_known(model: Classifier, names: list[str]) -> None:
    for name in names:
        if name in model.names:
            raise InputError(f"the model that is added to already has a class {name!r}")


def _settings(model: Classifier) -> dict[str, Any]:
    return {"method": model.method, "classes": model.names, "response": model.response}


def from_classes(
    model: Classifier, sources: list[Path], reading: Reading, force: bool, assess: bool
) -> Outcome:
    """Each specimen is read when the model asks for it."""
    classes = classes_in(sources, bare=reading.has_lights)
    _refuse_known(model, list(classes))
    if isinstance(model, Recognizer) or model.method != "default":
        for name, entries in classes.items():
            if any(entry.kind == "photograph" for entry in entries):
                raise InputError(
                    f"class {name!r} has photographs without lights, from which only the default segmenter "
                    "learns; add a light list (.lp, lights.csv), or give a rig"
                )
    usual = model.acquisition if model.names else None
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
            _described(classes[name]) if name in classes else "the earlier model",
            used.get(name),
            f"{accuracy[name]:.1%}" if name in accuracy else None,
        )
        for label, name in enumerate(model.names)
    ]
    text = table(("label", "class", "from", "response", "held-out part right"), rows)
    data = _settings(model) | {"responses": used, "held_out": assessment and vars(assessment)}
    return Outcome(data, text + (_confusions(assessment) if assessment else []))


def _confusions(assessment: Assessment) -> list[str]:
    lines = [
        f"{name} is taken for {other or NONE_OF_THESE} in {share:.0%}"
        for name, other, share in assessment.confused()
    ]
    if assessment.names and not lines:
        lines.append("no class is confused with another on the parts that were held out")
    lines += [f"{name} is too small to hold a part out, so it was not tested" for name in assessment.untested]
    return list(map(printable, lines))


def from_strokes(
    model: Classifier,
    sources: list[Path],
    reading: Reading,
    force: bool,
    labels: Path,
    names: list[str] | None,
) -> Outcome:
    """`labels` is painted on the one capture or photograph of `sources`."""
    entries = [entry for path in sources for entry in entries_in(path, bare=reading.has_lights)]
    if len(entries) != 1:
        raise InputError(
            f"--labels belong to one capture or photograph, and there are {_described(entries) or 'none'}; "
            "give that one, and add others with --add-to"
        )
    with progress("training"):
        source = reading.specimen(entries[0], force, model.acquisition if model.names else None)
        with about(labels):
            numbers, own_names = read_labels(labels, source.shape)
            paints = [own_names[k - 1] if own_names else str(k) for k in np.unique(numbers[numbers > 0])]
            classes = painted(source, numbers, names or paints)
        _refuse_known(model, list(classes))
        model.extend(classes)
    response = source.acquisition.response
    painted_as = dict(zip(classes, paints, strict=True))
    rows = [(label, name, painted_as.get(name)) for label, name in enumerate(model.names)]
    text = [*table(("label", "class", "painted as"), rows), read_as([response])]
    return Outcome(_settings(model) | {"responses": dict.fromkeys(classes, response), "held_out": None}, text)


def from_good_parts(
    sources: list[Path],
    reading: Reading,
    force: bool,
    false_alarms: float | None,
    smallest: float | None,
    region: Path | None,
) -> tuple[Inspector, Outcome]:
    """All that is given is good."""
    settings: dict[str, Any] = {} if false_alarms is None else {"false_alarms": false_alarms}
    inspector = Inspector(smallest=smallest, region=read_mask(region) if region else None, **settings)
    for path in sources:
        if path.is_dir() and has_flawed_parts(path):
            raise InputError(
                f"{path}: holds flawed parts too; give only its folder of good parts to train on"
            )
    found = (entry for path in sources for entry in entries_in(path, bare=reading.has_lights))
    entries = [each for each in dict.fromkeys(found) if not region or each.path.resolve() != region.resolve()]
    if not entries:
        raise InputError(f"{sources[0]}: holds no photographs and no captures")
    responses: dict[Entry, str] = {}

    def read(entry: Entry) -> Any:
        part = reading.specimen(entry, force=True)
        if isinstance(part, Capture) and not force:
            count, part = len(part), mended(part, entry.path)
            if len(part) < count:
                raise InputError(
                    f"{entry.path}: a good part needs all its photographs; leave the part out, "
                    "or the lamp out of every part with --leave-out"
                )
        responses[entry] = part.acquisition.response
        return part

    with progress("training", len(entries)) as step:
        inspector.fit(OnDemand(entries, read), lambda _: step())
    strays = [entries[k].path for k in inspector.strays]
    text = [
        f"{_described(entries)}, {read_as(responses.values())}",
        *inspector.summary().splitlines(),
        *(printable(f"seems flawed: {path}") for path in strays),
    ]
    data = {
        "parts": len(entries),
        "response": inspector.acquisition.response,
        "has_layout": inspector.has_layout,
        "strays": strays,
        "false_alarms": inspector.false_alarms,
        "expected_false_alarms": inspector.expected_false_alarms,
    }
    return inspector, Outcome(data, text)
