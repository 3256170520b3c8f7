"""Rig files: versioned JSON that a person can read and edit. docs/formats.md describes it."""

from __future__ import annotations

import json
import re
from typing import Any, TypeGuard

import numpy as np

from ..data.light import Light
from ..data.rig import Rig
from ..errors import InputError, about, instance, number
from .atomic import PathLike, as_path, write_text
from .lights import lights_of, read_light_rows
from .matching import file_name
from .text import natural_key, read_text

FORMAT = "rakelight-rig"
VERSION = 2
"""Version 1 is the same without distances."""
_LAMP_KEYS = ("tilt", "slant", "distance", "gain", "flat_field")
_SETTINGS = ("response", "white_level", "black_level", "ambient", "pixel_size", "shape")


def save_rig(rig: Rig, path: PathLike) -> None:
    """Writes a rig as JSON that a person can read and edit.

    Args:
        rig: From `calibrate`, or made by hand.
        path: Such as "rig.json".

    Example:
        >>> save_rig(Rig([(0, 45), (120, 45), (240, 45)], response="linear"), "rig.json")
    """
    instance("the rig", rig, Rig)
    lamps: list[dict[str, Any]] = [
        {"tilt": round(each.tilt, 4), "slant": round(each.slant, 4)} for each in rig.lights
    ]
    for lamp, light in zip(lamps, rig.lights, strict=True):
        if light.distance is not None:
            lamp["distance"] = float(f"{light.distance:.6g}")
    for key, values in ("gain", rig.gains), ("flat_field", rig.flat_field):
        for lamp, value in zip(lamps, () if values is None else values, strict=False):
            lamp[key] = np.maximum(np.round(np.asarray(value, float), 5), 1e-5).tolist()
    settings = {name: getattr(rig, name) for name in _SETTINGS}
    text = json.dumps({"format": FORMAT, "version": VERSION, **settings, "lamps": lamps}, indent=2)
    row_on_one_line = re.sub(r"\[[^][{}]*\]", lambda row: " ".join(row[0].split()), text)
    write_text(path, row_on_one_line + "\n")


def load_rig(path: PathLike) -> Rig:
    """Reads the file that `rakelight calibrate` or `save_rig` wrote.

    Args:
        path: A rig file of this release or an earlier one.

    Example:
        >>> save_rig(Rig([(0, 45), (120, 45), (240, 45)], pixel_size=0.05), "rig.json")
        >>> load_rig("rig.json").pixel_size
        0.05
    """
    with about(path):
        text = read_text(as_path(path))
        try:
            return _parsed(json.loads(text, object_pairs_hook=_without_repeats))
        except json.JSONDecodeError as error:
            raise InputError(
                f"line {error.lineno}: {error.msg}; a rig is a JSON file from calibrate, "
                "and a light list is read by load_lights"
            ) from None
        except InputError:
            raise
        except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
            raise InputError(
                f"is not a whole rig ({error!r:.80}); each lamp needs its tilt and slant"
            ) from None


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    entries: dict[str, Any] = {}
    for key, value in pairs:
        if key in entries and entries[key] != value:
            raise InputError(f"gives the key {key!r:.40} two values; keep one")
        entries[key] = value
    return entries


def _parsed(entries: dict[str, Any]) -> Rig:
    if entries.get("format") != FORMAT:
        raise InputError(f'is not a rig: it lacks "format": "{FORMAT}"')
    if entries.get("version") not in (1, VERSION, "1", str(VERSION)):
        raise InputError(
            f"the rig has format version {entries.get('version')!r}; upgrade rakelight to open it"
        )
    lamps = entries["lamps"]
    # A misspelt key would silently drop a correction.
    unknown = set(entries) - {"format", "version", "lamps", *_SETTINGS}
    if unknown := unknown | {key for lamp in lamps for key in lamp} - set(_LAMP_KEYS):
        raise InputError(f"has the unknown key {min(unknown)!r}; correct or remove it")

    def given(key: str) -> bool:
        return any(lamp.get(key) is not None for lamp in lamps)

    return Rig(
        tuple(Light(lamp["tilt"], lamp["slant"], lamp.get("distance")) for lamp in lamps),
        gains=tuple(number("a gain", lamp.get("gain", 1)) for lamp in lamps) if given("gain") else None,
        flat_field=np.array([lamp["flat_field"] for lamp in lamps], float) if given("flat_field") else None,
        **{name: entries[name] for name in _SETTINGS if entries.get(name) is not None},
    )


def names_a_light_list(rig: Rig | PathLike | None) -> TypeGuard[PathLike]:
    """Whether what was given as the rig is a file of lights, and not JSON."""
    if rig is None or isinstance(rig, Rig):
        return False
    with about(rig):
        path = as_path(rig)
        return path.suffix.casefold() != ".json" and not read_text(path).lstrip().startswith("{")


def rig_of_light_list(path: PathLike) -> Rig:
    """Its lamps are in the order of their photographs' names."""
    rows = sorted(read_light_rows(path), key=lambda row: natural_key(file_name(row.name or "")))
    return Rig(tuple(lights_of(rows, path)))


def as_rig(rig: Rig | PathLike | None) -> Rig | None:
    """From a rig, a rig file or a light list."""
    if rig is None or isinstance(rig, Rig):
        return rig
    return rig_of_light_list(rig) if names_a_light_list(rig) else load_rig(rig)
