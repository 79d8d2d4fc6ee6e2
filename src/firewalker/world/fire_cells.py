"""A fire as it appears, to people and to a thermal camera. The simulators import only this."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray

from firewalker.grid.geometry import GridMap

CELL = 0.1
"""Metres."""
BED = 0.03
"""The depth in metres of the fuel that glows."""
GROUND_KELVIN = 293.0
FIRE_KELVIN = 650.0
FRAME_RATE = 5
"""Images a second, from a simulated camera."""


class FireCellState(IntEnum):
    """The values are those of an OccupancyGrid, so that RViz shows them too."""

    UNBURNT = 0
    SUSPECT = 20
    """The mission cannot rule fire out."""
    WET = 40
    BURNT = 70
    BURNING = 100


COLOURS = {
    FireCellState.SUSPECT: (1.0, 0.82, 0.45),
    FireCellState.WET: (0.43, 0.71, 0.93),
    FireCellState.BURNT: (0.17, 0.17, 0.17),
    FireCellState.BURNING: (1.0, 0.3, 0.0),
}
FLAME_HEIGHT = 0.2
"""Metres, as drawn."""


def places(
    picture: GridMap, state: FireCellState, near: complex = 0j, most: int | None = None
) -> NDArray:
    """(x, y) of the cells in a state; with `most`, those nearest to `near`."""
    points = picture.centres(np.argwhere(picture.occupancy == state))
    if most is None or len(points) <= most:
        return points
    return points[np.argsort(np.abs(points @ (1, 1j) - near))[:most]]
