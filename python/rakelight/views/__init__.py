"""Sheets of pictures that show a value."""
