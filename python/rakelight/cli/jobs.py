"""What a batch does with one item. Workers of a cluster import this file."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import intersection, mask_of
from ..data.capture import Capture
from ..data.light import Light
from ..errors import about
from ..io.inspections import defect_rows, inspection_names, mask_name, verdict_row, write_inspection
from ..io.masks import read_mask
from ..io.segmentations import output_paths, save_segmentation
from ..models.inspector import Inspector
from ..models.segmenter import Segmenter
from ..pictures import NONE_OF_THESE
from .batch import Job
from .contents import digest_of
from .models import open_model
from .reading import refuse_missing
from .records import Row

_LONGEST_OVERLAY = 4096


@dataclass(frozen=True)
class SegmentJob(Job):
    TASK = Segmenter.TASK
    light: Light | None
    mask: Path | None
    strictness: float | None
    masked_classes: tuple[str, ...]
    force: bool
    only_whole: bool = field(repr=False)
    """Whether a capture that lacks a photograph is refused. It changes no result."""

    def usual_outputs(self, folder: Path, stem: str) -> dict[str, Path]:
        return output_paths(folder, stem, self.masked_classes)

    def other_inputs(self) -> list[Path]:
        return [*super().other_inputs(), *([self.mask] if self.mask else [])]

    def work(self, path: Path, outputs: Mapping[str, Path]) -> Row:
        model = open_model(self.model, Segmenter)
        source = self.reading.specimen(self.entry(path), self.force, model.acquisitions)
        if self.only_whole and isinstance(source, Capture):
            refuse_missing(source, path)
        options: dict[str, Any] = {} if self.strictness is None else {"strictness": self.strictness}
        with about(path):
            given = mask_of(read_mask(self.mask), source.shape) if self.mask else None
            mask = intersection(source.mask, given)
            found = model.segment(source, self.light, mask=mask, **options)
            overlay = found.overlay(source, _LONGEST_OVERLAY)
        acquisition = source.acquisition
        del source  # a large photograph and its maps need not be in memory together
        save_segmentation(found, overlay, outputs)
        pixels = list(found.areas().values())
        if mask is not None:  # what lies outside has the label of "none of these", but was not looked at
            pixels[-1] -= mask.size - int(np.count_nonzero(mask))
        pixel_size = acquisition.pixel_size or model.acquisition.pixel_size
        regions = found.regions(mask)
        counts = Counter(region.label for region in regions)
        labels, names = [*range(len(found.names)), -1], [*found.names, NONE_OF_THESE]
        areas = [
            {
                "label": label,
                "class": name,
                "pixels": int(count),
                "percent": float(100 * count / sum(pixels)),
                "area_mm2": pixel_size and float(count * pixel_size**2),
                "regions": counts[label],
            }
            for label, name, count in zip(labels, names, pixels, strict=True)
        ]
        return {
            "light": found.light and vars(found.light),
            "tilt_period": found.tilt_period,
            "response": acquisition.response,
            "areas": areas,
            "rows": {"regions": [list(region) for region in regions], "pixel_size": pixel_size},
        }


@dataclass(frozen=True)
class InspectJob(Job):
    TASK = Inspector.TASK
    false_alarms: float | None
    smallest: float | None
    region: Path | None
    limit: float | None
    per_length: float | None

    def usual_outputs(self, folder: Path, stem: str) -> dict[str, Path]:
        overlay, scores = inspection_names(stem)
        return {"overlay": folder / overlay, "map": folder / scores, "mask": folder / mask_name(stem)}

    def other_inputs(self) -> list[Path]:
        return [*super().other_inputs(), *([self.region] if self.region else [])]

    def inspector(self) -> Inspector:
        """The model, with the settings that were given."""
        inspector = open_model(self.model, Inspector)
        if self.region:
            inspector = _within(inspector, self.region, digest_of(self.region))
        return inspector.with_settings(
            self.false_alarms, self.smallest, limit=self.limit, per_length=self.per_length
        )

    def work(self, path: Path, outputs: Mapping[str, Path]) -> Row:
        inspector = self.inspector()
        entry, known = self.entry(path), inspector.acquisitions
        # The inspector reads a photograph itself, in bands if it is long.
        is_file = entry.kind == "photograph"
        part = self.reading.photograph_file(path, known) if is_file else self.reading.part(entry, known)
        with about(path):
            result = inspector.inspect(part)
        write_inspection(result, outputs["overlay"], outputs["map"], outputs["mask"])
        return {
            "passed": bool(result.passed),
            "score": float(result.score),
            "fault": result.fault and result.fault.name,
            "unit": result.unit,
            "defects": [{**vars(defect), "outline": defect.outline.tolist()} for defect in result.defects],
            "rows": {"verdict": verdict_row(result), "defects": defect_rows(result)},
            "summary": str(result),
            "response": part.acquisition.response,
        }


@lru_cache(1)
def _within(inspector: Inspector, region: Path, _digest: str) -> Inspector:
    """An inspector learns again for a new region, so each process does that once."""
    return inspector.with_settings(region=read_mask(region))
