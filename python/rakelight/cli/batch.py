"""The tasks of a batch, one for each file. A segmented file's record lets an interrupted batch go on."""

from __future__ import annotations

import json
import math
import zlib
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar

from .. import __version__
from ..data.light import Light
from ..errors import InputError, about
from ..io import folders
from ..io.images import load_image, read_header
from ..io.segmentations import output_paths, save_segmentation
from ..io.tables import write_json
from ..models.loading import load_model
from ..models.recognizer import Recognizer
from ..models.segmenter import Segmenter
from .reading import Reading

ModelKind = TypeVar("ModelKind", Segmenter, Recognizer)
_RECORDS = ".rakelight"
_SMALL = 8_000_000


def _state(path: Path) -> list[object]:
    with about(path):
        status = path.stat()
    return [str(path), status.st_size, status.st_mtime_ns]


@lru_cache(2)
def _cached(path: Path, _state: str) -> Segmenter | Recognizer:
    return load_model(path)


def open_model(path: Path, kind: type[ModelKind]) -> ModelKind:
    """Each process opens a model once."""
    model = _cached(path.absolute(), repr(_state(path)))
    if not isinstance(model, kind):
        raise InputError(
            f"{path}: was trained to {model.TASK}; use rakelight {model.TASK}, "
            f"or train with --task {kind.TASK}"
        )
    return model


def match_capture(model: Path, reading: Reading, path: Path) -> dict[str, Any]:
    """The record of one capture. A bad one gives a record with its error."""
    try:
        with about(path):
            match = open_model(model, Recognizer).recognize(reading.load(path))
    except InputError as error:
        return {"error": str(error)}
    ranking = [{"name": name, "confidence": chance} for name, chance in match.ranking[:5]]
    return {name: getattr(match, name) for name in ("name", "rotation", "period", "confidence")} | {
        "ranking": ranking
    }


def images_in(paths: list[Path]) -> list[Path]:
    found: list[Path] = []
    for path in paths:
        inner = folders.photograph_paths(path, relit=True) if path.is_dir() else [path]
        if not inner:
            raise InputError(f"{path}: holds no images")
        found += inner
    return list(dict.fromkeys(found))


def all_small(images: list[Path]) -> bool:
    """Small images go several at a time, since writing them takes longer than labelling."""

    def pixels(path: Path) -> int:
        try:
            return math.prod(read_header(path).shape)
        except InputError:
            return 0

    return all(pixels(path) < _SMALL for path in images)


def stems(images: list[Path]) -> list[str]:
    """Each file's stem, made longer where two would write to the same outputs."""
    names = [folders.stem(path) for path in images]
    longer = (
        lambda path: path.name,
        lambda path: f"{path.absolute().parent.name}.{folders.stem(path)}",
        lambda path: f"{path.name}.{zlib.crc32(bytes(path.absolute())):08x}",
    )
    for rename in longer:
        counts = Counter(name.casefold() for name in names)
        names = [
            rename(path) if counts[name.casefold()] > 1 else name
            for path, name in zip(images, names, strict=True)
        ]
    return names


@dataclass(frozen=True)
class Job:
    """Paths are absolute, since a worker's folder may be another."""

    model: Path
    folder: Path
    light: Light | None
    response: str
    white_level: float | None

    def __call__(self, item: tuple[Path, str]) -> dict[str, Any]:
        """The record of one image. A bad file gives a record with its error."""
        try:
            return self._segment(*item)
        except InputError as error:
            return {"error": str(error)}

    def _segment(self, path: Path, stem: str) -> dict[str, Any]:
        source = [
            __version__,
            *_state(self.model),
            *_state(path),
            repr(self.light),
            self.response,
            self.white_level,
        ]
        record_file, outputs = (
            self.folder / _RECORDS / f"{stem}.json",
            output_paths(self.folder, stem).values(),
        )
        try:
            record = json.loads(record_file.read_text("utf-8"))
            if record["source"] == source and record["outputs"] == list(map(_state, outputs)):
                return {**record["result"], "resumed": True}
        except (OSError, ValueError, KeyError, TypeError):
            pass  # not done yet
        model = open_model(self.model, Segmenter)
        image, response, white_level = load_image(path, self.response, self.white_level), "linear", None
        with about(path):
            found = model.segment(image, self.light, response=response, white_level=white_level)
        save_segmentation(found, image, response, self.folder, stem)
        result = {
            "light": vars(found.light),
            "tilt_period": found.tilt_period,
            "pixels": list(found.areas().values()),
        }
        write_json(record_file, {"source": source, "outputs": list(map(_state, outputs)), "result": result})
        return {**result, "resumed": False}
