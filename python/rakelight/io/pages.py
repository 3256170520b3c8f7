"""A report as one HTML page that needs no other file."""

from __future__ import annotations

import base64
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from .._core import VERSION
from .atomic import PathLike, write_text

_WHOLE_FROM = 1000
"""Numbers this large are shown without decimals, and smaller ones to three figures."""


@dataclass(frozen=True)
class Picture:
    name: str
    caption: str
    png: bytes

    @property
    def base64(self) -> str:
        return base64.b64encode(self.png).decode()


@dataclass(frozen=True)
class Grid:
    """A table."""

    caption: str
    header: Sequence[str]
    rows: Sequence[Sequence[object]]

    def cells(self) -> Iterator[list[str]]:
        for row in self.rows:
            yield [shown(cell) for cell in row]


def shown(value: object) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return "\N{EN DASH}"
    if not isinstance(value, float):
        return str(value)
    return f"{value:.0f}" if abs(value) >= _WHOLE_FROM else f"{value:#.3g}".rstrip(".")


@dataclass(frozen=True)
class Item:
    """One point of a list, perhaps with a verdict and its evidence."""

    claim: str
    verdict: str = ""
    evidence: str = ""


@dataclass(frozen=True)
class Section:
    title: str
    text: str
    parts: Sequence[Picture | Grid] = ()
    points: Sequence[Item] = ()


def write_page(path: PathLike, title: str, about: str, sections: Sequence[Section], notice: str = "") -> None:
    """All of it is taken as text, and never as markup."""
    import jinja2

    source = Path(__file__).with_name("page.html").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, trim_blocks=True)
    write_text(
        path, template.render(title=title, about=about, notice=notice, sections=sections, version=VERSION)
    )
