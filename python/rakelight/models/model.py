"""What the segmenter and the recognizer share: classes, their crops, and their files."""

from __future__ import annotations

import os
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Generic, Self, TypeVar

from .. import limits
from ..arrays import Floats
from ..data.acquisition import Acquisition
from ..data.specimen import Specimen
from ..errors import InputError, about, choice, warn
from ..io.archives import Archive, write_archive
from ..io.models import SavedClass, SavedModel, as_archive, from_archive
from .specimens import Source, crops_of, weakness

Learnt = TypeVar("Learnt")
Ready = TypeVar("Ready")


@dataclass(frozen=True)
class _Class(Generic[Learnt]):
    specimens: list[Specimen]
    learnt: Learnt


@dataclass(frozen=True)
class _Trained(Generic[Learnt, Ready]):
    """Replaced whole, so that threads which use a model never see half an update."""

    classes: dict[str, _Class[Learnt]]
    names: tuple[str, ...]
    ready: Ready


class Model(ABC, Generic[Learnt, Ready]):
    """`Learnt` is what a method derives from one class's crops, and `Ready` from all of those."""

    TASK: ClassVar[str]
    METHODS: ClassVar[tuple[str, ...]]

    def __init__(self, method: str) -> None:
        self.method = choice("method", method, self.METHODS)
        self._state: _Trained[Learnt, Ready] | None = None

    @property
    def names(self) -> tuple[str, ...]:
        """The classes, in the order in which they were given."""
        return () if self._state is None else self._state.names

    @property
    def acquisition(self) -> Acquisition:
        """The commonest among the training photographs. Files are read with it unless another is stated."""
        specimens = [specimen for each in self._trained.classes.values() for specimen in each.specimens]
        return Counter(specimen.acquisition for specimen in specimens).most_common(1)[0][0]

    @property
    def response(self) -> str:
        """The commonest response among the training captures."""
        counts = Counter(
            s.acquisition.response for each in self._trained.classes.values() for s in each.specimens
        )
        return counts.most_common(1)[0][0] if counts else "linear"

    def fit(self, classes: Mapping[str, Source], progress: Callable[[str], object] | None = None) -> Self:
        """Learns each named class from a capture, a surface, or a list of them, and forgets any others.

        `progress` is called with each name as its class is done.
        """
        if not isinstance(classes, Mapping) or not classes:
            raise InputError(
                "fit takes a dict from each class's name to its capture, with at least one class"
            )
        return self._extend({}, classes, progress)

    def extend(self, classes: Mapping[str, Source], progress: Callable[[str], object] | None = None) -> Self:
        """As `fit`, but the classes that the model has stay."""
        return self._extend({} if self._state is None else self._state.classes, classes, progress)

    def add(self, name: str, source: Source) -> Self:
        """Learns one more class. The photographs of the others are not needed."""
        if name in self.names:
            raise InputError(f"the model already has a class {name!r}")
        return self._extend({} if self._state is None else self._state.classes, {name: source}, None)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file for `load_model`. A failed write leaves an older file whole."""
        if not self.names:
            raise InputError(f"the {type(self).__name__} has no classes yet; call fit first")
        write_archive(path, self._archive())

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        return f"<{type(self).__name__}(method={self.method!r}{options}) with {len(self.names)} classes>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_archive, (self._archive(),)

    @property
    def _trained(self) -> _Trained[Learnt, Ready]:
        if self._state is None:
            raise InputError(f"the {type(self).__name__} has no classes yet; call fit first")
        return self._state

    def _extend(
        self,
        known: dict[str, _Class[Learnt]],
        new: Mapping[str, Source],
        progress: Callable[[str], object] | None,
        quiet: bool = False,
    ) -> Self:
        if len(known) + len(new) > limits.CLASSES:
            raise InputError(f"{len(known) + len(new)} classes is past the limit of {limits.CLASSES}")
        classes = dict(known)
        for name in new:
            if not isinstance(name, str) or not name:
                raise InputError(f"a class's name must be text, and not empty; one is {name!r}")
            with about(f"class {name!r}"):
                crops = crops_of(new[name], self._stereo_method)
                classes[name] = _Class(crops, self._learn(crops))
            if not quiet and (doubt := weakness(crops)):
                warn(f"class {name!r} {doubt}")
            if progress:
                progress(name)
        return self._install(classes)

    def _install(self, classes: dict[str, _Class[Learnt]]) -> Self:
        self._state = _Trained(
            classes, tuple(classes), self._prepare([each.learnt for each in classes.values()])
        )
        return self

    @property
    def _stereo_method(self) -> str:
        return "robust" if self.method == "default" else "least_squares"

    def _archive(self) -> Archive:
        classes = {} if self._state is None else self._state.classes
        saved = [SavedClass(name, each.specimens, self._pack(each.learnt)) for name, each in classes.items()]
        return as_archive(SavedModel(self.TASK, self.method, self.options, self._feature_set(), saved))

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        """Statistics are a cache: where other features made them, they are learnt again from the crops."""
        saved = from_archive(archive)
        if unknown := set(saved.options) - set(cls(saved.method).options):
            raise InputError(f"has the option {min(unknown)!r}; upgrade rakelight to open it")
        model, classes = cls(saved.method, **saved.options), {}
        for each in saved.classes:
            cache = each.statistics if saved.feature_set == model._feature_set() else None
            learnt = model._learn(each.specimens) if cache is None else model._unpack(cache, each.specimens)
            classes[each.name] = _Class(each.specimens, learnt)
        return model._install(classes) if classes else model

    @property
    @abstractmethod
    def options(self) -> dict[str, Any]:
        """The constructor's arguments beside `method`."""

    @abstractmethod
    def _feature_set(self) -> str: ...

    @abstractmethod
    def _learn(self, specimens: list[Specimen]) -> Learnt: ...

    @abstractmethod
    def _prepare(self, learnt: list[Learnt]) -> Ready: ...

    @abstractmethod
    def _pack(self, learnt: Learnt) -> Floats | None:
        """What is worth keeping in a file."""

    @abstractmethod
    def _unpack(self, statistics: Floats, specimens: list[Specimen]) -> Learnt: ...
