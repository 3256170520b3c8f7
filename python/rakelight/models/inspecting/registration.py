"""Where a part lies on a template: a search over shifts and turns, and then least squares."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from ... import _core
from ...arrays import Array, Doubles, Floats, empty, packed
from ...filters import gaussian
from .fields import Fields

LARGEST_TURN = 15.0
LARGEST_SHIFT = 0.25
"""As a share of the frame."""
_TURN_STEP = 1.5
"""Half of it moves the edge of a thumbnail by about a pixel."""
_THUMBNAIL = 160
"""The search runs at the first level that is no longer than this."""
_DETAIL = (0.7, 4.0)
"""The Gaussians whose difference is correlated. The wider takes uneven light away."""
_PEAK_RADIUS = 4
"""A rival to the best shift lies further from it than this."""
_POINTS = 600
"""Of each plane and level, for least squares."""
_STEPS = 20
"""Most levels settle in two. The first may need many, where one bold edge outweighs the print."""
_SETTLED = 0.02
"""A step of least squares, in pixels, that is not worth another."""
_OUTLIER = 3.0
"""Times the median misfit. A point with more, as on a defect, counts for less (Cauchy's weight)."""
_DAMPING = 1e-4


class Placement(NamedTuple):
    pose: Doubles
    """(3, 3): from (row, column, 1) in the template to the same in the part."""
    match: float
    """The correlation of the two thumbnails, from -1 to 1."""
    rival: float
    """The same at the best other shift. A weave or a grating matches as well at many."""


def warped(planes: Sequence[Floats], pose: Array, shape: tuple[int, ...]) -> list[Floats]:
    """Planes of `shape` whose pixels are read from where `pose` takes them. Outside is 0."""
    outputs = [empty(shape) for _ in planes]
    _core.warp(list(planes), pose[:2].tolist(), shape, outputs)
    return outputs


def shifting(down: float, right: float) -> Doubles:
    return np.array([[1, 0, down], [0, 1, right], [0, 0, 1.0]])


def _turning(degrees: float, shape: tuple[int, ...]) -> Doubles:
    cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
    middle = shifting((shape[0] - 1) / 2, (shape[1] - 1) / 2)
    return middle @ np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]]) @ np.linalg.inv(middle)


def _one_level_finer(pose: Doubles) -> Doubles:
    doubling = np.array([[2, 0, 0.5], [0, 2, 0.5], [0, 0, 1]])
    return doubling @ pose @ np.linalg.inv(doubling)


class Registrar:
    """What is worked out once for a template."""

    def __init__(self, template: Fields) -> None:
        self._levels = max(math.ceil(math.log2(max(template.shape) / _THUMBNAIL)), 0) + 1
        pyramid = template.pyramid(self._levels)
        shape = pyramid[-1].shape
        self._reach = [math.ceil(LARGEST_SHIFT * length) for length in shape]
        self._padded = [
            scipy.fft.next_fast_len(a + b, real=True) for a, b in zip(shape, self._reach, strict=True)
        ]
        turns = np.arange(-LARGEST_TURN, LARGEST_TURN + _TURN_STEP / 2, _TURN_STEP)
        self._turns = [_turning(turn, shape) for turn in turns]
        detail = _detail(pyramid[-1])
        turned = np.array([warped(list(detail), np.linalg.inv(turn), shape) for turn in self._turns])
        self._spectra = scipy.fft.rfft2(turned, self._padded).conj()
        self._pyramid = pyramid
        self._landmarks: dict[int, list[_Landmarks]] = {}

    def search(self, pyramid: Sequence[Fields]) -> Placement:
        """To about a pixel of the thumbnail. The pose is in those pixels."""
        thumbnail = self._completed(pyramid)[-1]
        spectrum = scipy.fft.rfft2(_detail(thumbnail), self._padded)
        correlations = scipy.fft.irfft2((self._spectra * spectrum).sum(1), self._padded)
        down, right = (np.arange(-reach, reach + 1) for reach in self._reach)
        correlations = correlations[:, down[:, None], right]
        turn, row, column = np.unravel_index(correlations.argmax(), correlations.shape)
        elsewhere = np.hypot(down[:, None] - down[row], right - right[column]) > _PEAK_RADIUS
        rival = correlations[turn][elsewhere].max(initial=0)
        pose = shifting(float(down[row]), float(right[column])) @ self._turns[turn]
        return Placement(pose, float(correlations.max()), float(rival))

    def refine(self, pyramid: Sequence[Fields], found: Placement) -> Doubles:
        """The pose in pixels of the part, to a small part of one."""
        pose, pyramid = found.pose, self._completed(pyramid)
        for level in reversed(range(self._levels)):
            if level not in self._landmarks:
                template = self._pyramid[level]
                self._landmarks[level] = [
                    _Landmarks(plane, template.cover) for plane in _shape_planes(template)
                ]
            pose = _least_squares(self._landmarks[level], _shape_planes(pyramid[level]), pose)
            pose = _one_level_finer(pose) if level else pose
        return pose

    def _completed(self, pyramid: Sequence[Fields]) -> list[Fields]:
        return [*pyramid[:-1], *pyramid[-1].pyramid(self._levels - len(pyramid) + 1)][: self._levels]


def _shape_planes(fields: Fields) -> tuple[Floats, ...]:
    return fields.planes[0], *fields.slopes


def _inside(cover: Floats | None, shape: tuple[int, ...], margin: int) -> Array:
    cover = np.ones(shape, np.float32) if cover is None else cover
    return scipy.ndimage.minimum_filter(cover, 2 * margin + 1, mode="constant") > 0.99


def _detail(thumbnail: Fields) -> Floats:
    """Band-passed planes, whose squares add up to 1."""
    inside = packed(_inside(thumbnail.cover, thumbnail.shape, 0))
    covers = [np.maximum(gaussian(inside, sigma), 1e-3) for sigma in _DETAIL]
    bands = []
    for plane in _shape_planes(thumbnail):
        fine, coarse = (
            gaussian(plane * inside, sigma) / cover for sigma, cover in zip(_DETAIL, covers, strict=True)
        )
        bands.append((fine - coarse) * inside)
    return packed(np.array(bands) / max(float(np.linalg.norm(bands)), 1e-12))


class _Landmarks:
    """The steepest pixel of one plane of the template in each square of a grid."""

    def __init__(self, plane: Floats, cover: Floats | None) -> None:
        gradient = np.array(np.gradient(plane))
        steepness = abs(gradient).sum(0) * _inside(cover, plane.shape, 2)
        side = min(max(int(math.sqrt(plane.size / _POINTS)), 1), *plane.shape)
        rows, columns = plane.shape[0] // side, plane.shape[1] // side
        squares = steepness[: rows * side, : columns * side].reshape(rows, side, columns, side)
        within = squares.swapaxes(1, 2).reshape(rows, columns, -1).argmax(-1)
        y, x = np.indices((rows, columns)) * side + np.divmod(within, side)
        y, x = y[steepness[y, x] > 0], x[steepness[y, x] > 0]
        self.places = np.array([y, x, np.ones_like(y)], float)
        self.values = plane[y, x]
        # How each value changes with a shift down, a shift right, a turn and a change of scale.
        self.middle, self.radius = np.subtract(plane.shape, 1) / 2, max(plane.shape) / 2
        dy, dx = (self.places[:2] - self.middle[:, None]) / self.radius
        down, right = gradient[:, y, x]
        self.jacobian = np.array([down, right, right * dy - down * dx, down * dy + right * dx])


def _least_squares(landmarks: Sequence[_Landmarks], planes: Sequence[Floats], pose: Doubles) -> Doubles:
    """Inverse compositional alignment (Baker and Matthews 2004), with robust weights."""
    for _ in range(_STEPS):
        normal, right_side = np.zeros((4, 4)), np.zeros(4)
        for marks, plane in zip(landmarks, planes, strict=True):
            misfit = (
                scipy.ndimage.map_coordinates(plane, pose[:2] @ marks.places, order=1, cval=np.nan)
                - marks.values
            )
            if (seen := np.isfinite(misfit)).any():
                misfit, jacobian = misfit[seen] - np.median(misfit[seen]), marks.jacobian[:, seen]
                # The mean keeps edges in play while a level background fits far better than they do.
                usual = _OUTLIER * np.median(abs(misfit)) + abs(misfit).mean() + 1e-6
                weighted = jacobian / (usual**2 + misfit**2)
                normal += weighted @ jacobian.T
                right_side += weighted @ misfit
        step = np.linalg.solve(normal + (_DAMPING * np.trace(normal) + 1e-12) * np.eye(4), right_side)
        down, right, turn, scale = np.clip(step, -1.5, 1.5) / [1, 1, landmarks[0].radius, landmarks[0].radius]
        middle = shifting(*landmarks[0].middle)
        change = np.array([[1 + scale, -turn, down], [turn, 1 + scale, right], [0, 0, 1]])
        pose = pose @ middle @ np.linalg.inv(middle @ change)
        if abs(step).max() < _SETTLED:
            break
    return pose
