"""Which ground of an area has been seen, and from which sides."""

import math
from enum import IntEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firewalker.fire.model.grid import FireGrid, Indices

SIDES = 16
"""The directions in which a hot spot under a log or a root may open; each is one bit."""
ALL_SIDES = 2**SIDES - 1
_SECTORS = 4 * SIDES


def _sides_by_bearing() -> NDArray[np.uint16]:
    """A view counts for a side if it shows any spot that opens within half a step of that side."""
    bearings = (np.arange(_SECTORS) + 0.5) / _SECTORS * math.tau - math.pi
    sides = np.arange(SIDES) / SIDES * math.tau
    shows = np.cos(bearings[:, None] - sides) > math.cos(math.pi / 2 - math.pi / SIDES)
    return (shows @ 2 ** np.arange(SIDES)).astype(np.uint16)


_SIDES_BY_BEARING = _sides_by_bearing()
SIDE_COUNTS = ((np.arange(2**SIDES)[:, None] >> np.arange(SIDES)) & 1).sum(1).astype(np.uint8)
"""For each set of sides, how many it holds."""


def sides_shown(toward_eye: NDArray[np.complex128]) -> NDArray[np.uint16]:
    """The sides of some ground that a camera sees, from these offsets to it."""
    sectors = (np.angle(toward_eye) + math.pi) * (_SECTORS / math.tau)
    return _SIDES_BY_BEARING[sectors.astype(np.intp) % _SECTORS]


class Searched(IntEnum):
    """The values of `searched.tif`."""

    NOT_SEEN = 0
    SOME_SIDES = 1
    ALL_SIDES = 2
    OBSTACLE = 3
    """Under a trunk, a log or a rock, where no camera sees."""
    OUTSIDE = 255


class Coverage:
    """The record of a search, on the cells of a `FireGrid`."""

    def __init__(self, grid: FireGrid, area: Any, sight_range: float) -> None:
        """`area` is a shapely geometry on the map. Only views within `sight_range` metres count."""
        import shapely

        self.grid = grid
        self.sight_range = sight_range
        points = grid.points(np.arange(grid.solid.size))
        self.in_area = shapely.contains_xy(area, points.real, points.imag).reshape(grid.shape)
        self.sides = np.zeros(grid.shape, np.uint16)
        """For each cell, the sides from which it has been seen."""
        self._promised = np.zeros(grid.shape, np.uint16)
        self._given_up = np.zeros(grid.shape, np.uint16)

    def promise(self, cells: Indices, sides: NDArray[np.uint16]) -> None:
        """Take the sides that a stop should show. After two such stops, they are sought no more."""
        self._given_up.flat[cells] |= self._promised.flat[cells] & sides
        self._promised.flat[cells] |= sides

    def settled(self, cells: Indices) -> NDArray[np.uint16]:
        """The sides of these cells that have been seen, or are sought no more."""
        return self.sides.ravel()[cells] | self._given_up.ravel()[cells]

    def add(self, cells: Indices, eye: complex) -> None:
        """Take the cells that an image from `eye` showed."""
        toward_eye = eye - self.grid.points(cells)
        is_near = np.abs(toward_eye) <= self.sight_range
        self.sides.ravel()[cells[is_near]] |= sides_shown(toward_eye[is_near])

    @property
    def open_ground(self) -> NDArray[np.bool_]:
        """The cells of the area that no obstacle covers."""
        return self.in_area & ~self.grid.solid

    def shares(self) -> tuple[float, float]:
        """Of the area's open ground: what has been seen, and the mean share of its sides."""
        sides = self.sides[self.open_ground]
        if not len(sides):
            return 0.0, 0.0
        return float(np.mean(sides > 0)), float(SIDE_COUNTS[sides].mean()) / SIDES

    def picture(self) -> NDArray[np.uint8]:
        """Each cell's `Searched`."""
        states = (self.sides > 0).astype(np.uint8) + (self.sides == ALL_SIDES)
        states[self.grid.solid] = Searched.OBSTACLE
        states[~self.in_area] = Searched.OUTSIDE
        return states
