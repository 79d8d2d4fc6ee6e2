"""The two ways in which the map and search code is compiled.

Neither may allocate: callers pass in every array. numba then counts no references, which makes a
call from Python cheaper and compiles sooner.
"""

import sys
from contextlib import AbstractContextManager

from numba import njit
from numba.core import event

_SHARED = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}

kernel = njit(cache=True, nogil=True, **_SHARED)
"""For a function that Python calls: compiled on first use, then loaded from disk."""

inlined = njit(forceinline=True, no_cpython_wrapper=True, **_SHARED)
"""For a part of a kernel. Python must not call it."""


class _Notice(event.Listener):
    given = False

    def on_start(self, _: event.Event) -> None:
        if not self.given:
            self.given = True
            print("Compiling, which takes a few seconds and happens once...", file=sys.stderr)

    def on_end(self, _: event.Event) -> None:
        pass


def compile_notice() -> AbstractContextManager[object]:
    """Within this context, say so on standard error if a kernel is not on disk yet."""
    return event.install_listener("numba:compile", _Notice())
