"""Segmenting Dask arrays. Each task is one of the tiles of a single machine, so the labels are the same."""

from __future__ import annotations

import math
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import dask
import dask.array as da
import numpy as np

from .. import _core
from ..arrays import Array, packed
from ..data.acquisition import Acquisition
from ..data.light import Light
from ..data.photograph import Photograph
from ..data.segmentation import Segmentation, blank_outputs, enlarged
from ..errors import InputError
from ..pictures import Colour
from .model import State
from .photographs import as_photograph

Label = Callable[[Any, Photograph, int, float, Any], Any]
"""Takes the model, a tile's window, its index, the image's mean and the outputs. Estimates the light."""
_SURVEYED = 4
"""Tiles that an unknown light is estimated from."""


@dataclass(frozen=True)
class Tiling:
    """How one method cuts an image up."""

    tiles: list[list[tuple[int, int, int]]]
    """Along each axis: the first pixel that a tile reads, how many it reads, and how many it labels."""
    cell: int
    wraps: bool
    """Whether the image repeats past its edges, as the thesis has it."""


@dataclass(frozen=True, eq=False)
class LazySegmentation:
    """As `Segmentation`, with Dask arrays."""

    labels: da.Array
    names: tuple[str, ...]
    light: Light | None
    tilt_period: int
    _cells: da.Array
    """(2, rows, columns): confidence and novelty."""
    _cell: int
    _known: tuple[Acquisition, ...]
    """How the model reads a photograph."""
    _painted_colours: tuple[Colour | None, ...]

    @property
    def confidence(self) -> da.Array:
        return self._enlarged(self._cells[0]).clip(0, 1)

    @property
    def novelty(self) -> da.Array:
        return self._enlarged(self._cells[1])

    def compute(self) -> Segmentation:
        labels, cells = dask.compute(self.labels, self._cells)
        read = partial(as_photograph, known=self._known)
        return Segmentation(
            labels,
            self.names,
            self.light,
            self.tilt_period,
            cells[0],
            cells[1],
            self._cell,
            painted_colours=self._painted_colours,
            read_photograph=read,
        )

    def _enlarged(self, cells: da.Array) -> da.Array:
        chunks = tuple(tuple(length * self._cell for length in axis) for axis in cells.chunks)
        rimmed = da.overlap.overlap(cells, depth=1, boundary="reflect")
        pixels = rimmed.map_blocks(
            _enlarged_block, self._cell, chunks=chunks, meta=np.empty((0, 0), np.float32)
        )
        return pixels[: self.labels.shape[0], : self.labels.shape[1]]


def _enlarged_block(cells: Array, cell: int) -> Array:
    shape = (cells.shape[0] * cell, cells.shape[1] * cell)
    return enlarged(np.ascontiguousarray(cells), cell, shape)[cell:-cell, cell:-cell]


def segment_lazily(
    model: State,
    label: Label,
    tiling: Tiling,
    image: da.Array,
    acquisition: Acquisition,
    mask: Any,
    light: Light | None,
    estimated: Callable[[Any], tuple[Light | None, int]] | None,
    painted_colours: tuple[Colour | None, ...] = (),
) -> LazySegmentation:
    """Only an unknown light is computed now, from a few tiles."""
    as_photograph(np.zeros((1, 1), image.dtype))
    if mask is not None and (mask := da.asarray(mask) > 0).shape != image.shape[:2]:
        raise InputError(f"the mask has shape {mask.shape}, and the image has {image.shape[:2]}")
    mean: Any = 0.0
    if tiling.wraps:  # the published filters must not see the whole image's mean
        bands = (
            image.rechunk(("auto", *[-1] * (image.ndim - 1))).to_delayed().ravel()
        )  # whole rows round as on one machine
        mean = dask.delayed(_mean)(
            [dask.delayed(_total)(band, acquisition) for band in bands], math.prod(image.shape[:2])
        )
    shared = dask.delayed(model, name=f"segmenter-{uuid.uuid4().hex}", traverse=False)
    labels: dict[int, list[da.Array]] = {}
    cells: dict[int, list[da.Array]] = {}
    estimates = []
    for index, tile in enumerate(tiling.tiles):
        window, inside, core = image, None if tiling.wraps else mask, tuple(length for _, _, length in tile)
        for axis, (origin, length, _) in enumerate(tile):
            window = _extended(window, axis, origin, length, tiling.wraps)
            inside = None if inside is None else _extended(inside, axis, origin, length, False)
        task = dask.delayed(_label_tile, nout=3)(
            shared, label, window, acquisition, inside, index, core, tiling.cell, mean
        )
        labels.setdefault(tile[0][0], []).append(da.from_delayed(task[0], core, np.int16))
        grid = (2, *(-(-length // tiling.cell) for length in core))
        cells.setdefault(tile[0][0], []).append(da.from_delayed(task[1], grid, np.float32))
        estimates.append(task[2])
    period = 360
    if light is None and estimated:
        chosen = np.unique(np.linspace(0, len(estimates), 2 * _SURVEYED + 1)[1::2].astype(int))
        found = dask.compute(*(estimates[index] for index in chosen))
        light, period = estimated(max(found, key=lambda estimate: estimate[-1] if estimate else 0))
    whole = da.block(list(labels.values()))
    whole = whole if mask is None else da.where(mask, whole, np.int16(-1))
    maps = da.block(list(cells.values()))
    return LazySegmentation(
        whole, model.names, light, period, maps, tiling.cell, model.acquisitions, painted_colours
    )


def _extended(image: da.Array, axis: int, origin: int, length: int, wrap: bool) -> da.Array:
    """`length` pixels from `origin` along an axis, wrapped or mirrored past the edges."""
    size, parts = image.shape[axis], []
    for period in range(origin // size, (origin + length - 1) // size + 1):
        start, stop = max(origin - period * size, 0), min(origin + length - period * size, size)
        source = image if wrap or period % 2 == 0 else da.flip(image, axis)
        parts.append(source[start:stop] if axis == 0 else source[:, start:stop])
    return da.concatenate(parts, axis)


def _total(block: Array, acquisition: Acquisition) -> float:
    return _core.image_total(as_photograph(Photograph(block, acquisition))) if block.size else 0.0


def _mean(totals: list[float], pixels: int) -> float:
    return sum(totals) / pixels


def _label_tile(
    model: object,
    label: Label,
    window: Array,
    acquisition: Acquisition,
    mask: Array | None,
    index: int,
    core: tuple[int, int],
    cell: int,
    mean: float,
) -> tuple[Array, Array, Any]:
    out = blank_outputs(core, cell)
    photograph = replace(
        as_photograph(Photograph(window, acquisition)), mask=None if mask is None else packed(mask, bool)
    )
    estimate = label(model, photograph, index, mean, out)
    return out[0], np.stack(out[1:]), estimate
