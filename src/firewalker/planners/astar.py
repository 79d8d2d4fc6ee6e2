"""The planner `astar`."""

from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import Cell
from firewalker.planners.exact import ExactPlanner


class AStar(ExactPlanner):
    """The classical baseline: A* from the start, by the Manhattan or the octile distance."""

    name = "astar"

    def begins_at_goal(self, costmap: Costmap, start: Cell, goal: Cell) -> bool:
        return False
