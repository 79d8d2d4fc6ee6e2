"""The planner `dqn`."""

import numpy as np
from numpy.typing import NDArray

from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import Cell
from firewalker.learning.learner import Learner
from firewalker.learning.settings import DQNSettings, Rewards
from firewalker.learning.world import GridWorld
from firewalker.planners.learned import LearnerOptions, LearningPlanner


class DQNOptions(DQNSettings, LearnerOptions):
    """The options of `dqn`."""


class DQN(LearningPlanner):
    """The paper's deep Q-network, trained on this map."""

    name = "dqn"
    options_class = DQNOptions
    options: DQNOptions
    max_cells = 256 * 256

    def make_learner(self, world: GridWorld, start: int | None) -> Learner:
        from firewalker.learning.dqn import DeepLearner  # torch takes a second to load

        return DeepLearner(world, self.options, start)


def dqn_input(costmap: Costmap, robot: Cell, goal: Cell) -> NDArray[np.float32]:
    """The state matrix that the network is given at a cell connected to the goal."""
    world = GridWorld.build(costmap.cost, goal, Rewards())
    return world.matrix(int(world.states[robot]))
