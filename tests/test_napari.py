"""The panel in a real napari window. On Linux it needs a display, such as that of `xvfb-run`."""

import os
import sys
import threading
import time
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import rakelight as rl
from rakelight.io.strokes import Strokes
from scenes import RING, piece, quantised, write, write_capture

pytestmark = pytest.mark.skipif(
    not find_spec("napari") or (sys.platform == "linux" and not os.environ.get("DISPLAY")),
    reason="needs the extra napari, and a display",
)
SHAPE = (96, 192)


@pytest.fixture(scope="module")
def viewer():
    os.environ["NAPARI_CONFIG"] = ""  # leaves the user's settings alone
    import napari

    yield (viewer := napari.Viewer())
    viewer.close()


@pytest.fixture
def panel(viewer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "home")
    images = np.dstack([piece(name, 0, 96).capture(RING).images for name in ("leather", "burlap")])
    write_capture(Path("inlay"), images, RING)
    write(Path("a.png"), quantised(images[0], np.uint8))
    yield viewer.window.add_plugin_dock_widget("rakelight", "Paint")[1]
    viewer.window.remove_dock_widget("all")
    viewer.layers.clear()


def wait_until(condition):
    from qtpy.QtWidgets import QApplication

    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        QApplication.processEvents()
        time.sleep(0.01)


def said(panel):
    """Once its work is done."""
    wait_until(lambda: not (panel.worker.is_busy or panel.renderer.is_busy))
    return panel.message.toPlainText()


def opened(panel, path):
    panel.open(path)
    return said(panel)


def paint(panel, row, columns):
    """With the class in that `row` of the list, on whichever layer the panel makes active."""
    panel.classes.setCurrentRow(row)
    layer = panel.viewer.layers.selection.active
    assert layer.mode == "paint"
    for column in columns:
        layer.paint((48, column), layer.selected_label)


def kept(path):
    return Strokes(Path(path), SHAPE)


def test_strokes_give_a_map_and_a_model_while_the_window_goes_on(panel, monkeypatch):
    opened(panel, "inlay")
    panel.add_button.click()
    panel.classes.item(2).setText("burlap")
    paint(panel, 0, range(10, 80))
    paint(panel, 2, range(112, 182))

    # The training is held back until the window has relit the scene and saved another stroke.
    fit, released = rl.Segmenter.fit, threading.Event()
    monkeypatch.setattr(rl.Segmenter, "fit", lambda *arguments: released.wait(300) and fit(*arguments))
    panel.train_button.click()
    before = panel.viewer.layers["inlay"].data
    panel.tilt.setValue(315)
    paint(panel, 1, [96])
    wait_until(lambda: kept("inlay").labels[48, 96] == 2 and not panel.renderer.is_busy)
    assert np.corrcoef(before.ravel(), panel.viewer.layers["inlay"].data.ravel())[0, 1] < 0.5
    assert not panel.train_button.isEnabled()
    released.set()

    assert "add a stroke" in said(panel)
    found = panel.viewer.layers["map"].data
    assert (found[:, :80] == 1).mean() > 0.9 and (found[:, 112:] == 3).mean() > 0.9
    panel.save_model(Path("inlay/img1.png"))
    assert "is one of the inputs" in said(panel)
    panel.save_model(Path("model.npz"))
    assert "Saved" in said(panel)
    model = rl.load_model("model.npz")
    assert model.names == ("class 1", "burlap")
    assert np.allclose(model.colours[1], 255 * panel.viewer.layers["strokes"].get_color(3)[:3], atol=1)


def test_strokes_outlive_their_layer_another_scene_and_the_panel(panel, viewer):
    opened(panel, "a.png")
    paint(panel, 0, [20])
    viewer.layers.remove("strokes")
    paint(panel, 1, [40])
    opened(panel, "inlay")
    assert not viewer.layers["strokes"].data.any()
    opened(panel, "a.png")
    paint(panel, 0, [60])
    viewer.window.remove_dock_widget("all")
    assert kept("a.png").labels[48, [20, 40, 60, 80]].tolist() == [1, 2, 1, 0]
    assert not viewer.layers


def test_a_scene_stays_open_until_its_strokes_are_saved(panel):
    opened(panel, "a.png")
    Path("a.png.strokes.png").mkdir()
    Path("home").touch()
    paint(panel, 0, [20])
    opened(panel, "inlay")
    assert "NOT SAVED" in panel.kept_in.text() and panel.scene.path.name == "a.png"
    Path("home").unlink()
    opened(panel, "inlay")
    assert panel.scene.path.name == "inlay" and kept("a.png").labels[48, 20] == 1


def test_what_goes_wrong_is_said_and_the_scene_stays(panel):
    opened(panel, "a.png")
    paint(panel, 0, [20])
    panel.train_button.click()
    assert "at least two classes" in said(panel)
    paint(panel, 1, [140])
    panel.classes.item(1).setText("Class 1")
    panel.train_button.click()
    assert "two classes have one name" in said(panel)
    Path("inlay/lights.lp").unlink()
    assert "no light list" in opened(panel, "inlay")
    assert panel.train_button.isEnabled() and panel.viewer.layers["strokes"].data[48, 140] == 2


def test_the_command_opens_the_scene_with_its_options(panel, viewer, cli, monkeypatch):
    monkeypatch.setattr("napari.Viewer", lambda title: viewer)
    monkeypatch.setattr("napari.run", lambda: said(panel))
    cli("paint", "inlay", "--pixel-size", 0.5)
    assert panel.scene.source.pixel_size == 0.5
    assert "No such file" in cli("paint", "missing", code=2)["error"]
