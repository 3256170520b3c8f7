"""What is wrong with a capture, and what to do about it."""

from .diagnosis import Diagnosis, check
from .findings import Finding

__all__ = ["Diagnosis", "Finding", "check"]
