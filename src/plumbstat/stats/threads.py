"""Spread independent pieces of array work over the cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

from threadpoolctl import ThreadpoolController

Item = TypeVar("Item")
Output = TypeVar("Output")


_AVAILABLE = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
# Dask sets this in its workers. Beyond 8 threads, the Python between array operations is the bottleneck.
_ALLOWED = os.environ.get("OMP_NUM_THREADS", "")
CORES = max(1, min(_AVAILABLE, int(_ALLOWED) if _ALLOWED.isdecimal() else 8))

# glibc keeps twice as much freed memory as the largest block that it has freed. Without this one, which is never
# touched, it hands each piece's temporaries back to the system, and page faults take a third of the time.
bytes(2**24)


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """Keep the threads, since glibc gives each new one another heap, which holds on to its freed memory.

    They do not survive a fork, so each process has its own.
    """
    return ThreadPoolExecutor(CORES, thread_name_prefix=__name__)


def in_threads(work: Callable[[Item], Output], items: Sequence[Item]) -> Iterator[Output]:
    """Map in order, so that sums of the outputs are repeatable, with only a few outputs alive at once."""
    # A thread of the pool that waited for the pool could wait for ever.
    if len(items) < 2 or CORES < 2 or threading.current_thread().name.startswith(__name__):
        yield from map(work, items)
        return
    # BLAS's own threads would compete with ours.
    with _libraries().limit(limits=1, user_api="blas"):
        running: deque[Future[Output]] = deque()
        try:
            for item in items:
                running.append(_pool(os.getpid()).submit(work, item))
                if len(running) > 2 * CORES:
                    yield running.popleft().result()
            while running:
                yield running.popleft().result()
        finally:
            wait(running)
