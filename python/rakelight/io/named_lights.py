"""Lights that are written in the photographs' names: PhoTex and the Bonn database."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from ..errors import InputError, about
from .light_rows import LightRow, from_angles

_PHOTEX = re.compile(
    r"(?P<session>\w+)\.(?P<sample>\w+)\.(?P<rotation>\d{1,3})\.(?P<slant>\d{1,2})\.(?P<tilt>\d{1,3})"
    r"(?P<channel>_[a-z]+)?(\.[a-z]{3,4})?",
    re.I | re.A,
)
_BONN = re.compile(r"tl(?P<slant>\d{3})[ _]pl(?P<tilt>\d{3})([ _]tv(?P<view>\d{3}))?", re.I | re.A)
_WHITE_CARD = "reg"


def has_light_in_name(path: Path) -> bool:
    return bool(_PHOTEX.fullmatch(path.name) or _BONN.search(path.name))


def _row(match: re.Match[str]) -> LightRow:
    with about(match.string):
        return from_angles(match.string, float(match["tilt"]), float(match["slant"]), "its name")


def lights_in_names(files: Sequence[Path]) -> dict[int, list[LightRow]]:
    """The rows at each rotation of the sample; empty if the names hold no lights."""
    bonn = [match for file in files if (match := _BONN.search(file.name)) and not int(match["view"] or 0)]
    if bonn:
        return {0: list(map(_row, bonn))}
    photex = [match for file in files if (match := _PHOTEX.fullmatch(file.name))]
    samples = {match["sample"] for match in photex}
    samples = samples - {_WHITE_CARD} or samples
    if len(samples) > 1:
        raise InputError(f"holds the samples {', '.join(sorted(samples))}; give each a folder of its own")
    # Photographs of different sessions or channels are not in register with one another.
    series = defaultdict(list)
    for match in photex:
        if match["sample"] in samples:
            series[
                int(match["rotation"]), match["channel"] is None, match["session"], match["channel"]
            ].append(match)
    ranked = sorted(series.items(), key=lambda item: (item[0][:2], len(item[1])))
    return {key[0]: list(map(_row, matches)) for key, matches in ranked}
