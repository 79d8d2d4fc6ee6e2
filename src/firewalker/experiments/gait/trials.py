"""One straight walk over ground that is on no map, with realistic servos and sensors."""

import cmath
import math
from dataclasses import dataclass, replace

import numpy as np

from firewalker.grid.geometry import GridMap
from firewalker.stack.description import Stack
from firewalker.stack.in_process import Simulation
from firewalker.world.forest import ForestOptions, make_forest
from firewalker.world.shapes import Box, Cylinder, Shape
from firewalker.world.world import World

START = 1.025 + 1.525j
UPHILL = (0, 0, 90, 180)
"""Degrees from the way: two seeds in four go up, one across and one down."""
MAX_SKEW = 0.5
"""Radians by which a log or a step may lie askew."""


@dataclass(frozen=True)
class Trial:
    """The ground of one walk. The slope is in degrees, and sizes are in metres."""

    slope: float = 0.0
    roughness: float = 0.0
    friction: float = 1.0
    step: float = 0.0
    """The height of a platform across the way, which is 1 m long."""
    log: float = 0.0
    """The diameter of a log across the way."""
    sticks: int = 0
    length: float = 3.0

    def world(self, seed: int) -> World:
        """Training draws none of these."""
        bare = {"hills": 0, "trees": 0, "logs": 0, "rocks": 0, "size": (self.length + 2, 3)}
        uphill = UPHILL[seed % len(UPHILL)]
        relief = {"slope": self.slope, "uphill": uphill, "roughness": self.roughness}
        world = make_forest(ForestOptions.parse({"seed": seed} | bare | relief))

        random = np.random.default_rng(seed)
        middle = START + self.length / 2
        skew = random.uniform(-MAX_SKEW, MAX_SKEW)
        solids: list[Shape] = []
        if self.step:
            solids.append(Box((middle.real, middle.imag, 0.0), (1.0, 3.0, 2 * self.step), skew))
        if self.log:
            solids.append(_lying(world, middle, cmath.rect(1.4, math.pi / 2 + skew), self.log))
        for _ in range(self.sticks):
            place = middle + complex(random.uniform(-0.8, 0.8), random.uniform(-0.3, 0.3))
            half = cmath.rect(0.35, random.uniform(0, math.pi))
            solids.append(_lying(world, place, half, random.uniform(0.02, 0.05)))
        cover_friction = (self.friction,) if self.friction < 1 else ()
        return replace(world, obstacles=tuple(solids), cover_friction=cover_friction)

    def prepare(self, stack: Stack, seed: int) -> tuple[Simulation, tuple[float, float, float]]:
        """A simulation at the start, at a random heading, and its goal."""
        yaw = np.random.default_rng((seed, 1)).uniform(-math.pi, math.pi)
        start = (START.real, START.imag, yaw)
        stack = stack.replace(start=start, headless=True, lidar=False, sensor_seed=seed)
        goal = (START.real + self.length, START.imag, yaw)
        return SteeredByTruth(stack, self.world(seed)), goal


class SteeredByTruth(Simulation):
    """Measures walking alone: the robot is told its true pose.

    The gait still gets realistic senses, and the score still judges the legs' odometry.
    """

    def __init__(self, stack: Stack, world: World, grid: GridMap | None = None) -> None:
        """By default its map says nothing of the ground."""
        super().__init__(stack, world, grid=grid or replace(world.grid, layers={}))

    def _sense(self) -> None:
        self.readings = self.readings._replace(pose=self.truth.pose, std_dev=None)
        super()._sense()


def _lying(world: World, middle: complex, half: complex, diameter: float) -> Cylinder:
    start, end = (
        (tip.real, tip.imag, float(world.height(tip.real, tip.imag)) + diameter / 2)
        for tip in (middle - half, middle + half)
    )
    return Cylinder(start, end, diameter / 2, "log")
