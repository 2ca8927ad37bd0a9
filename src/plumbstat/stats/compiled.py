"""The one way to compile a kernel with numba. Import it only where a kernel needs it: numba loads slowly."""

import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from typing import Any, TypeVar, cast

import numba
from numba.core import caching, event

Function = TypeVar("Function", bound=Callable[..., object])

_KERNELS: set[object] = set()


@cache
def _say_once(kept: bool) -> None:
    fate = "They are kept for later runs." if kept else "To keep them, set NUMBA_CACHE_DIR to a folder you can write."
    print(f"plumbstat: compiling the routines for this analysis. {fate}", file=sys.stderr)


class _Announcer(event.Listener):
    def on_start(self, started: event.Event) -> None:
        # A helper that is compiled into a kernel has no cache of its own, and is not among these.
        if (dispatcher := started.data["dispatcher"]) in _KERNELS:
            _say_once(kept=dispatcher.stats.cache_path is not None)

    def on_end(self, ended: event.Event) -> None:
        pass


event.register("numba:compile", _Announcer())


class _CheckedCache(caching.FunctionCache):
    """numba takes no lock, so two first runs at once can file a kernel's code under another of its signatures."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        found = super().load_overload(sig, target_context)
        return found if found and found.signature.args == tuple(sig) else None


def _compile(function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(nogil=True, error_model="numpy", **options)(function)
    _KERNELS.add(dispatcher)
    # This raises when neither the package's folder nor the user's cache folder can be written.
    with suppress(RuntimeError):
        dispatcher._cache = _CheckedCache(function)
    return cast(Function, dispatcher)


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and release the GIL so that `in_threads` can use every core.

    The cache is keyed on the kernel's own file, so a kernel calls only kernels of that file.
    """
    return _compile(function)


def summing_kernel(function: Function) -> Function:
    """A kernel that may reorder its sums, which lets it add several terms at once."""
    return _compile(function, fastmath={"reassoc", "contract"})
