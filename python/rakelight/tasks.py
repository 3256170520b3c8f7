"""Independent tasks, run here or on a Dask cluster."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from . import _core
from .errors import InputError

T = TypeVar("T")
R = TypeVar("R")
_CONNECT_SECONDS = 10


def each_result(
    work: Callable[[T], R], items: Sequence[T], scheduler: str | None = None, threads: int | None = None
) -> Iterator[R]:
    """`work` on each item, in order: on the cluster at `scheduler`, or else on `threads` threads here."""
    if scheduler:
        with _client(scheduler) as client:
            for future in client.map(work, list(items), pure=False):
                yield future.result()
        return
    threads = min(threads or _core.threads(), len(items))
    if threads <= 1:
        yield from map(work, items)
        return
    from concurrent.futures import ThreadPoolExecutor

    # With work for every processor, the core's helpers would only take turns with these threads.
    crowded = threads >= _core.threads() and len(items) >= 2 * threads
    pool = ThreadPoolExecutor(threads, initializer=_core.work_alone if crowded else None)
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def _client(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError:
        raise InputError(
            "a scheduler needs Dask; install rakelight with its extra: pip install '.[dask]'"
        ) from None
    try:
        return Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
