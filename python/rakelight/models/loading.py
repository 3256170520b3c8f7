"""Models from their files."""

from __future__ import annotations

from ..errors import choice
from ..io.archives import Archive, read_archive
from ..io.atomic import PathLike
from .inspector import Inspector
from .recognizer import Recognizer
from .segmenter import Segmenter

AnyModel = Segmenter | Recognizer | Inspector
TASKS: dict[str, type[AnyModel]] = {kind.TASK: kind for kind in (Segmenter, Recognizer, Inspector)}


def load_model(path: PathLike) -> AnyModel:
    """Opens what `save` wrote, in this release or an earlier one. It runs no code from the file.

    Args:
        path: The model's file.

    Example:
        >>> rl.Recognizer().fit({"oats": sample("oats", size=128).capture()}).save("names.npz")
        >>> load_model("names.npz").names
        ('oats',)
    """

    def parse(archive: Archive) -> AnyModel:
        return TASKS[choice("the task", archive.header["task"], list(TASKS))].from_archive(archive)

    return read_archive(path, parse)
