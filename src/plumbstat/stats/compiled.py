"""The one way to compile a kernel with numba. Import it only where a kernel needs it: numba loads slowly."""

import sys
from collections.abc import Callable
from functools import cache, partial
from typing import TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable[..., object])


@cache
def _say_once() -> None:
    print("plumbstat: compiling the routines for this analysis. They are kept for later runs.", file=sys.stderr)


class _Announcer(event.Listener):
    def on_start(self, started: event.Event) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("plumbstat."):
            _say_once()

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())
_compile = partial(numba.njit, cache=True, nogil=True, error_model="numpy")


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that `in_threads` can use every core.

    The cache is keyed on the kernel's own file, so a kernel calls only kernels of that file.
    """
    return cast(Function, _compile(function))


def summing_kernel(function: Function) -> Function:
    """A kernel that may reorder its sums, which lets it add several terms at once."""
    return cast(Function, _compile(fastmath={"reassoc", "contract"})(function))
