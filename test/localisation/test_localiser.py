"""The localiser on scans that are worked out here in closed form, with odometry that slips."""

import cmath
import math
from dataclasses import replace

import numpy as np
import pytest

import firewalker as fw
from firewalker.hexapod.model import Hexapod
from firewalker.localisation.localiser import Localiser
from firewalker.localisation.odometry_noise import OdometryError
from firewalker.localisation.status import LocaliserState
from firewalker.sensors.placed_scan import place
from firewalker.sensors.pose_history import PoseHistory
from firewalker.sensors.scan import Scan
from firewalker.transform import Transform, wrapped
from firewalker.world.forest import ForestOptions, make_forest

HEXAPOD = Hexapod.load()
BEARINGS = np.exp(2j * np.pi * np.arange(360) / 360)


class Wood:
    def __init__(self, seed):
        world = make_forest(ForestOptions(seed=seed, logs=0, rocks=0, hills=0, roughness=0))
        self.grid = replace(world.grid, layers={})
        self.centres = np.array([complex(*trunk.start[:2]) for trunk in world.obstacles])
        self.radii = np.array([trunk.radius for trunk in world.obstacles])

    def ranges(self, here, directions):
        in_ray = (self.centres - here) / directions[:, None]
        half_chords = np.sqrt(np.maximum(self.radii**2 - in_ray.imag**2, 0))
        is_hit = (half_chords > 0) & (in_ray.real > 0)
        return np.where(is_hit, in_ray.real - half_chords, np.inf).min(axis=1)


class Room:
    """Boxes as (left, bottom, right, top) on a floor of 20 × 20 m."""

    def __init__(self, *boxes):
        self.boxes = np.array(boxes, float)
        occupancy = np.zeros((400, 400), np.int8)
        for left, bottom, right, top in np.rint(20 * self.boxes).astype(int):
            occupancy[bottom:top, left:right] = 100
        self.grid = fw.GridMap(occupancy, 0.05)

    def ranges(self, here, directions):
        along_x = (self.boxes[:, None, ::2] - here.real) / (directions.real[:, None] + 1e-12)
        along_y = (self.boxes[:, None, 1::2] - here.imag) / (directions.imag[:, None] + 1e-12)
        enters = np.maximum(along_x.min(axis=2), along_y.min(axis=2))
        leaves = np.minimum(along_x.max(axis=2), along_y.max(axis=2))
        return np.where((enters < leaves) & (enters > 0), enters, np.inf).min(axis=0)


WALLS = [(5, 5, 15, 5.2), (5, 13, 15, 13.2), (5, 5, 5.2, 13), (14.8, 5, 15, 13)]
HALL = Room(*WALLS, (5, 11, 7.5, 13), (12, 6, 13, 7.5))
CORRIDOR = Room((0, 9, 20, 9.2), (0, 11, 20, 11.2))


class Walk:
    def __init__(self, world, start, told=None, grid=None):
        self.world, self.truth, self.odometry = world, Transform.planar(*start), Transform()
        self.localiser = Localiser(HEXAPOD, grid or world.grid, Transform.planar(*told or start))
        self.random, self.time = np.random.default_rng(0), 0.0
        self.errors, self.std_devs = [], []

    def run(self, seconds, speed=0.0, turning=0.0, slip=0.25):
        for _ in range(round(10 * seconds)):
            self.time += 0.1
            self.truth @= Transform.planar(speed / 10, 0, turning / 10)
            self.odometry @= Transform.planar(speed / 10 * (1 + slip), 0, turning / 10 * 1.01)
            ranges = self.world.ranges(self.truth.xy, BEARINGS * cmath.rect(1, self.truth.yaw))
            scan = Scan(
                self.time, ranges + self.random.normal(0, 0.012, 360), 0, math.tau / 360, 0.1, 8
            )
            poses = PoseHistory(1)
            poses.add(self.time, self.odometry)
            self.localiser.on_scan(place(scan, Transform(), poses), OdometryError())
            self.errors.append(self.localiser.pose.xy - self.truth.xy)
            self.std_devs.append(np.sqrt(np.diag(self.localiser.covariance)[:2]))
        return self.localiser.state

    def is_right(self):
        yaw_error = wrapped(self.localiser.pose.yaw - self.truth.yaw)
        return abs(self.errors[-1]) < 0.04 and abs(yaw_error) < 0.02


@pytest.mark.parametrize("world", [Wood(1), Wood(2), HALL], ids=["wood", "another", "hall"])
def test_it_tracks_legs_that_slip_by_a_quarter_with_an_honest_covariance(world):
    walk = Walk(world, (10, 8, 0))
    assert walk.run(30, speed=0.3, turning=0.2) is LocaliserState.TRACKING
    errors = np.array(walk.errors)
    assert np.sqrt(np.mean(abs(errors) ** 2)) < 0.02
    on_each_axis = abs(np.column_stack([errors.real, errors.imag]))
    assert np.mean(on_each_axis < 2 * np.array(walk.std_devs)) > 0.85
    assert np.median(walk.std_devs) < 0.02
    assert abs((walk.localiser.status.correction @ walk.odometry).xy - walk.truth.xy) < 0.04


@pytest.mark.parametrize("world", [Wood(1), HALL], ids=["wood", "hall"])
@pytest.mark.parametrize("told", [(10.7, 8.7, 0.35), (1, 1, 3)], ids=["roughly", "nothing"])
def test_it_finds_itself_from_a_wrong_start(world, told):
    walk = Walk(world, (10, 8, 0), told)
    assert walk.run(1) is LocaliserState.TRACKING
    assert walk.is_right()


@pytest.mark.parametrize("world", [Wood(1), HALL], ids=["wood", "hall"])
def test_it_finds_itself_after_being_carried(world):
    walk = Walk(world, (8.5, 8, 0))
    walk.run(1)
    walk.truth = Transform.planar(13, 10.5, 2)
    assert walk.run(2) is LocaliserState.TRACKING
    assert walk.is_right()


def test_it_says_that_it_is_lost_on_the_map_of_another_wood():
    walk = Walk(Wood(1), (10, 8, 0), grid=Wood(2).grid)
    assert walk.run(2) is LocaliserState.SEARCHING
    assert walk.run(9) is LocaliserState.LOST
    assert walk.localiser.status.std_dev > 5


def test_it_does_not_guess_between_the_two_ends_of_a_symmetric_room():
    walk = Walk(Room(*WALLS), (7, 7, 0), told=(10, 9, 1))
    assert walk.run(2) is LocaliserState.SEARCHING
    walk.localiser.tell(Transform.planar(7.5, 7.5, 0.2))
    assert walk.run(1) is LocaliserState.TRACKING
    assert walk.is_right()


def test_along_a_corridor_it_knows_what_it_cannot_know():
    walk = Walk(CORRIDOR, (8.5, 10, 0))
    walk.run(10, speed=0.3, slip=0.08)
    along, across = walk.std_devs[-1]
    assert abs(walk.errors[-1].real) < 2 * along
    assert along > 0.1 > 0.02 > across


def test_it_copes_with_trunks_that_are_gone_and_trunks_that_are_new():
    wood = Wood(3)
    occupancy = wood.grid.occupancy.copy()
    occupancy[:, :140] = 0
    wood.centres, wood.radii = wood.centres[6:], wood.radii[6:]
    walk = Walk(wood, (10, 8, 0), grid=replace(wood.grid, occupancy=occupancy))
    assert walk.run(20, speed=0.3, turning=0.2) is LocaliserState.TRACKING
    assert max(map(abs, walk.errors)) < 0.06


def test_with_an_empty_map_it_reckons_and_its_uncertainty_grows_with_the_way():
    walk = Walk(Wood(1), (10, 8, 0), grid=fw.GridMap(np.zeros((400, 400), np.int8), 0.05))
    assert walk.run(10, speed=0.3, slip=0.1) is LocaliserState.DEAD_RECKONING
    assert abs(walk.errors[-1]) == pytest.approx(0.3, abs=0.01)
    assert walk.localiser.status.std_dev == pytest.approx(0.33, rel=0.15)


def test_odometry_that_is_reset_does_not_move_the_pose():
    walk = Walk(HALL, (8, 8, 0))
    walk.run(8, speed=0.3)
    walk.odometry = Transform()
    assert walk.run(0.1) is LocaliserState.TRACKING
    assert walk.is_right()
