"""Makes docs/pictures/recognize.png: what the recognizer was shown, and what it answers."""

from dataclasses import replace
from pathlib import Path

from PIL import Image

import rakelight as rl
from rakelight import pictures
from rakelight.synthetic import Camera, sample

SIDE = 256
SHOWN = 192
GREYS = 16

trained = {name: sample(name, size=SIDE).capture() for name in ("burlap", "bark", "seeds", "linen")}
model = rl.Recognizer().fit(trained)
queries = [
    sample("burlap", 1, SIDE).turned(30),
    replace(sample("bark", 1, SIDE), camera=Camera(blur=1.6)).turned(115),
    replace(sample("seeds", 1, SIDE), camera=Camera(noise=0.03)),
    sample("pumice", 1, SIDE),
]

panels = [(f"trained: {name}", pictures.grey(capture.image(0))) for name, capture in trained.items()]
for query in queries:
    match = model.recognize(capture := query.capture())
    turn = "" if match.rotation is None else f", turned by {match.rotation:.0f}"
    panels.append((f"answer: {match.name}{turn}", pictures.grey(capture.image(0))))
sheet = Image.fromarray(pictures.sheet(panels, len(trained), SHOWN))
sheet.convert("L").quantize(GREYS).save(
    Path(__file__).parents[1] / "docs/pictures/recognize.png", optimize=True
)
