"""From good parts to all that an inspector knows."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product

import numpy as np

from ...data.acquisition import Acquisition
from .faults import FaultFinder
from .fields import Fields, half_precision
from .good_parts import GoodParts
from .layout import Layout, find_layout
from .limit import HeldOut, Tail, strays_among
from .scorer import BLOCK, CELL, Scorer, Survey, block_peaks
from .template import Template, TemplateSums

KEPT_PIXELS = 6_000_000
"""Of all the crops in a model."""
_SHORTEST_CROP, _LONGEST_CROP = 256, 512
_FOLDS = 12
"""With more parts than this, several are held out at a time."""

Crops = Mapping[int, Sequence[Fields]]
"""By the position of their part in the list."""


@dataclass(frozen=True, eq=False)
class Knowledge:
    """`scorer` and `held_out` can be learnt again from `crops`. The rest is measured once."""

    acquisition: Acquisition
    crops: Crops
    """Of the parts' fields, or of their departures from the template."""
    template: Template | None
    faults: FaultFinder
    part_count: int
    strays: tuple[int, ...]
    scorer: Scorer
    held_out: tuple[HeldOut, ...]

    @cached_property
    def tail(self) -> Tail:
        return Tail.of(self.held_out)


def learn(parts: GoodParts, look_for_layout: bool) -> Knowledge:
    usable = parts.usable
    layout = find_layout(len(usable), lambda k: parts.fields(usable[k])) if look_for_layout else None
    if layout:
        layout = Layout(layout.shape, {usable[k]: pose for k, pose in layout.poses.items()})
        usable = list(layout.poses)
    template, crops, scorer, held_out = _learn_from(parts, usable, layout)
    if strays := strays_among(held_out):
        usable = [k for position, k in enumerate(usable) if position not in strays]
        template, crops, scorer, held_out = _learn_from(parts, usable, layout)
    if template:
        matches = [template.registrar.search([parts.fields(k)]).match for k in usable]
        template = replace(template, least_match=min(matches))
    return Knowledge(
        Counter(parts.acquisitions[k] for k in usable).most_common(1)[0][0],
        crops,
        template,
        FaultFinder([parts.conditions[k] for k in usable]),
        len(parts),
        tuple(k for k in range(len(parts)) if k not in usable),
        scorer,
        tuple(held_out),
    )


def _learn_from(
    parts: GoodParts, chosen: Sequence[int], layout: Layout | None
) -> tuple[Template | None, Crops, Scorer, list[HeldOut]]:
    template, inspected = (None, parts.fields) if layout is None else _with_template(parts, chosen, layout)
    kept = _evenly(chosen, KEPT_PIXELS // _SHORTEST_CROP**2)
    crops, whole = {}, set()
    for k in kept:
        fields = parts.in_region(inspected(k))
        crops[k] = [crop.mapped(half_precision) for crop in _crops(fields, KEPT_PIXELS // len(kept))]
        if crops[k][0].shape == fields.shape:
            whole.add(k)
    scorer, scorers, held_out = cross_validate(crops)
    # What a model cannot keep still tells how strange good parts get.
    for k in (k for k in chosen if k not in whole):
        held_out[k] = _scored(scorers.get(k, scorer), [parts.in_region(inspected(k)).pyramid()])
    return template, crops, scorer, [held_out[k] for k in chosen]


def _with_template(
    parts: GoodParts, chosen: Sequence[int], layout: Layout
) -> tuple[Template, Callable[[int], Fields]]:
    """The template, and what gives a part's departure from the template of the other parts."""
    sums = TemplateSums(layout.shape, parts.fields(chosen[0]))
    for k in chosen:
        sums.add(parts.fields(k), layout.poses[k])

    def departure(k: int) -> Fields:
        fields, pose = parts.fields(k), layout.poses[k]
        sums.add(fields, pose, -1)
        others = sums.template()
        sums.add(fields, pose)
        return others.departure(fields, pose).weighted

    return sums.template(), departure


def cross_validate(crops: Crops) -> tuple[Scorer, dict[int, Scorer], dict[int, HeldOut]]:
    """The scorer of all the crops; and for each part one that has not seen it, with its scores."""
    owners = [k for k, each in crops.items() for _ in each]
    survey = Survey([crop for each in crops.values() for crop in each])
    scorer, scorers, held_out = survey.scorer(range(len(owners))), {}, {}
    for start in range(min(len(crops), _FOLDS)):
        fold = list(crops)[start::_FOLDS]
        others = [position for position, k in enumerate(owners) if k not in fold]
        unseen = survey.scorer(others) if others else scorer
        for k in fold:
            pyramids = [pyramid for pyramid, owner in zip(survey.pyramids, owners, strict=True) if owner == k]
            scorers[k], held_out[k] = unseen, _scored(unseen, pyramids)
    return scorer, scorers, held_out


def _scored(scorer: Scorer, pyramids: Sequence[Sequence[Fields]]) -> HeldOut:
    peaks = np.concatenate([block_peaks(scorer.strangeness(pyramid)[0], CELL) for pyramid in pyramids])
    # Blocks off the part are 0, and would pass for calm ones.
    on_part = peaks[peaks > 0] if peaks.any() else peaks[:1]
    return HeldOut(on_part, sum(pyramid[0].area for pyramid in pyramids))


def _evenly(items: Sequence[int], most: int) -> list[int]:
    return [items[k] for k in np.linspace(0, len(items) - 1, min(len(items), most)).round().astype(int)]


def _crops(fields: Fields, pixels: int) -> Iterator[Fields]:
    """The whole, if it has no more than `pixels`; or else squares spread over it, its rim included."""
    if fields.planes[0].size <= pixels:
        yield fields
        return
    side = min(math.isqrt(pixels), _LONGEST_CROP) // BLOCK * BLOCK
    starts = [
        np.linspace(0, max(length - side, 0), -(-length // side)).astype(int) for length in fields.shape
    ]
    windows = [np.s_[top : top + side, left : left + side] for top, left in product(*starts)]
    if fields.cover is not None:
        areas = [fields.cover[window].sum() for window in windows]
        windows = [window for window, area in zip(windows, areas, strict=True) if area >= max(areas) / 4]
    # Each part has its own choice, so that together they show the whole frame. It follows from the pixels.
    rng = np.random.default_rng(fields.planes[0][fields.shape[0] // 2].view(np.uint32).sum())
    for k in sorted(rng.permutation(len(windows))[: pixels // side**2]):
        yield fields.crop(*windows[k])
