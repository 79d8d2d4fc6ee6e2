"""The whole stack in MuJoCo with realistic sensors, judged by the simulator's truth."""

import math
from dataclasses import replace

import numpy as np

import firewalker as fw
from firewalker.navigation.status import GoalState, StopCause
from firewalker.stack.description import Stack
from firewalker.stack.in_process import Simulation
from firewalker.world.forest import ForestOptions, make_forest
from firewalker.world.start_and_goal import start_and_goal
from firewalker.world.world import World


def walk(world, start, goal, grid=None, **options):
    stack = Stack(simulator="mujoco", headless=True, start=start, **options)
    with Simulation(stack, world, grid=grid) as simulation:
        return simulation.walk(goal, 200)


def test_it_crosses_a_slope_whose_heights_are_on_no_map():
    world = make_forest(ForestOptions(size=(8, 8), slope=10, density=1200, seed=2))
    ends = start_and_goal(fw.Costmap.from_map(world.grid))
    figures = walk(world, *ends, replace(world.grid, layers={})).figures()
    assert figures["arrived"] and figures["collisions"] == 0
    assert figures["replans"] <= 3
    assert figures["pose_rms_m"] < 0.03 < figures["odometry_error_m"]
    assert 0 < figures["pose_uncertainty_m"] < 0.1


def test_it_climbs_a_ramp_that_is_on_no_map():
    walls = np.pad(np.zeros((78, 138), np.int8), 1, constant_values=100)
    rise = np.maximum(0.05 * np.arange(140, dtype="f4") - 1.5, 0) * math.tan(math.radians(5))
    ramp = World.from_map(fw.GridMap(walls, 0.05, layers={"elevation": np.tile(rise, (80, 1))}))
    figures = walk(ramp, (1, 2), (6, 2), fw.GridMap(walls, 0.05)).figures()
    assert figures["arrived"] and figures["replans"] == 0


def test_without_a_lidar_it_walks_only_as_far_as_it_can_vouch_for():
    floor = Stack().load_world()
    assert walk(floor, (0, 0), (2, 0), lidar=False).figures()["arrived"]
    outcome = walk(floor, (-9, 0), (9, 0), lidar=False)
    assert (outcome.status.state, outcome.status.stop_cause) == (GoalState.FAILED, StopCause.LOST)
    assert "lost" in outcome.status.reason
    assert outcome.figures()["pose_max_error_m"] < 0.3
