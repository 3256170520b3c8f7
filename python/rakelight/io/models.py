"""Model files: a versioned `.npz` without pickles. docs/formats.md describes it."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import Any

import numpy as np

from .. import limits
from ..arrays import RESPONSES, Array, Floats, Realigned, packed, real
from ..errors import InputError, about, choice
from ..light import as_lights
from ..specimens import LONGEST
from ..surface import Surface
from .atomic import PathLike, as_path, replacing

FORMAT = "rakelight-model"
VERSION = 1


@dataclass(frozen=True)
class SavedClass(Realigned):
    name: str
    crops: list[Surface]
    responses: list[str]
    statistics: Floats | None


@dataclass(frozen=True)
class SavedModel:
    task: str
    method: str
    options: dict[str, Any]
    feature_set: str
    classes: list[SavedClass]


def write_model(path: PathLike, model: SavedModel) -> None:
    import json

    arrays: dict[str, Any] = {}
    classes = []
    for k, each in enumerate(model.classes):
        crops = [{"lights": [[light.tilt, light.slant] for light in crop.lights]} for crop in each.crops]
        classes.append({"name": each.name, "responses": each.responses, "crops": crops})
        if each.statistics is not None:
            arrays[f"class{k}.statistics"] = each.statistics
        for j, crop in enumerate(each.crops):
            fields = zip(("p", "q", "albedo", "mask"), crop._fields, strict=True)
            arrays |= {f"class{k}.crop{j}.{name}": field for name, field in fields if field is not None}
    header = {"format": FORMAT, "version": VERSION, **vars(model), "classes": classes}
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, header=np.frombuffer(json.dumps(header).encode(), np.uint8), **arrays)
        file.flush()
        os.fsync(file.fileno())


def read_model(path: PathLike) -> SavedModel:
    with about(path), as_path(path).open("rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                assert archive.zip
                limits.check_memory(2 * sum(entry.file_size for entry in archive.zip.infolist()), "the model")
                return _parsed(archive)
        except InputError:
            raise
        except Exception as error:  # zipfile, NumPy and json each have their own ways to fail
            raise InputError(
                f"not a rakelight model, or a damaged one ({error!r:.120}); copy or train it again"
            ) from None


def _parsed(archive: Any) -> SavedModel:
    import json

    header = json.loads(archive["header"].tobytes())
    choice("the format", header["format"], [FORMAT])
    if header["version"] != VERSION:
        raise InputError(f"the model has format version {header['version']!r}; upgrade rakelight to open it")
    classes = [_parsed_class(archive, f"class{k}", each) for k, each in enumerate(header["classes"])]
    if not 0 < len({each.name for each in classes}) == len(classes) <= limits.CLASSES:
        raise ValueError("no classes, too many, or two of one name")
    options = dict(header["options"])
    return SavedModel(
        str(header["task"]), str(header["method"]), options, str(header["feature_set"]), classes
    )


def _parsed_class(archive: Any, prefix: str, header: dict[str, Any]) -> SavedClass:
    def array(name: str) -> Array:
        return archive[f"{prefix}.{name}"]

    def optional(name: str) -> Array | None:
        return array(name) if f"{prefix}.{name}" in archive else None

    crops = []
    for j, entry in enumerate(header["crops"]):
        p, q, albedo = (array(f"crop{j}.{name}") for name in ("p", "q", "albedo"))
        crop = Surface(p, q, albedo, optional(f"crop{j}.mask"))
        crop.lights = as_lights(entry["lights"])
        crops.append(crop)
    if not crops or max(max(crop.shape) for crop in crops) > LONGEST or not isinstance(header["name"], str):
        raise ValueError("a class without a name, or without crops of a sound size")
    responses = [choice("a response", response, RESPONSES) for response in header["responses"]]
    statistics = optional("statistics")
    statistics = None if statistics is None else packed(real(statistics, "the statistics", 1))
    return SavedClass(header["name"], crops, responses, statistics)
