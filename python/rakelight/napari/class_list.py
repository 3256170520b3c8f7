"""The list of classes, each with its colour and a name that can be edited."""

from __future__ import annotations

from qtpy.QtCore import Qt
from qtpy.QtGui import QColor
from qtpy.QtWidgets import QListWidget, QListWidgetItem

from ..io.strokes import stroke_colours


class ClassList(QListWidget):
    """Row 0 is the class that is painted with the number 1."""

    def __init__(self) -> None:
        super().__init__()
        self._colours = stroke_colours()[1:-1].tolist()
        self.setToolTip("Click a class to paint it, and double-click to name it.")

    @property
    def names(self) -> list[str]:
        return [self.item(row).text().strip() or _unnamed(row) for row in range(self.count())]

    def grow(self, count: int, names: list[str] | None = None) -> None:
        """To `count` classes, or as many as there are `names`. Those that it has keep their names."""
        names = names or []
        for row in range(self.count(), min(max(count, len(names)), len(self._colours))):
            item = QListWidgetItem(names[row] if row < len(names) else _unnamed(row), self)
            item.setData(Qt.ItemDataRole.DecorationRole, QColor(*self._colours[row]))
            item.setFlags(item.flags() | Qt.ItemFlag.ItemIsEditable)


def _unnamed(row: int) -> str:
    return f"class {row + 1}"
