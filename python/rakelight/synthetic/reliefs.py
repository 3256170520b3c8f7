"""Square, periodic height maps of four families. Sizes are in pixels; the depth is set later."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from ..arrays import Array


def _filtered_noise(rng: Generator, side: int, amplitude: Callable[[Array, Array], Array]) -> Array:
    """Unit-variance noise with the given spectrum over (x, y) frequencies."""
    gain = amplitude(np.fft.rfftfreq(side).astype("f4"), np.fft.fftfreq(side).astype("f4")[:, None])
    bins = rng.standard_normal((*gain.shape, 2), np.float32).view(np.complex64)[..., 0] * gain
    bins[0, 0] = 0
    field = np.fft.irfft2(bins, (side, side))
    return field / max(field.std(), 1e-30)


def clouds(rng: Generator, side: int, width: float, length: float | None = None) -> Array:
    """Smooth noise, correlated over `width` along x and `length` along y."""
    tall = length or width
    return _filtered_noise(
        rng, side, lambda u, v: np.exp(-np.minimum(20 * ((u * width) ** 2 + (v * tall) ** 2), 30))
    )


def fractal(rng: Generator, side: int, roll_off: float, longest: float, grain: float = 1) -> Array:
    """Power falls as frequency to the `roll_off`, from wavelength `longest`; `grain` draws it out along y."""
    return _filtered_noise(
        rng, side, lambda u, v: (1 + longest**2 * (u**2 + (grain * v) ** 2)) ** (-roll_off / 4)
    )


def crumbs(rng: Generator, side: int, size: float, cover: float, sign: int = 1) -> Array:
    """Specks on a rough ground, or pits in it."""
    field = clouds(rng, side, size)
    return sign * np.logaddexp(0, 6 * (field - np.quantile(field, 1 - cover))) / 6 + 0.3 * fractal(
        rng, side, 3.6, 50
    )


def creases(rng: Generator, side: int, width: float, length: float | None = None) -> Array:
    """Cushions between sharp valleys, as in leather or bark."""
    return np.tanh(abs(clouds(rng, side, width, length))) + 0.1 * fractal(rng, side, 3.2, 25)


def terraces(rng: Generator, side: int, width: float, length: float | None = None) -> Array:
    """Two levels with steep steps between them, as in embossed paper."""
    field = clouds(rng, side, width, length)
    return field / np.sqrt(field**2 + 0.12) + 0.07 * fractal(rng, side, 3.2, 25)


def _turns(rng: Generator, side: int, pitch: float, drift: float, even: int = 1) -> Array:
    """A count of periods along x, which drifts from straight by about `drift` of a period."""
    periods = even * max(round(side / pitch / even), 1)
    steady = np.arange(side, dtype="f4") * (periods / side) + rng.random()
    return steady + drift * clouds(rng, side, pitch, 2 * pitch)


def waves(rng: Generator, side: int, pitch: float, drift: float, lean: float = 0) -> Array:
    """Ridges along y. `lean` makes one flank steeper, as wind does to sand."""
    angle = 2 * np.pi * _turns(rng, side, pitch, drift)
    return np.cos(angle + lean * np.cos(angle)) + 0.1 * fractal(rng, side, 3.2, 25)


def cloth(rng: Generator, side: int, warp: float, weft: float, floats: int = 1) -> Array:
    """Round threads that pass over `floats` others and under as many."""
    across, down = _turns(rng, side, warp, 0.06, 2 * floats), _turns(rng, side, weft, 0.06, 2 * floats).T
    lengthwise = abs(np.sin(np.pi * across)) + 0.5 * np.sin(np.pi * (down + np.floor(across)) / floats)
    crosswise = abs(np.sin(np.pi * down)) - 0.5 * np.sin(np.pi * (across + np.floor(down)) / floats)
    return np.maximum(lengthwise, crosswise) + 0.06 * fractal(rng, side, 2.6, 12)


def heap(rng: Generator, side: int, length: float, width: float, scatter: float = 90) -> Array:
    """Layers of rounded grains, turned from the y axis by up to `scatter` degrees."""
    span = width + (length - width) * np.sin(np.radians(scatter))
    height, cover = np.zeros((side, side), np.float32), 0.0
    while cover < 3.2:
        # A layer has one grain in each cell of a grid. Grids of many pitches leave no period in the heap.
        rows, cols = (max(int(side / size / rng.uniform(1.15, 2.2)), 1) for size in (length, span))
        tall, wide = side // rows, side // cols
        angle, scale, lift, dy, dx = rng.uniform(-1, 1, (5, rows, 1, cols, 1)).astype("f4")
        angle, scale = angle * np.float32(np.radians(scatter)), 2 / (0.9 + 0.12 * scale)
        down = (np.arange(tall, dtype="f4") - tall / 2)[:, None, None] + dy * float(tall - length) / 2
        right = np.arange(wide, dtype="f4") - wide / 2 + dx * float(wide - span) / 2
        along = down * (np.cos(angle) * scale / length) + right * (np.sin(angle) * scale / length)
        across = right * (np.cos(angle) * scale / width) - down * (np.sin(angle) * scale / width)
        room = 1 - along**2 - across**2
        top = (np.sqrt(np.maximum(room, 0)) + 0.55 + 0.55 * lift) * (room > 0)
        layer = np.pad(top.reshape(rows * tall, cols * wide), [(0, side % rows), (0, side % cols)])
        np.maximum(height, np.roll(layer, tuple(rng.integers(side, size=2)), (0, 1)), out=height)
        cover += length * width / (tall * wide)
    return height


def courses(rng: Generator, side: int, length: float, height: float, joint: float, lap: float = 0) -> Array:
    """Rows of blocks with joints between them, as in a wall. With `lap` they overlap, as shingles do."""
    across, down = _turns(rng, side, length, 0.02), _turns(rng, side, height, 0.02, 2).T
    across = across + 0.5 * np.floor(down)
    inset = np.minimum(length * (0.5 - abs(across % 1 - 0.5)), height * (0.5 - abs(down % 1 - 0.5)))
    lifts = rng.normal(0, 0.2, (round(side / height / 2) * 2 or 2, round(side / length) or 1))
    lift = lifts[np.floor(down).astype(int) % len(lifts), np.floor(across).astype(int) % lifts.shape[1]]
    return np.minimum(inset / joint, 1) * (1 + lift) + lap * (down % 1) + 0.12 * fractal(rng, side, 3, 30)


def flakes(rng: Generator, side: int, size: float, layers: float) -> Array:
    """Wide, leaning faces with steps between them, as on split stone."""
    field = layers * fractal(rng, side, 4, size)
    return 0.5 * np.floor(field) + 0.5 * field + 0.25 * fractal(rng, side, 3.2, 20)
