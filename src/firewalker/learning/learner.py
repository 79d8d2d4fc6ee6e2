"""What the learners share: training in short slices, a rule for stopping, and a state to save."""

import time
from abc import ABC, abstractmethod
from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from firewalker.job import Job, Progress
from firewalker.learning.curve import LearningCurve
from firewalker.learning.episodes import Explorer
from firewalker.learning.greedy import settled_share
from firewalker.learning.settings import Settings

REPORT_PERIOD = 0.05
"""Seconds between reports of progress."""
REPORTED_POINTS = 60
"""Of the learning curve, in each report."""


class BaseLearner(ABC):
    """Learns from the rewards of its own episodes."""

    @property
    @abstractmethod
    def episodes(self) -> int:
        """How many have ended."""

    @property
    @abstractmethod
    def steps(self) -> int:
        """How many it has taken in all its episodes."""

    @abstractmethod
    def advance(self, steps: int | None = None) -> NDArray[np.float64]:
        """Learn for about `steps` steps, or a moment; gives (return, steps) of each episode."""

    @abstractmethod
    def done(self) -> float:
        """How far training has come; 1 is the learner's own rule to stop."""

    @abstractmethod
    def arrays(self) -> dict[str, NDArray]:
        """All that training changes, by name."""

    @abstractmethod
    def restore(self, saved: Mapping[str, NDArray]) -> None:
        """Take up the state that `arrays` gave."""

    def train(self, job: Job = Job(), curve: LearningCurve | None = None) -> None:  # noqa: B008
        """Learn until `done`. After a cancellation, training can go on where it stopped."""
        job.check()
        if curve is None and job.progress:
            curve = LearningCurve()
        shown = 0.0
        due = 0.0
        latest = np.empty((0, 2))
        done = self.done()
        while done < 1:
            log = self.advance()
            if len(log):
                latest = log
            if curve is not None:
                curve.add(log, self.episodes)
            done = self.done()
            if done == 1 or time.monotonic() >= due:
                shown = max(shown, done)
                due = time.monotonic() + REPORT_PERIOD
                mean_return = float(latest[:, 0].mean()) if len(latest) else None
                points = curve.returns(REPORTED_POINTS) if curve and job.progress else ()
                job.report(Progress(shown, self.episodes, mean_return, points))


class Learner(BaseLearner):
    """Learns the Q-values of one map and goal, from the rewards that its explorer collects."""

    explorer: Explorer
    q: NDArray
    """Q[state, action], as it stands."""
    sees_history = False
    """Whether its values depend on the way by which the robot came, so that `q_from` matters."""

    @property
    def settings(self) -> Settings:
        """What it was made with."""
        return self.explorer.settings

    @property
    def episodes(self) -> int:
        """How many have ended."""
        return self.explorer.episodes

    @property
    def steps(self) -> int:
        """How many it has taken in all its episodes."""
        return self.explorer.steps

    def q_from(self, start: int | None) -> NDArray:
        """The Q-values that a walk from `start` would meet, or those on setting out anywhere."""
        return self.q

    def settled(self) -> float:
        """The share of states at which experience shows no better action than the greedy one."""
        explorer = self.explorer
        return settled_share(self.q, explorer.seen, explorer.paid, explorer.rules.ends)

    def done(self) -> float:
        """By its episodes, if the settings give their number, or else by what has settled."""
        if self.explorer.finished:
            return 1.0
        episodes = self.settings.episodes
        return self.explorer.episodes / episodes if episodes else self.settled()

    def arrays(self) -> dict[str, NDArray]:
        """All that training changes, by name."""
        return {"q": self.q} | self.explorer.arrays()

    def restore(self, saved: Mapping[str, NDArray]) -> None:
        """Take up the state that `arrays` gave."""
        for name, array in self.arrays().items():
            array[...] = saved[name]
