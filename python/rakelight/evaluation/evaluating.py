"""Any model against the user's own truth."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Bytes
from ..data.light import LightLike
from ..errors import InputError, about, warn
from ..io.atomic import PathLike, as_path
from ..io.labels import LabelReader, folded
from ..io.layouts import GOOD, Layout, examples_in, examples_listed, parts_in
from ..io.outputs import writing
from ..models.inspector import Inspector
from ..models.loading import AnyModel
from ..models.recognizer import Recognizer
from ..models.segmenter import Segmenter
from ..pictures import NONE_OF_THESE
from . import cases, judging
from .cases import FLAWED, Case
from .defect_scores import PixelScores, curve_of
from .label_maps import LabelMaps, name_untrained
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
            labels as `painted` takes them, or a mask of defects. Or a folder, as `rakelight evaluate` takes.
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
    read, is_inspector = partial(cases.read_entry, model.acquisitions), isinstance(model, Inspector)
    with writing([] if output is None else report_paths(as_path(output))):
        lines: Sequence[str] = ()
        if isinstance(truth, str | os.PathLike):
            layout = layout_of(model, [as_path(truth)], False, [] if labels is None else [as_path(labels)])
            found, lines = cases.of_examples(layout.examples, read), layout.lines
        elif labels is not None:
            raise InputError("labels= goes with a folder; in a list of pairs, each has its own labels")
        elif isinstance(truth, Mapping):
            found = (cases.of_kinds if is_inspector else cases.of_classes)(truth, read)
        else:
            found = cases.of_pairs(truth, read, None if isinstance(model, Inspector) else model.names)
        evaluation = score(
            model, found, lines, first_label, names, progress, light=light, strictness=strictness
        )
        if output is not None:
            write_report(evaluation, as_path(output))
    return evaluation


def layout_of(
    model: AnyModel,
    paths: Sequence[Path],
    bare: bool,
    labels: Sequence[Path],
    good: Sequence[Path] = (),
    bad: Sequence[Path] = (),
) -> Layout:
    """What files and folders hold to test this model on. With `bare`, a rig has the lights that they lack."""
    if isinstance(model, Inspector):
        return parts_in(paths, "testing", bare, labels, good, bad)
    return examples_listed(paths, labels) or examples_in(paths, "testing", bare, labels)


def score(
    model: AnyModel,
    all_cases: Sequence[Case],
    read_as: Sequence[str],
    first_label: int | None,
    names: Sequence[str] | None,
    progress: Callable[[int, int], object] | None,
    **options: Any,
) -> Evaluation:
    """Puts each case to the model. `options` are those of its query, and None where they are not given."""
    if not all_cases:
        raise InputError("there is nothing to evaluate the model on")
    options = {name: value for name, value in options.items() if value is not None}
    if "light" in options and not isinstance(model, Segmenter):
        raise InputError("a light is only for a segmenter; leave it out")
    has_maps = isinstance(model, Segmenter) and any(case.labels is not None for case in all_cases)
    if not has_maps and (first_label is not None or names is not None):
        raise InputError("first_label and names are only for class maps, and none was found; leave them out")
    if isinstance(model, Inspector):
        if options:
            raise InputError("an inspector has no strictness; its limit follows from its settings")
        return _of_inspector(model, all_cases, read_as, progress)

    classes, spellings = (*model.names, NONE_OF_THESE), {folded(name): name for name in model.names}
    all_cases = [
        case
        if case.truth in (None, *model.names)
        else replace(case, truth=spellings.get(folded(str(case.truth)), case.truth))
        for case in all_cases
    ]
    name_untrained(
        [name for name in dict.fromkeys(case.truth for case in all_cases) if name and name not in model.names]
    )
    if isinstance(model, Recognizer):
        return _judged(
            model, classes, all_cases, partial(judging.of_recognizer, model, options), read_as, progress
        )
    maps = LabelMaps(all_cases, model.names, model.colours, first_label, names)
    judge = partial(judging.of_segmenter, model, maps, options)
    evaluation = _judged(model, classes, all_cases, judge, (*read_as, *maps.lines), progress)
    maps.refuse_shifted(evaluation.confusion.counts)
    return evaluation


def _judged(
    model: AnyModel,
    classes: tuple[str, ...],
    all_cases: Sequence[Case],
    judge: Callable[[Case], judging.Judged],
    read_as: Sequence[str],
    progress: Callable[[int, int], object] | None,
) -> Evaluation:
    counts = np.zeros((len(classes),) * 2, np.int64)
    verdicts: list[Verdict] = []
    worst: list[tuple[float, Verdict, Bytes]] = []
    for case in all_cases:
        with about(case.name):
            judged = judge(case)
        counts += judged.counts
        verdicts.append(judged.verdict)
        if len(worst) < _WORST_SHOWN or judged.badness > worst[-1][0]:
            worst.append((judged.badness, judged.verdict, judged.picture()))
            worst = sorted(worst, key=lambda each: -each[0])[:_WORST_SHOWN]
        del judged  # its picture holds on to the specimen
        if progress:
            progress(len(verdicts), len(all_cases))
    if not counts.any():
        raise InputError("no pixel of the truth has a label")
    shown = tuple((verdict, picture) for _, verdict, picture in worst)
    return Evaluation(model.TASK, Confusion(classes, counts), tuple(verdicts), shown, tuple(read_as))


def _of_inspector(
    model: Inspector,
    all_cases: Sequence[Case],
    read_as: Sequence[str],
    progress: Callable[[int, int], object] | None,
) -> Evaluation:
    is_good, pixels = np.array([case.truth == GOOD for case in all_cases]), PixelScores()
    if not is_good.any():
        kinds = ", ".join(dict.fromkeys(str(case.truth) for case in all_cases))
        warn(f'no part is called "{GOOD}", so all were taken for flawed: {kinds}')
    judge = partial(judging.of_inspector, model, pixels, LabelReader())
    evaluation = _judged(model, (GOOD, FLAWED), all_cases, judge, read_as, progress)
    scores = np.array([each.score for each in evaluation.cases], float)
    good, flawed = scores[is_good], scores[~is_good]
    curve = tuple(curve_of(good, flawed, model.setting_for))
    return replace(evaluation, roc=Roc.of(good, flawed), curve=curve, pixels=pixels)
