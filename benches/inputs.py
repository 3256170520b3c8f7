"""Simulated inputs for the benchmarks."""

from functools import cache

import numpy as np

import rakelight as rl
from rakelight.synthetic import MATERIALS, THESIS_LIGHTS, sample

LIGHTS = [*THESIS_LIGHTS, *(rl.Light(137.5 * k, 20 + k * 7 % 50) for k in range(3, 50))]
"""`kernels.rs` has the same."""
NAMES = list(MATERIALS)[1::4]


@cache
def captures():
    return {name: sample(name).capture() for name in NAMES}


@cache
def segmenter(method):
    return rl.Segmenter(method).fit(captures())


def frame(shape, light=LIGHTS[0]):
    """A montage of the eight trained materials, repeated to fill `shape`."""
    image, _ = rl.montage([sample(name, 1).photograph(light) for name in NAMES], "cells")
    return np.pad(image, [(0, max(side - 512, 0)) for side in shape], "wrap")[: shape[0], : shape[1]].copy()
