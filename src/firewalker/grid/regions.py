"""Which cells a path can connect.

It labels runs of cells along the rows, of which a map has far fewer than cells. No diagonal step
cuts a corner, so the same regions hold for either connectivity.
"""

import numpy as np
from numba import uintp
from numpy.typing import NDArray

from firewalker.grid.geometry import Cell
from firewalker.kernels import inlined, kernel


class Regions:
    """One label above 0 for each set of connected cells of a mask, and 0 where it is blocked."""

    def __init__(self, blocked: NDArray[np.bool_]) -> None:
        self._shape = blocked.shape
        flat = blocked.ravel()
        begins = np.empty(flat.size + 1, bool)
        np.not_equal(flat[1:], flat[:-1], out=begins[1:-1])
        begins[:: self._shape[1]] = True
        self._starts = begins.nonzero()[0]
        self._labels = np.empty(len(self._starts) - 1, np.int32)
        _label_runs(flat, self._shape[1], self._starts, self._labels)

    def connect(self, start: Cell, goal: Cell) -> bool:
        """Whether two cells of the mask are free and share a region."""
        cols = self._shape[1]
        first = start[0] * cols + start[1]
        second = goal[0] * cols + goal[1]
        return _share_label(self._starts, self._labels, first, second)

    def labels(self) -> NDArray[np.int32]:
        """The label of every cell."""
        return np.repeat(self._labels, np.diff(self._starts)).reshape(self._shape)


@kernel
def _share_label(starts: NDArray, labels: NDArray, first: int, second: int) -> bool:
    """Two binary searches, side by side, for the runs that hold two cells."""
    one = 0
    other = 0
    span = len(labels)
    while span > 1:
        half = span // 2
        one += half * (starts[uintp(one + half)] <= first)
        other += half * (starts[uintp(other + half)] <= second)
        span -= half
    return labels[one] == labels[other] != 0


@inlined
def _root(parents: NDArray, run: int) -> int:
    while parents[uintp(run)] != run:
        grandparent = parents[uintp(parents[uintp(run)])]
        parents[uintp(run)] = grandparent
        run = grandparent
    return run


@kernel
def _label_runs(blocked: NDArray, cols: int, starts: NDArray, labels: NDArray) -> None:
    """Union-find; `labels` first holds each free run's parent, itself or an earlier run."""
    below = 0
    for run in range(len(labels)):
        if blocked[uintp(starts[run])]:
            labels[run] = -1
            continue
        labels[run] = root = run
        begin = starts[run] - cols
        end = starts[run + 1] - cols
        while starts[uintp(below + 1)] <= begin:
            below += 1
        other = below
        while starts[uintp(other)] < end:
            if labels[uintp(other)] >= 0:
                theirs = _root(labels, other)
                root, later = (theirs, root) if theirs < root else (root, theirs)
                labels[uintp(later)] = root
            other += 1
    for run in range(len(labels)):
        parent = labels[run]
        labels[run] = 0 if parent < 0 else run + 1 if parent == run else labels[uintp(parent)]
