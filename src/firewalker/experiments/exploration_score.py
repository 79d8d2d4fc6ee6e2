"""Judges an exploration by the simulator's own map."""

import numpy as np
from numpy.typing import NDArray

from firewalker.grid.geometry import FREE, GridMap
from firewalker.navigation.frontiers import area_mask
from firewalker.stack.description import Stack
from firewalker.transform import Transform


def explored_share(
    built: GridMap, world: GridMap, stack: Stack, area: NDArray[np.complex128]
) -> float:
    """Of the places in `area` that the robot's centre can truly reach, those mapped as free."""
    costmap = stack.replace(allow_unknown=False).costmap_of(world)
    start = Transform.planar(*stack.start)
    # A robot that is told another start than the true one builds its map in another frame.
    told = (
        Transform.planar(*stack.initial_pose) if "initial_pose" in stack.model_fields_set else start
    )
    cells = np.argwhere(costmap.regions)
    places = costmap.centres(cells) @ (1, 1j)
    if not len(places):
        return 0.0
    regions = costmap.regions[*cells.T]
    reachable = places[regions == regions[abs(places - start.xy).argmin()]]
    on_map = (told @ start.inverse()).moved_points(reachable)

    outline = GridMap(costmap.levels, costmap.resolution, costmap.origin)
    in_world = (start @ told.inverse()).moved_points(area)
    wanted = on_map[area_mask(outline, in_world).flat[outline.flat_cells(reachable)]]
    is_free = built.occupancy.flat[built.flat_cells(wanted)] == FREE
    return float(np.mean(is_free & built.holds(built.cells_under(wanted)))) if len(wanted) else 0.0
