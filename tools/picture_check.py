"""Draws docs/pictures/check.png: the sheet of `rakelight check` for a simulated capture with a dead lamp."""

from pathlib import Path

import numpy as np
from PIL import Image

import rakelight as rl
from rakelight.checks.sheet import diagnosis_sheet
from rakelight.synthetic import sample

SIDE = 300
LIGHTS = [rl.Light(30 * k, (30, 45, 60)[k % 3]) for k in range(12)]

images = np.array(sample("cobbles", size=SIDE).capture(LIGHTS).images)
images[4] *= 0.02
sheet = diagnosis_sheet(rl.check(rl.Capture(images, LIGHTS)), SIDE)
page = Image.fromarray(sheet).quantize(64, dither=Image.Dither.NONE)
page.save(Path(__file__).parent.parent / "docs/pictures/check.png", optimize=True)
