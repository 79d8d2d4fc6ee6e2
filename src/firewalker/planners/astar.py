"""The planner `astar`."""

from firewalker.planners.exact import ExactPlanner


class AStar(ExactPlanner):
    """The classical baseline: A* from the start, by the Manhattan or the octile distance."""

    name = "astar"
    backward = False
