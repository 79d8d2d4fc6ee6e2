"""Times the simulated robot across forest plots, with one planner after another."""

from unittest.mock import patch

from firewalker.experiments.terrain.rollouts import blind_stack, random_plot
from firewalker.learning.terrain.experience import FALL_SECONDS
from firewalker.navigation.status import GoalState
from firewalker.stack.in_process import Simulation
from firewalker.world.start_and_goal import start_and_goal

TIME_LIMIT = 600.0
"""Seconds, with those for falls, after which a walk is ended and counts as only that long."""
CARRIED = 2.0
"""Metres along its first route that a fallen robot is carried, to be clear of the trap."""


def walk(world, start, goal, planner, motion):
    """Seconds to the goal, falls and metres. Any goal that the stack gives up counts as a fall."""
    result = {"seconds": 0.0, "falls": 0, "metres": 0.0}
    route, along = None, 0.0
    while (left := TIME_LIMIT - result["seconds"]) > 0:
        stack = blind_stack("firewalker", start=start, motion=motion)
        with (
            patch("firewalker.navigation.router.make_planner", return_value=planner),
            Simulation(stack, world) as simulation,
        ):
            outcome = simulation.walk(goal, left)
            result["seconds"] += simulation.readings.time
            result["metres"] += outcome.score["distance_m"]
            place = simulation.readings.pose.xy
        if outcome.status.state is not GoalState.FAILED:
            break
        result["falls"] += 1
        result["seconds"] += FALL_SECONDS
        route = route or outcome.routes[0]
        along = route.locate(place, along) + CARRIED
        if along >= route.length:
            break
        start = route.point_at(along).real, route.point_at(along).imag
    return result | {"seconds": min(result["seconds"], TIME_LIMIT)}


def cross_plot(seed, planners, motion):
    """Each planner's walk from the west of `random_plot(seed)` to its east."""
    world = random_plot(seed)
    ends = start_and_goal(blind_stack("firewalker").costmap_of(world.grid))
    if ends is None:
        return {}
    start, goal = ends
    return {name: walk(world, start, goal, planner, motion) for name, planner in planners.items()}
