"""Measures what `per_length` gives on every simulated material: the figures for strips in docs/figures.md."""

import warnings

import numpy as np

import rakelight as rl
from rakelight.synthetic import MATERIALS, flawed, sample

LAMP, WIDTH, LINES = (0, 45), 256, 2048
ASKED, LENGTHS = (0.1, 0.5), (256, 10_000, 1_000_000)
warnings.simplefilter("ignore", rl.InputWarning)

failed: list[list[bool]] = []
found: list[list[bool]] = []
for name in MATERIALS:
    inspector = rl.Inspector().fit([sample(name, seed, WIDTH).photograph(LAMP) for seed in range(10)])
    for strip in np.split(sample(name, 99, LINES).photograph(LAMP), LINES // WIDTH, 1):
        models = (inspector.with_settings(share, per_length=LINES) for share in ASKED)
        failed.append([not model.inspect(strip).passed for model in models])
    stained = flawed(sample(name, 20, WIDTH), "stain", 120, 130, 12).photograph(LAMP)
    found.append([not inspector.with_settings(per_length=n).inspect(stained).passed for n in LENGTHS])

for share, count in zip(ASKED, np.sum(failed, 0), strict=True):
    print(f"{share:.0%} for {LINES} lines: {count / len(failed):.1%} of {len(failed)} such strips fail")
for length, count in zip(LENGTHS, np.sum(found, 0), strict=True):
    print(f"1% for {length} lines: a stain fails in {count} of {len(found)} materials")
