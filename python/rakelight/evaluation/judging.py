"""One case put to a model of each task: its counts, its verdict, and a picture of what went wrong."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from .. import pictures
from ..arrays import Array, Bytes, Floats, Labels, Mask, linear
from ..data.acquisition import Acquisition
from ..data.capture import Capture
from ..data.light import TOP_LEFT, nearest
from ..data.photograph import Photograph
from ..data.surface import Surface
from ..errors import InputError
from ..io.masks import read_mask
from ..io.truth import GOOD
from ..models.inspector import Inspector
from ..models.recognizer import Recognizer
from ..models.segmenter import Segmenter
from .cases import Case
from .label_maps import LabelMaps
from .results import Verdict
from .scores import UNLABELLED, error_share, tally

_PANEL = 340
"""Pixels along the longer side of each picture of a case."""
_UNLABELLED_GREY = 235
_DROPPED_BITS = 13
"""Positive floats sort as their bits do. Without these last ones, the bits are bins that are 0.1% wide."""
_SCORE_BINS = 2 ** (31 - _DROPPED_BITS)


@dataclass(frozen=True, eq=False)
class Judged:
    verdict: Verdict
    counts: Array
    badness: float
    """The cases with the most of it are shown."""
    picture: Callable[[], Bytes]
    pixel_scores: Array | None = None
    """(2, bins): how many good and how many flawed pixels have each score."""


def _response(specimen: Any) -> str:
    return getattr(specimen, "acquisition", Acquisition()).response


def _index(name: str | None, names: tuple[str, ...]) -> int:
    return names.index(name) if name in names else -1


def _thinning(shape: tuple[int, ...]) -> tuple[slice, slice]:
    step = max(max(shape[:2]) // (2 * _PANEL), 1)
    return np.s_[::step, ::step]


def _preview(specimen: Any) -> Bytes:
    """A small picture of any kind of specimen."""
    thin = _thinning(np.shape(specimen) if not hasattr(specimen, "shape") else specimen.shape)
    image: Floats
    if isinstance(specimen, Capture):
        index = nearest(specimen.lights, TOP_LEFT)
        image = specimen.image(index, colour=specimen.acquisition.channels == 3)[thin]
    elif isinstance(specimen, Surface):
        image = specimen.render(TOP_LEFT, "self", colour=specimen.chroma is not None)[thin]
    else:
        photograph = specimen if isinstance(specimen, Photograph) else Photograph(np.asarray(specimen))
        known = photograph.acquisition
        channels = np.moveaxis(np.atleast_3d(photograph.levels[thin]), -1, 0)[:3]
        planes = [linear(channel, known.response, known.white_level) for channel in channels]
        image = np.dstack(planes) if len(planes) == 3 else planes[0]
    return pictures.photograph(image)


def of_segmenter(model: Segmenter, maps: LabelMaps, options: dict[str, Any], case: Case) -> Judged:
    specimen = case.read()
    answers = np.asarray(model.segment(specimen, **options).labels)
    if case.labels is None:
        truth = np.full(answers.shape, _index(case.truth, model.names), np.int16)
    else:
        truth = maps.read(case.labels, answers.shape)
    if (mask := getattr(specimen, "mask", None)) is not None:
        truth[~mask] = UNLABELLED
    counts = tally(truth, answers, len(model.names))
    verdict = Verdict(case.name, case.truth, None, error_share(counts), None, _response(specimen))
    return Judged(verdict, counts, verdict.wrong, lambda: _maps_sheet(specimen, truth, answers, model.names))


def _maps_sheet(specimen: Any, truth: Labels, answers: Labels, names: tuple[str, ...]) -> Bytes:
    truth, answers = truth[_thinning(truth.shape)], answers[_thinning(truth.shape)]
    photograph, scored = _preview(specimen), truth != UNLABELLED
    true_map, answer_map = (pictures.class_map(each, len(names)) for each in (truth, answers))
    true_map[~scored] = _UNLABELLED_GREY
    wrong = np.where((scored & (truth != answers))[..., None], answer_map, photograph // 3)
    panels = [("specimen", photograph), ("truth", true_map), ("answer", answer_map), ("wrong answers", wrong)]
    shown = sorted(np.union1d(truth[scored], answers).tolist(), key=lambda label: (label < 0, label))
    return pictures.with_legend(pictures.sheet(panels, len(panels), _PANEL), names, shown)


def of_recognizer(model: Recognizer, options: dict[str, Any], case: Case) -> Judged:
    if case.truth is None:
        raise InputError("a recognizer gives one name, so its truth is a class and not a label map")
    specimen = case.read()
    match = model.recognize(specimen, **options)
    counts = tally(_index(case.truth, model.names), _index(match.name, model.names), len(model.names))
    answer, wrong = match.name or pictures.NONE_OF_THESE, error_share(counts)
    verdict = Verdict(case.name, case.truth, answer, wrong, float(match.confidence), _response(specimen))
    # The surest of the wrong answers are the worst, and then the least sure of the right ones.
    badness = match.confidence if wrong else -match.confidence
    return Judged(verdict, counts, badness, lambda: pictures.resized(_preview(specimen), _PANEL))


def of_inspector(model: Inspector, case: Case) -> Judged:
    part = case.read()
    result, flawed = model.inspect(part), case.truth != GOOD
    counts = tally(int(flawed), int(not result.passed), 1)
    answer = "pass" if result.passed else "fail"
    verdict = Verdict(
        case.name, case.truth, answer, error_share(counts), float(result.score), _response(part)
    )
    defects = _defects(case, result.shape)
    # A score of 1 is the limit, so this is how far the part lies on the wrong side of it.
    beyond = float(np.log(max(result.score, np.finfo(float).tiny))) * (-1 if flawed else 1)

    def picture() -> Bytes:
        panels = [("part", _preview(part)), ("found", result.overlay(2 * _PANEL))]
        if flawed and defects is not None:
            panels.insert(1, ("true defects", pictures.grey(defects.astype(np.float32), 1)))
        return pictures.sheet(panels, len(panels), _PANEL)

    return Judged(verdict, counts, beyond, picture, None if defects is None else _binned(result.map, defects))


def _defects(case: Case, shape: tuple[int, ...]) -> Mask | None:
    """None for a flawed part of which no mask is given."""
    if case.labels is None:
        return np.zeros(shape, bool) if case.truth == GOOD else None
    mask = read_mask(case.labels) if isinstance(case.labels, Path) else case.labels != 0
    if mask.shape != tuple(shape):
        raise InputError(f"the mask of its defects has shape {mask.shape}, and the part has {tuple(shape)}")
    return mask


def _binned(scores: Floats, defects: Mask) -> Array:
    bits = np.where(scores > 0, scores, np.float32(0)).view(np.int32)
    bins = (bits >> _DROPPED_BITS) + _SCORE_BINS * defects
    return np.bincount(bins.ravel(), minlength=2 * _SCORE_BINS).reshape(2, -1)
