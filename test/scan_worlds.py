"""Worlds whose scans are worked out in closed form, and a walk with odometry that slips."""

import cmath
import math
from dataclasses import replace

import numpy as np

import firewalker as fw
from firewalker.hexapod.model import Hexapod
from firewalker.localisation.localiser import Localiser
from firewalker.localisation.mapping.mapper import Mapper
from firewalker.localisation.odometry_noise import OdometryError
from firewalker.sensors.placed_scan import place
from firewalker.sensors.pose_history import PoseHistory
from firewalker.sensors.scan import Scan
from firewalker.transform import Transform, wrapped
from firewalker.world.forest import ForestOptions, make_forest

HEXAPOD = Hexapod.load()
BEARINGS = np.exp(2j * np.pi * np.arange(360) / 360)


class Wood:
    def __init__(self, seed, **options):
        world = make_forest(
            ForestOptions(seed=seed, logs=0, rocks=0, hills=0, roughness=0, **options)
        )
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
    def __init__(self, world, start, told=None, grid=None, mapping=False):
        self.world, self.truth, self.odometry = world, Transform.planar(*start), Transform()
        told = Transform.planar(*told or start)
        self.localiser = (
            Mapper(HEXAPOD, told) if mapping else Localiser(HEXAPOD, grid or world.grid, told)
        )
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
