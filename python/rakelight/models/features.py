"""The recognizer's features, for models of the user's own."""

from __future__ import annotations

import importlib
import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from .. import _core, limits
from ..arrays import Array, Floats
from ..errors import InputError, about, choice, positive
from .photographs import as_source
from .sources import Part, parts_of, with_room

_CELL_BYTES = 4 * 168
"""Of a photograph's features, which are the most."""


@dataclass(frozen=True, eq=False)
class Features:
    """What `features` gives. It is an array to NumPy, and a name picks one feature."""

    names: tuple[str, ...] = field(repr=False)
    values: Floats = field(repr=False)
    """(F,) for the whole, or (rows, columns, F) for cells. A cell outside the mask is NaN."""
    cell: int | None
    """In pixels. Cell (i, j) starts at the pixel (i * cell, j * cell)."""

    def __getitem__(self, name: str) -> Floats:
        if name not in self.names:
            raise KeyError(name)
        return self.values[..., self.names.index(name)]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.values, dtype, copy=copy)


def features(source: Part, cell: int | None = None, *, response: str | None = None) -> Features:
    """Named numbers that tell materials apart, and that a turn or the exposure leaves alone.

    Args:
        source: A photograph, as an array, a file or a `Photograph`, which gives 168 features. Or a capture
            or a surface, which gives 102. It has at least 64 x 64 pixels.
        cell: The side of the cells in pixels, from 8; by default the whole is measured. A cell sees at least
            64 x 64 pixels around it.
        response: Of a photograph. By default an array is linear, and a file is read as is usual for it.

    Example:
        >>> found = rl.features(sample("burlap", size=128).capture(), cell=32)
        >>> found.values.shape, found["slope, level 0"].shape
        ((4, 4, 102), (4, 4))
    """
    given = with_room(as_source(source, response=response))
    if cell is not None:
        if not (side := positive("cell", cell)).is_integer():
            raise InputError(f"cell is {side:g}, and must be a whole number of pixels")
        cell = min(int(side), max(*given.shape, 64))
        limits.check_memory(_CELL_BYTES * math.prod(given.shape) // cell**2, "the features")
    names, values = _core.features(given, cell)
    return Features(tuple(names), values[0, 0] if cell is None else values, cell)


class FeatureExtractor:
    """A scikit-learn transformer from sources to a table, with a row of `features` for each whole source.

    Args:
        response: As in `features`.

    Example:
        >>> photographs = [sample(name, size=64).photograph((30, 50)) for name in ("bark", "oats")]
        >>> FeatureExtractor().fit_transform(photographs).shape
        (2, 168)
    """

    def __init__(self, response: str | None = None) -> None:
        self.response = response

    def fit(self, X: Iterable[Part], y: object = None) -> Self:
        """Notes the names of the features of the first source in `X`. It learns nothing, and ignores `y`."""
        self.names_ = features(_sources(X)[0], response=self.response).names
        return self

    def transform(self, X: Iterable[Part]) -> Any:
        """(N, F) for the N sources in `X`: a list, or an array of photographs."""
        names, sources, rows = self.get_feature_names_out(), _sources(X), []
        for k in range(len(sources)):
            with about(f"source {k + 1}"):
                found = features(sources[k], response=self.response)
                if found.names != self.names_:
                    raise InputError("photographs and surfaces have different features, and cannot be mixed")
            rows.append(found.values)
        match getattr(self, "_sklearn_output_config", {}).get("transform", "default"):
            case "default":
                return np.stack(rows)
            case library:
                columns = dict(zip(names, np.stack(rows, 1), strict=True))
                index = {"index": X.index} if library == "pandas" and hasattr(X, "iloc") else {}  # type: ignore[attr-defined]
                return importlib.import_module(library).DataFrame(columns, **index)

    def fit_transform(self, X: Iterable[Part], y: object = None) -> Any:
        """`fit` on `X`, which ignores `y`, and then `transform`."""
        sources = X if hasattr(X, "__len__") else list(X)
        return self.fit(sources).transform(sources)

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """The name of each column, whatever the `input_features`."""
        if not hasattr(self, "names_"):
            raise InputError("the FeatureExtractor has not seen a source yet; call fit first")
        return np.array(self.names_, object)

    def set_output(self, *, transform: str | None = None) -> Self:
        """Whether `transform` gives an array ("default"), or a data frame of "pandas" or "polars"."""
        if transform is not None:
            # scikit-learn's `clone` copies the attribute of this name.
            kind = choice("transform", transform, ("default", "pandas", "polars"))
            self._sklearn_output_config = {"transform": kind}
        return self

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, whatever `deep` is."""
        return {"response": self.response}

    def set_params(self, **params: Any) -> Self:
        """Changes those of the constructor's arguments that are in `params`."""
        if unknown := params.keys() - self.get_params():
            raise InputError(f"FeatureExtractor has no parameter {min(unknown)!r}")
        vars(self).update(params)
        return self

    def __repr__(self) -> str:
        return f"FeatureExtractor(response={self.response!r})"

    def __sklearn_tags__(self) -> Any:
        from sklearn.utils import InputTags, Tags, TargetTags, TransformerTags

        inputs = InputTags(two_d_array=False, three_d_array=True, string=True)
        return Tags(None, TargetTags(required=False), TransformerTags(["float32"]), input_tags=inputs)


def _sources(X: Any) -> Any:
    """scikit-learn hands a column of paths or of captures on as a series, a frame or an array."""
    if hasattr(X, "__array__"):
        X = np.asarray(X)
        if X.dtype.kind not in "OU" and X.ndim < 3:
            raise InputError("X is a table of numbers; give a list of sources, or an array (N, H, W)")
        X = X.ravel().tolist() if X.dtype.kind in "OU" else list(X)
    if not len(sources := parts_of(X)):
        raise InputError("X has no source")
    return sources
