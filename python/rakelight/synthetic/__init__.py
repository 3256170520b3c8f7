"""Simulated materials and a simulated camera, so that the demo, the tests and the experiments need no download."""

from .materials import FAMILIES, MATERIALS, Material
from .samples import THESIS_LIGHTS, Camera, Sample, sample

__all__ = ["FAMILIES", "MATERIALS", "THESIS_LIGHTS", "Camera", "Material", "Sample", "sample"]
