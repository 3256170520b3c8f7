"""The maps of a comparison, side by side."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .. import pictures
from ..arrays import Bytes
from .comparison import Comparison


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
