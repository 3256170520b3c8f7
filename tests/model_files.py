"""Reads and changes a model's file with NumPy and Pcodec alone, as docs/formats.md describes it."""

import json

import numpy as np
import pcodec


def contents(path):
    """The header and the arrays."""
    with np.load(path) as archive:
        arrays = dict(archive)
    header = json.loads(arrays.pop("header").tobytes())
    for name, (_, shape) in header.pop("compressed", {}).items():
        arrays[name] = pcodec.standalone.simple_decompress(arrays[name].tobytes()).reshape(shape)
    return header, arrays


def rewritten(path, change):
    header, arrays = contents(path)
    change(header, arrays)
    with path.open("wb") as file:
        np.savez(file, **arrays | {"header": np.frombuffer(json.dumps(header).encode(), np.uint8)})
    return path
