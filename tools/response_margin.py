"""Fits LAMP_DOUBT in stereo/response.py: how far unequal lamps can tip the test of the response.

Simulated samples are photographed in 8 bits under random rigs whose lamps differ by up to 10%. Each constant
is the smallest at which that response wrongly wins in at most one capture in 200.
"""

import numpy as np

from rakelight import Light
from rakelight.arrays import linear
from rakelight.data.light import directions
from rakelight.stereo import response
from rakelight.synthetic import sample

MATERIALS = ("leather", "seeds", "linen", "burlap", "fracture2", "grit")
RIGS, UNEQUAL, ALLOWED = 2000, 0.1, 1 / 200

rng = np.random.default_rng(0)
pieces = [sample(name, size=64) for name in MATERIALS]
rightly, wrongly = ({"linear": [], "srgb": []} for _ in range(2))
while len(rightly["linear"]) < RIGS:
    count, lowest = rng.choice([4, 5, 6, 8, 12, 16]), rng.uniform(5, 35)
    tilts = (np.arange(count) + rng.uniform(0, 1, count)) * 360 / count
    slants = rng.uniform(lowest, lowest + rng.uniform(20, 45), count)
    lights = [Light(tilt, slant) for tilt, slant in zip(tilts, slants, strict=True)]
    if not response.can_tell_response(lights):
        continue
    values = pieces[rng.integers(len(pieces))].capture(lights).sample(response.JUDGED_PIXELS)
    values *= 1 + UNEQUAL * rng.uniform(-1, 1, (count, 1))
    for truth, other in ("linear", "srgb"), ("srgb", "linear"):
        stored = np.round(255 * (values if truth == "linear" else response.to_srgb(values))) / 255
        right, wrong = (
            response.misfit(linear(stored, each), directions(lights), each) for each in (truth, other)
        )
        rightly[truth].append(response.advantage(right, wrong, count))
        wrongly[other].append(response.advantage(wrong, right, count))

for name in wrongly:
    doubt = np.quantile(wrongly[name], 1 - ALLOWED)
    print(f"{name}: {doubt:.3f}; it then wins in {np.mean(rightly[name] > doubt):.0%} of its own captures")
