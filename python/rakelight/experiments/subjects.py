"""What an experiment runs on: simulated materials, or the captures of a dataset."""

from __future__ import annotations

import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, TypeAlias

import numpy as np

from ..arrays import Floats
from ..data.capture import Capture
from ..data.light import Light, degrees_between, nearest
from ..errors import InputError
from ..io.captures import load_capture
from ..io.datasets import captures_in, class_name
from ..io.listing import rotations_in
from ..synthetic import MATERIALS, Sample, sample
from ..tasks import each_result

Part: TypeAlias = Literal["whole", "first", "second"]
"""The specimen that the papers would use; or one to train on and another to test on."""
SIDE = 512
_TOLERANCE = 14.0
"""Degrees within which a photograph stands for a light of the protocol."""


@dataclass(frozen=True)
class Simulated:
    name: str
    family: str
    seed: int
    size: int
    rotations = tuple(range(0, 181, 30))

    def response_used(self) -> str:
        return "linear"

    def standing_for(self, light: Light, tolerance: float = _TOLERANCE) -> Light | None:
        return light

    def photograph(self, light: Light) -> tuple[Floats, Light]:
        return _piece(self.name, 2 * self.seed, self.size).photograph(light), light

    def capture(self, lights: Iterable[Light], part: Part = "whole", rotation: int = 0) -> Capture:
        piece = _piece(self.name, 2 * self.seed + (part == "second"), self.size)
        return (piece.turned(rotation) if rotation else piece).capture(lights)


@lru_cache(32)
def _piece(name: str, seed: int, size: int) -> Sample:
    return sample(name, seed, size)


@dataclass(frozen=True)
class Photographed:
    name: str
    path: Path
    response: str
    rig: Path | None
    rotations: tuple[int, ...]
    run: str
    """Differs in each run, so that a worker never answers from the photographs of an earlier one."""
    family = "photographed"

    def response_used(self) -> str:
        return _middle(self, self.rotations[0]).response

    def standing_for(self, light: Light, tolerance: float = _TOLERANCE) -> Light | None:
        """The light of the nearest photograph, if it is near enough."""
        lights = _middle(self, self.rotations[0]).lights
        closest = lights[nearest(lights, light)]
        return closest if degrees_between(closest, light) <= tolerance else None

    def photograph(self, light: Light) -> tuple[Floats, Light]:
        """The nearest photograph, and its own light."""
        whole = _middle(self, self.rotations[0])
        return whole.image(index := nearest(whole.lights, light)), whole.lights[index]

    def capture(self, lights: Iterable[Light], part: Part = "whole", rotation: int = 0) -> Capture:
        """`rotation` counts from the first that the folder has. The two specimens are the two halves."""
        whole = _middle(self, self.rotations[0] + rotation)
        chosen, half = (
            whole.select(dict.fromkeys(nearest(whole.lights, light) for light in lights)),
            whole.shape[1] // 2,
        )
        return (
            chosen
            if part == "whole"
            else chosen.crop(slice(None), slice(half) if part == "first" else slice(half, None))
        )


@lru_cache(24)
def _middle(subject: Photographed, rotation: int) -> Capture:
    capture = load_capture(subject.path, subject.response, rig=subject.rig, rotation=rotation)
    rows, columns = (slice(max(length - SIDE, 0) // 2, (length + SIDE) // 2) for length in capture.shape)
    return capture.crop(rows, columns)


Subject: TypeAlias = Simulated | Photographed


def forget_photographs() -> None:
    """Frees the memory."""
    _piece.cache_clear()
    _middle.cache_clear()


def available(subjects: Sequence[Subject], lights: Iterable[Light]) -> list[Light]:
    """The lights that every subject has a photograph for; of those that share one, the nearest."""
    lights, best = list(lights), dict[tuple[Light, ...], tuple[float, int]]()
    for index, light in enumerate(lights):
        actual = tuple(filter(None, (subject.standing_for(light) for subject in subjects)))
        if len(actual) == len(subjects):
            gap = (sum(degrees_between(each, light) for each in actual), index)
            best[actual] = min(best.get(actual, gap), gap)
    return [lights[index] for index in sorted(index for _, index in best.values())]


def three_lights(subject: Subject, slant: float = 45) -> list[Light] | None:
    """The subject's nearest to the papers' lights at tilts 0, 90 and 180."""
    lights = [
        subject.standing_for(Light(tilt, slant), min(1.8 * _TOLERANCE, 0.55 * slant)) for tilt in (0, 90, 180)
    ]
    return list(filter(None, lights)) if all(lights) and len(set(lights)) == 3 else None


@dataclass(frozen=True)
class Setting:
    subjects: tuple[Subject, ...]
    dataset: Path | None
    seed: int
    quick: bool
    scheduler: str | None = field(default=None, compare=False)

    @classmethod
    def of(
        cls,
        dataset: Path | None,
        seed: int,
        quick: bool,
        response: str,
        rig: Path | None,
        scheduler: str | None,
    ) -> Setting:
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise InputError(f"the seed is {seed!r}, and must be a whole number from 0")
        subjects: list[Subject]
        if dataset is None:
            subjects = [
                Simulated(name, each.family, seed, 192 if quick else SIDE) for name, each in MATERIALS.items()
            ]
        else:
            paths, run = captures_in(dataset.absolute()), uuid.uuid4().hex
            # Captures of one name in different folders are different subjects.
            names = Counter(map(class_name, paths))
            titles = {path: class_name(path) for path in paths}
            titles |= {path: f"{path.parent.name}.{path.name}" for path in paths if names[titles[path]] > 1}
            subjects = [
                Photographed(titles[path], path, response, rig, tuple(rotations_in(path)), run)
                for path in paths
            ]
            subjects = [subject for subject in subjects if subject.name != "reg"]  # PhoTex's white card
        return cls(tuple(subjects), dataset, seed, quick, scheduler)

    def some(self, count: int = 6) -> tuple[Subject, ...]:
        """All the subjects, or for a quick run `count` from all over the list."""
        return self.subjects[:: max(len(self.subjects) // count, 1)][:count] if self.quick else self.subjects

    def each(
        self, work: Callable[[Any], Any], items: Sequence[Any], progress: Callable[[int, int], object]
    ) -> list[Any]:
        results = []
        for result in each_result(work, items, self.scheduler):
            results.append(result)
            progress(len(results), len(items))
        return results
