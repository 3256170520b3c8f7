"""Good and bad parts for an inspector, with the masks of their defects."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path

from ...data.names import listed
from ...errors import InputError
from ..datasets import Entry, name_unused
from ..labels import LabelReader, read_defects
from .examples import Example, Layout, Purpose
from .names import GOOD, UNNAMED
from .pairing import paired
from .part_folders import PRESUMED_GOOD, REMEDY, PartFolders


def parts_in(
    paths: Sequence[Path],
    purpose: Purpose,
    bare: bool = False,
    labels: Sequence[Path] = (),
    good: Sequence[Path] = (),
    bad: Sequence[Path] = (),
    region: Path | None = None,
) -> Layout:
    """See docs/commands.md for the layouts.

    Args:
        paths: Parts, or folders whose names say what they hold.
        purpose: Which of the folders train/ and test/ is read.
        bare: Whether a rig has the lights that a folder lacks.
        labels: The masks, if they are not in the usual places.
        good: What holds good parts, whatever its name.
        bad: Likewise; its name is their kind.
        region: An image that may lie among the parts, and is none.
    """
    found = PartFolders(purpose, bare, labels, good, bad, region)
    found.read(given := list(dict.fromkeys([*paths, *good, *bad])))
    if not found.kinds:
        raise InputError(f"{given[0]}: holds no photographs and no captures")
    flawed = {entry for entry, kind in found.kinds.items() if kind not in (GOOD, PRESUMED_GOOD, None)}
    matches, unused = paired(list(found.kinds), found.label_files, flawed)
    name_unused(unused, "no part has that name")
    masks, reader = {entry: [each.path for each in own] for entry, own in matches.items()}, LabelReader()
    marked = [
        entry
        for entry, own in masks.items()
        if entry not in flawed and read_defects(own, None, entry.path, reader).any()
    ]
    kinds = _settled(found.kinds, marked, has_masks=bool(masks.keys() - flawed))
    name_unused(
        [masks[each][0] for each in marked if kinds[each] == GOOD], "its part lies among the good ones"
    )
    examples = [
        Example(entry, kind, None if kind == GOOD else masks.get(entry)) for entry, kind in kinds.items()
    ]
    return Layout(examples, [*_lines(examples, found.homes), *found.lines])


def _settled(kinds: Mapping[Entry, str | None], marked: list[Entry], has_masks: bool) -> dict[Entry, str]:
    """Where no folder's name says what a part is, its mask does: it is bad if that marks anything."""
    unsure = [entry for entry, kind in kinds.items() if kind in (PRESUMED_GOOD, None)]
    flawed = set(unsure).intersection(marked)
    if flawed and len(flawed) == len(unsure) and GOOD not in kinds.values():
        raise InputError(f"{unsure[0].path}: every part has a mask, of its defects or of itself; {REMEDY}")
    for entry in unsure:
        if kinds[entry] is None and not has_masks:
            raise InputError(f"{entry.path}: it is not known whether this part is good; {REMEDY}")
    by_mask = {entry: UNNAMED if entry in flawed else GOOD for entry in unsure}
    return {entry: by_mask.get(entry) or str(kind) for entry, kind in kinds.items()}


def _lines(examples: Sequence[Example], homes: Mapping[Entry, Path]) -> list[str]:
    lines = []
    for kind in sorted(dict.fromkeys(each.name for each in examples), key=lambda kind: kind != GOOD):
        own = [each for each in examples if each.name == kind]
        places = listed(list(dict.fromkeys(str(homes[each.entry]) for each in own)))
        what = str(kind) if kind in (GOOD, UNNAMED) else f"bad, of the kind {kind}"
        masks = "" if kind == GOOD else f"; {sum(bool(each.labels) for each in own) or 'none'} with a mask"
        lines.append(f"{len(own)} part{'s' * (len(own) > 1)} in {places}: {what}{masks}")
    return lines
