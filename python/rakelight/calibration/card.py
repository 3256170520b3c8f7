"""Lamp gains and distances, a flat field and ambient light from photographs of a white card."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from .. import _core
from ..arrays import Floats
from ..data.capture import Capture
from ..data.rig import Rig
from ..errors import InputError
from .distances import lamp_distances

_NODES = 24
"""Along the longer side of the flat field."""
_SAMPLED = 3000
_MOST_CLIPPED = 0.02
_LOWEST_COSINE = 0.05
"""A lamp on the horizon still lights a real card a little."""
_DEAD = 0.05
"""Of the brightest lamp."""


def measure_card(rig: Rig, card: Capture, dark: Floats | None) -> Rig:
    """A matte card's brightness is the slant's cosine; the rest is the lamp. `dark` shows it unlit."""
    clipped = np.isnan(card.sample(_SAMPLED)).mean(1)
    if clipped.max() > _MOST_CLIPPED:
        raise InputError(
            f"{card.names[clipped.argmax()]} is {clipped.max():.0%} saturated; shorten the exposure"
        )
    if dark is not None and dark.shape != card.shape:
        raise InputError(
            f"the dark frame has shape {dark.shape}, and the card's photographs have {card.shape}"
        )
    lamps = card if dark is None else card.replace(stack=replace(card.stack, dark=dark))
    strength = np.nanmean(lamps.sample(_SAMPLED), 1) / np.maximum(card.vectors[:, 2], _LOWEST_COSINE)
    if not strength.min() > _DEAD * strength.max():
        raise InputError(f"{card.names[strength.argmin()]} has next to no light; mend that lamp")
    trend = _core.lighting_trend(lamps.stack.for_core, card.mask, _NODES)
    means = trend.mean((1, 2))
    gains = means / np.maximum(card.vectors[:, 2], _LOWEST_COSINE)
    level = float(np.median(gains))
    room = (
        0.0 if lamps.stack.dark is None else max(float(lamps.stack.dark.mean()) - rig.black_level, 0) / level
    )
    lights = rig.lights
    if rig.pixel_size and not any(light.distance for light in lights):
        found = lamp_distances(trend, lights, card.shape, rig.pixel_size)
        lights = tuple(replace(light, distance=each) for light, each in zip(lights, found, strict=True))
    return replace(
        rig,
        lights=lights,
        gains=tuple((gains / level).tolist()),
        flat_field=trend / means[:, None, None],
        shape=card.shape,
        ambient=room,
    )
