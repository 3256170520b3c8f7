"""Models from their files."""

from __future__ import annotations

from .errors import InputError, about, choice
from .io.atomic import PathLike
from .io.models import read_model
from .recognizer import Recognizer
from .segmenter import Segmenter

TASKS: dict[str, type[Segmenter] | type[Recognizer]] = {kind.TASK: kind for kind in (Segmenter, Recognizer)}


def load_model(path: PathLike) -> Segmenter | Recognizer:
    """Opens what `save` wrote, in this release or an earlier one. It runs no code from the file."""
    saved = read_model(path)
    with about(path):
        kind = TASKS[choice("the task", saved.task, list(TASKS))]
        if unknown := set(saved.options) - set(kind()._options()):
            raise InputError(f"has the option {min(unknown)!r}; upgrade rakelight to open it")
        return kind._restored(saved)
