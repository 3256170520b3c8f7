"""The few kinds of chart that the reports draw."""

from __future__ import annotations

import io
import math
from collections.abc import Mapping
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ... import pictures
from ...arrays import Array, Bytes
from ...io.images import RESULT
from ...io.pages import Picture

COLOURS = {
    "published": "#0072b2",
    "model_based": "#0072b2",
    "default": "#009e73",
    "naive": "#d55e00",
    "best": "#444444",
}
STYLE: dict[Any, Any] = {"axes.spines.top": False, "axes.spines.right": False, "font.size": 9}


_WIDEST_PICTURE = 2000


def picture(name: str, caption: str, drawing: Figure | Bytes) -> Picture:
    if not isinstance(drawing, Figure):
        return Picture(name, caption, pictures.png(drawing, _WIDEST_PICTURE))
    drawing.savefig(file := io.BytesIO(), format="png", dpi=100, metadata={"Software": RESULT})
    return Picture(name, caption, file.getvalue())


def plain(name: object) -> str:
    """Matplotlib would take what stands between two dollars for mathematics."""
    return str(name).replace("$", r"\$")


def panels(
    count: int, columns: int = 3, height: float = 2.9, width: float = 10.5, **shared: Any
) -> tuple[Figure, list[Axes]]:
    columns = max(min(columns, count), 1)
    rows = max(math.ceil(count / columns), 1)
    figure = Figure((width if columns > 1 else 0.6 * width, rows * height), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **shared).flat)
    for spare in axes[count:]:
        spare.set_visible(False)
    return figure, axes[:count]


def lines(axes: Axes, curves: Mapping[str, tuple[Array, Array]], legend: bool = True, **labels: Any) -> None:
    for name, (x, y) in curves.items():
        width = 3 if name in ("published", "best") else 1.4  # others often lie on top of these
        axes.plot(
            x,
            y,
            marker="." if len(x) < 25 else None,
            color=COLOURS.get(name),
            linewidth=width,
            label=name.replace("_", "-"),
        )
    axes.set(**labels)
    if legend and curves:
        axes.figure.legend(
            *axes.get_legend_handles_labels(), loc="outside upper center", ncols=4, frameon=False
        )
