"""What the segmenter and the recognizer share: named classes, which `fit` and `add` give them."""

from __future__ import annotations

import threading
from abc import abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, Generic, Protocol, Self, TypeVar

from .. import _core
from ..data.acquisition import Acquisition
from ..errors import InputError, choice, number
from .saved import Saved
from .sources import Source


class State(Protocol):
    """All that a model knows. It never changes, so threads that use the model never see half an update."""

    @property
    def names(self) -> tuple[str, ...]: ...

    @property
    def acquisitions(self) -> tuple[Acquisition, ...]: ...

    @property
    def uses(self) -> tuple[str, ...]: ...

    @property
    def learnt_again(self) -> bool: ...

    def extended(self, classes: Mapping[str, Any], progress: Callable[[str], object] | None) -> Self:
        """With these classes too."""

    def prepare(self) -> None:
        """Does what would otherwise delay the first query."""

    def to_archive(self) -> _core.Archive: ...


S = TypeVar("S", bound=State)


class Model(Saved, Generic[S]):
    """A model of classes. The core learns them; this keeps the latest of its states."""

    METHODS: ClassVar[tuple[str, ...]]

    def __init__(self, method: str) -> None:
        self.method = choice("method", method, self.METHODS)
        self._state: S = self._empty({})
        self._changing = threading.Lock()

    @property
    def names(self) -> tuple[str, ...]:
        """The classes, in the order in which they were given."""
        return self._state.names

    @property
    def uses(self) -> tuple[str, ...]:
        """What tells its classes apart, such as "texture", "relief" and "colour"."""
        return self._trained.uses

    @property
    def acquisitions(self) -> tuple[Acquisition, ...]:
        """Each way in which the training photographs were acquired, the commonest first."""
        return self._trained.acquisitions

    @property
    def acquisition(self) -> Acquisition:
        """The commonest levels among the training photographs, with the model's pixel size."""
        return self.acquisitions[0]

    @property
    def response(self) -> str:
        """The commonest among the training photographs. Files are read with it unless another is stated."""
        return self.acquisition.response

    @property
    def pixel_size(self) -> float | None:
        """In millimetres. A query that states another is converted to it."""
        return self.acquisition.pixel_size

    @property
    @abstractmethod
    def options(self) -> dict[str, Any]:
        """The constructor's arguments beside `method`."""

    def fit(self, classes: Mapping[str, Source], progress: Callable[[str], object] | None = None) -> Self:
        """Learns the named classes, and forgets any others.

        Args:
            classes: For each name a capture, a surface, or a list of them. The default methods also take
                plain photographs, as arrays, paths or `Photograph` values, and a segmenter
                what `painted` gives.
            progress: Called with each name as its class is read.
        """
        _check_names(classes)
        state = self._empty(classes).extended(classes, progress)
        state.prepare()
        self._state = state
        return self

    def extend(self, classes: Mapping[str, Source], progress: Callable[[str], object] | None = None) -> Self:
        """As `fit`, but the `classes` join those that the model has, whose photographs are not needed."""
        _check_names(classes)
        with self._changing:
            self._state = (self._state if self.names else self._empty(classes)).extended(classes, progress)
        return self

    def add(self, name: str, source: Source) -> Self:
        """`extend` by one class, of this `name` and from this `source`."""
        return self.extend({name: source})

    def __repr__(self) -> str:
        options = "".join(f", {name}={value!r}" for name, value in self.options.items())
        return f"<{type(self).__name__}(method={self.method!r}{options}) with {len(self.names)} classes>"

    @abstractmethod
    def _empty(self, classes: Mapping[str, Source]) -> S:
        """A state without classes, of the kind that can learn these."""

    def _with_state(self, state: S) -> Self:
        self._state = state
        return self

    @property
    def _trained(self) -> S:
        if not (state := self._state).names:
            raise InputError(f"the {type(self).__name__} has no classes yet; call fit first")
        return state

    def _to_archive(self) -> _core.Archive:
        return self._state.to_archive()

    def _to_file(self) -> _core.Archive:
        return self._trained.to_archive()

    @property
    def _learnt_again(self) -> bool:
        return self._state.learnt_again


def as_strictness(value: object) -> float:
    if not 0 <= (strictness := number("strictness", value)) <= 1:
        raise InputError(f"strictness is {strictness:g}, and must be from 0 to 1")
    return strictness


def _check_names(classes: object) -> None:
    if not isinstance(classes, Mapping) or not classes:
        raise InputError("fit takes a dict from each class's name to its capture, with at least one class")
    for name in classes:
        if not isinstance(name, str) or not name:
            raise InputError(f"a class's name must be text, and not empty; one is {name!r}")
