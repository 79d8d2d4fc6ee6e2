"""Draws a fire into MuJoCo's window. The physics never sees it."""

from typing import Any

import mujoco
import numpy as np

from firewalker.grid.geometry import GridMap
from firewalker.world.fire_cells import COLOURS, FLAME_HEIGHT, FireCellState, places
from firewalker.world.world import World

MOST_CELLS = 1500
"""Cells in each state, nearest first."""


def draw_fire(scene: Any, picture: GridMap, world: World, robot: complex) -> None:
    """Replace the geoms of an `MjvScene`."""
    scene.ngeom = 0
    half = picture.resolution / 2
    for state in (FireCellState.BURNING, FireCellState.WET, FireCellState.BURNT):
        alight = state is FireCellState.BURNING
        kind = mujoco.mjtGeom.mjGEOM_ELLIPSOID if alight else mujoco.mjtGeom.mjGEOM_BOX
        size = np.array([half, half, FLAME_HEIGHT if alight else 0.012])
        colour = np.array([*COLOURS[state], 1], np.float32)
        x, y = places(picture, state, robot, min(MOST_CELLS, scene.maxgeom - scene.ngeom)).T
        for centre in np.column_stack([x, y, world.height(x, y)]):
            geom = scene.geoms[scene.ngeom]
            mujoco.mjv_initGeom(geom, kind, size, centre, np.eye(3).ravel(), colour)
            geom.emission = float(alight)
            scene.ngeom += 1
