"""Draws a fire into MuJoCo's window. The physics never sees it."""

from typing import Any

import mujoco
import numpy as np

from firewalker.grid.geometry import GridMap
from firewalker.world.fire_cells import COLOURS, FLAME_HEIGHT, FireCellState, places
from firewalker.world.world import World

MOST = 1500
"""Cells of each look, nearest first."""


def draw_fire(scene: Any, picture: GridMap, world: World, robot: complex) -> None:
    """Replace the geoms of an `MjvScene`."""
    scene.ngeom, half = 0, picture.resolution / 2
    for look in (FireCellState.BURNING, FireCellState.WET, FireCellState.BURNT):
        alight = look is FireCellState.BURNING
        kind = mujoco.mjtGeom.mjGEOM_ELLIPSOID if alight else mujoco.mjtGeom.mjGEOM_BOX
        size, colour = np.array([half, half, FLAME_HEIGHT if alight else 0.012]), COLOURS[look]
        x, y = places(picture, look, robot, min(MOST, scene.maxgeom - scene.ngeom)).T
        for centre in np.column_stack([x, y, world.height(x, y)]):
            geom = scene.geoms[scene.ngeom]
            mujoco.mjv_initGeom(
                geom, kind, size, centre, np.eye(3).ravel(), np.array([*colour, 1], "f4")
            )
            geom.emission = float(alight)
            scene.ngeom += 1
