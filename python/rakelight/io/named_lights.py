"""Lights that are written in the photographs' names: PhoTex and the Bonn database."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from ..errors import InputError
from .light_rows import LightRow, from_angles

_PHOTEX = re.compile(
    r"(?P<session>\w+)\.(?P<sample>\w+)\.(?P<rotation>\d{1,3})\.(?P<slant>\d{1,2})\.(?P<tilt>\d{1,3})"
    r"(?P<channel>_[a-z]+)?(\.[a-z]{3,4})?",
    re.I | re.A,
)
_BONN = re.compile(r"tl(?P<slant>\d{3})[ _]pl(?P<tilt>\d{3})([ _]tv(?P<view>\d{3}))?", re.I | re.A)
_WHITE_CARD = "reg"


def has_light_in_name(path: Path) -> bool:
    """Whether it is named as in PhoTex or the Bonn database."""
    return bool(_PHOTEX.fullmatch(path.name) or _BONN.search(path.name))


def _row(match: re.Match[str]) -> LightRow:
    return from_angles(match.string, float(match["tilt"]), float(match["slant"]), match.string)


def rotation_in_name(path: Path) -> int | None:
    """Of a PhoTex photograph."""
    return int(match["rotation"]) if (match := _PHOTEX.fullmatch(path.name)) else None


def investigations_among(files: Iterable[Path]) -> list[str]:
    """The PhoTex investigations that these photographs belong to."""
    return sorted({match["session"] for file in files if (match := _PHOTEX.fullmatch(file.name))})


def lights_in_names(files: Sequence[Path]) -> dict[int, list[LightRow]]:
    """The rows at each rotation of the sample; empty if the names hold no lights.

    Of several PhoTex investigations it takes the one with most photographs.
    """
    bonn = [match for file in files if (match := _BONN.search(file.name)) and not int(match["view"] or 0)]
    if bonn:
        return {0: list(map(_row, bonn))}
    photex = [match for file in files if (match := _PHOTEX.fullmatch(file.name))]
    samples = {match["sample"] for match in photex}
    samples = samples - {_WHITE_CARD} or samples
    if len(samples) > 1:
        raise InputError(f"holds the samples {', '.join(sorted(samples))}; give each a folder of its own")
    # Photographs of different investigations or channels are not in register with one another.
    series = defaultdict(list)
    for match in photex:
        if match["sample"] in samples:
            series[int(match["rotation"]), match["session"], match["channel"]].append(match)
    best: dict[int, list[re.Match[str]]] = {}
    for (rotation, _, _), matches in series.items():
        best[rotation] = max(best.get(rotation, matches), matches, key=_worth)
    return {rotation: list(map(_row, best[rotation])) for rotation in sorted(best)}


def _worth(series: list[re.Match[str]]) -> tuple[bool, int]:
    """Whole photographs come before one channel of them, and then more before fewer."""
    return series[0]["channel"] is None, len(series)
