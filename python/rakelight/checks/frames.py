"""Checks of the photographs against one another: duplicates, and a sample that moved."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from .evidence import Evidence
from .findings import Finding, leaving_out, listed, names_of

_OTHER_LIGHT = np.cos(np.radians(3))
_NEAR_LIGHT = np.cos(np.radians(30))
_SIDE = 192
_FARTHEST = 40
"""Pixels of a shift that is looked for."""


def duplicates(evidence: Evidence) -> Finding:
    """Two photographs under different lights that differ far less than others as far apart do."""
    products, count = evidence.products, len(evidence.vectors)
    first, second = np.triu_indices(count, 1)
    unit = evidence.vectors / np.linalg.norm(evidence.vectors, axis=1, keepdims=True)
    apart = np.linalg.norm(unit[first] - unit[second], axis=1)
    energy = products[first, first] + products[second, second]
    rate = np.sqrt(np.maximum(1 - 2 * products[first, second] / (energy + 1e-60), 0)) / np.clip(
        apart, 1e-3, 0.7
    )
    level = evidence.brightness
    alike = abs(level[first] - level[second]) <= 0.03 * level[first]
    same = alike & (rate < 0.12 * np.median(rate)) & ((unit[first] * unit[second]).sum(1) < _OTHER_LIGHT)
    # Where most are copies the median fails, and exact ones need no comparison.
    same |= (
        alike
        & (rate * apart < 1e-4)
        & (apart > 0.05)
        & (products[first, first] > 1e-9 * level[first] ** 2)
        & (level[first] == level[second])
    )
    if not same.any():
        return Finding("duplicates", "ok", "no two photographs are the same")
    names = names_of(evidence.window, sorted({*first[same], *second[same]}))
    return Finding(
        "duplicates",
        "fault",
        f"duplicates: {listed(names)} show the same picture, and their lights differ",
        f"photograph them again, or use {leaving_out(names)}",
        names,
        # Which of a pair is the true one is not certain, so both go.
        leave_out=count - len(names) >= 4,
    )


def _shift(seen: Array, expected: Array) -> float:
    """How many pixels apart two spectra's images lie; 0 unless they match clearly better there."""
    scale = float(np.linalg.norm(seen)) * float(np.linalg.norm(expected))
    if not scale > 1e-25:
        return 0.0
    match = np.fft.irfft2(seen * expected.conj())
    match *= match.size / 2 / scale
    reach = [np.r_[0 : min(_FARTHEST, n // 4) + 1, -min(_FARTHEST, n // 4) : 0] for n in match.shape]
    near = match[np.ix_(*reach)]
    row, column = np.unravel_index(near.argmax(), near.shape)
    distance = float(np.hypot(reach[0][row], reach[1][column]))
    return distance if distance > 1.5 and near.max() > max(0.35, near[0, 0] + 0.25) else 0.0


def movement(evidence: Evidence) -> Finding:
    """Each photograph is matched with what the others predict for it, and with its nearest neighbours."""
    count, vectors = len(evidence.vectors), evidence.vectors
    rows, columns = (
        slice(max(n - _SIDE, 0) // 2, max(n - _SIDE, 0) // 2 + min(n, _SIDE) // 2 * 2)
        for n in evidence.window.shape
    )
    detail = evidence.detail[:, rows, columns]
    if count == 3 or min(detail.shape[1:]) < 16:
        return Finding(
            "movement", "unknown", "three photographs, or tiny ones, cannot show that the sample moved"
        )
    spectra = np.fft.rfft2(detail * np.outer(*map(np.hanning, detail.shape[1:])).astype(np.float32))
    hat = vectors @ np.linalg.pinv(vectors)
    np.fill_diagonal(hat, 0)
    predictions = np.tensordot(hat, spectra, 1)
    shifts = np.array([_shift(seen, expected) for seen, expected in zip(spectra, predictions, strict=True)])
    # Where half the photographs moved, the prediction is a blend of both places, and only neighbours tell.
    nearness = vectors @ vectors.T - 9 * np.eye(count)
    pairs = {
        (min(k, j), max(k, j))
        for k in range(count)
        for j in np.argsort(-nearness[k])[:3]
        if nearness[k, j] > _NEAR_LIGHT
    }
    jumps = (
        []
        if shifts.any()
        else [(shift, *pair) for pair in sorted(pairs) if (shift := _shift(*spectra[list(pair)])) > 2.5]
    )
    if len(jumps) > 2:
        size, names = jumps[0][0], names_of(evidence.window, jumps[0][1:])
        message = f"the sample moved by {size:.0f} pixels between {names[0]} and {names[1]}"
    elif shifts.any():
        names = names_of(evidence.window, np.flatnonzero(shifts))
        message = f"the sample moved by up to {shifts.max():.0f} pixels in {listed(names)}"
    else:
        return Finding("movement", "ok", "the photographs are in register")
    few = shifts.any() and len(names) <= count // 8
    remedy = "fix the sample and the camera, and photograph again" + f", or use {leaving_out(names)}" * bool(
        few
    )
    return Finding("movement", "fault", message, remedy, names, leave_out=bool(few))
