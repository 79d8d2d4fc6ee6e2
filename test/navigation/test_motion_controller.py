"""The motion controller, steering a point that moves as it is told."""

import cmath
import math
from dataclasses import replace
from itertools import groupby

import numpy as np
import pytest

import firewalker as fw
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.locomotion import STILL, GaitState, Velocity
from firewalker.hexapod.model import Hexapod
from firewalker.navigation.control.motion_controller import (
    MotionController,
    MotionOptions,
)
from firewalker.navigation.control.stop_conditions import Clocks
from firewalker.navigation.route import Route
from firewalker.navigation.status import GoalState, NavStatus, Plan, StopCause, WalkState
from firewalker.sensors.scan import Scan
from firewalker.transform import Transform

HEXAPOD = Hexapod.load()
FLOOR = fw.GridMap(np.zeros((100, 100), np.int8), 0.1, (-5.0, -5.0, 0.0))
MOUNT = HEXAPOD.robot.lidar.mount


class Rig:
    def __init__(self, points=(0, 4), heading=0.0, age=0.0):
        self.time, self.here, self.yaw, self.velocity = 0.0, 0j, 0.0, STILL
        self.motion = MotionController(HEXAPOD, MotionOptions(), self.now)
        self.motion.costmap, self.motion.plan = (
            fw.Costmap.from_map(FLOOR),
            Plan(7, Route(points, heading)),
        )
        self.status = NavStatus(GoalState.FOLLOWING, goal=1, goal_id="a", age=age, plan=7)
        self.log = []

    @property
    def now(self):
        return Clocks(self.time, self.time)

    def run(self, seconds, odometry=True, heartbeat=True, ranges=None, slip=1.0, std_dev=0.0):
        for _ in range(round(seconds / CONTROL_PERIOD)):
            self.time += CONTROL_PERIOD
            if odometry:
                self.motion.on_pose(
                    Transform.planar(self.here.real, self.here.imag, self.yaw), self.now, std_dev
                )
            if heartbeat:
                self.motion.on_nav_status(self.status, self.now)
            if ranges is not None:
                scan = Scan(self.time, np.float32(ranges(self.here)), 0.0, math.pi / 2, 0.1, 8.0)
                self.motion.on_scan(scan, MOUNT, self.now)
            self.velocity = self.motion.step(self.now, GaitState(0.3, self.velocity))
            self.here += slip * self.velocity.linear * cmath.rect(CONTROL_PERIOD, self.yaw)
            self.yaw += self.velocity.angular * CONTROL_PERIOD
            self.log.append((self.motion.move, abs(self.velocity.linear), self.here))
        return self.motion.status


def test_a_route_becomes_the_papers_moves_and_ends_facing_the_heading():
    rig = Rig([0, -1, -1 + 1j, 1 + 1j, 1], heading=2.0)
    assert rig.run(25).state is WalkState.ARRIVED
    moves, speeds, trail = zip(*rig.log, strict=True)
    assert [move for move, _ in groupby(moves)] == [0, 1, 2, 3, -1]
    assert min(speeds[: moves.index(3)]) > 0.1
    assert rig.motion.plan.route.distances(np.array(trail)).max() < 0.025
    assert (rig.here, rig.yaw) == pytest.approx((1, 2.0), abs=0.02)


@pytest.mark.parametrize(
    ("fault", "seconds", "words"),
    [({"odometry": False}, 0.34, "odometry"), ({"heartbeat": False}, 1.04, "the planner")],
)
def test_silence_stops_it_and_only_a_new_goal_restarts_it(fault, seconds, words):
    rig = Rig()
    rig.run(1)
    report = rig.run(seconds, **fault)
    assert (report.state, rig.velocity, words in report.reason) == (WalkState.STOPPED, STILL, True)
    assert rig.run(1).state is WalkState.STOPPED
    rig.status = replace(rig.status, goal=2, goal_id="b")
    assert rig.run(0.1).state is WalkState.WALKING


def test_stale_scans_and_too_much_tilt_stop_it():
    rig = Rig()
    rig.run(1, ranges=lambda _: [np.inf])
    assert "lidar" in rig.run(0.7).reason
    rig = Rig()
    rig.motion.stop_conditions.on_tilt(0.7, rig.now)
    assert "tilted by 40°" in rig.run(0.02).reason


def test_it_does_not_walk_toward_a_goal_from_before_its_time():
    rig = Rig(age=30)
    assert (rig.run(1).state, rig.here) == (WalkState.STOPPED, 0)


def test_it_follows_only_the_plan_that_the_navigator_names():
    rig = Rig()
    rig.status = replace(rig.status, plan=8)
    assert (rig.run(1).state, rig.here) == (WalkState.WAITING, 0)


@pytest.mark.parametrize("jump", [0.5, 0.5j])
def test_a_jump_of_the_pose_asks_for_a_new_plan_without_a_lunge(jump):
    rig = Rig()
    rig.run(1)
    rig.here += jump
    assert (rig.run(0.02).state, rig.velocity) == (WalkState.LOST, STILL)


def test_it_never_enters_a_cell_that_has_become_blocked():
    rig = Rig()
    rig.run(1)
    occupancy = FLOOR.occupancy.copy()
    occupancy[:, 70] = 100
    rig.motion.costmap = fw.Costmap.from_map(replace(FLOOR, occupancy=occupancy))
    assert rig.run(15).state is WalkState.BLOCKED
    assert 1 < rig.here.real < 2 - HEXAPOD.radius


def test_no_progress_is_reported():
    assert Rig().run(6, slip=0).state is WalkState.STUCK


def test_it_stops_short_of_what_only_the_lidar_sees():
    rig = Rig()
    rig.run(8, ranges=lambda here: [1 - here.real])
    assert HEXAPOD.body_radius - 0.002 < 1 - rig.here.real < 0.35


@pytest.mark.parametrize(("way", "moves"), [(1, False), (1 + 1j, False), (-1, True), (1j, True)])
def test_too_close_to_measure_forbids_that_way_only(way, moves):
    rig = Rig()
    rig.run(0.02, ranges=lambda _: [np.inf])
    rig.motion.drive(Velocity(0.1 * way), rig.now)
    rig.run(0.1, ranges=lambda _: [-np.inf, np.nan, 0.0])
    assert (rig.velocity != STILL) == moves


def test_one_cmd_vel_holds_for_half_a_second_and_nan_is_a_stop():
    rig = Rig()
    rig.run(0.02)
    rig.motion.drive(Velocity(0.1j), rig.now)
    assert (rig.run(0.46).state, rig.velocity) == (WalkState.BY_HAND, Velocity(0.1j))
    assert (rig.run(0.06).state, rig.velocity) == (WalkState.BY_HAND, STILL)
    rig.motion.drive(Velocity(complex(math.nan)), rig.now)
    rig.run(0.02)
    assert rig.velocity == STILL


@pytest.mark.parametrize("huge", [1.7e308, -1.7e308])
def test_a_huge_cmd_vel_keeps_its_direction(huge):
    rig = Rig()
    rig.run(0.02)
    rig.motion.drive(Velocity(complex(huge, huge)), rig.now)
    rig.run(0.02)
    assert rig.velocity.linear / abs(rig.velocity.linear) == pytest.approx(
        math.copysign(1, huge) * cmath.rect(1, math.pi / 4)
    )


def test_one_stray_return_does_not_slow_it():
    rig = Rig()
    rig.run(1)
    rig.run(0.02, ranges=lambda _: [0.3])
    assert rig.velocity.linear == pytest.approx(0.3)
    rig.run(0.02, ranges=lambda _: [0.3])
    assert abs(rig.velocity.linear) < 0.05


def test_an_imu_that_falls_silent_stops_it():
    rig = Rig()
    rig.motion.stop_conditions.on_tilt(0.0, rig.now)
    assert rig.run(0.5).state is WalkState.WALKING
    status = rig.run(0.2)
    assert (status.state, status.stop_cause) == (WalkState.STOPPED, StopCause.SILENT_INPUT)
    assert "IMU" in status.reason


@pytest.mark.parametrize(
    ("std_dev", "state", "reached"),
    [(0.02, WalkState.ARRIVED, 1), (0.1, WalkState.STOPPED, 1), (0.2, WalkState.STOPPED, 0)],
)
def test_an_uncertain_robot_claims_no_goal_and_a_lost_one_stands(std_dev, state, reached):
    rig = Rig([0, 1])
    status = rig.run(6, std_dev=std_dev)
    assert status.state is state
    assert rig.here == pytest.approx(reached, abs=0.02)
    if state is WalkState.ARRIVED:
        assert status.pose_error == 2 * std_dev
    else:
        assert status.stop_cause is StopCause.LOST
