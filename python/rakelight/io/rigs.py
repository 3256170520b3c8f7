"""Rig files: versioned JSON that a person can read and edit. docs/formats.md describes it."""

from __future__ import annotations

import re
from typing import Any

import numpy as np

from ..data.light import Light
from ..data.rig import Rig
from ..errors import InputError, about, number
from .atomic import PathLike, as_path, write_text
from .text import read_text

FORMAT = "rakelight-rig"
VERSION = 1
_SETTINGS = ("response", "white_level", "black_level", "ambient", "pixel_size", "shape")


def save_rig(rig: Rig, path: PathLike) -> None:
    import json

    lamps: list[dict[str, Any]] = [
        {"tilt": round(each.tilt, 4), "slant": round(each.slant, 4)} for each in rig.lights
    ]
    for key, values in ("gain", rig.gains), ("flat_field", rig.flat_field):
        for lamp, value in zip(lamps, () if values is None else values, strict=False):
            lamp[key] = np.maximum(np.round(np.asarray(value, float), 5), 1e-5).tolist()
    settings = {name: getattr(rig, name) for name in _SETTINGS}
    text = json.dumps({"format": FORMAT, "version": VERSION, **settings, "lamps": lamps}, indent=2)
    write_text(
        path, re.sub(r"\[[^][{}]*\]", lambda row: " ".join(row[0].split()), text) + "\n"
    )  # a row a line


def load_rig(path: PathLike) -> Rig:
    """Reads the file that `rakelight calibrate` or `save_rig` wrote."""
    import json

    with about(path):
        text = read_text(as_path(path))
        try:
            return _parsed(json.loads(text))
        except json.JSONDecodeError as error:
            raise InputError(
                f"line {error.lineno}: {error.msg}; a rig is a JSON file from calibrate"
            ) from None
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
            raise InputError(
                f"is not a whole rig ({error!r:.80}); each lamp needs its tilt and slant"
            ) from None


def _parsed(entries: dict[str, Any]) -> Rig:
    if entries.get("format") != FORMAT:
        raise InputError(f'is not a rig: it lacks "format": "{FORMAT}"')
    if entries.get("version") != VERSION:
        raise InputError(
            f"the rig has format version {entries.get('version')!r}; upgrade rakelight to open it"
        )
    lamps = entries["lamps"]
    # A misspelt key would silently drop a correction.
    unknown = set(entries) - {"format", "version", "lamps", *_SETTINGS}
    if unknown := unknown | {key for lamp in lamps for key in lamp} - {"tilt", "slant", "gain", "flat_field"}:
        raise InputError(f"has the unknown key {min(unknown)!r}; correct or remove it")

    def given(key: str) -> bool:
        return any(lamp.get(key) is not None for lamp in lamps)

    return Rig(
        tuple(Light(lamp["tilt"], lamp["slant"]) for lamp in lamps),
        gains=tuple(number("a gain", lamp.get("gain", 1)) for lamp in lamps) if given("gain") else None,
        flat_field=np.array([lamp["flat_field"] for lamp in lamps], float) if given("flat_field") else None,
        **{name: entries[name] for name in _SETTINGS if entries.get(name) is not None},
    )


def as_rig(rig: Rig | PathLike | None) -> Rig | None:
    return rig if rig is None or isinstance(rig, Rig) else load_rig(rig)
