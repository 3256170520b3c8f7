"""What a capture on disk consists of, found from names and headers before any pixel is read."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .. import limits
from ..data.light import Light, degrees_between, nearest
from ..data.rig import Rig
from ..errors import InputError, about, warn
from . import folders
from .images import SUFFIXES, Header, read_header, read_single_header
from .light_rows import LightRow
from .lights import is_light_list, read_light_rows
from .lp import numbered_lines, parse_intensities
from .named_lights import lights_in_names
from .text import natural_key, read_text

_SAME_LAMP = 15.0
"""Degrees within which a listed light is taken for a lamp of the rig."""


@dataclass(frozen=True)
class Shot:
    header: Header
    page: int
    light: Light | None
    intensity: Sequence[float] = (1.0, 1.0, 1.0)
    """Of the lamp, in red, green and blue."""
    lamp: int | None = None
    """Its index in the rig."""

    @property
    def name(self) -> str:
        name = self.header.path.name
        return name if len(self.header.pages) == 1 else f"{name}#{self.header.pages.index(self.page) + 1}"


@dataclass(frozen=True)
class Listing:
    shots: list[Shot]
    mask: Header | None
    dark: Header | None


def light_list_in(folder: Path) -> Path | None:
    found = [path for path in folders.files(folder) if is_light_list(path)]
    if len({read_text(path) for path in found}) > 1:
        raise InputError(
            f"has several light lists ({', '.join(path.name for path in found)}); give the one to use"
        )
    return found[0] if found else None


def rotations_in(folder: Path) -> list[int]:
    """The rotations of the sample that a PhoTex folder holds; [0] for any other."""
    with about(folder):
        listed = not folder.is_dir() or light_list_in(folder)
        return [0] if listed else sorted(lights_in_names(folders.files(folder))) or [0]


def list_capture(path: Path, rig: Rig | None, rotation: int | None, leave_out: Iterable[str]) -> Listing:
    path.stat()
    folder = path if path.is_dir() else path.parent
    stack = read_header(path) if path.is_file() and path.suffix.casefold() in SUFFIXES else None
    if stack and len(stack.pages) == 1:
        raise InputError("is one photograph; give the folder that holds one for each light")
    list_file = light_list_in(folder) if path.is_dir() or stack else path
    named = (
        {}
        if list_file or stack
        else lights_in_names(list(filter(folders.may_be_image, folders.files(folder))))
    )
    if rotation is not None and rotation not in (named or [0]):
        raise InputError(f"has no photographs at rotation {rotation}; it has {sorted(named or [0])}")
    if rotation is None and len(named) > 1:
        warn(f"{path}: has the rotations {sorted(named)}; only {min(named)} was read")

    if list_file:
        with about(list_file):
            shots = _listed(_with_filenames(read_light_rows(list_file), list_file), folder, stack, list_file)
    elif named:
        shots = _listed(named[min(named) if rotation is None else rotation], folder, None, path)
    elif rig:
        rows = [LightRow(None, light, "the rig") for light in rig.lights]
        shots = [replace(shot, lamp=k) for k, shot in enumerate(_in_order(rows, folder, stack, "the rig"))]
    else:
        raise InputError("has no light list (.lp, lights.csv, light_directions.txt); add one, or give a rig")

    beside = [file for file in folders.files(folder) if file not in {shot.header.path for shot in shots}]
    if low := [shot.name for shot in shots if shot.light is None]:
        warn(f"{path}: left out {', '.join(low)}: the light is just below the horizon")
    shots = _without([shot for shot in shots if shot.light], leave_out)
    limits.check_light_count(len(shots))
    mask, dark = (
        read_single_header(file) if file else None
        for file in (folders.mask_among(beside), folders.dark_among(beside))
    )
    return Listing(_on_lamps(shots, rig) if rig else shots, mask, dark)


def _sibling(list_file: Path, name: str) -> Path | None:
    """A file of the DiLiGenT layout, where `list_file` is its list of directions."""
    if list_file.name.casefold() != "light_directions.txt":
        return None
    return next((path for path in folders.files(list_file.parent) if path.name.casefold() == name), None)


def _with_filenames(rows: list[LightRow], list_file: Path) -> list[LightRow]:
    if not (file := _sibling(list_file, "filenames.txt")):
        return rows
    with about(file):
        names = [line.strip('"') for _, line in numbered_lines(read_text(file))]
        if len(names) != len(rows):
            raise InputError(f"has {len(names)} names for {len(rows)} lights")
    return [replace(row, name=name) for row, name in zip(rows, names, strict=True)]


def _intensities(list_file: Path, count: int) -> list[list[float]]:
    if not (file := _sibling(list_file, "light_intensities.txt")):
        return [[1.0] * 3] * count
    with about(file):
        intensities = parse_intensities(read_text(file))
        if len(intensities) != count:
            raise InputError(f"has {len(intensities)} rows for {count} lights")
    return intensities


def _listed(rows: list[LightRow], folder: Path, stack: Header | None, source: Path) -> list[Shot]:
    paths = folders.match_names(rows, folder) if rows[0].name and not stack else []
    intensities, found = _intensities(source, len(rows)), set(filter(None, paths))
    if len(found) == 1 and len((only := read_header(*found)).pages) > 1:
        stack, found = only, set()
    if not found:
        shots = _in_order(rows, folder, stack, "the list")
        return [replace(shot, intensity=each) for shot, each in zip(shots, intensities, strict=True)]
    first: dict[Path, LightRow] = {}
    for row, path in zip(rows, paths, strict=True):
        if path and first.setdefault(path, row) is not row:
            raise InputError(f"{first[path].place} and {row.place} both mean {path.name}; correct one")
    if missing := [row.name or "" for row, path in zip(rows, paths, strict=True) if not path]:
        warn(
            f"{source}: left out {len(missing)} of {len(rows)} rows, whose "
            f"images are missing: {', '.join(missing)}"
        )
    matched = zip(rows, paths, intensities, strict=True)
    shots = [
        Shot(h := read_single_header(path), h.pages[0], row.light, each)
        for row, path, each in matched
        if path
    ]
    return sorted(shots, key=lambda shot: natural_key(shot.name))


def _in_order(rows: list[LightRow], folder: Path, stack: Header | None, source: str) -> list[Shot]:
    pages = [(stack, page) for page in stack.pages] if stack else folders.photograph_pages(folder)
    if len(pages) != len(rows):
        raise InputError(
            f"{source} has {len(rows)} lights and names no photograph that is here, and there are "
            f"{len(pages)} photographs; they can be matched in order only if the counts are equal"
        )
    return [Shot(header, page, row.light) for (header, page), row in zip(pages, rows, strict=True)]


def _without(shots: list[Shot], leave_out: Iterable[str]) -> list[Shot]:
    for name in [leave_out] if isinstance(leave_out, str) else dict.fromkeys(leave_out):
        wanted = Path(name).name.casefold()
        kept = [
            shot for shot in shots if wanted not in (shot.name.casefold(), shot.header.path.stem.casefold())
        ]
        if len(kept) == len(shots):
            raise InputError(f"has no photograph {name!r} to leave out")
        shots = kept
    return shots


def _on_lamps(shots: list[Shot], rig: Rig) -> list[Shot]:
    """Finds which of the rig's lamps each listed light is, so that its corrections go with it."""
    placed = []
    for shot in shots:
        assert shot.light
        lamp = nearest(rig.lights, shot.light) if shot.lamp is None else shot.lamp
        if degrees_between(rig.lights[lamp], shot.light) > _SAME_LAMP:
            raise InputError(
                f"the light of {shot.name} is none of the rig's; use the rig or the light list alone"
            )
        placed.append(replace(shot, lamp=lamp))
    return placed
