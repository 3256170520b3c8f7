"""Any model against the user's own truth."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Bytes
from ..data.light import LightLike
from ..errors import InputError, about, warn
from ..io.atomic import PathLike, as_path
from ..io.outputs import writing
from ..io.truth import GOOD, examples_in, parts_in
from ..models.inspector import Inspector
from ..models.loading import AnyModel
from ..models.recognizer import Recognizer
from ..models.segmenter import Segmenter
from ..pictures import NONE_OF_THESE
from . import cases, judging
from .cases import FLAWED, Case, Reader
from .label_maps import LabelMaps
from .page import report_paths, write_report
from .results import Evaluation, Verdict
from .scores import Confusion, Roc

_WORST_SHOWN = 8


def evaluate(
    model: AnyModel,
    truth: Any,
    output: PathLike | None = None,
    *,
    labels: PathLike | None = None,
    first_label: int | None = None,
    names: Sequence[str] | None = None,
    light: LightLike | None = None,
    strictness: float | None = None,
    progress: Callable[[int, int], object] | None = None,
) -> Evaluation:
    """Scores a model on specimens whose right answers are known. One is in memory at a time.

    Args:
        model: A trained Segmenter, Recognizer or Inspector.
        truth: A dict from each class to its specimens, as `fit` takes; for an inspector, the keys are "good"
            and the kinds of defect. Or a list of (specimen, truth) pairs, where the truth is such a name,
            a class map, a mask of defects, or the file of one. Or a folder, as `rakelight evaluate` takes.
            A class that the model does not have is right if it is "none of these".
        output: A folder for `evaluation.json` and `evaluation.html`, which shows the worst cases.
        labels: With a folder or a file as `truth`: the label file, or a folder of them.
        first_label: The number of the first class in class maps; lower numbers are not scored. By default
            it is 0 in arrays, as in `Segmentation.labels`, and files must show whether it is 0 or 1.
        names: The classes of those numbers in order, if they are not the model's in its order.
        light: For a segmenter: the light of the photographs.
        strictness: As in `segment` and `recognize`.
        progress: Called with the number of cases that are done, and of all.

    Example:
        >>> materials = "burlap", "seeds"
        >>> model = rl.Segmenter().fit({name: sample(name, size=256).capture() for name in materials})
        >>> others = [sample(name, seed=1, size=256).photograph((40, 50)) for name in materials]
        >>> found = evaluate(model, [rl.montage(others)])
        >>> found.accuracy > 0.9, list(found.iou)
        (True, ['burlap', 'seeds'])
    """
    if not isinstance(model, Segmenter | Recognizer | Inspector):
        raise InputError(f"evaluate takes a trained model, not {type(model).__name__}; see load_model")
    read = partial(cases.read_entry, model.acquisition)
    with writing([] if output is None else report_paths(as_path(output))):
        if isinstance(truth, str | os.PathLike):
            found = cases_in(
                model, [as_path(truth)], None if labels is None else as_path(labels), False, read
            )
        elif labels is not None:
            raise InputError("labels= goes with a folder; in a list of pairs, each has its own labels")
        elif isinstance(truth, Mapping):
            found = cases.of_classes(truth, read)
        else:
            found = cases.of_pairs(truth, read, None if isinstance(model, Inspector) else model.names)
        evaluation = score(model, found, first_label, names, progress, light=light, strictness=strictness)
        if output is not None:
            write_report(evaluation, as_path(output))
    return evaluation


def cases_in(model: AnyModel, paths: list[Path], labels: Path | None, bare: bool, read: Reader) -> list[Case]:
    """The cases in files and folders. With `bare`, a rig has the lights that a folder lacks."""
    if not isinstance(model, Inspector):
        return cases.of_examples(examples_in(paths, labels, bare), read)
    if labels:
        raise InputError(f"{labels}: an inspector's masks must lie in ground_truth/, beside test/ or good/")
    return cases.of_examples((each for path in paths for each in parts_in(path, bare)), read)


def score(
    model: AnyModel,
    all_cases: Sequence[Case],
    first_label: int | None = None,
    names: Sequence[str] | None = None,
    progress: Callable[[int, int], object] | None = None,
    **options: Any,
) -> Evaluation:
    """Puts each case to the model. `options` are those of its query, and None where they are not given."""
    if not all_cases:
        raise InputError("there is nothing to evaluate the model on")
    options = {name: value for name, value in options.items() if value is not None}
    judge = _judge(model, all_cases, first_label, names, options)
    classes = (GOOD, FLAWED) if isinstance(model, Inspector) else (*model.names, NONE_OF_THESE)
    counts, pixel_scores = np.zeros((len(classes),) * 2, np.int64), None
    verdicts: list[Verdict] = []
    worst: list[tuple[float, Verdict, Bytes]] = []
    for case in all_cases:
        with about(case.name):
            judged = judge(case)
        counts += judged.counts
        verdicts.append(judged.verdict)
        if judged.pixel_scores is not None:
            pixel_scores = judged.pixel_scores + (0 if pixel_scores is None else pixel_scores)
        if len(worst) < _WORST_SHOWN or judged.badness > worst[-1][0]:
            worst.append((judged.badness, judged.verdict, judged.picture()))
            worst = sorted(worst, key=lambda each: -each[0])[:_WORST_SHOWN]
        del judged  # its picture holds on to the specimen
        if progress:
            progress(len(verdicts), len(all_cases))
    if not counts.any():
        raise InputError("no pixel of the truth has a label")
    return Evaluation(
        model.TASK,
        Confusion(classes, counts),
        tuple(verdicts),
        tuple((verdict, picture) for _, verdict, picture in worst),
        _roc(verdicts) if isinstance(model, Inspector) else None,
        None if pixel_scores is None else Roc(*pixel_scores).area,
    )


def _judge(
    model: AnyModel,
    all_cases: Sequence[Case],
    first_label: int | None,
    names: Sequence[str] | None,
    options: dict[str, Any],
) -> Callable[[Case], judging.Judged]:
    if "light" in options and not isinstance(model, Segmenter):
        raise InputError("a light is only for a segmenter; leave it out")
    if options and isinstance(model, Inspector):
        raise InputError("an inspector has no strictness; its limit follows from its share of false alarms")
    if isinstance(model, Inspector):
        return partial(judging.of_inspector, model)
    given = dict.fromkeys(case.truth for case in all_cases)
    if unknown := [name for name in given if name is not None and name not in model.names]:
        warn(f'the model has no class {", ".join(unknown)}, so "{NONE_OF_THESE}" is the right answer there')
    if isinstance(model, Recognizer):
        return partial(judging.of_recognizer, model, options)
    maps = LabelMaps(model.names, first_label, names)
    maps.settle([case.labels for case in all_cases])
    return partial(judging.of_segmenter, model, maps, options)


def _roc(verdicts: list[Verdict]) -> Roc:
    scores = np.array([each.score for each in verdicts], float)
    good = np.array([each.truth == GOOD for each in verdicts])
    return Roc.of(scores[good], scores[~good])
