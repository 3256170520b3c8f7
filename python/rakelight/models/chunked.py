"""Segmenting Dask arrays. Each task is one of the tiles of a single machine, so the labels are the same."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import dask
import dask.array as da
import numpy as np

from .. import _core
from ..arrays import Array, image_argument
from ..data.light import Light
from ..data.segmentation import Segmentation, blank_outputs, enlarged
from ..errors import InputError

if TYPE_CHECKING:
    from .segmenter import Segmenter

Levels = tuple[str, float | None]
"""The response and the white level."""


@dataclass(frozen=True, eq=False)
class LazySegmentation:
    """As `Segmentation`, with Dask arrays."""

    labels: da.Array
    names: tuple[str, ...]
    light: Light
    tilt_period: int
    _cells: da.Array
    """(2, rows, columns): confidence and novelty."""
    _cell: int

    @property
    def confidence(self) -> da.Array:
        return self._enlarged(self._cells[0]).clip(0, 1)

    @property
    def novelty(self) -> da.Array:
        return self._enlarged(self._cells[1])

    def compute(self) -> Segmentation:
        labels, cells = dask.compute(self.labels, self._cells)
        return Segmentation(labels, self.names, self.light, self.tilt_period, cells[0], cells[1], self._cell)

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
    model: Segmenter, image: da.Array, light: Light | None, levels: Levels
) -> LazySegmentation:
    """Only an unknown light is computed now, from a few windows."""
    if image.ndim != 2 or not np.isfinite(image.shape).all():
        raise InputError(f"the image has shape {image.shape}, and must be (rows, columns) of known sizes")
    model._check_shape(image.shape)
    image_argument(np.zeros((1, 1), image.dtype), *levels)
    ready, sided = model._trained.ready, True
    if light is None:
        assert ready.catalogue
        corners, (rows, columns) = _core.Catalogue.light_windows(image.shape)
        windows = dask.compute(*(image[top : top + rows, left : left + columns] for top, left in corners))
        tilt, slant, sided = ready.catalogue.estimate_light(
            [image_argument(window, *levels) for window in windows]
        )
        light = Light(tilt, slant)
    labeller, wrap = ready.under(light), ready.catalogue is None
    mean: Any = 0.0
    if wrap:  # the published filters must not see the whole image's mean
        bands = image.rechunk(("auto", -1)).to_delayed().ravel()  # whole rows round as on one machine
        mean = dask.delayed(_mean)([dask.delayed(_total)(band, levels) for band in bands], image.size)
    shared, tiles, cell = (
        dask.delayed(
            model, name=f"segmenter-{dask.base.tokenize(np.random.default_rng().bytes(16))}", traverse=False
        ),
        labeller.tiles(image.shape),
        labeller.cell,
    )
    labels: dict[int, list[da.Array]] = {}
    cells: dict[int, list[da.Array]] = {}
    for index, tile in enumerate(tiles):
        window, core = image, tuple(length for _, _, length in tile)
        for axis, (origin, length, _) in enumerate(tile):
            window = _extended(window, axis, origin, length, wrap)
        task = dask.delayed(_label_tile, nout=2)(
            shared, window, light, levels, image.shape, index, core, mean
        )
        labels.setdefault(tile[0][0], []).append(da.from_delayed(task[0], core, np.int16))
        cells.setdefault(tile[0][0], []).append(
            da.from_delayed(task[1], (2, *(-(-n // cell) for n in core)), np.float32)
        )
    return LazySegmentation(
        da.block(list(labels.values())),
        model.names,
        light,
        360 if sided else 180,
        da.block(list(cells.values())),
        cell,
    )


def _extended(image: da.Array, axis: int, origin: int, length: int, wrap: bool) -> da.Array:
    """`length` pixels from `origin` along an axis, wrapped or mirrored past the edges."""
    size, parts = image.shape[axis], []
    for period in range(origin // size, (origin + length - 1) // size + 1):
        start, stop = max(origin - period * size, 0), min(origin + length - period * size, size)
        source = image if wrap or period % 2 == 0 else da.flip(image, axis)
        parts.append(source[start:stop] if axis == 0 else source[:, start:stop])
    return da.concatenate(parts, axis)


def _total(block: Array, levels: Levels) -> float:
    return _core.image_total(image_argument(block, *levels)) if block.size else 0.0


def _mean(totals: list[float], pixels: int) -> float:
    return sum(totals) / pixels


def _label_tile(
    model: Segmenter,
    window: Array,
    light: Light,
    levels: Levels,
    shape: tuple[int, int],
    index: int,
    core: tuple[int, int],
    mean: float,
) -> tuple[Array, Array]:
    labeller = model._trained.ready.under(light)
    out = blank_outputs(core, labeller.cell)
    labeller.segment_window(image_argument(window, *levels), shape, index, mean, out)
    return out[0], np.stack(out[1:])
