"""Simulated materials and a simulated camera, for the demo, the tests and the experiments."""

from ..data.light import THESIS_LIGHTS
from .flaws import flawed
from .materials import FAMILIES, MATERIALS, Material
from .samples import Camera, Sample, sample

__all__ = ["FAMILIES", "MATERIALS", "THESIS_LIGHTS", "Camera", "Material", "Sample", "flawed", "sample"]
