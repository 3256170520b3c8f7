"""Tells when a file or a capture in a watched folder is complete."""

from __future__ import annotations

import signal
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from time import monotonic

import psutil

from ..errors import InputError
from ..io import folders
from ..io.atomic import real_path
from ..io.image_writer import has_its_ending
from .contents import digest_of_data, state_of
from .terminal import complain

USUAL_SETTLE = 2.0
"""Seconds for which an item must be left alone, unless its end can be seen."""
_SETTLE_WHEN_CLOSED = 0.02
"""Seconds in which a writer may still rename a file that it has closed."""
_PATIENCE = 10
"""An item that cannot be read may lack its end, so it has this many times as long before that is an error."""
_LOOK_EVERY = 0.1
"""Seconds between looks at an item that waits. No event tells of a change within a capture."""
_SHARED_FILE_SYSTEMS = ("nfs", "cifs", "smb", "afp", "webdav", "fuse.", "9p", "virtiofs", "vboxsf", "ceph")


def is_shared(folder: Path) -> bool:
    """Whether another machine may write to it. This one then hears of no change, and sees no open file."""
    real = real_path(folder)
    mounts = [each for each in psutil.disk_partitions(all=True) if real.is_relative_to(each.mountpoint)]
    mounts.sort(key=lambda each: len(each.mountpoint))
    return any(each.fstype.startswith(_SHARED_FILE_SYSTEMS) for each in mounts[-1:])


def state_of_item(item: Path) -> str:
    """Changes with any of its files. It is empty if the item has gone."""
    with suppress(InputError):
        return digest_of_data([(file.name, state_of(file)) for file in _files_of(item)])
    return ""


def order_of_arrival(item: Path) -> tuple[int, int, str]:
    """For sorting those that are found together. Within one tick of the clock, 9.png comes before 10.png."""
    with suppress(OSError):
        return item.stat().st_ctime_ns, len(item.name), item.name
    return 0, 0, item.name


def _files_of(item: Path) -> list[Path]:
    return list(filter(Path.is_file, folders.files_below(item))) if item.is_dir() else [item]


def _is_cut_short(item: Path) -> bool:
    """A PNG can be read before its last bytes are there."""
    with suppress(OSError, InputError):
        return not all(has_its_ending(file) for file in _files_of(item) if file.suffix.casefold() == ".png")
    return True


def _is_open_for_writing(item: Path) -> bool | None:
    """None if that is not known. Linux tells a file's owner: it gives no lease on a file that is written."""
    if sys.platform != "linux":
        return None
    import fcntl

    try:
        for path in _files_of(item):
            with path.open("rb") as file:
                # A writer that comes in this instant sends a signal, and the usual one ends the process.
                fcntl.fcntl(file, fcntl.F_SETSIG, signal.SIGURG)
                fcntl.fcntl(file, fcntl.F_SETLEASE, fcntl.F_RDLCK)
    except BlockingIOError:
        return True
    except (OSError, InputError):
        return None
    return False


@dataclass
class Arrival:
    """An item in one state."""

    path: Path
    state: str
    since: float
    last_look: float = 0
    was_unreadable: bool = False
    was_reported_open: bool = False


class Arrivals:
    """The items that wait, in the order in which they came.

    Args:
        settle: As the user stated it, which then holds for every item.
        sees_writers: Whether all that write to the folders run on this machine.
    """

    def __init__(self, settle: float | None, sees_writers: bool) -> None:
        self._waiting: dict[Path, Arrival] = {}
        self._settle = USUAL_SETTLE if settle is None else settle
        self._settle_when_closed = _SETTLE_WHEN_CLOSED if settle is None else settle
        self._sees_writers = sees_writers

    def notice(self, path: Path) -> None:
        """Its wait begins again if it has changed."""
        state, known = state_of_item(path), self._waiting.get(path)
        if not state:
            self.forget(path)
        elif not known or known.state != state:
            self._waiting[path] = Arrival(path, state, monotonic())

    def forget(self, path: Path) -> None:
        self._waiting.pop(path, None)

    def still_holds(self, arrival: Arrival) -> bool:
        """Whether the item is still in that state."""
        self.notice(arrival.path)
        return self._waiting.get(arrival.path) is arrival

    def is_overdue(self, arrival: Arrival) -> bool:
        """Whether what it lacks is no longer expected."""
        return monotonic() - arrival.since >= _PATIENCE * self._settle

    def complete(self) -> Iterator[Arrival]:
        """Those that are worth reading now."""
        for arrival in list(self._waiting.values()):
            if (now := monotonic()) - arrival.last_look > _LOOK_EVERY:
                arrival.last_look = now
                if not self.still_holds(arrival):
                    continue
            waited = now - arrival.since
            if waited < self._settle_when_closed or (arrival.was_unreadable and not self.is_overdue(arrival)):
                continue
            # No one can see whether another photograph is to come.
            if waited < self._settle and arrival.path.is_dir():
                continue
            is_open = _is_open_for_writing(arrival.path) if self._sees_writers else None
            if not self.still_holds(arrival):
                continue
            if is_open is False or (is_open is None and waited >= self._settle):
                arrival.was_unreadable = _is_cut_short(arrival.path)
                if not arrival.was_unreadable or self.is_overdue(arrival):
                    yield arrival
            elif is_open and waited > _PATIENCE * USUAL_SETTLE and not arrival.was_reported_open:
                arrival.was_reported_open = True
                complain(f"warning: {arrival.path}: waiting for the program that writes it to close it")
