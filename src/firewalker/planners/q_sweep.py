"""The exact planner `q_sweep`."""

from numpy.typing import ArrayLike

from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import Cell
from firewalker.job import Job
from firewalker.planners.base import Planner
from firewalker.planners.search import cheapest_path


class QSweep(Planner):
    """Returns a cheapest path."""

    name = "q_sweep"
    detects_no_path = True

    def find_path(self, costmap: Costmap, start: Cell, goal: Cell, job: Job) -> ArrayLike:
        return cheapest_path(costmap, start, goal, self.options.connectivity, job)
