"""Tells materials apart by their 3-D surface, whatever the light, the rotation or the camera.

files -> Capture -> recover -> Surface -+-> Segmenter   a class for each pixel
                                        +-> Recognizer  a name and a turn
                                        +-> Inspector   a verdict and its defects
"""

import lazy_loader

from . import runtime  # noqa: F401 (it applies the environment's settings)
from ._core import VERSION as __version__  # noqa: F401

# The public names are listed in __init__.pyi. Each is imported on first use, which keeps this import short.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
