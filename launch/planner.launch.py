"""The map, the costmap and the planner, with no robot."""

from firewalker.ros.launch import describe
from firewalker.stack.description import PLANNING_NODES


def generate_launch_description():
    return describe(PLANNING_NODES)
