"""The arguments and options that several commands take."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ..data.light import Light
from ..errors import InputError

ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A file from train.")]
SurfacePath = Annotated[
    Path, Argument(metavar="CAPTURE", help="A folder of photographs, its light file, or a normal map.")
]
Folder = Annotated[Path, Option("-o", "--output", metavar="DIR", help="The folder to write to.")]
Force = Annotated[bool, Option("--force", help="Go on with the capture as it is, whatever the checks find.")]
Scheduler = Annotated[str | None, Option(metavar="ADDRESS", help="Spread the work over this Dask cluster.")]
Watch = Annotated[
    bool,
    Option("--watch", help="Keep taking what arrives in the folders, and print a line of JSON for each."),
]
Settle = Annotated[
    float | None,
    Option(
        min=0,
        metavar="SECONDS",
        help="With --watch: an item is complete when it has not changed for this long.",
        show_default="2, or at once for a file that is closed",
    ),
]
Seed = Annotated[int, Option(min=0, help="Each seed gives other pieces of the simulated materials.")]
Method = Annotated[str, Option(help="robust, least_squares or simple.")]
Flatten = Annotated[
    bool, Option("--flatten", help="The sample is flat: divide out each photograph's slow trend.")
]
Strictness = Annotated[
    float | None,
    Option(min=0, max=1, help='How readily the answer is "none of these".', show_default="0.5"),
]
ClassNames = Annotated[
    str | None,
    Option(metavar="A,B,...", help="For the painted numbers, or the colours' hex codes, in rising order."),
]
_INSPECTION = "Inspection"
FalseAlarms = Annotated[
    float | None,
    Option(metavar="SHARE", help="Of good parts that may fail; 0.01 at first.", rich_help_panel=_INSPECTION),
]
Smallest = Annotated[
    float | None,
    Option(metavar="LENGTH", help="Ignore shorter defects; in mm, or pixels.", rich_help_panel=_INSPECTION),
]
PerLength = Annotated[
    float | None,
    Option(
        metavar="LENGTH",
        help="Of web, for which the share of false alarms holds; in mm, or lines.",
        rich_help_panel=_INSPECTION,
    ),
]
Limit = Annotated[
    float | None,
    Option(
        metavar="SCORE",
        help="Every score is divided by this; evaluate suggests one.",
        rich_help_panel=_INSPECTION,
    ),
]
Region = Annotated[
    Path | None,
    Option(metavar="IMAGE", help="White where to look for defects.", rich_help_panel=_INSPECTION),
]
GoodParts = Annotated[
    list[Path] | None,
    Option(
        "--good",
        metavar="PATH",
        help="Good parts, whatever their folder's name.",
        rich_help_panel=_INSPECTION,
    ),
]
BadParts = Annotated[
    list[Path] | None,
    Option(
        "--bad", metavar="PATH", help="Bad parts; a folder's name is their kind.", rich_help_panel=_INSPECTION
    ),
]
LabelFiles = Annotated[
    list[Path] | None,
    Option(metavar="PATH", help="A label file, or a folder of them. Repeat it for a mask of each class."),
]
FirstLabel = Annotated[
    int | None, Option(min=0, max=1, help="0 if what is 0 or unpainted is a class; 1 if it is not labelled.")
]


def numbers(option: str, text: str, form: str) -> list[float]:
    """Such as "40,55" for the form "TILT,SLANT"."""
    try:
        values = [float(part) for part in text.split(",")]
    except ValueError:
        values = []
    if len(values) != form.count(",") + 1:
        raise InputError(f"{option} is {text!r}, and must be {form}, with decimal points")
    return values


def light_of(text: str) -> Light:
    """The value of --light."""
    return Light(*numbers("--light", text, "TILT,SLANT"))


def names_of(text: str | None) -> list[str] | None:
    """The value of --names."""
    return None if text is None else [name.strip() for name in text.split(",")]


def refuse_unless(applies: bool, case: str, **options: object) -> None:
    """Refuses those of the `options` that were given, where they would be ignored."""
    for name, value in options.items():
        if not applies and value is not None and value is not False:
            raise InputError(f"--{name.replace('_', '-')} is only for {case}; leave it out")
