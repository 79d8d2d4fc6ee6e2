"""A learning curve, in a size that does not grow with the number of episodes."""

import numpy as np
from numpy.typing import NDArray

BIN_EDGES = np.concatenate([np.arange(2000), np.geomspace(2000, 2e15, 2778).astype(np.int64)])
"""A curve has a point for each of the first 2,000 episodes, then one for each 1% more."""


class LearningCurve:
    """The return and the steps of episodes, averaged over each bin of `BIN_EDGES`."""

    def __init__(self) -> None:
        self._sums = np.zeros((len(BIN_EDGES), 2))
        self._counts = np.zeros(len(BIN_EDGES), np.int64)
        self._episodes = 0

    def add(self, log: NDArray[np.float64], episodes: int) -> None:
        """Take (return, steps) of the latest of a learner's `episodes`."""
        numbers = np.arange(episodes - len(log), episodes)
        bins = np.searchsorted(BIN_EDGES, numbers, side="right") - 1
        np.add.at(self._sums, bins, log)
        np.add.at(self._counts, bins, 1)
        self._episodes = episodes

    @property
    def means(self) -> NDArray[np.float64]:
        """[point, (return, steps)]"""
        filled = self._counts > 0
        return self._sums[filled] / self._counts[filled, None]

    def returns(self, points: int) -> tuple[tuple[int, float], ...]:
        """(episodes, mean return) at `points` places at most; none before the first episode."""
        if not self._counts.any():
            return ()
        episodes, means = self.evenly_spaced(points)
        return tuple(zip(episodes.tolist(), means[:, 0].tolist(), strict=True))

    def evenly_spaced(self, points: int) -> tuple[NDArray[np.int64], NDArray[np.float64]]:
        """At most `points` episode numbers, and the mean (return, steps) of those up to each."""
        filled = np.flatnonzero(self._counts)
        ends = np.minimum(BIN_EDGES[filled + 1], self._episodes)
        groups = (ends - 1) * points // self._episodes
        _, firsts = np.unique(groups, return_index=True)
        sums = np.add.reduceat(self._sums[filled], firsts)
        counts = np.add.reduceat(self._counts[filled], firsts)
        return np.maximum.reduceat(ends, firsts), sums / counts[:, None]
