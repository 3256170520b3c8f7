"""The default recognizer's features of one square patch, in plain NumPy and by name."""

import numpy as np
from scipy import fft, ndimage


def centred(surface):
    p, q = (np.clip(slope, -3, 3).astype(float) for slope in (surface.p, surface.q))
    return p - p.mean(), q - q.mean(), surface.albedo / surface.albedo.mean(dtype=float) - 1


def band_features(fields):
    side = len(fields[0])
    radius = np.hypot(*(np.indices((side, side)) + 0.5 - side / 2)) / (side / 2)
    window = np.sin(np.pi / 2 * np.clip((1.03 - radius) / 0.3, 0, 1)) ** 2
    p, q, albedo = (abs(fft.fft2(field * window)) ** 2 / (window**2).sum() for field in fields)
    gradient = p + q

    frequency = fft.fftfreq(side) - 1j * fft.fftfreq(side)[:, None]
    direction = np.radians(np.round(np.angle(frequency, deg=True)))
    centres = np.geomspace(1 / 48, 0.28, 10)
    place = np.log(np.maximum(abs(frequency), centres[0]) / centres[0]) / np.log(centres[1] / centres[0])
    tents = [np.maximum(1 - abs(place - band), 0) * (frequency != 0) for band in range(10)]
    tents = [0, *(tent / tent.sum() for tent in tents), 0]
    for band in range(10):
        weight = tents[band + 1] + 0.04 * (tents[band] + tents[band + 2])
        power = (weight * gradient).sum() + 0.004**2
        yield f"gradient level, band {band}", np.log(power) / 2
        yield f"gradient flatness, band {band}", np.log(((weight * gradient**0.5).sum() + 0.004) / power**0.5)
        uneven = weight * (gradient - np.average(gradient, weights=weight))
        for m, name in (1, "first"), (2, "second"):
            yield f"{name} harmonic, band {band}", abs((uneven * np.exp(2j * m * direction)).sum()) / power
        yield f"albedo level, band {band}", np.log((weight * albedo).sum() + 0.008**2) / 2


def level_features(p, q, shade):
    scharr = np.outer([3, 10, 3], [-1, 0, 1]) / 32
    px, py, qx, qy = (ndimage.correlate(field, kernel) for field in (p, q) for kernel in (scharr, -scharr.T))
    rows = [y for y in range(1, len(p) - 2) if y * 0.618034 % 1 * len(p) < 100]
    slope, bend, twist, shade = (
        field[rows, 1:-1] for field in (np.hypot(p, q), px + qy, np.hypot(px - qy, py + qx), shade)
    )
    size, mean = abs(bend), np.mean
    shade_power = mean(shade**2) + 1e-5
    return {
        "slope": np.log(mean(slope)),
        "bend": np.log(mean(size)),
        "steep slopes": 2 * np.log(mean(slope**2) / mean(slope) ** 2),
        "level ground": 4 * np.log(mean(slope**0.5) ** 2 / mean(slope)),
        "sharp bends": np.log(mean(size**2) / mean(size) ** 2),
        "skew of sharp bends": mean(bend * size) / mean(size**2),
        "skew of gentle bends": 2 * mean(np.sign(bend) * size**0.5) / mean(size**0.5),
        "twist over bend": 2 * np.log(mean(twist) / mean(size)),
        "sharp twists": 2 * np.log(mean(twist**2) / mean(twist) ** 2),
        "signed bend on slopes": mean(bend * slope) / mean(size) / mean(slope),
        "bend on slopes": 2 * mean(size * slope) / mean(size) / mean(slope),
        "signed bend on twists": mean(bend * twist) / mean(size) / mean(twist),
        "bend on twists": mean(size * twist) / mean(size) / mean(twist),
        "albedo contrast": np.log(mean(abs(shade)) + 0.003),
        "albedo skew": mean(shade * abs(shade)) / shade_power,
        "albedo on bends": mean(shade * bend) / np.sqrt(shade_power * mean(bend**2)),
    }


def halved(field):
    weights = np.exp(-0.5 * (np.arange(-7.5, 8) / 2.6) ** 2)
    for axis in 0, 1:
        field = ndimage.correlate1d(field, weights / weights.sum(), axis, origin=-1)
    return field[::2, ::2]


def colour_features(chroma):
    cells = chroma[:, ::2].reshape(2, len(chroma[0]) // 8, 4, -1, 8).mean((2, 4))
    for name, logs in zip(("red", "blue"), np.log(cells + 0.05), strict=True):
        yield name, logs.mean()
        yield f"variation of {name}", np.log(logs.std() + 0.02)


def features(surface):
    fields = centred(surface)
    softened = [ndimage.gaussian_filter(field, 1.3, radius=3) for field in fields]
    found = dict(band_features(fields))
    for level, planes in enumerate([fields, softened, map(halved, softened)]):
        found |= {f"{name}, level {level}": value for name, value in level_features(*planes).items()}
    return found if surface.chroma is None else found | dict(colour_features(surface.chroma))
