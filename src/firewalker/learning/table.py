"""Tabular Q-learning, for the grid and for the rooms alike."""

import numpy as np
from numpy.typing import NDArray

from firewalker.learning.episodes import Explorer
from firewalker.learning.learner import Learner
from firewalker.learning.settings import TableSettings
from firewalker.learning.world import NO_DOOR, Rules

LONGEST_SLICE = 1 << 20
"""Steps; a few hundredths of a second."""


class TableLearner(Learner):
    """Q(s, a) ← (1 − α) Q(s, a) + α (r + γ max Q(s', ·)) after every step, from Q = 0."""

    def __init__(
        self,
        rules: Rules,
        settings: TableSettings,
        start: int | None = None,
        starts: NDArray[np.bool_] | None = None,
    ) -> None:
        self.explorer = Explorer(rules, settings, start, ~rules.ends if starts is None else starts)
        closed = rules.successor == NO_DOOR
        self.q = np.where(closed & ~closed.all(axis=1, keepdims=True), -np.inf, 0.0)
        self._learning_rate = settings.learning_rate
        self._slice = min(8 * self.q.size, LONGEST_SLICE)

    def advance(self, steps: int | None = None) -> NDArray[np.float64]:
        """Learn to the end of the present slice of steps, at most."""
        left = self._slice - self.explorer.steps % self._slice
        return self.explorer.explore(self.q, min(steps or left, left), self._learning_rate)

    def settled(self) -> float:
        """Judged only where a slice ends, so the result is the same however it was advanced."""
        return 0.0 if self.explorer.steps % self._slice else super().settled()
