"""What the segmenter and the recognizer share: classes, their crops, and their files."""

from __future__ import annotations

import os
import threading
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Generic, Self, TypeVar

from .. import limits
from ..arrays import Floats
from ..data.acquisition import Acquisition
from ..data.capture import Capture
from ..data.specimen import Specimen
from ..data.surface import Surface
from ..errors import InputError, about, choice, warn
from ..io.archives import Archive, write_archive
from ..io.models import SavedClass, SavedModel, as_archive, from_archive
from ..stereo.recovery import recover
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

    @cached_property
    def acquisitions(self) -> Counter[Acquisition]:
        return Counter(specimen.acquisition for each in self.classes.values() for specimen in each.specimens)

    @cached_property
    def acquisition(self) -> Acquisition:
        responses: Counter[str] = Counter()
        for acquisition, count in self.acquisitions.items():
            responses[acquisition.response] += count
        response = responses.most_common(1)[0][0]
        commonest = next(each for each, _ in self.acquisitions.most_common() if each.response == response)
        return commonest.stating(
            pixel_size=next(filter(None, (each.pixel_size for each in self.acquisitions)), None)
        )


class Model(ABC, Generic[Learnt, Ready]):
    """`Learnt` is what a method derives from one class's crops, and `Ready` from all of those."""

    TASK: ClassVar[str]
    METHODS: ClassVar[tuple[str, ...]]

    def __init__(self, method: str) -> None:
        self.method = choice("method", method, self.METHODS)
        self._state: _Trained[Learnt, Ready] | None = None
        self._changing = threading.Lock()

    @property
    def names(self) -> tuple[str, ...]:
        """The classes, in the order in which they were given."""
        return () if self._state is None else self._state.names

    @property
    def acquisition(self) -> Acquisition:
        """The commonest levels among the training photographs, and the first pixel size that they state."""
        return self._trained.acquisition

    @property
    def response(self) -> str:
        """The commonest among the training photographs. Files are read with it unless another is stated."""
        return self.acquisition.response

    @property
    def pixel_size(self) -> float | None:
        """In millimetres. A query that states another is converted to it."""
        return self.acquisition.pixel_size

    def fit(self, classes: Mapping[str, Source], progress: Callable[[str], object] | None = None) -> Self:
        """Learns the named classes, and forgets any others.

        Args:
            classes: For each name a capture, a surface, or a list of them. The default segmenter also takes
                plain photographs, as arrays, paths or `Photograph` values, and what `painted` gives.
            progress: Called with each name as its class is read.
        """
        read = self._read(classes, progress, 0)
        ready = self._prepare([each.learnt for each in read.values()])
        self._finish(ready)
        self._state = _Trained(read, tuple(read), ready)
        return self

    def extend(self, classes: Mapping[str, Source], progress: Callable[[str], object] | None = None) -> Self:
        """As `fit`, but the `classes` join those that the model has, whose photographs are not needed."""
        self._refuse_known(classes)
        read = self._read(classes, progress, len(self.names))
        with self._changing:
            self._refuse_known(read)
            return self._install(({} if self._state is None else self._state.classes) | read)

    def add(self, name: str, source: Source) -> Self:
        """`extend` by one class, of this `name` and from this `source`."""
        return self.extend({name: source})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file at `path` for `load_model`. A failed write leaves an older file whole."""
        write_archive(path, self._archive(self._trained))

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        return f"<{type(self).__name__}(method={self.method!r}{options}) with {len(self.names)} classes>"

    def __reduce__(self) -> tuple[Any, ...]:
        return self.from_archive, (self._archive(self._state),)

    @classmethod
    def from_archive(cls, archive: Archive) -> Self:
        """Statistics are a cache: where other features made them, they are learnt again from the crops."""
        saved = from_archive(archive)
        if unknown := set(saved.options) - set(cls(saved.method).options):
            raise InputError(f"has the option {min(unknown)!r}; upgrade rakelight to open it")
        model, classes = cls(saved.method, **saved.options), {}
        current = saved.feature_set == model._feature_set()
        for each in saved.classes:
            cache = each.statistics if current else None
            learnt = model._learn(each.specimens) if cache is None else model._unpack(cache, each.specimens)
            classes[each.name] = _Class(each.specimens, learnt)
        if classes:
            model._install(classes)._unpack_shared(model._trained.ready, saved.statistics if current else {})
        return model

    @property
    def _trained(self) -> _Trained[Learnt, Ready]:
        if self._state is None:
            raise InputError(f"the {type(self).__name__} has no classes yet; call fit first")
        return self._state

    def _refuse_known(self, classes: Mapping[str, Any]) -> None:
        known = {} if self._state is None else self._state.classes
        if isinstance(classes, Mapping) and (twice := [name for name in classes if name in known]):
            raise InputError(f"the model already has a class {twice[0]!r}")

    def _read(
        self, sources: Mapping[str, Source], progress: Callable[[str], object] | None, known: int
    ) -> dict[str, _Class[Learnt]]:
        if not isinstance(sources, Mapping) or not sources:
            raise InputError(
                "fit takes a dict from each class's name to its capture, with at least one class"
            )
        if known + len(sources) > limits.CLASSES:
            raise InputError(f"{known + len(sources)} classes is past the limit of {limits.CLASSES}")
        classes = {}
        for name in sources:
            if not isinstance(name, str) or not name:
                raise InputError(f"a class's name must be text, and not empty; one is {name!r}")
            with about(f"class {name!r}"):
                crops = crops_of(sources[name], self._recover, self._keeps_photographs)
                classes[name] = _Class(crops, self._learn(crops))
            if doubt := weakness(crops):
                warn(f"class {name!r} {doubt}")
            if progress:
                progress(name)
        return classes

    def _install(self, classes: dict[str, _Class[Learnt]]) -> Self:
        ready = self._prepare([each.learnt for each in classes.values()])
        self._state = _Trained(classes, tuple(classes), ready)
        return self

    def _archive(self, state: _Trained[Learnt, Ready] | None) -> Archive:
        classes, shared = ({}, {}) if state is None else (state.classes, self._pack_shared(state.ready))
        saved = [SavedClass(name, each.specimens, self._pack(each.learnt)) for name, each in classes.items()]
        return as_archive(
            SavedModel(self.TASK, self.method, self.options, self._feature_set(), saved, shared)
        )

    # What each task decides.

    @property
    @abstractmethod
    def options(self) -> dict[str, Any]:
        """The constructor's arguments beside `method`."""

    @property
    def _stereo_method(self) -> str:
        return "robust" if self.method == "default" else "least_squares"

    @property
    def _keeps_photographs(self) -> bool:
        return False

    def _recover(self, capture: Capture) -> Surface:
        return recover(capture, self._stereo_method)

    @abstractmethod
    def _feature_set(self) -> str:
        """The key of the statistics in a file."""

    @abstractmethod
    def _learn(self, specimens: list[Specimen]) -> Learnt: ...

    @abstractmethod
    def _prepare(self, learnt: list[Learnt]) -> Ready:
        """It runs for each class that is added, so what is slow must wait for `_finish` or the first use."""

    def _finish(self, ready: Ready) -> None:
        """Does at the end of `fit` what would otherwise delay the first use."""

    def _pack(self, learnt: Learnt) -> Floats | None:
        """What is worth keeping of one class in a file."""
        return None

    def _unpack(self, statistics: Floats, specimens: list[Specimen]) -> Learnt:
        return self._learn(specimens)

    def _pack_shared(self, ready: Ready) -> dict[str, Floats]:
        """What is worth keeping of all classes together."""
        return {}

    def _unpack_shared(self, ready: Ready, statistics: dict[str, Floats]) -> None:
        """Takes what `_pack_shared` gave."""
