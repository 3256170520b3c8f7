"""The plugin's panel, and the three layers that it keeps in the viewer."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from napari import Viewer
from napari.layers import Image, Labels
from napari.utils import DirectLabelColormap
from qtpy import QtWidgets as widgets
from qtpy.QtCore import QEvent, Qt, QTimer

from ..arrays import Array, Bytes
from ..cli.reading import Reading
from ..data.light import TOP_LEFT, Light
from ..errors import InputError
from ..io.strokes import stroke_colours
from ..models.segmenter import Segmenter
from .background import Background
from .class_list import ClassList
from .scene import NONE_OF_THESE, Scene

_SAVE_MILLISECONDS = 500
_BRUSHES_ACROSS = 80
"""The first brush is so many times narrower than the scene."""
_MAP_OPACITY = 0.45
_LOWEST_SLANT = 85


class Panel(widgets.QWidget):
    """Opens one scene at a time. `reading` and `force` say how, and `rakelight paint` sets them."""

    def __init__(self, napari_viewer: Viewer) -> None:
        super().__init__()
        self.viewer, self.reading, self.force = napari_viewer, Reading(), False
        self.scene: Scene | None = None
        self.model: Segmenter | None = None
        self.layers: dict[str, Any] = {}
        self.worker, self.renderer = Background(), Background()
        self._lay_out()
        for background in self.worker, self.renderer:
            background.failed.connect(self._fail)
            background.warned.connect(self._note)
        # A timer also sees what no event tells of, such as an edit from napari's console.
        self._timer = QTimer(self)
        self._timer.timeout.connect(self._save_between_strokes)
        self._timer.start(_SAVE_MILLISECONDS)
        if application := widgets.QApplication.instance():
            application.aboutToQuit.connect(self.save_strokes)
        self._say("Open a capture, which is a folder with a photograph for each light, or one photograph.")

    def _lay_out(self) -> None:
        form = self._form = widgets.QFormLayout(self)

        def button(text: str, action: Callable[[], object]) -> widgets.QPushButton:
            form.addRow(made := widgets.QPushButton(text))
            made.clicked.connect(lambda: action())
            return made

        def slider(text: str, highest: int, value: float) -> widgets.QSlider:
            form.addRow(text, made := widgets.QSlider(Qt.Orientation.Horizontal))
            made.setRange(0, highest)
            made.setValue(round(value))
            made.valueChanged.connect(self._relight)
            return made

        dialog = widgets.QFileDialog
        self.open_buttons = [
            button("Open a capture…", lambda: self.open(dialog.getExistingDirectory(self, "A capture"))),
            button("Open a photograph…", lambda: self.open(dialog.getOpenFileName(self, "A photograph")[0])),
        ]
        self.tilt = slider("Light direction", 360, TOP_LEFT.tilt)
        self.slant = slider("High to low", _LOWEST_SLANT, TOP_LEFT.slant)
        self.relief_only = widgets.QCheckBox("Relief only")
        self.relief_only.toggled.connect(self._relight)
        form.addRow(self.relief_only)
        self.classes = ClassList()
        self.classes.currentRowChanged.connect(self._paint_class)
        self.classes.clicked.connect(lambda index: self._paint_class(index.row()))
        form.addRow(self.classes)
        self.add_button = button("Add a class", self._add_class)
        self.train_button = button("Train, and show the map", self.train)
        self.save_button = button("Save the model…", self._ask_where_to_save)
        self.message = widgets.QPlainTextEdit(readOnly=True)
        self.kept_in = widgets.QLabel(wordWrap=True, textFormat=Qt.TextFormat.PlainText)
        self.kept_in.setMinimumWidth(1)  # or a long path would widen the panel
        form.addRow(self.message)
        form.addRow(self.kept_in)

    def open(self, path: str | Path) -> None:
        """In place of the scene that is open, once the strokes on that are safe."""
        reading, force = self.reading, self.force

        def read() -> tuple[Scene, Bytes]:
            scene = Scene(Path(path), reading, force)
            return scene, scene.picture()

        if path and self.save_strokes():
            self._start(f"Reading {Path(path).name}…", read, lambda result: self._show_scene(*result))

    def _show_scene(self, scene: Scene, picture: Bytes) -> None:
        if not self._close_scene():
            self._say("This scene stays open until its strokes are saved.")
            return
        colours = {None: np.zeros(4)} | dict(enumerate(stroke_colours()[1:] / 255, 1))
        self.layers = {
            "picture": Image(picture, name=scene.path.name, rgb=True),
            "map": Labels(np.zeros(picture.shape[:2], np.int16), name="map", opacity=_MAP_OPACITY),
            "strokes": Labels(scene.strokes.labels.copy(), name="strokes", opacity=1),
        }
        self.layers["map"].editable = False
        for name in "map", "strokes":
            self.layers[name].colormap = DirectLabelColormap(color_dict=colours)
        strokes = self.layers["strokes"]
        strokes.brush_size = max(2, max(picture.shape[:2]) // _BRUSHES_ACROSS)
        strokes.events.selected_label.connect(lambda _: self._choose_class(strokes.selected_label))
        self.classes.clear()
        self.classes.grow(max(2, scene.strokes.labels.max()), scene.strokes.names)
        scene.strokes.names, self.scene = self.classes.names, scene
        self._choose_class(1)
        self.viewer.reset_view()
        self._relight()
        self._say("Click a class, and paint a few strokes on it. Double-click to name it. Then train.")

    def _close_scene(self) -> bool:
        if is_saved := self.save_strokes():
            for layer in self.layers.values():
                if layer in self.viewer.layers:
                    self.viewer.layers.remove(layer)
            self.scene, self.model, self.layers = None, None, {}
        return is_saved

    def _add_class(self) -> None:
        self._choose_class(self.classes.count() + 1)

    def _choose_class(self, number: int) -> None:
        self.classes.grow(number)
        self.classes.setCurrentRow(number - 1)

    def _paint_class(self, row: int) -> None:
        if self.scene and row >= 0:
            self._restore_layers()
            strokes = self.viewer.layers.selection.active = self.layers["strokes"]
            strokes.visible = True
            strokes.selected_label, strokes.mode = row + 1, "paint"

    def _restore_layers(self) -> None:
        """Also those that the user has deleted, with all that they held."""
        for place, layer in enumerate(self.layers.values()):
            if layer not in self.viewer.layers:
                self.viewer.layers.insert(len(self.viewer.layers) if place else 0, layer)

    def _relight(self) -> None:
        if self.scene and self.scene.can_be_relit:
            light = Light(self.tilt.value(), self.slant.value())
            render = partial(self.scene.picture, light, self.relief_only.isChecked())
            self.renderer.run(render, partial(setattr, self.layers["picture"], "data"))

    def _save_between_strokes(self) -> None:
        """Saving a large layer would make the brush stutter."""
        if widgets.QApplication.mouseButtons() == Qt.MouseButton.NoButton:
            self.save_strokes()

    def save_strokes(self) -> bool:
        """Whether they are on the disk now."""
        if not self.scene:
            return True
        strokes, layer = self.scene.strokes, self.layers["strokes"]
        self.classes.grow(layer.data.max())
        try:
            strokes.save(np.asarray(layer.data, np.uint8), self.classes.names)
        except (InputError, OSError) as error:
            self.kept_in.setText(f"THE STROKES ARE NOT SAVED. Keep this window open, and mend this: {error}")
            return False
        if not np.array_equal(strokes.labels, layer.data):  # another window has painted too
            layer.data = strokes.labels.copy()
        self.classes.grow(0, strokes.names)
        self.kept_in.setText(f"Strokes are saved as you paint, in {strokes.path}")
        return True

    def train(self) -> None:
        """On the strokes as they are now. The user may go on painting."""
        assert self.scene
        self.save_strokes()
        strokes = np.array(self.layers["strokes"].data, np.uint8)
        train = partial(self.scene.train, strokes, self.classes.names)
        self._start("Training… You may go on painting.", train, lambda result: self._show_map(*result))

    def _show_map(self, model: Segmenter, found: Array) -> None:
        self.model = model
        self._restore_layers()
        self.layers["map"].data, self.layers["map"].visible = found, True
        self.layers["map"].editable = False
        unknown = " Red is none of these." if (found == NONE_OF_THESE).any() else ""
        self._say(f"Where the map is wrong, add a stroke and train again.{unknown}")

    def _ask_where_to_save(self) -> None:
        assert self.scene
        usual = str(self.scene.path.with_name(f"{self.scene.path.stem}.npz"))
        if path := widgets.QFileDialog.getSaveFileName(self, "The model", usual, "Models (*.npz)")[0]:
            self.save_model(Path(path))

    def save_model(self, path: Path) -> None:
        """That of the map which is shown."""
        assert self.scene and self.model
        save = partial(self.scene.save, self.model, path)
        self._start("Saving the model…", save, lambda _: self._say(f"Saved the model as {path}"))

    def _start(self, doing: str, work: Callable[[], Any], then: Callable[[Any], object]) -> None:
        self.worker.run(work, lambda result: self.parent() and then(result))
        self._say(doing)

    def _fail(self, error: Exception) -> None:
        cause = "the memory ran out; use a smaller image" if isinstance(error, MemoryError) else error
        self._say(f"That did not work: {cause}")

    def _note(self, warning: str) -> None:
        self._say(f"{self.message.toPlainText()}\n\nNote: {warning}")

    def _say(self, text: str) -> None:
        """Every change of state has a message, so this also enables what can now be done."""
        self.message.setPlainText(text)
        is_idle, can_be_relit = not self.worker.is_busy, bool(self.scene and self.scene.can_be_relit)
        for button in self.open_buttons:
            button.setEnabled(is_idle)
        for control in self.tilt, self.slant, self.relief_only:
            self._form.setRowVisible(control, can_be_relit)
        self.add_button.setEnabled(bool(self.scene))
        self.train_button.setEnabled(is_idle and bool(self.scene))
        self.save_button.setEnabled(is_idle and bool(self.model))

    def event(self, event: QEvent) -> bool:
        """A panel that is closed takes its layers with it, since nothing would save their strokes."""
        if event.type() == QEvent.Type.Hide:
            self.save_strokes()
        elif event.type() == QEvent.Type.ParentChange and not self.parent():
            self._close_scene()
        return super().event(event)
