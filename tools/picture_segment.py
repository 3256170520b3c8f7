"""Makes docs/pictures/segment.png: five simulated materials, one untrained, under a changed camera."""

from pathlib import Path

import numpy as np
from PIL import Image

import rakelight as rl
from rakelight import pictures
from rakelight.synthetic import Drift, sample

TRAINED, STRANGER, SIDE = ["burlap", "seeds", "leather", "bark"], "shale", 384
LIGHT, DRIFT = (200, 60), Drift(blur=1.0, zoom=1.1, noise=0.02, cast=0.05, quality=75)

model = rl.Segmenter().fit({name: sample(name, size=SIDE, colour=True).capture() for name in TRAINED})
pieces = [sample(name, 1, SIDE, colour=True).photograph(LIGHT) for name in [*TRAINED, STRANGER]]
_, truth = rl.montage([piece[..., 0] for piece in pieces], "cells")
image = DRIFT.apply(np.choose(truth[..., None], pieces), SIDE)
result = model.segment(image)
assert result.areas()[None] > image[..., 0].size / 10, "the caption says that the stranger is rejected"
panels = [
    ("a new light, a drifted camera", pictures.photograph(image)),
    ("labels", pictures.class_map(result.labels, len(TRAINED), image.mean(axis=2))),
    ("confidence", pictures.heat(result.confidence, 1)),
]
sheet = pictures.with_legend(pictures.sheet(panels, 3, 256), TRAINED, [*range(len(TRAINED)), -1])
page = Image.fromarray(sheet).quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE)
page.save(Path(__file__).parent.parent / "docs/pictures/segment.png", optimize=True)
