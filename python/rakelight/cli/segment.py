"""`segment`."""

from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from ..data.segmentation import Region
from ..errors import InputError
from .frame import BAD_INPUT, Outcome, command
from .options import Folder, Force, ModelPath, Scheduler, Settle, Strictness, Watch, light_of, refuse_unless
from .reading import Reading
from .terminal import read_as, table

_AREA_COLUMNS = ("file", "label", "class", "pixels", "percent", "area_mm2", "regions", "error")
_REGION_COLUMNS = (
    *("file", "label", "region", "class", "pixels", "area_mm2"),
    *("row", "column", "top", "left", "height", "width"),
)
_AREAS_SHOWN = 4


@command
def segment(
    model: ModelPath,
    images: Annotated[list[Path], Argument(metavar="IMAGE...", help="Photographs, or folders of them.")],
    output: Folder,
    reading: Reading,
    capture: Annotated[
        bool, Option("--capture", help="Each folder is one capture: use all its photographs together.")
    ] = False,
    light: Annotated[str | None, Option(metavar="TILT,SLANT", help="In degrees, if it is known.")] = None,
    mask: Annotated[Path | None, Option(metavar="IMAGE", help="White on the pixels to label.")] = None,
    strictness: Strictness = None,
    class_masks: Annotated[bool, Option("--class-masks", help="Also write a mask for each class.")] = False,
    force: Force = False,
    scheduler: Scheduler = None,
    watch: Watch = False,
    settle: Settle = None,
) -> Outcome:
    """Label every pixel of each photograph, or of each capture. Run again, it skips those that are done.

    Example: rakelight segment model.npz line/ -o maps

    Example: rakelight segment model.npz captures/coin --capture --class-masks -o maps
    """
    from ..io.masks import read_mask
    from ..io.saved_tables import Columns
    from ..models.segmenter import Segmenter
    from . import batch
    from .batch_tables import Table
    from .items import captures_among, photographs_among
    from .jobs import SegmentJob
    from .models import open_model

    refuse_unless(watch, "--watch", settle=settle)
    refuse_unless(not watch, "a run without --watch", scheduler=scheduler)
    refuse_unless(not capture, "photographs, since a capture has its own lights", light=light)
    refuse_unless(capture, "--capture", force=force, **reading.capture_options())
    lamp = None if light is None else light_of(light)
    segmenter = open_model(model, Segmenter)
    if lamp is None and segmenter.method != "default":
        raise InputError(
            f"{segmenter.method} needs one photograph and its light; "
            "give --light TILT,SLANT, or train the default method"
        )
    # Bad options are refused once, and not for each file.
    reading.stated()
    if mask:
        read_mask(mask)
    job = SegmentJob(
        model.absolute(),
        output.absolute(),
        reading.absolute(),
        capture,
        light=lamp,
        mask=mask and mask.absolute(),
        strictness=strictness,
        masked_classes=segmenter.names if class_masks else (),
        force=force,
        only_whole=watch,
    )
    areas = Columns(_AREA_COLUMNS, decimals=("percent", "area_mm2"))
    regions = Columns(_REGION_COLUMNS, decimals=("area_mm2", "row", "column"))
    summaries = [
        Table("areas.csv", areas, _areas, key=("label", "class")),
        Table("regions.csv", regions, _regions, key=("label", "region", "top", "left")),
    ]
    if watch:
        from . import watching

        watching.watch(job, images, output, settle, summaries=summaries)
    paths = captures_among(images, output) if capture else photographs_among(images, mask)
    entries = batch.run(job, paths, output, scheduler, "segmenting", summaries=summaries)
    done, text = [entry for entry in entries if "error" not in entry], []
    for entry in done:
        entry["areas"] = [{"file": str(entry["file"]), **area} for area in entry["areas"]]
    if done:
        text = [
            *table(("file", "light", "largest areas"), list(map(_row, done))),
            read_as(entry["response"] for entry in done),
            batch.written(output, done),
        ]
    failed = len(entries) - len(done)
    data = {"classes": segmenter.names, "images": entries, "failed": failed}
    return Outcome(data, text, BAD_INPUT if failed else 0)


def _areas(result: dict[str, Any]) -> list[dict[str, Any]]:
    return [{"class": "error", "error": result["error"]}] if "error" in result else result["areas"]


def _regions(result: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """Numbered within each class, from the largest. An error has none, nor has an earlier release's."""
    if "rows" not in result:
        return
    names = {area["label"]: area["class"] for area in result["areas"]}
    pixel_size = result["rows"]["pixel_size"]
    numbers: Counter[int] = Counter()
    for region in map(Region._make, result["rows"]["regions"]):
        numbers[region.label] += 1
        area = pixel_size and float(region.pixels * pixel_size**2)
        yield {
            **region._asdict(),
            "class": names[region.label],
            "region": numbers[region.label],
            "area_mm2": area,
        }


def _row(entry: dict[str, Any]) -> tuple[object, ...]:
    light = entry["light"] and "{tilt:.0f},{slant:.0f}".format(**entry["light"])
    if light and entry["tilt_period"] == 180:
        light += " (tilt modulo 180)"
    largest = sorted(entry["areas"], key=lambda area: -area["pixels"])[:_AREAS_SHOWN]
    shares = ", ".join(f"{area['class']} {area['percent']:.1f}%" for area in largest if area["pixels"])
    return entry["file"], light, shares
