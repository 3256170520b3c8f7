"""What an inspector knows, as the header and the arrays of a model's file."""

from __future__ import annotations

import zlib
from collections.abc import Sequence
from dataclasses import asdict
from functools import cache
from importlib import resources
from typing import Any

import numpy as np

from ... import _core
from ...arrays import Array, Floats, finite_plane, packed
from ...data.acquisition import Acquisition
from ...io.archives import Archive
from .faults import Condition, FaultFinder
from .fields import LEVELS, Fields
from .learning import Crops, Knowledge, cross_validate
from .limit import HeldOut
from .scorer import Scorer
from .template import Template


@cache
def cache_key() -> str:
    """It follows from the core's channels and from the code that scales them."""
    code = resources.files(__package__).joinpath("scorer.py").read_text(encoding="utf-8")
    return f"{_core.Detector.cache_key()} {zlib.crc32(code.encode()):08x}"


def as_archive(known: Knowledge) -> Archive:
    header = {
        "acquisition": asdict(known.acquisition),
        "relief": known.scorer.relief,
        "crops": [[k, len(each)] for k, each in known.crops.items()],
        "least_match": known.template.least_match if known.template else None,
        "conditions": [asdict(each) for each in known.faults.good],
        "parts": known.part_count,
        "strays": known.strays,
        "feature_set": cache_key(),
        "held_out_areas": [each.area for each in known.held_out],
    }
    arrays: dict[str, Array] = {"covariances": known.scorer.covariances}
    arrays |= {f"scaling{level}": each for level, each in enumerate(known.scorer.scalings)}
    arrays |= {f"held_out{k}": each.peaks for k, each in enumerate(known.held_out)}
    for k, each in known.crops.items():
        for j, crop in enumerate(each):
            arrays |= _field_arrays(f"part{k}.crop{j}", crop)
    if known.template:
        arrays |= _field_arrays("template", known.template.mean)
        arrays["template.trust"] = np.array(known.template.trust)
    return Archive(header, arrays)


def _field_arrays(name: str, fields: Fields) -> dict[str, Array]:
    planes = {name: np.array(fields.planes)}
    return planes if fields.cover is None else planes | {f"{name}.cover": fields.cover > 0}


def from_archive(archive: Archive) -> Knowledge:
    header, relief = archive.header, bool(archive.header["relief"])
    crops = {
        int(k): [_fields(archive, f"part{k}.crop{j}", relief) for j in range(count)]
        for k, count in header["crops"]
    }
    template = None
    if "template" in archive.arrays:
        mean, trust = _fields(archive, "template", relief), _planes(archive, "template.trust")
        template = Template(mean, trust, float(header["least_match"]))
    scorer, held_out = (
        _cached(archive, crops) if header["feature_set"] == cache_key() else _learnt_again(crops)
    )
    return Knowledge(
        Acquisition(**header["acquisition"]),
        crops,
        template,
        FaultFinder([Condition(**each) for each in header["conditions"]]),
        int(header["parts"]),
        tuple(map(int, header["strays"])),
        scorer,
        tuple(held_out),
    )


def _planes(archive: Archive, name: str) -> tuple[Floats, ...]:
    return tuple(finite_plane(plane, f"the model's {name}") for plane in archive.array(name))


def _fields(archive: Archive, name: str, relief: bool) -> Fields:
    cover = archive.optional(f"{name}.cover")
    return Fields(_planes(archive, name), relief, None if cover is None else packed(cover))


def _finite(archive: Archive, name: str, dtype: Any = np.float32) -> Array:
    """A NaN in a scaling would let every part pass."""
    return packed(np.asarray_chkfinite(archive.array(name)), dtype)


def _cached(archive: Archive, crops: Crops) -> tuple[Scorer, Sequence[HeldOut]]:
    first = next(iter(crops.values()))[0]
    scalings = tuple(_finite(archive, f"scaling{level}") for level in range(LEVELS))
    scorer = Scorer(_finite(archive, "covariances", np.float64), first.relief, bool(first.chroma), scalings)
    areas = enumerate(archive.header["held_out_areas"])
    return scorer, [HeldOut(_finite(archive, f"held_out{k}"), float(area)) for k, area in areas]


def _learnt_again(crops: Crops) -> tuple[Scorer, Sequence[HeldOut]]:
    scorer, _, held_out = cross_validate(crops)
    return scorer, [held_out[k] for k in crops]
