"""`paint`."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

from typer import Argument

from ..errors import InputError, about
from .frame import Outcome, command
from .options import Force
from .reading import Reading


@command
def paint(
    reading: Reading,
    path: Annotated[
        Path | None,
        Argument(metavar="[SCENE]", help="A capture or a photograph; or choose it in the window."),
    ] = None,
    force: Force = False,
) -> Outcome:
    """Open a window in which you paint a few strokes, see the map that they give, and save the model.

    Example: rakelight paint captures/coin
    """
    reading.finding_lights("").stated()
    if path:
        with about(path):
            path.stat()
    if not find_spec("napari"):
        raise InputError("painting needs napari; install rakelight with its extra: pip install '.[napari]'")
    # Qt would end the process without a word that helps.
    if sys.platform == "linux" and not any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY"))):
        raise InputError("painting needs a screen, and there is none; run it on a desktop")
    import napari

    viewer = napari.Viewer(title="rakelight")
    _, panel = viewer.window.add_plugin_dock_widget("rakelight", "Paint")
    panel.reading, panel.force = reading, force
    panel.window().showMaximized()
    panel.open(path or "")
    napari.run()
    return Outcome({})
