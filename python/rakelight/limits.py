"""The largest inputs, refused before anything is allocated for them."""

from __future__ import annotations

import sys
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from .errors import InputError

PIXELS = 500_000_000
LIGHTS = 1024
CLASSES = 1000
LIGHT_LIST_BYTES = 16 * 2**20
_ALWAYS_FITS = 64 * 2**20
"""Bytes that are not worth asking the system about."""
_TRUSTED_SECONDS = 0.25
"""For this long, half of the memory that was free is taken to be free still."""
_CGROUPS = Path("/sys/fs/cgroup")


def check_pixels(rows: int, cols: int) -> None:
    if rows * cols > PIXELS:
        raise InputError(f"{cols} x {rows} pixels is past the limit of 500 megapixels; cut the image up")


def check_light_count(count: int) -> None:
    if count > LIGHTS:
        raise InputError(f"{count} lights is past the limit of {LIGHTS}; leave some out")


def headroom_in_cgroups(membership: Path = Path("/proc/self/cgroup"), mounts: Path = _CGROUPS) -> list[int]:
    """Bytes left under each memory limit of this process's control groups, and of the groups above them."""
    headroom = []
    try:
        lines = membership.read_text().splitlines()
    except OSError:
        lines = []
    for line in lines:
        _, controllers, group = line.split(":", 2)
        # Only anonymous memory counts as taken, since the kernel drops cached files to make room.
        if not controllers:
            root, limit_file, taken = mounts, "memory.max", "anon"
        elif "memory" in controllers.split(","):  # version 1
            root, limit_file, taken = mounts / "memory", "memory.limit_in_bytes", "total_rss"
        else:
            continue
        below = Path(group.lstrip("/"))
        for folder in below, *below.parents:
            # A container sees only its own part of the tree, and a group without a limit says "max".
            with suppress(OSError, ValueError, KeyError):
                usage = dict(row.split() for row in (root / folder / "memory.stat").read_text().splitlines())
                headroom.append(int((root / folder / limit_file).read_text()) - int(usage[taken]))
    return headroom


def free_memory() -> int:
    """Bytes that this process can still have."""
    import psutil

    free = [psutil.virtual_memory().available]
    if sys.platform == "linux":
        process = psutil.Process()
        used = process.memory_info()
        for limit, taken in (psutil.RLIMIT_AS, used.vms), (psutil.RLIMIT_DATA, used.data):
            if (cap := process.rlimit(limit)[0]) != psutil.RLIM_INFINITY:
                free.append(cap - taken)
        free += headroom_in_cgroups()
    return max(min(free), 0)


@dataclass
class _Allowance:
    """Bytes that are granted until a time without asking the system, which takes up to a millisecond."""

    size: int = 0
    until: float = 0.0


_ALLOWANCE = _Allowance()


def check_memory(size: int, what: str) -> None:
    if size <= _ALWAYS_FITS:
        return
    if size < _ALLOWANCE.size and time.monotonic() < _ALLOWANCE.until:
        _ALLOWANCE.size -= size
        return
    free = free_memory()
    _ALLOWANCE.size, _ALLOWANCE.until = free // 2 - size, time.monotonic() + _TRUSTED_SECONDS
    if size > free:
        raise InputError(
            f"{what} needs {size / 1e9:.2f} GB of memory, and {free / 1e9:.2f} GB is free; "
            "use fewer or smaller images"
        )
