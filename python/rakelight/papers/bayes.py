"""Bayes classifiers for Gaussian classes with equal priors (thesis 3.4), in scikit-learn's conventions."""

from __future__ import annotations

import sys
import warnings
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from .. import _core
from ..arrays import Array, Doubles, Realigned, empty
from ..errors import InputError, warn
from .moments import class_moments, feature_matrix

_NAMES_SHOWN = 5


def _scikit_learn(name: str, otherwise: type[Exception]) -> Any:
    """scikit-learn's own exception where the program has loaded it, so that its tools recognise ours."""
    return getattr(sys.modules.get("sklearn.exceptions"), name, otherwise)


def _column_names(X: Any) -> Array | None:
    """Of a data frame whose columns are all named by text, as scikit-learn has it."""
    names = list(getattr(X, "columns", ()))
    return np.array(names, object) if names and all(isinstance(name, str) for name in names) else None


def _column_mismatch(fitted: Array, given: Array) -> str:
    """In scikit-learn's words, which its estimator checks look for."""
    message = "The feature names should match those that were passed during fit.\n"
    differences = {
        "Feature names unseen at fit time:\n": set(given) - set(fitted),
        "Feature names seen at fit time, yet now missing:\n": set(fitted) - set(given),
    }
    for heading, names in differences.items():
        if names:
            message += heading + "".join(f"- {name}\n" for name in sorted(names)[:_NAMES_SHOWN])
            message += "- ...\n" if len(names) > _NAMES_SHOWN else ""
    if not any(differences.values()):
        message += "Feature names must be in the same order as they were in fit.\n"
    return message


class _Bayes(Realigned):
    _quadratic: ClassVar[bool]

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Learns the mean and covariance of each class.

        Args:
            X: (samples, features). The column names of a data frame are kept, and later frames must match.
            y: One label for each sample.
        """
        if y is None:
            raise InputError("fit requires y to be passed, but the target y is None")
        labels = np.asarray(y)
        if labels.ndim == 2 and labels.shape[1] == 1:
            message = "A column-vector y was passed when a 1d array was expected"
            warnings.warn(message, _scikit_learn("DataConversionWarning", UserWarning), stacklevel=2)
            labels = labels[:, 0]
        self.classes_, self.class_count_, self.means_, self.covariances_ = class_moments(X, labels)
        self.n_features_in_ = self.means_.shape[1]
        vars(self).pop("feature_names_in_", None)
        if (names := _column_names(X)) is not None:
            self.feature_names_in_ = names
        self._rule = _core.Discriminant(self.means_, self.covariances_, self._quadratic)
        return self

    def predict(self, X: ArrayLike) -> Array:
        """The class with the highest score for each row of `X` (3.12)."""
        samples = self._samples(X)
        winners = empty((len(samples),), np.int64)
        self._rule.predict(samples, winners)
        return self.classes_[winners]

    def decision_function(self, X: ArrayLike) -> Doubles:
        """(samples, classes) scores of `X`, up to a shared term; of two, the second less the first."""
        scores = self._scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict_proba(self, X: ArrayLike) -> Doubles:
        """(samples, classes) posterior probabilities of `X` (3.6)."""
        scores = self._scores(X)
        odds = np.exp(scores - scores.max(1, keepdims=True))
        return odds / odds.sum(1, keepdims=True)

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: Array | None = None) -> float:
        """The share of the rows of `X` that get their label in `y`, each weighted by `sample_weight`."""
        return float(np.average(self.predict(X) == np.ravel(y), weights=sample_weight))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """There are none, whatever `deep` is."""
        return {}

    def set_params(self, **params: Any) -> Self:
        """Refuses any of `params`, since there are none to set."""
        if params:
            raise InputError(f"{type(self).__name__} has no parameter {next(iter(params))!r}")
        return self

    def __repr__(self) -> str:
        return f"{type(self).__name__}()"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import ClassifierTags, Tags, TargetTags

        return Tags("classifier", TargetTags(required=True), classifier_tags=ClassifierTags())

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_rule"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "means_" in state:
            self._rule = _core.Discriminant(self.means_, self.covariances_, self._quadratic)

    def _samples(self, X: ArrayLike) -> Array:
        if not hasattr(self, "_rule"):
            raise _scikit_learn("NotFittedError", InputError)(f"{self!r} is not fitted yet; call fit first")
        self._check_columns(X)
        samples = feature_matrix(X)
        if samples.shape[1] != self.n_features_in_:
            raise InputError(
                f"X has {samples.shape[1]} features, "
                f"but {type(self).__name__} is expecting {self.n_features_in_} features as input"
            )
        return samples

    def _check_columns(self, X: ArrayLike) -> None:
        fitted, given = getattr(self, "feature_names_in_", None), _column_names(X)
        name = type(self).__name__
        if fitted is not None and given is not None:
            if not np.array_equal(fitted, given):
                raise InputError(_column_mismatch(fitted, given))
        elif fitted is not None:
            warn(f"X does not have valid feature names, but {name} was fitted with feature names")
        elif given is not None:
            warn(f"X has feature names, but {name} was fitted without feature names")

    def _scores(self, X: ArrayLike) -> Doubles:
        samples = self._samples(X)
        scores = empty((len(samples), len(self.classes_)), np.float64)
        self._rule.scores(samples, scores)
        return scores


class LinearBayes(_Bayes):
    """Thesis 3.11: the classes share the plain mean of their covariances, however many samples each has.

    After `fit`: `classes_` (K,), `class_count_` (K,), `means_` (K, D) and `covariances_` (K, D, D).

    Example:
        >>> LinearBayes().fit([[0.0], [1.0], [4.0], [5.0]], ["a", "a", "b", "b"]).predict([[2.0]]).tolist()
        ['a']
    """

    _quadratic = False


class QuadraticBayes(_Bayes):
    """Thesis 3.9: each class has its own covariance. It learns the same attributes as `LinearBayes`.

    Example:
        >>> model = QuadraticBayes().fit([[-1.0], [1.0], [-9.0], [9.0]], ["narrow"] * 2 + ["wide"] * 2)
        >>> model.predict([[0.5], [7.0]]).tolist()
        ['narrow', 'wide']
    """

    _quadratic = True
