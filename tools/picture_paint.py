"""Makes docs/pictures/paint.png: a simulated inlay, three strokes, and the map that is learnt from them."""

from pathlib import Path

import numpy as np
from PIL import Image

import rakelight as rl
from rakelight import pictures
from rakelight.synthetic import sample

MATERIALS, SIDE = ["leather", "burlap", "seeds"], 384
LAMPS = [(0, 45), (90, 45), (180, 45), (270, 45)]
VEIN_HEIGHT, BRUSH = 14, 5

y, x = np.indices((SIDE, SIDE))
discs = (np.hypot(y - 90, x - 100) < 65) | (np.hypot(y - 310, x - 290) < 50)
from_vein = abs(y - (300 - x / 2 + 25 * np.sin(x / 40)))
truth = np.select([discs, from_vein < VEIN_HEIGHT / 2], [1, 2], 0)
pieces = [sample(name, size=SIDE, colour=True) for name in MATERIALS]
images = [np.choose(truth[..., None], [piece.photograph(lamp) for piece in pieces]) for lamp in LAMPS]
capture = rl.Capture(images, LAMPS)

strokes = np.zeros((SIDE, SIDE), np.int16)
strokes[50 : 50 + BRUSH, 210:340] = 1
strokes[84 : 84 + BRUSH, 55:145] = 2
strokes[(from_vein < BRUSH / 2) & (x > 20) & (x < 150)] = 3

if __name__ == "__main__":
    result = rl.Segmenter().fit(rl.painted(capture, strokes, MATERIALS)).segment(capture)
    photograph = pictures.photograph(images[1])
    painted = np.where(strokes[..., None] > 0, pictures.palette(len(MATERIALS))[strokes - 1], photograph)
    panels = [
        ("one of four photographs", photograph),
        ("three strokes", painted),
        ("the map", pictures.class_map(result.labels, len(MATERIALS), capture.image(1))),
    ]
    page = Image.fromarray(pictures.sheet(panels, 3, 256)).quantize(
        256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE
    )
    page.save(Path(__file__).parent.parent / "docs/pictures/paint.png", optimize=True)
