"""Writes the weights of the segmenter's confidence, from simulated montages.

Run it, and build again, after `fit_generic_textures.py`.
"""

import subprocess
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

import rakelight as rl
from rakelight.arrays import Array, Floats
from rakelight.synthetic import COARSE_MATERIALS, MATERIALS, Drift, Sample, sample

FILE = Path(__file__).resolve().parent.parent / "rust/core/src/segment/fitted.rs"
LIGHTS = [(tilt, 45) for tilt in (0, 90, 180, 270)]
MODELS, CLASSES, STRANGERS, MONTAGES = 6, 8, 3, 90
PIECE, CELL = 320, 8
SIDES = [16, 32, 64, 256, 256, 256]
"""Of the montages, in turn. The small ones teach that little area says little."""
CAUTION = 1.5
"""A wrong label counts this many times, since real materials vary more than simulated ones."""
RIDGE = 1e-5
BORDER, CLASS, STRANGER = [1], [2, 4], [3, 4]
"""The cues of each regression, as `confidence.rs` numbers them."""


def montage(pieces: list[Sample], side: int, rng: np.random.Generator) -> tuple[Floats, Array]:
    """Voronoi regions under a random light and a camera that has drifted in one way, and their numbers."""
    chosen = rng.choice(len(pieces), rng.integers(2, 7) if side > 64 else 1, replace=False)
    rows, columns = np.indices((side, side))
    points = rng.uniform(0, side, (len(chosen), 2))
    truth = chosen[np.argmin([np.hypot(rows - y, columns - x) for y, x in points], 0)]
    drifts = [
        Drift(),
        Drift(),
        Drift(blur=1.2),
        Drift(zoom=0.85),
        Drift(zoom=1.15),
        Drift(noise=0.03, quality=75),
        # Beyond what it is trained for. Without these, nearly every rejection would be right.
        Drift(blur=2.2),
        Drift(zoom=1.5),
    ]
    light, drift = (rng.uniform(0, 360), rng.uniform(25, 80)), drifts[rng.integers(len(drifts))]
    seen = {k: drift.apply(pieces[k].photograph(light), side) for k in chosen}
    image = seen[chosen[0]]
    for k in chosen:
        image[truth == k] = seen[k][truth == k]
    return image, truth


def trials() -> Iterator[tuple[Floats, Array, Array]]:
    """For each montage: its cells' cues, and the label and the true one of a pixel in each."""
    rng = np.random.default_rng(0)
    for number in range(MODELS):
        names = rng.choice([*MATERIALS, *COARSE_MATERIALS], CLASSES + STRANGERS, replace=False).tolist()
        # Users also train classes that nothing tells apart, so some models have two pieces of one material.
        if number % 3 == 2:
            names[1] = names[0]
        first, second = (
            [
                sample(name, seed + k, PIECE, colour=number % 2 == 1, uneven=0.3 * (name in COARSE_MATERIALS))
                for k, name in enumerate(names)
            ]
            for seed in (0, len(names))
        )
        model = rl.Segmenter().fit({str(k): first[k].capture(LIGHTS) for k in range(CLASSES)})
        for index in range(MONTAGES):
            # One montage in five may hold materials that the model has not seen.
            image, truth = montage(
                second if index % 5 == 0 else second[:CLASSES], SIDES[index % len(SIDES)], rng
            )
            cues = model._trained.core.confidence_cues(rl.Photograph(image), (None, 0.5))
            # The middle of a cell on a border is right more often than its other pixels.
            corners = np.indices((len(image) // CELL,) * 2).reshape(2, -1) * CELL
            pixels = tuple(corners + rng.integers(CELL, size=corners.shape))
            labels = model.segment(image).labels[pixels]
            yield cues.reshape(len(labels), -1), labels, np.where(truth < CLASSES, truth, -1)[pixels]


def fit(cues: Array, right: Array, weights: Array, regressions: list[list[int]]) -> list[list[float]]:
    """The likeliest weights for a product of logistic regressions, each on its own cues."""
    used = np.array([np.isin(np.arange(cues.shape[1]), [0, *own]) for own in regressions])
    weights = weights / weights.sum()

    def loss(flat: Array) -> tuple[float, Array]:
        fitted = flat.reshape(used.shape)
        each = expit(cues @ fitted.T)
        chance = each.prod(1).clip(1e-9, 1 - 1e-9)
        slopes = (weights * np.where(right, -1, chance / (1 - chance)))[:, None] * (1 - each)
        value = RIDGE / 2 * flat @ flat - weights @ np.log(np.where(right, chance, 1 - chance))
        return value, ((slopes.T @ cues + RIDGE * fitted) * used).ravel()

    return minimize(loss, np.zeros(used.size), jac=True).x.reshape(used.shape).round(3).tolist()


def main() -> None:
    found = list(trials())
    cues, labels, truth = (np.concatenate(parts) for parts in zip(*found, strict=True))
    sizes = np.concatenate([np.full(len(each[1]), len(each[1])) for each in found])
    # By area, the small montages would count for nothing.
    weights = sizes**-0.5 * np.where(labels == truth, 1, CAUTION)
    of_class, of_none = (
        fit(cues[own], (labels == truth)[own], weights[own], regressions)
        for own, regressions in ((labels >= 0, [BORDER, CLASS, STRANGER]), (labels < 0, [BORDER, STRANGER]))
    )
    wrong, caught = np.mean((labels != truth)[truth >= 0]), np.mean(labels[truth < 0] < 0)
    print(f"trained cells wrong: {wrong:.1%}; untrained cells rejected: {caught:.1%}")
    FILE.write_text(
        "//! Written by tools/fit_confidence.py, from simulated montages.\n\nuse super::Cues;\n\n"
        "/// The weights of the cues for a cell that has a class: "
        "for its border, its class, and its novelty.\n"
        f"pub(super) const OF_CLASS: [Cues; 3] = {of_class};\n"
        "/// For a cell that is none of the classes: for its border, and its novelty.\n"
        f"pub(super) const OF_NONE: [Cues; 2] = {of_none};\n"
    )
    subprocess.run(["rustfmt", FILE], check=True)


if __name__ == "__main__":
    main()
