"""Gathers experience: the whole stack walks about generated forests in MuJoCo."""

import math

import numpy as np

from firewalker.experiments.terrain.transitions import TransitionRecorder
from firewalker.learning.terrain.experience import Rollout
from firewalker.navigation.status import GoalState, NavStatus
from firewalker.stack.description import Stack
from firewalker.stack.in_process import Simulation
from firewalker.world.forest import ForestOptions, make_forest
from firewalker.world.world import World

ROLLOUT_SECONDS = 200.0
"""Simulated time on each plot."""


def random_plot(seed: int, **options: object) -> World:
    """A forest of any kind from level, smooth and firm to steep, rough and slippery."""
    draw = np.random.default_rng([seed, 1]).uniform
    kind = {
        "slope": draw(0, 15),
        "uphill": draw(0, 360),
        "hills": draw(0.05, 0.5),
        "roughness": draw(0.002, 0.014),
        "patches": draw(0, 0.6),
    }
    return make_forest(ForestOptions.parse(kind | {"seed": seed} | options))


def blind_stack(robot: str, **options: object) -> Stack:
    """The stack without its lidar, which takes most of the time and sees nothing new here."""
    fixed = {"robot": robot, "simulator": "mujoco", "headless": True, "lidar": False}
    usual = {"motion": "smooth", "sensors": "ideal", "locomotion": "classic"}
    return Stack.parse(fixed | usual | options)


def explore(robot: str, seed: int, seconds: float = ROLLOUT_SECONDS) -> Rollout:
    """Walk to random goals on `random_plot(seed)`, by paths that take no heed of the ground."""
    world = random_plot(seed)
    rng = np.random.default_rng([seed, 2])
    transitions = TransitionRecorder()
    stack = blind_stack(robot)
    costmap = stack.costmap_of(world.grid)
    open_ground = costmap.regions * (costmap.levels == 0)
    if not open_ground.any():
        return Rollout(world.grid, transitions.moves())
    places = costmap.centres(
        np.argwhere(open_ground == np.bincount(open_ground[open_ground > 0]).argmax())
    )

    while seconds > 0:
        start = (*rng.choice(places), rng.uniform(-math.pi, math.pi))
        with Simulation(stack.replace(start=start), world) as simulation:
            _walk_to_random_goals(simulation, rng, places, transitions, seconds)
            seconds -= simulation.readings.time
    return Rollout(world.grid, transitions.moves())


def _walk_to_random_goals(
    simulation: Simulation,
    rng: np.random.Generator,
    places: np.ndarray,
    transitions: TransitionRecorder,
    seconds: float,
) -> None:
    """Go from goal to goal until one is missed or the time is up."""

    def note(status: NavStatus) -> None:
        readings = simulation.readings
        transitions.note(readings.time, readings.pose.xy, simulation.navigator.plan.route, status)

    while simulation.readings.time < seconds:
        left = seconds - simulation.readings.time
        status = simulation.walk(tuple(rng.choice(places)), left, note).status
        note(status)
        if status.state is not GoalState.ARRIVED:
            return
