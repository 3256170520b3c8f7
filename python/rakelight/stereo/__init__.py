"""Photometric stereo: from a capture to its surface."""
