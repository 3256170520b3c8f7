"""What all models share: the core turns each into an archive, which is its file and its pickle."""

from __future__ import annotations

import inspect
import os
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

from .. import _core
from ..io.atomic import write_bytes


class Saved(ABC):
    """A model that can be saved, pickled and cloned."""

    TASK: ClassVar[str]
    """As its file states it."""

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes a file for `load_model`. A failed write leaves an older file whole.

        Args:
            path: By custom it ends in `.npz`.

        Example:
            >>> rl.Recognizer().fit({"oats": sample("oats", size=128).capture()}).save("names.npz")
            >>> rl.load_model("names.npz").names
            ('oats',)
        """
        write_bytes(path, self._to_file().to_bytes(packed=True))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments, whatever `deep` is."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def __sklearn_clone__(self) -> Self:
        """What scikit-learn's `clone` gives: an untrained model with the same settings."""
        return type(self)(**self.get_params())

    def __reduce__(self) -> tuple[Any, ...]:
        return self._from_bytes, (self._to_archive().to_bytes(packed=False),)

    @classmethod
    def _from_bytes(cls, content: bytes) -> Self:
        return cls._from_archive(_core.Archive(content))

    @abstractmethod
    def _to_archive(self) -> _core.Archive: ...

    def _to_file(self) -> _core.Archive:
        """A model may put more into its file than into a pickle, or refuse to be saved untrained."""
        return self._to_archive()

    @classmethod
    @abstractmethod
    def _from_archive(cls, archive: _core.Archive) -> Self: ...

    @property
    @abstractmethod
    def _learnt_again(self) -> bool:
        """Whether its archive was of another version of the method, which `load_model` then says."""
