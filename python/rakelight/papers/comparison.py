"""The thesis's comparison of best-case, naive and model-based classifiers (chapter 7)."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..arrays import Array, Labels, image_argument
from ..data.capture import Capture
from ..data.light import THESIS_LIGHTS, Light, LightLike, as_light, as_lights, degrees_between, nearest
from ..data.segmentation import blank_outputs
from ..data.surface import Surface
from ..errors import InputError, instance
from ..evaluation.scores import error_share, tally
from ..models.segmenter import Segmenter
from ..stereo.recovery import recover
from .montages import Stencil, class_layout

Captures: TypeAlias = Mapping[str, Capture] | Sequence[Capture]

_SAME_LIGHT = 30.0
"""Degrees within which a photograph stands for a light."""


@dataclass(frozen=True, eq=False)
class Comparison:
    """Errors in percent of the pixels, one for each of `lights`."""

    lights: tuple[Light, ...]
    errors: dict[str, Array]
    """Under "best", "naive" and "model_based", and "segmenter" if one was given."""
    truth: Labels = field(repr=False)
    maps: dict[str, Array] = field(repr=False)
    """The class maps under the light at which the naive classifier does worst, and that "montage"."""

    @property
    def best(self) -> Array:
        return self.errors["best"]

    @property
    def naive(self) -> Array:
        return self.errors["naive"]

    @property
    def model_based(self) -> Array:
        return self.errors["model_based"]

    @property
    def hardest_light(self) -> Light:
        """The light of `maps`."""
        return self.lights[int(self.naive.argmax())]

    @property
    def reduction(self) -> float:
        """R = 1 - AME / ANE (7.1)."""
        return 1 - _ratio(self.model_based, self.naive)

    @property
    def efficiency(self) -> float:
        """E = ABE / AME (7.2)."""
        return _ratio(self.best, self.model_based)

    @property
    def sensitivity(self) -> float:
        """S = ANE / ABE (7.3), so that R = 1 - 1 / (E S) (7.4)."""
        return _ratio(self.naive, self.best)

    def summary(self) -> dict[str, float]:
        """The mean errors, with R, E and S."""
        means = {name: float(errors.mean()) for name, errors in self.errors.items()}
        return means | {name: getattr(self, name) for name in ("reduction", "efficiency", "sensitivity")}


def _ratio(top: Array, bottom: Array) -> float:
    return float(top.mean() / bottom.mean()) if bottom.any() else math.inf if top.any() else 1.0


def compare(
    captures: Captures,
    lights: Iterable[LightLike] | None = None,
    *,
    layout: str | ArrayLike = "grid",
    training: Iterable[LightLike] = THESIS_LIGHTS,
    naive: LightLike | None = None,
    test: Captures | None = None,
    segmenter: Segmenter | None = None,
    shape: tuple[int, int] | None = None,
    progress: Callable[[], object] | None = None,
) -> Comparison:
    """Labels a montage of the captures under each of `lights`; by default, those of the first capture.

    As in thesis 7.2, each classifier is trained on the montage itself: "best" on the photographs under the
    test light, "naive" on those under one fixed light, and "model_based" on a rendering of the recovered
    surfaces. Each capture lends the photograph nearest to each light.

    Args:
        captures: Two or more, as a list or a dict.
        lights: To test under.
        layout: As in `montage`.
        training: The lights of the photographs that the surfaces are recovered from.
        naive: The naive classifier's light; by default the first of `training`.
        test: Other specimens of the same materials, which are labelled instead.
        segmenter: A trained one, with its classes in the order of `captures`. It is scored too.
        shape: The montage's rows and columns; by default what all the captures cover.
        progress: Called after each light.

    Example:
        >>> lights = [(0, 45), (90, 45), (180, 45), (110, 50)]
        >>> captures = [sample(name, size=256).capture(lights) for name in ("fracture2", "embossed1")]
        >>> found = compare(captures, [(110, 50)])
        >>> bool(found.model_based[0] < found.naive[0])
        True
    """
    known = _listed(captures)
    tested = known if test is None else _listed(test)
    if len(known) < 2 or len(tested) != len(known):
        raise InputError("compare needs two or more captures, and as many test captures if it has any")
    training, lights = as_lights(training), tested[0].lights if lights is None else as_lights(lights)
    if not lights or not training:
        raise InputError("compare needs lights to test under, and lights to train from")
    size = shape or tuple(np.min([capture.shape for capture in (*known, *tested)], 0))
    stencil = Stencil(class_layout(layout, len(known), size), len(known))
    surfaces = [
        recover(c.select(dict.fromkeys(_index(c, light) for light in training)), "least_squares")
        for c in known
    ]
    surface = Surface(
        *(stencil.fill([getattr(each, name) for each in surfaces]) for name in ("p", "q", "albedo"))
    )

    def photographed(sources: list[Capture], light: Light) -> Array:
        return stencil.fill([capture.image(_index(capture, light)) for capture in sources])

    def trained_on(image: Array) -> _core.Labeller:
        return _core.Labeller.from_image(image_argument(image), stencil.truth, len(known))

    fixed = trained_on(photographed(known, training[0] if naive is None else as_light(naive)))
    errors: dict[str, list[float]] = {}
    hardest: dict[str, Array] = {}
    classes = max(len(known), len(segmenter.names) if segmenter else 0)
    for light in lights:
        seen = photographed(known, light)
        image = seen if test is None else photographed(tested, light)
        classifiers = {
            "best": trained_on(seen),
            "naive": fixed,
            "model_based": trained_on(surface.render(light, "none")),
        }
        maps = {name: _labelled(classifier, image) for name, classifier in classifiers.items()}
        if segmenter:
            maps["segmenter"] = segmenter.segment(image, light).labels
        for name, labels in maps.items():
            errors.setdefault(name, []).append(100 * error_share(tally(stencil.truth, labels, classes)))
        if np.argmax(errors["naive"]) == len(errors["naive"]) - 1:
            hardest = {"montage": image, **maps}
        if progress:
            progress()
    return Comparison(
        lights, {name: np.array(values) for name, values in errors.items()}, stencil.truth, hardest
    )


def _listed(captures: Captures) -> list[Capture]:
    if not isinstance(captures, Iterable):
        raise InputError("compare takes a list or a dict of captures")
    return [
        instance("a capture", each, Capture)
        for each in (captures.values() if isinstance(captures, Mapping) else captures)
    ]


def _index(capture: Capture, light: Light) -> int:
    index = nearest(capture.lights, light)
    if degrees_between(capture.lights[index], light) > _SAME_LIGHT:
        raise InputError(
            f"a capture has no photograph near tilt {light.tilt:g}, slant "
            f"{light.slant:g}; choose other lights"
        )
    return index


def _labelled(classifier: _core.Labeller, image: Array) -> Labels:
    classifier.segment(image_argument(image), out := blank_outputs(image.shape, classifier.cell))
    return out[0]
