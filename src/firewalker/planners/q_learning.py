"""The planner `q_learning`."""

from firewalker.learning.learner import Learner
from firewalker.learning.settings import TableSettings
from firewalker.learning.table import TableLearner
from firewalker.learning.world import GridWorld
from firewalker.planners.learned import LearnerOptions, LearningPlanner


class QLearningOptions(TableSettings, LearnerOptions):
    """The options of `q_learning`."""


class QLearning(LearningPlanner):
    """Tabular Q-learning, from ε-greedy episodes on this map."""

    name = "q_learning"
    options_class = QLearningOptions
    options: QLearningOptions
    max_cells = 512 * 512

    def make_learner(self, world: GridWorld, start: int | None) -> Learner:
        """A table of zeros."""
        return TableLearner(world.rules, self.options, start)
