"""Tells materials apart by their 3-D surface, whatever the light or the rotation.

files -> Capture -> recover -> Surface -> Segmenter (a class for each pixel) or Recognizer (a name and a turn)
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from ._core import VERSION as __version__
from .bayes import LinearBayes, QuadraticBayes
from .capture import Capture
from .errors import InputError, InputWarning
from .filters import GaborBank, gaussian
from .light import Light
from .moments import covariance
from .montages import montage
from .rig import Rig
from .runtime import get_threads, set_threads
from .stereo import recover
from .surface import Surface

if TYPE_CHECKING:
    from .assessment import assess
    from .calibration import calibrate
    from .checks import check
    from .comparison import compare
    from .io.captures import load_capture
    from .io.images import load_image
    from .io.lights import load_lights
    from .io.rigs import load_rig, save_rig
    from .io.surfaces import save_surface
    from .loading import load_model
    from .recognizer import Recognizer
    from .report import experiment
    from .segmenter import Segmenter
    from .spectrum import spectra

# Imported on first use, which keeps `import rakelight` short.
_HOMES = {
    "Recognizer": "recognizer",
    "Segmenter": "segmenter",
    "assess": "assessment",
    "calibrate": "calibration",
    "check": "checks",
    "compare": "comparison",
    "experiment": "report",
    "load_capture": "io.captures",
    "load_image": "io.images",
    "load_lights": "io.lights",
    "load_model": "loading",
    "load_rig": "io.rigs",
    "save_rig": "io.rigs",
    "save_surface": "io.surfaces",
    "spectra": "spectrum",
}

__all__ = [
    "Capture",
    "GaborBank",
    "InputError",
    "InputWarning",
    "Light",
    "LinearBayes",
    "QuadraticBayes",
    "Recognizer",
    "Rig",
    "Segmenter",
    "Surface",
    "__version__",
    "assess",
    "calibrate",
    "check",
    "compare",
    "covariance",
    "experiment",
    "gaussian",
    "get_threads",
    "load_capture",
    "load_image",
    "load_lights",
    "load_model",
    "load_rig",
    "montage",
    "recover",
    "save_rig",
    "save_surface",
    "set_threads",
    "spectra",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'rakelight' has no attribute {name!r}")
        return globals().setdefault(name, getattr(import_module(f".{_HOMES[name]}", __name__), name))


def __dir__() -> list[str]:
    return __all__
