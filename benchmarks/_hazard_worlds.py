"""Plots and buildings with pits and low logs, which no planar lidar sees."""

from dataclasses import replace

import cv2
import numpy as np

import firewalker as fw
from firewalker.world.ground import Ground
from firewalker.world.rasterise import rasterise
from firewalker.world.shapes import Cylinder

PER_100_M2 = 1.5
"""Pits, and as many logs."""


def with_hazards(world, start, seed):
    """Pits are 0.5 to 1.1 m wide and 20 to 40 cm deep; logs are 16 to 24 cm thick."""
    random = np.random.default_rng([seed, 18])
    grid = world.grid
    layers = {"elevation": np.zeros(grid.shape, np.float32), **grid.layers}
    grid = replace(grid, occupancy=grid.occupancy.copy(), layers=layers)
    ground = world.ground or Ground.around(grid)
    costmap = fw.Costmap.from_map(grid)
    places = costmap.centres(np.argwhere(costmap.largest_region())) @ (1, 1j)
    count = max(round(PER_100_M2 * len(places) * grid.resolution**2 / 100), 1)
    places = places[abs(places - complex(*start[:2])) > 2]

    heights = ground.heights.copy()
    for centre in random.choice(places, count):
        row, col = ground.cells_under(centre).tolist()
        radius = round(random.uniform(0.25, 0.55) / ground.resolution)
        pit = cv2.circle(np.zeros(heights.shape, np.uint8), (col, row), radius, 1, -1)
        heights -= np.float32(random.uniform(0.2, 0.4)) * pit
    world = replace(world, ground=replace(ground, heights=heights))
    x, y = np.moveaxis(grid.centres(np.moveaxis(np.indices(grid.shape), 0, -1)), -1, 0)
    layers["elevation"] = world.height(x, y).astype(np.float32)

    logs = []
    for centre in random.choice(places, count):
        radius = random.uniform(0.08, 0.12)
        half = random.uniform(0.5, 1.2) * np.exp(1j * random.uniform(0, np.pi))
        ends = [
            (end.real, end.imag, float(ground.height(end.real, end.imag)) + radius)
            for end in (centre - half, centre + half)
        ]
        logs.append(Cylinder(*ends, radius, "log"))
        grid.occupancy[rasterise(grid, logs[-1])] = 100
    return replace(world, grid=grid, obstacles=(*world.obstacles, *logs))
