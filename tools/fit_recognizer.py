"""Fits `TEMPER` in rust/core/src/recognize/gallery.rs on simulated materials.

It prints the value to put there, and the table of docs/figures.md. Run it again after a change of that
value, for the table. It takes about a minute.
"""

from __future__ import annotations

import io
import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image
from scipy import ndimage, optimize, special

import rakelight as rl
from rakelight.synthetic import MATERIALS, Camera, Sample, sample

SOURCE = Path(__file__).parents[1] / "rust/core/src/recognize/gallery.rs"
RING = [(tilt, 45) for tilt in (0, 90, 180, 270)]
OTHER_RIGS = [[(0, 50), (90, 50), (180, 50)], [(tilt, 35) for tilt in (30, 150, 270)]]
CONDITIONS = ("as trained", "out of focus", "nearer or further", "noisy JPEG", "another rig")
SIDES = (256, 128, 64)
FOLDS = 3
"""Each material is left out of one of this many models."""


@dataclass(frozen=True)
class Query:
    name: str
    condition: str
    side: int
    source: rl.Surface | np.ndarray


def uneven(name: str, seed: int) -> Sample:
    """Like stone, it changes across a piece: in depth, in markings, and to patches of another relief."""
    rng, piece = np.random.default_rng([seed, list(MATERIALS).index(name)]), sample(name, seed)
    depth, markings, patches = ndimage.zoom(rng.standard_normal((3, 4, 4)), (1, 128, 128), order=2)
    share = special.expit(4 * (patches - 1))
    height = (1 - share) * (piece.height - piece.height.mean()) + share * sample("fracture1", seed).height
    albedo = piece.albedo.mean() * (piece.albedo / piece.albedo.mean()) ** np.exp(0.3 * markings)
    return replace(piece, height=np.float32(height * np.exp(0.25 * depth)), albedo=np.float32(albedo))


def faint(name: str, seed: int) -> Sample:
    """Little above a camera's noise."""
    piece = sample(name, seed)
    return replace(piece, height=piece.height * np.float32(0.2))


MAKERS = dict.fromkeys(MATERIALS, sample)
MAKERS |= dict.fromkeys(list(MATERIALS)[5::4], uneven)
MAKERS |= dict.fromkeys(("denim", "ribbed", "dust"), faint)


def magnified(piece: Sample, zoom: float) -> Sample:
    """Slopes stay as they are, so the height in pixels grows with the zoom."""
    height, albedo = (ndimage.zoom(field, zoom, order=3) for field in (piece.height, piece.albedo))
    return replace(piece, height=height * np.float32(zoom), albedo=albedo)


def through_jpeg(image: np.ndarray) -> np.ndarray:
    file = io.BytesIO()
    Image.fromarray(np.uint8(255 * image.clip(0, 1) ** (1 / 2.2) + 0.5)).save(file, "JPEG", quality=70)
    return (np.float32(Image.open(file)) / 255) ** 2.2


def captured(piece: Sample, condition: str, rng: np.random.Generator) -> rl.Capture:
    if condition == "out of focus":
        piece = replace(piece, camera=Camera(blur=rng.uniform(1, 1.7)))
    elif condition == "nearer or further":
        piece = magnified(piece, 1.25 ** (rng.choice([-1, 1]) * rng.uniform(0.5, 1)))
    elif condition == "noisy JPEG":
        images = replace(piece, camera=Camera(noise=0.03)).capture(RING).images
        return rl.Capture([through_jpeg(image) for image in images], RING)
    return piece.capture(OTHER_RIGS[rng.integers(2)] if condition == "another rig" else RING)


def queries_of(name: str, rng: np.random.Generator) -> list[Query]:
    queries = []
    for seed in 1, 2:
        piece = replace(MAKERS[name](name, seed), size=256)
        for condition in CONDITIONS:
            capture = captured(piece.turned(rng.uniform(0, 360)), condition, rng)
            surface, photograph = rl.recover(capture), capture.image(0)
            queries += [Query(name, condition, n, surface.crop(slice(n), slice(n))) for n in SIDES]
            queries += [Query(name, condition, n, photograph[:n, :n]) for n in SIDES]
    return queries


def constant(name: str) -> float:
    found = re.search(rf"const {name}: f32 = ([\d.]+);", SOURCE.read_text())
    assert found
    return float(found[1])


def fitted_temper(answers: list[tuple[Query, rl.Match]]) -> float:
    """The factor on the log chances under which the true classes are likeliest."""
    answers = [(query, match) for query, match in answers if match.name]
    logs = [np.log(np.maximum([chance for _, chance in match.ranking], 1e-30)) for _, match in answers]
    truths = [[name for name, _ in match.ranking].index(query.name) for query, match in answers]

    def loss(factor: float) -> float:
        return -sum(special.log_softmax(factor * each)[k] for each, k in zip(logs, truths, strict=True))

    return constant("TEMPER") * optimize.minimize_scalar(loss, bounds=(0.1, 5)).x


def print_table(trained: list[tuple[Query, rl.Match]], untrained: list[tuple[Query, rl.Match]]) -> None:
    def row(title: str, answers: list[tuple[Query, bool]]) -> None:
        shares = [
            np.mean([yes for query, yes in answers if query.side == side and isinstance(query.source, kind)])
            for kind in (rl.Surface, np.ndarray)
            for side in SIDES
        ]
        print(f"| {title} | " + " | ".join(f"{100 * share:.1f}" for share in shares) + " |")

    for condition in CONDITIONS:
        row(
            f"wrong or None, {condition}",
            [(q, m.name != q.name) for q, m in trained if q.condition == condition],
        )
    row("untrained materials rejected", [(q, m.name is None) for q, m in untrained])
    row("right, at a confidence over 0.9", [(q, m.name == q.name) for q, m in trained if m.confidence > 0.9])


def main() -> None:
    rng, names = np.random.default_rng(0), list(MAKERS)
    captures = {name: make(name, 0).capture(RING) for name, make in MAKERS.items()}
    models = [
        rl.Recognizer().fit({name: captures[name] for name in names if name not in names[fold::FOLDS]})
        for fold in range(FOLDS)
    ]
    trained, untrained = [], []
    for name in names:
        for query in queries_of(name, rng):
            for model in models:
                (trained if name in model.names else untrained).append((query, model.recognize(query.source)))
    print(f"TEMPER {fitted_temper(trained):.2f}")
    print_table(trained, untrained)


if __name__ == "__main__":
    main()
