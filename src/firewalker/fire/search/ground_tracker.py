"""Keeps what hides the ground from the camera up to date, as the robot learns of it."""

import math

import numpy as np
from numpy.typing import NDArray

from firewalker.fire.model.grid import FireGrid, subsample
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import Grid, GridMap
from firewalker.grid.levels import OBSTACLE
from firewalker.grid.resampling import nearest_known, resample
from firewalker.transform import Transform

PERIOD = 2.0
"""Seconds between updates."""


class GroundTracker:
    """Changes the obstacles and the heights of a `FireGrid` in place."""

    def __init__(self, grid: FireGrid, stance_height: float, is_growing: bool) -> None:
        """`base_link` is `stance_height` metres high. A map that `is_growing` is being built."""
        self.stance_height = stance_height
        self.is_growing = is_growing
        self._grid = grid
        self._mapped = grid.solid.copy()
        self._unwalkable: NDArray[np.bool_] | None = None
        self._costmap: Costmap | None = None
        self._map: GridMap | None = None
        self._updated_at = -math.inf

    def on_the_ground(self, pose: Transform) -> Transform:
        """A believed pose at the height of the grid's own ground, so that the two agree."""
        ground = float(self._grid.elevation.flat[self._grid.flat_cells(pose.xy)])
        return Transform((*pose.position[:2], ground + self.stance_height), pose.rotation)

    def update(self, costmap: Costmap, ground: GridMap | None, now: float) -> None:
        """Take the latest costmap and map."""
        if now < self._updated_at + PERIOD:
            return
        self._updated_at = now
        if self.is_growing and ground and ground is not self._map:
            self._map = ground
            self._take_map(ground)
        elif not self.is_growing and costmap is not self._costmap:
            self._costmap = costmap
            self._take_costmap(costmap)

    def _take_costmap(self, costmap: Costmap) -> None:
        """What the lidar adds to a given map hides the ground too.

        The first costmap's other obstacles are steep or rough ground, which hides nothing.
        """
        obstacles = self._on_grid(costmap.levels == OBSTACLE, costmap)
        if self._unwalkable is None:
            self._unwalkable = obstacles
        self._grid.solid[:] = self._mapped | (obstacles & ~self._unwalkable)

    def _take_map(self, ground: GridMap) -> None:
        grid = self._grid
        mapped = FireGrid.from_map(ground)
        grid.solid[:] = self._on_grid(mapped.solid, mapped)
        heights = ground.layers.get("elevation", ground.layers.get("footholds"))
        if heights is None:
            return
        is_measured = self._on_grid(np.isfinite(heights), ground)
        if is_measured.any():
            grid.elevation[:] = _carried_on(resample(heights, ground, grid), is_measured)

    def _on_grid(self, cells: NDArray[np.bool_], source: Grid) -> NDArray[np.bool_]:
        return resample(cells.view(np.uint8), source, self._grid, extend=False).view(bool)


def _carried_on(heights: NDArray, is_measured: NDArray[np.bool_]) -> NDArray:
    """Beyond the measured ground, the heights go on from the nearest at its overall slope."""
    cells = subsample(np.argwhere(is_measured), 2000)
    offsets = cells - cells.mean(axis=0)
    # A small patch says little of the slope far away, so its gradient is shrunk toward level.
    spread = offsets.T @ offsets + len(cells) * np.eye(2) * 5**2
    gradient = np.linalg.solve(spread, offsets.T @ heights[*cells.T])
    rows, cols = np.indices(heights.shape)
    plane = gradient[0] * rows + gradient[1] * cols
    return plane + nearest_known(heights - plane, is_measured)
