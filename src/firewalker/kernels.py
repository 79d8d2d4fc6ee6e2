"""The two ways in which the map and search code is compiled.

Neither may allocate: callers pass in every array. numba then counts no references, which makes a
call from Python cheaper and compiles sooner.
"""

from numba import njit

_SHARED = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}

kernel = njit(cache=True, nogil=True, **_SHARED)
"""For a function that Python calls: compiled on first use, then loaded from disk."""

inlined = njit(forceinline=True, no_cpython_wrapper=True, **_SHARED)
"""For a part of a kernel. Python must not call it."""
