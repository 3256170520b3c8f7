"""Composites of several textures, with their true class maps."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..arrays import Array, Labels, bounds, real
from ..errors import InputError, choice


def class_layout(layout: str | ArrayLike, count: int, shape: tuple[int, ...], seed: int = 0) -> Labels:
    """The class map of `count` textures that `montage` describes."""
    y, x = np.ogrid[: shape[0], : shape[1]]
    if isinstance(layout, str):
        if choice("layout", layout, ("grid", "cells")) == "cells":
            return _cells(count, shape, seed)
        # Rows of equal pieces; a row is as tall as its share of them.
        rows = math.isqrt(count)
        firsts = np.arange(rows + 1) * count // rows
        row = np.searchsorted(firsts, y * count // shape[0], "right") - 1
        return (firsts[row] + x * np.diff(firsts)[row] // shape[1]).astype(np.int16)
    given = real(layout, "the layout", 1 if np.ndim(layout) == 1 else 2)
    if given.dtype.kind == "f" or given.min() < 0:
        raise InputError("the layout must hold whole numbers from 0")
    if given.ndim == 1:
        if len(given) != 2 or given.prod() != count:
            raise InputError(f"a layout of {given.tolist()} (rows, columns) does not hold {count} images")
        given = np.arange(count).reshape(given)
    if given.max() >= count:
        raise InputError(f"the layout names image {given.max()}, and there are {count}, counted from 0")
    return given.astype(np.int16)[y * len(given) // shape[0], x * given.shape[1] // shape[1]]


def _cells(count: int, shape: tuple[int, ...], seed: int) -> Labels:
    """The regions nearest to points that are each the loneliest of a few random tries."""
    rng, (y, x) = np.random.default_rng(seed), np.ogrid[: shape[0], : shape[1]]
    points = rng.uniform(0.1, 0.9, (1, 2)) * shape
    while len(points) < count:
        tries = rng.uniform(0.1, 0.9, (12, 2)) * shape
        points = np.vstack([points, tries[np.linalg.norm(tries[:, None] - points, axis=2).min(1).argmax()]])
    labels, least = np.zeros(shape, np.int16), np.full(shape, np.inf, np.float32)
    for k, (row, column) in enumerate(points):
        distance = np.square(y - row, dtype="f4") + np.square(x - column, dtype="f4")
        labels[distance < least] = k
        np.minimum(least, distance, out=least)
    return labels


def montage(
    images: Iterable[ArrayLike], layout: str | ArrayLike = "grid", seed: int = 0
) -> tuple[Array, Labels]:
    """One image with a region from each of `images`, and the index of the image that each pixel came from.

    The result has the size that all the images cover, and keeps their type.

    Args:
        images: Each (H, W).
        layout: "grid" for equal areas, "cells" for irregular ones, (rows, columns), or a map of indices,
            which is stretched to fit.
        seed: Chooses the cells.

    Example:
        >>> image, truth = montage([np.zeros((2, 4)), np.ones((2, 4))])
        >>> truth.tolist()
        [[0, 0, 1, 1], [0, 0, 1, 1]]
    """
    pieces = [real(image, "an image", 2) for image in images]
    if not pieces:
        raise InputError("a montage needs at least one image")
    if len({piece.dtype for piece in pieces}) > 1 and any(piece.dtype.kind == "u" for piece in pieces):
        raise InputError("the images differ in type, and so in their white level; convert them to one")
    rows, columns = np.min([piece.shape for piece in pieces], 0)
    truth = class_layout(layout, len(pieces), (rows, columns), seed)
    return Stencil(truth, len(pieces)).fill([piece[:rows, :columns] for piece in pieces]), truth


class Stencil:
    """The regions of a class map, ready to be filled many times."""

    def __init__(self, truth: Labels, count: int) -> None:
        self.truth = truth
        self._regions = [
            (k, box := bounds(inside), inside[box]) for k in range(count) if (inside := truth == k).any()
        ]

    def fill(self, images: Sequence[Array]) -> Array:
        """An image that covers the map gives the pixels in place; a smaller one gives its middle."""
        composite = np.empty(self.truth.shape, np.result_type(*{image.dtype for image in images}))
        for k, box, inside in self._regions:
            spare = np.subtract(images[k].shape, inside.shape)
            if spare.min() < 0:
                raise InputError(
                    f"an image of shape {images[k].shape} cannot fill a region of {inside.shape}"
                )
            middle = tuple(
                slice(gap // 2, gap // 2 + length) for gap, length in zip(spare, inside.shape, strict=True)
            )
            covers = all(np.greater_equal(images[k].shape, self.truth.shape))
            np.copyto(composite[box], images[k][box if covers else middle], where=inside)
        return composite
