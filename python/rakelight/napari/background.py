"""Work on another thread, so that the window stays alive."""

from __future__ import annotations

import threading
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from qtpy.QtCore import QObject, Signal

from ..errors import collected_warnings

T = TypeVar("T")


class Background(QObject):
    """Does one thing at a time. Of what is asked for meanwhile, only the last is done."""

    failed = Signal(Exception)
    warned = Signal(str)
    _ended = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.is_busy = False
        self._next: Callable[[], None] | None = None
        self._ended.connect(self._end)

    def run(self, work: Callable[[], T], then: Callable[[T], object]) -> None:
        """`then` takes the result, on the window's thread."""
        if self.is_busy:
            self._next = partial(self.run, work, then)
            return
        self.is_busy = True
        threading.Thread(target=self._work, args=(work, then)).start()

    def _work(self, work: Callable[[], T], then: Callable[[T], object]) -> None:
        with collected_warnings() as warnings:
            try:
                finish = partial(then, work())
            except Exception as error:
                finish = partial(self.failed.emit, error)
        self._ended.emit((finish, warnings))

    def _end(self, outcome: tuple[Callable[[], Any], list[str]]) -> None:
        (finish, warnings), waiting = outcome, self._next
        self.is_busy, self._next = False, None
        if waiting:
            waiting()
        finish()
        for warning in warnings:
            self.warned.emit(warning)
