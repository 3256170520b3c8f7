"""A model of classes as an archive. docs/models.md describes the entries."""

from __future__ import annotations

from dataclasses import asdict, astuple, dataclass
from typing import Any

import numpy as np

from .. import limits
from ..arrays import Array, Floats, finite_plane, mask_of, packed, real
from ..data.acquisition import Acquisition
from ..data.gloss import Gloss
from ..data.light import Light
from ..data.specimen import Specimen
from ..data.surface import Surface
from ..errors import positive
from .archives import Archive

LONGEST_CROP = 512
_SHARED = "statistics."
_GLOSS = ("strength", "roughness", "indirect")


@dataclass(frozen=True)
class SavedClass:
    name: str
    specimens: list[Specimen]
    statistics: Floats | None
    """A cache of what was learnt from this class alone."""


@dataclass(frozen=True)
class SavedModel:
    task: str
    method: str
    options: dict[str, Any]
    feature_set: str
    """The key of the caches."""
    classes: list[SavedClass]
    statistics: dict[str, Floats]
    """Named caches of what was learnt from all the classes together."""


def as_archive(model: SavedModel) -> Archive:
    arrays: dict[str, Array | None] = {f"{_SHARED}{name}": each for name, each in model.statistics.items()}
    classes = []
    for k, each in enumerate(model.classes):
        classes.append({"name": each.name, "crops": list(map(_description, each.specimens))})
        arrays[f"class{k}.statistics"] = each.statistics
        for j, specimen in enumerate(each.specimens):
            arrays |= {f"class{k}.crop{j}.{name}": plane for name, plane in _planes(specimen).items()}
    header = {name: getattr(model, name) for name in ("task", "method", "options", "feature_set")}
    present = {name: array for name, array in arrays.items() if array is not None}
    return Archive({**header, "classes": classes}, present)


def _description(specimen: Specimen) -> dict[str, Any]:
    return {
        "acquisition": asdict(specimen.acquisition),
        "lights": list(map(astuple, specimen.surface.lights if specimen.surface else ())),
        "photograph_lights": list(map(astuple, specimen.lights)),
        "white": specimen.white,
        "painted": specimen.painted,
    }


def _planes(specimen: Specimen) -> dict[str, Array | None]:
    planes: dict[str, Array | None] = {
        "chroma": specimen.chroma,
        "photographs": specimen.photographs,
        "mask": specimen.mask,
    }
    if surface := specimen.surface:
        planes |= {"p": surface.p, "q": surface.q, "albedo": surface.albedo, "residual": surface.fit_residual}
        planes |= dict(zip(_GLOSS, surface.gloss_for_core or (), strict=False))
    return planes


def from_archive(archive: Archive) -> SavedModel:
    header = archive.header
    classes = [_parsed_class(archive, f"class{k}", each) for k, each in enumerate(header["classes"])]
    if not len({each.name for each in classes}) == len(classes) <= limits.CLASSES:
        raise ValueError("too many classes, or two of one name")
    names = [name for name in archive.arrays if name.startswith(_SHARED)]
    shared = {
        name.removeprefix(_SHARED): packed(real(archive.array(name), "the statistics", 1)) for name in names
    }
    task, method, feature_set = (str(header[name]) for name in ("task", "method", "feature_set"))
    return SavedModel(task, method, dict(header["options"]), feature_set, classes, shared)


def _cache(archive: Archive, name: str) -> Floats | None:
    values = archive.optional(name)
    return None if values is None else packed(real(values, "the statistics", 1))


def _parsed_class(archive: Archive, prefix: str, header: dict[str, Any]) -> SavedClass:
    crops = _from_format_1(header) if "responses" in header else header["crops"]
    specimens = [_parsed_specimen(archive, f"{prefix}.crop{j}", each) for j, each in enumerate(crops)]
    if not specimens or not isinstance(header["name"], str):
        raise ValueError("a class without a name, or without crops")
    return SavedClass(header["name"], specimens, _cache(archive, f"{prefix}.statistics"))


def _from_format_1(header: dict[str, Any]) -> list[dict[str, Any]]:
    """Format 1 has no photographs, and knows only the response of each capture, whose crops are in order."""
    crops, responses = header["crops"], header["responses"] or ["linear"]
    return [
        {
            **crop,
            "photograph_lights": [],
            "acquisition": {"response": responses[j * len(responses) // len(crops)]},
        }
        for j, crop in enumerate(crops)
    ]


def _parsed_specimen(archive: Archive, prefix: str, header: dict[str, Any]) -> Specimen:
    def plane(name: str) -> Any:
        return archive.optional(f"{prefix}.{name}")

    photographs, surface, chroma = plane("photographs"), None, plane("chroma")
    acquisition = Acquisition(**header["acquisition"])
    if (p := plane("p")) is not None:
        surface = Surface(p, archive.array(f"{prefix}.q"), archive.array(f"{prefix}.albedo"), plane("mask"))
        photographs = np.empty((0, *surface.shape), np.uint8) if photographs is None else photographs
    shape, lights = photographs.shape[1:], tuple(Light(*light) for light in header["photograph_lights"])
    sound = [
        photographs.dtype == np.uint8 and len(shape) == 2 and 0 < min(shape) <= max(shape) <= LONGEST_CROP,
        surface.shape == shape if surface else len(photographs) > 0,
        chroma is None or (chroma.shape == (2, *shape) and np.isfinite(chroma).all()),
        len(lights) in (0, len(photographs)),
    ]
    if not all(sound):
        raise ValueError("a crop whose parts do not fit together")
    chroma = None if chroma is None else packed(chroma)
    if surface:
        surface.acquisition, surface.chroma = acquisition, chroma
        surface.lights = tuple(Light(*light) for light in header["lights"])
        if plane("residual") is not None:
            surface.fit_residual = finite_plane(plane("residual"), "the residual", shape)
        if plane(_GLOSS[0]) is not None:
            surface.gloss = Gloss.unchecked(
                *(finite_plane(plane(name), "the gloss", shape) for name in _GLOSS)
            )
    mask, white = mask_of(plane("mask"), shape), positive("white", header.get("white", 1))
    return Specimen(
        acquisition, surface, photographs, lights, chroma, mask, white, bool(header.get("painted"))
    )
