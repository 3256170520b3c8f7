"""Photographs that are turned against the rest, and tags that make viewers turn them."""

from __future__ import annotations

import numpy as np

from ..arrays import Array
from ..data.names import leaving_out, listed
from .evidence import Evidence, local_contrast, matches_better_all_over, unit_rows
from .findings import Finding

_SHOWN = {3: "turned by 180 degrees", 6: "turned clockwise", 8: "turned counter-clockwise"}
"""By the value of the Exif tag. The other values mirror."""
_SMALLEST = 32
_SIGNIFICANT = 8.0
"""Standard deviations of the correlation between unrelated noise."""
_AS_WELL = 0.5
"""Of how well the usual photographs match one another."""
_LEAST_MATCH, _UNMATCHED = 0.15, 0.35
"""A turned photograph correlates this much when turned back, and by under this share of that as it is."""


def orientation(evidence: Evidence) -> Finding:
    """Pixels are read in the sensor's order, so lights that were noted from a viewer may be turned."""
    tags = evidence.capture.orientations
    if not (names := tuple(name for name in evidence.names if name in tags)):
        return Finding("orientation", "ok", "viewers show the photographs as they are read")
    shown = " or ".join(sorted({_SHOWN.get(tags[name], "mirrored") for name in names}))
    return Finding(
        "orientation",
        "warning",
        f"an orientation tag makes viewers show {listed(names)} {shown}; they are read as stored",
        "give the lights as the sensor saw them; if they were noted from a viewer, use --turn or --flip",
        names,
    )


def turns(evidence: Evidence) -> Finding:
    """A converter that obeys those tags turns some photographs, as the camera's level sensor wavers.

    Where a sample has fine detail does not depend on the light, so that is compared.
    """
    shape, mask = evidence.capture.shape, evidence.capture.mask
    # The window must turn into itself.
    margins = [max(length - evidence.side, 0) // 2 for length in shape]
    rows, columns = (slice(margin, length - margin) for margin, length in zip(margins, shape, strict=True))
    if min(shape) < _SMALLEST or (mask is not None and not mask[rows, columns].any()):
        return Finding("turns", "unknown", "the middle of the photographs shows too little of the sample")
    same_window = (rows, columns) == evidence.spans and mask is None
    contrast = (
        evidence.contrast
        if same_window
        else local_contrast(evidence.cropped((rows, columns)).replace(mask=None))
    )
    quarters = (0, 1, 2, 3) if shape[0] == shape[1] else (0, 2)
    detail = _fine_detail(contrast)
    flat = unit_rows(detail.reshape(len(detail), -1))

    def matches(template: Array) -> Array:
        """(N, turns): of each photograph with the template, turned each way."""
        turned = [np.rot90(template.reshape(detail.shape[1:]), each).ravel() for each in quarters]
        return flat @ unit_rows(np.array(turned)).T

    # One photograph gives a first guess of each one's turn. Those that agree most often make the template.
    reference = int(np.argsort(evidence.slants)[len(evidence) // 2])
    guesses = matches(flat[reference]).argmax(1)
    usual = guesses == np.bincount(guesses).argmax()
    template = usual.astype(np.float32) @ flat
    found = matches(template)
    best = found.max(1)
    needed = max(_LEAST_MATCH, _SIGNIFICANT / np.sqrt(flat.shape[1]))
    # Turned back, it must match about as well as the others match one another.
    among_usual = np.einsum("kp,kp->k", flat[usual], unit_rows(template - flat[usual]))
    needed = max(needed, _AS_WELL * float(np.median(among_usual)))
    turned = ~usual & (best > needed) & (found[:, 0] < _UNMATCHED * best)
    # On a symmetric part a photograph from the other side looks turned too, but its shading fits as it is.
    from_usual = (evidence.design @ np.linalg.pinv(evidence.design[usual])).astype(np.float32)
    for k in np.flatnonzero(turned):
        expected = np.tensordot(from_usual[k], contrast[usual], 1)
        turned_back = np.rot90(contrast[k], -quarters[found[k].argmax()])
        turned[k] = matches_better_all_over(turned_back, contrast[k], expected)
    if usual.sum() < 2 or not (names := evidence.names_of(np.flatnonzero(turned))):
        return Finding("turns", "ok", "no photograph is turned against the others")
    if evidence.is_regular or np.median(among_usual) < _LEAST_MATCH:
        return Finding(
            "turns", "unknown", "the sample is too regular or smooth to show whether a photograph is turned"
        )
    few = len(evidence) - len(names) >= max(4, 2 * len(names))
    return Finding(
        "turns",
        "fault",
        f"turned against the other photographs: {listed(names)}",
        "convert them again with automatic rotation off" + (f", or use {leaving_out(names)}" if few else ""),
        names,
        leave_out=few,
    )


def _fine_detail(contrast: Array) -> Array:
    """The size of the contrast, less the mean of its four neighbours two pixels away."""
    size = abs(contrast)
    around = size[:, :-4, 2:-2] + size[:, 4:, 2:-2]
    around += size[:, 2:-2, :-4]
    around += size[:, 2:-2, 4:]
    around *= -0.25
    around += size[:, 2:-2, 2:-2]
    return around
