"""Means and covariances by class."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .. import _core, limits
from ..arrays import Array, Doubles, packed
from ..errors import InputError

# Some messages here keep the words that scikit-learn's estimator checks look for.

_FEW_LABELS = 64
"""Whole numbers below this are their own indices, which spares a sort."""
_SAMPLES_PER_TASK = 8192
"""The core holds one covariance for each run of this many samples."""


class ClassMoments(NamedTuple):
    """One entry for each class that has samples."""

    classes: Array
    counts: Array
    means: Doubles
    covariances: Doubles


def feature_matrix(X: Any) -> Array:
    """(samples, features) as float32 or float64, with the strides that it has."""
    if hasattr(X, "toarray"):
        raise InputError("sparse features are not supported; call toarray() first")
    try:
        array = np.asarray(X)
        array = array.astype(float) if array.dtype.kind in "OUS" else array
    except ValueError as error:
        raise InputError(f"X must be a matrix of numbers: {error}") from None
    if array.dtype.kind not in "biuf":
        raise InputError(f"Complex data not supported: X must hold real numbers, not {array.dtype}")
    if array.ndim != 2:
        raise InputError(f"X has shape {array.shape}, and must be (samples, features). Reshape your data")
    for count, what in zip(array.shape, ("sample(s)", "feature(s)"), strict=True):
        if not count:
            raise InputError(f"X has 0 {what} (shape={array.shape}) while a minimum of 1 is required.")
    if array.dtype in (np.float32, np.float64) and array.flags.aligned:
        return array
    return packed(array, np.float32 if np.can_cast(array.dtype, np.float32) else np.float64)


def _indexed(y: Array) -> tuple[Array, Array]:
    """Candidate classes in order, and the index of each label among them."""
    if y.dtype.kind in "iu" and y.min() >= 0 and (high := y.max()) < _FEW_LABELS:
        return np.arange(int(high) + 1, dtype=y.dtype), packed(y, np.int64)
    if y.dtype.kind == "c" or (y.dtype.kind == "f" and not (np.isfinite(y).all() and (y == y.round()).all())):
        raise InputError("Unknown label type: y is continuous, or holds NaN or inf; it must hold classes")
    try:
        classes, index = np.unique(y, return_inverse=True)
    except TypeError:
        raise InputError("Unknown label type: y mixes values that cannot be ordered") from None
    return classes, packed(index, np.int64)


def class_moments(X: ArrayLike, y: ArrayLike | None) -> ClassMoments:
    samples, classes, index = feature_matrix(X), np.zeros(1, int), None
    if y is not None:
        labels = np.asarray(y)
        if labels.shape != samples.shape[:1]:
            raise InputError(f"y has shape {labels.shape}, and must hold a label for {len(samples)} samples")
        classes, index = _indexed(labels)
    if len(classes) > limits.CLASSES:
        raise InputError(f"y has {len(classes)} classes, past the limit of {limits.CLASSES}")
    tasks = 4 * len(classes) + len(samples) // _SAMPLES_PER_TASK
    limits.check_memory(8 * tasks * samples.shape[1] ** 2, f"covariances of {samples.shape[1]} features")
    sizes, means, covariances = _core.class_moments(samples, index, len(classes))
    seen = (counts := np.array(sizes)) > 0
    return ClassMoments(classes[seen], counts[seen], means[seen], covariances[seen])


def covariance(X: ArrayLike, y: ArrayLike | None = None) -> tuple[Doubles, Doubles]:
    """The mean (D,) and covariance (D, D) of some samples, divided by the count less one.

    Args:
        X: (samples, D).
        y: A label for each sample. Gives those of each class in sorted order: (K, D) and (K, D, D).

    Example:
        >>> mean, spread = covariance([[0.0, 1.0], [2.0, 1.0]])
        >>> mean.tolist(), spread.tolist()
        ([1.0, 1.0], [[2.0, 0.0], [0.0, 0.0]])
    """
    _, _, means, covariances = class_moments(X, y)
    return (means[0], covariances[0]) if y is None else (means, covariances)
