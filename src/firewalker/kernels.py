"""How numba compiles our inner loops: on first use, and from then on they load from disk.

Every use of numba's private parts is in this file, so a new release can break only this one.
"""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from numba import njit
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys
from numba.cpython.unsafe.tuple import tuple_setitem


class _QuickCache(FunctionCache):
    """numba's own imports its whole compiler before it loads a kernel: half a second."""

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        return self._load_overload(sig, target_context)


def _cached(**options: Any) -> Callable[[Callable], Any]:
    def decorate(function: Callable) -> Any:
        compiled: Any = njit(cache=True, nogil=True, **options)(function)
        compiled._cache = _QuickCache(function)
        return compiled

    return decorate


_BARE: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}

kernel = _cached(**_BARE)
"""Callers pass in every array. numba then counts no references, so it compiles and calls sooner."""

inlined = njit(forceinline=True, no_cpython_wrapper=True, **_BARE)
"""For a part of a `kernel`. Python must not call it."""

allocating = _cached(error_model="numpy", no_cfunc_wrapper=True)
"""For a kernel that makes arrays of its own."""

callable_part = _cached(inline="always")
"""For a part of a `kernel` that Python calls too."""

with_item = tuple_setitem
"""`with_item(items, index, value)` in a kernel: a copy of a tuple, with one item replaced."""


def specialise(compiled: Any, signature: tuple) -> Callable[..., Any]:
    """A kernel for one signature, which skips numba's look at the type of each argument.

    That saves about a microsecond a call. The caller must pass exactly those types.
    """
    return compiled.compile(signature)


class _CompileNotice(event.Listener):
    given = False

    def on_start(self, _: event.Event) -> None:
        if not self.given:
            self.given = True
            print("Compiling, which takes a few seconds and happens once...", file=sys.stderr)

    def on_end(self, _: event.Event) -> None:
        pass


def compile_notice() -> AbstractContextManager[object]:
    """Within this context, say so on standard error if a kernel is not on disk yet."""
    return event.install_listener("numba:compile", _CompileNotice())
