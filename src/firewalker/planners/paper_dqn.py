"""The planner `paper_dqn`."""

from firewalker.learning.learner import Learner
from firewalker.learning.settings import PaperDQNSettings
from firewalker.learning.world import GridWorld
from firewalker.planners.learned import LearnerOptions, LearningPlanner


class PaperDQNOptions(PaperDQNSettings, LearnerOptions):
    """The options of `paper_dqn`."""


class PaperDQN(LearningPlanner):
    """The paper's dense Q-network, trained on this map."""

    name = "paper_dqn"
    options_class = PaperDQNOptions
    options: PaperDQNOptions
    max_cells = 64 * 64

    def make_learner(self, world: GridWorld, start: int | None) -> Learner:
        """A network with random weights."""
        from firewalker.learning.paper_dqn import DenseLearner  # torch takes a second to load

        return DenseLearner(world, self.options, start)
