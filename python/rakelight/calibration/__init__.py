"""A rig from photographs of a chrome ball and of a white card."""

from .ball import Ball
from .calibrating import Calibration, calibrate
from .circle import Circle

__all__ = ["Ball", "Calibration", "Circle", "calibrate"]
