"""The largest inputs, refused before anything is allocated for them."""

from __future__ import annotations

import sys
from pathlib import Path

from .errors import InputError

PIXELS = 500_000_000
LIGHTS = 1024
CLASSES = 1000
LIGHT_LIST_BYTES = 16 * 2**20
_ALWAYS_FITS = 64 * 2**20


def check_pixels(rows: int, cols: int) -> None:
    if rows * cols > PIXELS:
        raise InputError(f"{cols} x {rows} pixels is past the limit of 500 megapixels; cut the image up")


def check_light_count(count: int) -> None:
    if count > LIGHTS:
        raise InputError(f"{count} lights is past the limit of {LIGHTS}; leave some out")


def _headroom_in_container() -> int | None:
    try:
        group = Path("/sys/fs/cgroup")
        held = dict(line.split() for line in (group / "memory.stat").read_text().splitlines())["anon"]
        return int((group / "memory.max").read_text()) - int(held)
    except (OSError, ValueError, KeyError):  # no container, or no limit
        return None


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
        if (headroom := _headroom_in_container()) is not None:
            free.append(headroom)
    return max(min(free), 0)


def check_memory(size: int, what: str) -> None:
    if size > _ALWAYS_FITS and size > (free := free_memory()):
        raise InputError(
            f"{what} needs {size / 1e9:.2f} GB of memory, and {free / 1e9:.2f} GB is free; "
            "use fewer or smaller images"
        )
