"""Makes docs/pictures/napari.png: the inlay of picture_paint.py, painted in napari. It needs a display."""

import os
import tempfile
import time
from pathlib import Path

import napari
import numpy as np
from picture_paint import LAMPS, MATERIALS, images, strokes
from PIL import Image
from qtpy.QtWidgets import QApplication

import rakelight as rl
from rakelight.arrays import quantised
from rakelight.cli.reading import Reading


def finish_work() -> None:
    while panel.worker.is_busy or panel.renderer.is_busy:
        QApplication.processEvents()
        time.sleep(0.01)


picture = Path(__file__).resolve().parent.parent / "docs/pictures/napari.png"
with tempfile.TemporaryDirectory() as folder:
    (inlay := Path(folder, "inlay")).mkdir()
    for k, image in enumerate(images):
        Image.fromarray(quantised(image, np.uint8, curve="srgb")).save(inlay / f"{k}.png")
    np.savetxt(inlay / "lights.txt", [rl.Light(*lamp).xyz for lamp in LAMPS])

    viewer = napari.Viewer()
    viewer.window.resize(1100, 660)
    _, panel = viewer.window.add_plugin_dock_widget("rakelight", "Paint")
    panel.reading = Reading(response="srgb")
    panel.open(inlay)
    finish_work()
    panel.add_button.click()
    for row, name in enumerate(MATERIALS):
        panel.classes.item(row).setText(name)
    viewer.layers["strokes"].data = strokes.astype(np.uint8)
    panel.train_button.click()
    finish_work()
    panel.kept_in.setText(panel.kept_in.text().replace(folder + os.sep, ""))
    viewer.reset_view()
    window = Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)).convert("RGB")
    viewer.close()
window.quantize(256, Image.Quantize.MAXCOVERAGE, dither=Image.Dither.NONE).save(picture, optimize=True)
