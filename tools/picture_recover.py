"""Makes docs/pictures/recover.png: a simulated sample with a painted ring and a gilded disc, recovered."""

from pathlib import Path

import numpy as np
from PIL import Image

import rakelight as rl
from rakelight import pictures
from rakelight.synthetic import sample
from rakelight.views.sheets import relief_picture

SIDE = 200
LIGHTS = [rl.Light(137.5 * k, 15 + 2 * k) for k in range(24)]
CLAY, PAINT, GOLD = (0.6, 0.5, 0.42), (0.1, 0.2, 0.5), (1.0, 0.75, 0.3)
NOISE = 0.003

radius = np.hypot(*(np.indices((SIDE, SIDE)) - SIDE / 2)) / SIDE
gilded, painted = radius < 0.2, abs(radius - 0.35) < 0.05
colour = np.select([gilded[..., None], painted[..., None]], [GOLD, PAINT], CLAY)
truth = rl.Surface.from_height(
    sample("leather", size=SIDE).surface.height(),
    np.where(gilded, 0.08, 1),
    gloss=rl.Gloss(0.4 * gilded, np.full((SIDE, SIDE), 0.5)),
)
images = np.array([truth.render(light)[..., None] * colour for light in LIGHTS])
images += np.random.default_rng(0).normal(0, NOISE, images.shape)

surface = rl.recover(rl.Capture(images, LIGHTS))
assert surface.gloss is not None and surface.colour is not None
panels = [
    ("one of 24 photographs", pictures.photograph(images[12], white=0.8)),
    ("colour", pictures.photograph(surface.colour, white=0.8)),
    ("relief", relief_picture(surface)),
    ("strength of the gloss", pictures.heat(surface.gloss.strength, 0.4)),
]
page = Image.fromarray(pictures.sheet(panels, 4, SIDE)).quantize(256, dither=Image.Dither.NONE)
page.save(Path(__file__).parent.parent / "docs/pictures/recover.png", optimize=True)
