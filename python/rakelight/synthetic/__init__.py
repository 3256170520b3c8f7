"""Simulated materials and a simulated camera, for the demo, the tests and the experiments."""

from ..data.light import THESIS_LIGHTS
from .drift import Drift
from .flaws import flawed
from .materials import COARSE_MATERIALS, FAMILIES, MATERIALS, Material
from .samples import Camera, Sample, sample

__all__ = [
    "COARSE_MATERIALS",
    "FAMILIES",
    "MATERIALS",
    "THESIS_LIGHTS",
    "Camera",
    "Drift",
    "Material",
    "Sample",
    "flawed",
    "sample",
]
