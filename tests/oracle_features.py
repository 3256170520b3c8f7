"""The default segmenter's features of a photograph, in plain NumPy. x runs right and y runs up."""

import numpy as np
from scipy import ndimage

LUMINANCE = (0.2126, 0.7152, 0.0722)
CELL, NODE = 8, 16


def block_means(plane, side):
    return plane.reshape(len(plane) // side, side, -1, side).mean((1, 3))


def filtered(plane, weights):
    return ndimage.correlate(plane, np.array(weights, float), mode="reflect")


def moved(plane, right, up):
    """The value that lies so far from each sample."""
    rows, columns = plane.shape
    return np.pad(plane, 2, "symmetric")[2 - up : 2 - up + rows, 2 + right : 2 + right + columns]


def halved(plane):
    rimmed, weights = np.pad(plane, 1, "symmetric"), np.outer([1, 3, 3, 1], [1, 3, 3, 1]) / 64
    return (np.lib.stride_tricks.sliding_window_view(rimmed, (4, 4))[::2, ::2] * weights).sum((2, 3))


def log_brightness(plane, cell):
    """Shadows are levelled by 8% of the brightness around them."""
    around = ndimage.gaussian_filter(block_means(plane, cell), 2.5, mode="reflect")
    return np.log(plane + 0.08 * ndimage.zoom(around, cell, order=1, mode="nearest", grid_mode=True))


def plus(values):
    return np.maximum(values, 0)


def texture_terms(t):
    """For each bank, its sixteen terms as (values, the power of the contrast that they grow with)."""
    gx, gy = (filtered(t, np.outer(*pair) / 4) for pair in [([1, 2, 1], [-1, 0, 1]), ([1, 0, -1], [1, 2, 1])])
    gxx, gyy = (
        filtered(t, np.outer(*pair) / 4) for pair in [([1, 2, 1], [1, -2, 1]), ([1, -2, 1], [1, 2, 1])]
    )
    gxy = filtered(t, np.outer([1, 0, -1], [-1, 0, 1]) / 4)
    g, curve = np.hypot(gx, gy), (gxx + gyy) / 2
    ux, uy = gx / g, gy / g
    along = gxx * ux**2 + 2 * gxy * ux * uy + gyy * uy**2
    across = gxx * uy**2 - 2 * gxy * ux * uy + gyy * ux**2
    twist = (gyy - gxx) * ux * uy + gxy * (ux**2 - uy**2)
    blob = np.sqrt(plus(gxx * gyy - gxy**2))

    corners = [(right, up) for right in (-1, 1) for up in (-1, 1)]
    wide_x = sum(right * moved(t, 2 * right, 2 * up) for right, up in corners) / 4
    wide_y = sum(up * moved(t, 2 * right, 2 * up) for right, up in corners) / 4
    wide_curve = sum(moved(t, 2 * right, 2 * up) for right, up in corners) / 4 - t
    wide_along, wide_across = wide_x * ux + wide_y * uy, wide_x * uy - wide_y * ux
    ring = [moved(t, right, up) for right in (-1, 0, 1) for up in (-1, 0, 1) if right or up]
    highest, lowest = np.max(ring, 0), np.min(ring, 0)
    third_x, third_y = filtered(t, [[-0.5, 1, 0, -1, 0.5]]), filtered(t, [[0.5], [-1], [0], [1], [-0.5]])
    third = third_x * ux + third_y * uy

    energy = [
        *((abs(gx * np.cos(a) + gy * np.sin(a)), 1) for a in np.radians([0, 45, 90, 135])),
        *(
            (abs(gxx * np.cos(a) ** 2 + gxy * np.sin(2 * a) + gyy * np.sin(a) ** 2), 1)
            for a in np.radians([0, 45, 90, 135])
        ),
        (abs(gxy), 1),
        (g**2, 2),
        (g**2 * (1 + ux), 2),
        (g**2 * (1 + uy), 2),
        (plus(curve) ** 2, 2),
        (plus(-curve) ** 2, 2),
        (g * plus(curve), 2),
        (g * plus(-curve), 2),
    ]
    shape = [
        (abs(along), 1),
        (plus(across), 1),
        (plus(-across), 1),
        (abs(twist), 1),
        (np.sqrt(g), 0.5),
        (np.sqrt(abs(curve)), 0.5),
        (blob * (curve > 0), 1),
        (blob * (curve <= 0), 1),
        (plus(-wide_along), 1),
        (g * plus(wide_along), 2),
        (g * plus(wide_curve), 2),
        (g * plus(-wide_curve), 2),
        (g * abs(curve) * (1 + ux), 2),
        (g * abs(curve) * (1 + uy), 2),
        (plus(-curve * wide_curve), 2),
        (g**3, 3),
    ]
    extent = [
        plus(t - highest),
        plus(lowest - t),
        plus(highest - t),
        plus(t - lowest),
        abs(filtered(t, [[1, 0, -2, 0, 1]])),
        abs(filtered(t, [[1], [0], [-2], [0], [1]])),
        abs(third_x),
        abs(third_y),
        abs(wide_across),
        abs(wide_along),
        abs(filtered(t, np.outer([1, -2, 1], [1, -2, 1]) / 4)),
        abs(wide_curve),
        plus(third),
        plus(-third),
        np.minimum(g, abs(wide_along)),
        g * (wide_curve > 0),
    ]
    return {"energy": energy, "shape": shape, "extent": [(values, 1) for values in extent]}


def tone_terms(t, red, blue):
    """Sixteen terms as (values, floor), from the logarithms of luminance and of red and blue over it."""
    detail, red_detail, blue_detail = (
        filtered(plane, np.array([[0, -1, 0], [-1, 4, -1], [0, -1, 0]]) / 4) for plane in (t, red, blue)
    )
    brighter = detail / (abs(detail) + 0.02)
    changes = red_detail, blue_detail, red_detail - blue_detail, red_detail + blue_detail
    return [
        *((np.exp(ratio), 1e-3) for ratio in (red, blue, -red, -blue, red - blue, red + blue)),
        *((abs(change), 0.01) for change in changes),
        *((plus(sign * change * brighter), 0.003) for change in changes[:2] for sign in (1, -1)),
        (np.exp(t), 0),
        (0 * t, 0.02),  # a photograph has no map of gloss
    ]


def features(image):
    """(rows, columns, features) on nodes, of a linear photograph whose sides are whole nodes."""
    image = np.asarray(image, float)
    grey = image if image.ndim == 2 else image @ LUMINANCE
    levels = [log_brightness(grey, CELL)]
    for _ in range(3):
        levels.append(halved(levels[-1]))
    terms, found = list(map(texture_terms, levels)), []
    banks = [("energy", level) for level in range(4)]
    for bank, level in banks + [(bank, level) for level in (1, 0, 2) for bank in ("shape", "extent")]:
        noise = 0.002 * 0.75**level
        found += [block_means(values, NODE >> level) + noise**power for values, power in terms[level][bank]]

    red = blue = 0 * levels[2]
    if image.ndim == 3:
        red, middle, blue = (
            log_brightness(block_means(plane, 2), CELL // 2) for plane in (image[..., 0], grey, image[..., 2])
        )
        red, blue = (halved((channel - middle).clip(-3, 3)) for channel in (red, blue))
    found += [block_means(values, NODE // 4) + floor for values, floor in tone_terms(levels[2], red, blue)]
    return np.log(np.dstack(found))
