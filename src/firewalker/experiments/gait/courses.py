"""Random ground to train on: flat, rough, or crossed by logs, steps or sticks.

A course is a square about the origin. Logs and steps lie along y, and leave x = 0 free to start
on. Sizes are for a leg of `REFERENCE_LEG`, and are scaled to the robot's.
"""

import cmath
import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from firewalker.grid.geometry import GridMap
from firewalker.world.relief import random_ground
from firewalker.world.shapes import Box, Cylinder, Shape
from firewalker.world.world import World

REFERENCE_LEG = 0.25
"""Metres of femur and tibia."""
HALF_SIDE = 3.0
"""Metres from the origin to the edge."""
SURFACE_SPACING = 0.05
SURFACE_SAMPLES = round(2 * HALF_SIDE / SURFACE_SPACING) + 1

SHARES = {"flat": 0.14, "rough": 0.41, "logs": 0.16, "steps": 0.14, "debris": 0.15}
"""How often each kind of course is drawn."""
MAX_ROUGHNESS = {"flat": 0.0, "rough": 0.055, "logs": 0.012, "steps": 0.012, "debris": 0.035}
"""RMS metres."""
OBSTACLE_HEIGHTS = (0.07, 0.165)
STICK_DIAMETERS = (0.02, 0.08)
STICKS = 24

_PLOT = GridMap(np.zeros((4, 4), np.int8), 1.0, (-2.0, -2.0, 0.0))
"""The ground reaches a metre beyond it."""
_SAMPLES = np.linspace(-HALF_SIDE, HALF_SIDE, SURFACE_SAMPLES)


@dataclass(frozen=True)
class Course:
    """A world without slope; the task tilts gravity instead."""

    world: World
    surface: NDArray[np.float64]
    """The height of the ground, logs and steps in metres, as [y, x]."""
    has_barriers: bool
    """Whether logs or steps cross it."""
    roughness: float
    """RMS metres, scaled back to a leg of `REFERENCE_LEG`."""


def random_course(random: np.random.Generator, leg_length: float) -> Course:
    """A course for a robot whose femur and tibia together are `leg_length` metres long."""
    scale = leg_length / REFERENCE_LEG
    kind = random.choice(list(SHARES), p=list(SHARES.values()))
    roughness = scale * MAX_ROUGHNESS[kind] * math.sqrt(random.random())
    if kind in ("logs", "steps") and random.random() < 0.5:
        roughness = 0.0
    bare = World(_PLOT, (), random_ground(random, _PLOT, (0.0, 0.0), 0.0, roughness))
    surface = bare.height(_SAMPLES, _SAMPLES[:, None])
    level = float(surface.mean())

    obstacles: list[Shape] = []
    if kind == "debris":
        obstacles += [_random_stick(random, bare, scale) for _ in range(STICKS)]
    for x in {"logs": (-1.65, -0.55, 0.55, 1.65), "steps": (-1.0, 1.0)}.get(kind, ()):
        height = scale * random.uniform(*OBSTACLE_HEIGHTS)
        if kind == "logs":
            half_width = height / 2
            axis = level + height / 2
            ends = ((x, -HALF_SIDE, axis), (x, HALF_SIDE, axis))
            obstacles.append(Cylinder(*ends, height / 2, "log"))
        else:
            half_width = random.uniform(0.35, 0.5)
            obstacles.append(Box((x, 0.0, level), (2 * half_width, 2 * HALF_SIDE, 2 * height)))
        surface[:, abs(_SAMPLES - x) <= half_width] = level + height
    world = World(_PLOT, tuple(obstacles), bare.ground)
    return Course(world, surface, kind in ("logs", "steps"), roughness / scale)


def _random_stick(random: np.random.Generator, bare: World, scale: float) -> Cylinder:
    middle = complex(random.choice((-1, 1)) * random.uniform(0.8, 2.2), random.uniform(-2, 2))
    half = cmath.rect(random.uniform(0.2, 0.45), random.uniform(0, math.pi))
    radius = scale * random.uniform(*STICK_DIAMETERS) / 2
    start, end = (
        (tip.real, tip.imag, float(bare.height(tip.real, tip.imag)) + radius)
        for tip in (middle - half, middle + half)
    )
    return Cylinder(start, end, radius, "log")
