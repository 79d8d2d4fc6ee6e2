"""Both simulators, through the interface that they share."""

import math
from dataclasses import replace

import numpy as np
import pytest

import firewalker as fw
from firewalker.bodies.score import Score
from firewalker.bodies.simulator import POST_RADIUS, Scene, make_simulator
from firewalker.hexapod.gait_generator import GaitGenerator
from firewalker.hexapod.gaits import GaitMode
from firewalker.hexapod.locomotion import STILL, Velocity
from firewalker.hexapod.model import Hexapod
from firewalker.navigation.status import GoalState
from firewalker.stack.description import Stack
from firewalker.stack.in_process import Simulation
from firewalker.world.forest import ForestOptions, make_forest
from firewalker.world.shapes import Box, Cylinder
from firewalker.world.world import World

HEXAPOD = Hexapod.load()
# One obstacle, whose centre is (−0.5, 2.5) because the map is turned by a quarter.
TURNED = World.from_map(fw.GridMap(np.int8([[0, 0, 100]]), 1.0, (0.0, 0.0, math.pi / 2)))
FLOOR = fw.GridMap(np.zeros((80, 100), np.int8), 0.05)
both = pytest.mark.parametrize("name", ["mujoco", "gazebo"])


def drive(body, velocity, seconds, score):
    walker, scan = GaitGenerator(HEXAPOD, body.read().angles, GaitMode()), None
    for _ in range(round(50 * seconds)):
        body.move(walker.step(velocity))
        score.record(readings := body.read(), moving=True)
        scan = readings.scan or scan
    return scan


@both
def test_feet_move_it_the_lidar_sees_and_a_touch_counts(name):
    body = make_simulator(name, Scene(TURNED, HEXAPOD, (-0.5, 0.5, math.pi / 2), posts=1))
    score = Score(body)
    body.place_posts([-1.5 + 0.5j])
    scan = drive(body, STILL, 2, score)
    assert body.read().pose.position == pytest.approx((-0.5, 0.5, 0.13), abs=0.005)
    ahead, left, behind = scan.ranges[[180, 270, 0]]
    assert (ahead, left, behind) == pytest.approx((1.5, 1 - POST_RADIUS, math.inf), abs=0.02)

    drive(body, Velocity(0.25), 4, score)
    assert body.read().pose.position[1] == pytest.approx(0.5 + 0.25 * 3.8, abs=0.08)
    assert score.collisions == 0
    drive(body, Velocity(0.25), 3, score)
    assert (body.read().pose.position[1] < 2, score.collisions > 0, score.falls) == (True, True, 0)
    body.close()


@both
def test_a_robot_that_starts_among_debris_stands_on_it_and_has_not_collided(name):
    sticks = [
        Cylinder((0.5, y, 0.02), (1.5, y, 0.02), 0.02, "debris") for y in np.arange(0.6, 1.4, 0.03)
    ]
    scene = Scene(World(FLOOR, tuple(sticks)), HEXAPOD, (1, 1, 0), with_lidar=False)
    body = make_simulator(name, scene)
    score = Score(body)
    drive(body, STILL, 1, score)
    assert body.read().pose.position == pytest.approx((1, 1, 0.17), abs=0.015)
    assert score.collisions == 0
    body.close()


@both
@pytest.mark.parametrize(("y", "slippery"), [(1, True), (3, False)])
def test_without_friction_the_feet_get_nowhere(name, y, slippery):
    cover = np.zeros(FLOOR.shape, np.float32)
    cover[40:] = 1
    half_icy = World(replace(FLOOR, layers={"cover": cover}), (), None, (1e-3, 1.0))
    body = make_simulator(name, Scene(half_icy, HEXAPOD, (1, y, 0), False))
    drive(body, Velocity(0.25), 2, Score(body))
    walked = abs(body.read().pose.xy - complex(1, y))
    assert walked < 0.1 if slippery else walked > 0.35
    body.close()


def test_a_fall_counts():
    cliff = make_forest(ForestOptions(size=(6, 6), slope=58, trees=0, logs=0, rocks=0))
    body = make_simulator("mujoco", Scene(cliff, HEXAPOD, (5, 3, 0), False))
    score = Score(body)
    drive(body, Velocity(-0.3), 3, score)
    assert score.falls > 0


def simulation(name, world, **options):
    return Simulation(Stack(simulator=name, headless=True, sensors="ideal", **options), world)


@both
def test_it_crosses_a_rough_slope_with_its_body_nearly_level(name):
    plot = make_forest(ForestOptions(size=(4, 4), slope=12, trees=0, logs=0, rocks=0, seed=3))
    with simulation(name, plot, start=(1, 1), lidar=False, motion="smooth") as walk:
        figures = walk.walk((2.2, 2.0, 1.0), 60).figures()
        assert walk.readings.pose.tilt < math.radians(5)
    assert (figures["arrived"], figures["falls"], figures["recoveries"]) == (True, 0, 0)
    assert figures["max_cross_track_m"] < 0.1
    assert figures["final_error_m"] < 0.05
    assert figures["final_yaw_error_deg"] < 5


def test_with_allow_unknown_it_finds_its_way_through_ground_that_it_has_not_seen():
    unseen = replace(FLOOR, occupancy=np.full(FLOOR.shape, -1, np.int8))
    walls = (Box((2, 1.4, 0.25), (0.1, 2.8, 0.5)), Box((3.3, 2.9, 0.25), (0.1, 2.2, 0.5)))
    with simulation("mujoco", World(unseen, walls), start=(1, 1), allow_unknown=True) as walk:
        figures = walk.walk((4.3, 3.2), 90).figures()
    assert (figures["arrived"], figures["collisions"], figures["replans"] > 0) == (True, 0, True)


def test_it_gets_round_a_log_that_is_on_no_map_and_below_the_lidar():
    log = Box((2, 2, 0.08), (0.15, 0.3, 0.16))
    with simulation("mujoco", World(FLOOR, (log,)), start=(1, 2)) as walk:
        outcome = walk.walk((3.5, 2), 120)
    assert (outcome.status.state, outcome.status.recoveries > 0) == (GoalState.ARRIVED, True)


@pytest.mark.parametrize("tick", [40, 45, 50, 55])
def test_an_e_stop_at_full_speed_leaves_it_on_six_feet(tick):
    with simulation("mujoco", World(FLOOR, ()), start=(1, 2), lidar=False) as walk:
        for step in range(tick + 50):
            walk.controller.motion.drive(Velocity(1j), walk.now)
            if step == tick:
                walk.guard.e_stop()
                stopped_at = walk.readings.pose.xy
            walk.step()
        assert abs(walk.readings.pose.xy - stopped_at) < 0.03
        assert (walk.body.data.ncon, walk.readings.pose.tilt < 0.02) == (6, True)
