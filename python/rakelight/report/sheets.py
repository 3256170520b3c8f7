"""One picture for each command that has something to show."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .. import pictures
from ..arrays import Array, Bytes, Mask
from ..checks import Diagnosis
from ..comparison import Comparison
from ..stereo import recover
from ..surface import Cutoff, Surface

_LONGEST = 1000
"""Larger images are thinned to about this before they are coloured."""
_BLUE, _RED, _GREY = (0, 114, 178), (230, 20, 30), (170, 170, 170)


def _thinned(values: Array) -> Array:
    step = max(max(values.shape[:2]) // _LONGEST, 1)
    return values[::step, ::step]


def _thinned_surface(surface: Surface) -> Surface:
    return Surface(*map(_thinned, (surface.p, surface.q, surface.albedo)))


def _blanked(picture: Bytes, mask: Mask | None) -> Bytes:
    return picture if mask is None else np.where(_thinned(mask)[..., None], picture, np.uint8(128))


def _relief(surface: Surface) -> Bytes:
    """Without the albedo, and stretched so that faint relief shows."""
    small = _thinned_surface(surface)
    shading = Surface(small.p, small.q).render(pictures.TOP_LEFT, "self")
    low, high = np.percentile(
        shading if surface.mask is None else shading[_thinned(surface.mask)], [0.3, 99.7]
    )
    return _blanked(np.repeat(pictures.levels(shading, low, high)[..., None], 3, -1), surface.mask)


def contact_sheet(surface: Surface, cutoff: Cutoff = "auto") -> Bytes:
    mask = None if surface.mask is None else _thinned(surface.mask)

    def signed(title: str, values: Array, unit: str) -> tuple[str, Bytes]:
        picture, reach = pictures.signed(_thinned(values), mask)
        return f"{title}, blue to red \N{PLUS-MINUS SIGN}{reach:.2g} {unit}", _blanked(picture, surface.mask)

    doubt = pictures.heat(_thinned(surface.residual), 0.2)
    doubt[~_thinned(surface.valid)] = (0, 220, 255)
    panels = [
        ("albedo", pictures.grey(_thinned(surface.albedo))),
        ("normals", pictures.levels(_thinned_surface(surface).normals, -1, 1)),
        ("relief, lit from the top left", _relief(surface)),
        signed("height", surface.height(), surface.unit),
        signed("height without its slow trend", surface.detrended_height(cutoff), surface.unit),
        ("residual, 0 to 20% of the albedo; cyan is not valid", _blanked(doubt, surface.mask)),
    ]
    return pictures.sheet(panels, 3, 520)


def diagnosis_sheet(diagnosis: Diagnosis, side: int = 480) -> Bytes:
    """The lights from above, each photograph's residual, and the relief. Named photographs are red."""
    from PIL import Image, ImageDraw

    capture, font = diagnosis.capture, pictures.font(12)
    named = {name for finding in diagnosis.findings for name in finding.photographs}
    colours = [_RED if name in named else _BLUE for name in capture.names]
    dome, bars = (Image.new("RGB", (side, side), "white") for _ in range(2))

    draw, middle, radius = ImageDraw.Draw(dome), side / 2, side / 2 - 24
    for slant in 30, 60, 90:
        reach = radius * slant / 90
        draw.ellipse((middle - reach, middle - reach, middle + reach, middle + reach), outline=_GREY)
        draw.text(
            (middle - 0.38 * reach, middle + 0.93 * reach), f"{slant}\N{DEGREE SIGN}", _GREY, font, "rt"
        )
    draw.text((side - 2, middle + 12), "+x", _GREY, font, "rm")
    draw.text((middle, 2), "+y", _GREY, font, "mt")
    for k, (light, colour) in enumerate(zip(capture.lights, colours, strict=True)):
        reach, angle = radius * light.slant / 90, np.radians(light.tilt)
        x, y = middle + reach * np.cos(angle), middle - reach * np.sin(angle)
        draw.ellipse((x - 4, y - 4, x + 4, y + 4), colour)
        if len(capture) <= 100 or colour == _RED:
            draw.text((x + 6, y - 12), str(k + 1), colour, font)

    draw, residuals = ImageDraw.Draw(bars), list(diagnosis.residuals.values())
    top, width, floor = max(*residuals, 0.02), (side - 50) / len(residuals), side - 24
    for share in 0, 0.5, 1:
        draw.line([(44, floor - share * (floor - 14)), (side, floor - share * (floor - 14))], _GREY)
        draw.text((40, floor - share * (floor - 14)), f"{share * top:.1%}", "black", font, "rm")
    for k, (residual, colour) in enumerate(zip(residuals, colours, strict=False)):
        left = 46 + k * width
        draw.rectangle((left, floor - residual / top * (floor - 14), left + 0.75 * width, floor), colour)
        if k % -(-len(residuals) // 14) == 0:
            draw.text((left + 0.4 * width, floor + 4), str(k + 1), "black", font, "mt")
    panels = [
        ("lights from above, by photograph", np.asarray(dome)),
        ("mean residual over albedo, by photograph", np.asarray(bars)),
        ("relief lit from the top left: are bumps bumps?", _relief(recover(capture))),
    ]
    return pictures.sheet(panels, 3, side)


def comparison_sheet(
    comparison: Comparison, names: Sequence[str], side: int = 340, columns: int = 3
) -> Bytes:
    """The montage under the light that is hardest for the naive classifier, and each classifier's map."""
    light, maps = comparison.hardest_light, comparison.maps
    titles = {
        "naive": "naive, trained under one light",
        "model_based": "model-based, trained on a rendering",
        "best": "best, trained under this light",
        "segmenter": "default segmenter",
    }
    panels = [
        (
            f"lamp moved to tilt {light.tilt:.0f}, slant {light.slant:.0f}",
            pictures.grey(maps["montage"] ** 2),
        ),
        ("truth", pictures.class_map(comparison.truth, len(names))),
        *(
            (
                f"{title}: {np.mean(maps[key] != comparison.truth):.1%}",
                pictures.class_map(maps[key], len(names)),
            )
            for key, title in titles.items()
            if key in maps
        ),
    ]
    rejected = [-1] * any((maps[key] < 0).any() for key in titles if key in maps)
    return pictures.with_legend(pictures.sheet(panels, columns, side), names, [*range(len(names)), *rejected])
