"""The default segmenter's features of a recovered surface, in plain NumPy."""

import numpy as np
from scipy import ndimage

import oracle
from oracle_features import CELL, NODE, block_means, halved, log_brightness, texture_terms, tone_terms

STEEPEST = 5.67
"""The tangent of 80 degrees. A steeper slope is a failure of stereo."""

BANKS = [
    *(("energy", level) for level in range(4)),
    *((bank, level) for level in (1, 0, 2) for bank in ("shape", "extent")),
]


def pyramid(plane):
    levels = [plane]
    for _ in range(3):
        levels.append(halved(levels[-1]))
    return levels


def textures(levels, noise_by_level):
    """The mean of each term on each node, plus what a camera's noise would give it."""
    terms = list(map(texture_terms, levels))
    return [
        block_means(values, NODE >> level) + (0.002 * noise_by_level**level) ** power
        for bank, level in BANKS
        for values, power in terms[level][bank]
    ]


def relief(p, q):
    """The height, less its slow part."""
    height = oracle.height(p.clip(-STEEPEST, STEEPEST), q.clip(-STEEPEST, STEEPEST))
    return height - ndimage.gaussian_filter(height, 32, mode="reflect")


def log_chroma(brightness, ratios):
    """With one sample for each four pixels. Bright pixels give a group of them most of its colour."""
    channel, grey = (
        log_brightness(block_means(plane, 2), CELL // 2) for plane in (ratios * brightness, brightness)
    )
    return halved((channel - grey).clip(-3, 3))


def features(surface):
    """(rows, columns, features) on nodes: the textures of albedo and of height, and then the tone."""

    def whole_nodes(plane):
        return np.pad(
            np.asarray(plane, float), [(0, -length % NODE) for length in surface.shape], "symmetric"
        )

    # A metal has next to no albedo, so the strength of its highlights counts as brightness.
    brightness = whole_nodes(surface.albedo + (0 if surface.gloss is None else surface.gloss.strength))
    levels = pyramid(log_brightness(brightness, CELL))
    # Noise falls from level to level in brightness, and integration makes it grow in height.
    found = textures(levels, 0.75) + textures(
        pyramid(relief(whole_nodes(surface.p), whole_nodes(surface.q))), 1.4
    )

    red = blue = 0 * levels[2]
    if surface.chroma is not None:
        red, blue = (log_chroma(brightness, whole_nodes(ratios)) for ratios in surface.chroma)
    *tones, (_, gloss_floor) = tone_terms(levels[2], red, blue)
    tones.append((halved(block_means(whole_nodes(surface.residual), 2)), gloss_floor))
    return np.log(np.dstack(found + [block_means(values, NODE // 4) + floor for values, floor in tones]))
