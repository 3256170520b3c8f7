"""Measures the inspector on every simulated material: the figures of docs/figures.md.

It also fits `UNSEEN_VARIATION` in rust/core/src/inspect/knowledge.rs. It takes about a minute.
"""

import warnings

import numpy as np

import rakelight as rl
from rakelight.synthetic import MATERIALS, flawed, sample
from rakelight.synthetic.flaws import DEPTH_PER_RADIUS, FLAWS

LAMPS = [(0, 45), (90, 45), (180, 45), (270, 45)]
SIDE, COUNTS, TESTED, ASKED = 256, (5, 10), 16, 0.01
RADII = {"wear": 28}
warnings.simplefilter("ignore", rl.InputWarning)

larger: list[bool] = []
failed: dict[int, list[bool]] = {count: [] for count in COUNTS}
found: dict[str, list[bool]] = {kind: [] for kind in FLAWS}
depth_errors: dict[bool, list[float]] = {False: [], True: []}
for name, material in MATERIALS.items():
    pieces = [sample(name, seed, SIDE) for seed in range(max(COUNTS) + TESTED)]
    captures = [piece.capture(LAMPS) for piece in pieces]
    for count in COUNTS:
        inspector = rl.Inspector(ASKED).fit(captures[:count])
        failed[count] += [not inspector.inspect(capture).passed for capture in captures[-TESTED:]]
    larger.append(not inspector.inspect(sample(name, 99, 4 * SIDE).capture(LAMPS)).passed)
    for kind, piece in zip(FLAWS, pieces[-TESTED:], strict=False):
        radius = RADII.get(kind, 12)
        result = inspector.inspect(flawed(piece, kind, 120, 130, radius).capture(LAMPS))
        near = [
            defect
            for defect in result.defects
            if np.hypot(defect.row - 120, defect.column - 130) < 2 * radius
        ]
        found[kind].append(bool(near))
        if near and kind in ("dent", "bump") and near[0].depth:
            depth_errors[material.gloss > 0].append(abs(near[0].depth / (DEPTH_PER_RADIUS * radius) - 1))

for count, each in failed.items():
    print(f"{count} good parts: {np.mean(each):.1%} of {len(each)} others fail")
print(f"frames of 16 times the area: {sum(larger)} of {len(larger)} fail")
variation = np.mean([(np.mean(each) - ASKED) * (count + 1) for count, each in failed.items()])
print(f"UNSEEN_VARIATION = {variation:.2f}")
for kind, each in found.items():
    print(f"{kind}: found in {sum(each)} of {len(each)} materials")
for glossy, errors in depth_errors.items():
    within = f"{np.sum(np.array(errors) <= 0.15)} of {len(errors)} within 15%"
    print(f"depth, {'glossy' if glossy else 'matte'}: median error {np.median(errors):.0%}, {within}")
