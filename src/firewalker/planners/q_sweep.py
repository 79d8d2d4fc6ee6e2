"""The planner `q_sweep`."""

import numpy as np
from numpy.typing import NDArray

from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import Cell
from firewalker.job import Job
from firewalker.learning.settings import Rewards
from firewalker.planners.exact import ExactPlanner
from firewalker.planners.sweep import Sweep


class QSweep(ExactPlanner):
    """Q backups on the known map, outward from the goal and steered toward the start.

    The steering is a bound that never overestimates, so this is A* run backwards, and exact.
    """

    name = "q_sweep"
    backward = True

    def q_table(
        self, costmap: Costmap, goal: Cell, rewards: Rewards | None = None, job: Job | None = None
    ) -> NDArray[np.float64]:
        """Q[row, col, move], as Q-learning converges to it with no discount or revisit penalty.

        It is 0 at the goal, and NaN in cells that have no path there.
        """
        rewards = rewards or Rewards()
        sweep = Sweep(costmap, self.options.connectivity)
        cost_to_go = sweep.cost_to_go(goal, job)
        cost_to_go[np.isinf(cost_to_go)] = np.nan
        q = sweep.action_costs(cost_to_go)
        bumps = np.isinf(q)
        np.copyto(q, cost_to_go[..., None], where=bumps)  # the robot stays where it is
        q *= rewards.move_reward
        q += rewards.goal_reward - rewards.move_reward
        np.add(q, rewards.bump_reward, out=q, where=bumps)
        q[goal[0], goal[1]] = 0.0
        return q
