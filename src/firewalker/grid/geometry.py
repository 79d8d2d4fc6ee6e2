"""Where cells lie in the world.

Arrays are indexed [row, col] in OccupancyGrid order: row 0 lies at the origin and rows grow with y.
"""

import cmath
import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from firewalker.errors import GoalOutsideMap, OutsideMap, StartOutsideMap

Cell = tuple[int, int]
"""(row, col)"""
Pose = tuple[float, float, float]
"""(x, y, yaw) in metres and radians"""

FREE = 0
OCCUPIED = 100
UNKNOWN = -1

MOVE_NAMES = ("left", "up", "right", "down")
MOVE_STEPS = np.array([(0, -1), (1, 0), (0, 1), (-1, 0)])
"""The change of (row, col) under each of the paper's moves."""


def rotation(yaw: float) -> NDArray[np.float64]:
    """The 2×2 matrix that turns a column vector counter-clockwise."""
    cos = math.cos(yaw)
    sin = math.sin(yaw)
    return np.array([[cos, -sin], [sin, cos]])


class Grid(ABC):
    """Square cells, placed in the map frame by the pose of the corner of cell (0, 0)."""

    resolution: float
    origin: Pose

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """(rows, cols)"""

    def in_cells(self, points: ArrayLike) -> NDArray[np.float64]:
        """Fractional (row, col) of points in metres, given as (x, y) rows or as x + iy."""
        points = np.asarray(points)
        if points.dtype.kind != "c":
            points = points[..., 0] + 1j * points[..., 1]
        local = self._from_origin(points)
        cells = np.empty((*local.shape, 2))
        cells[..., 0] = local.imag
        cells[..., 1] = local.real
        cells /= self.resolution
        return cells

    def cells_under(self, points: ArrayLike) -> NDArray[np.intp]:
        """The (row, col) of each point, which may lie off the grid; see `holds`."""
        return np.floor(self.in_cells(points)).astype(np.intp)

    def holds(self, cells: NDArray[np.intp]) -> NDArray[np.bool_]:
        """Whether each (row, col) lies on the grid."""
        return np.asarray(((cells >= 0) & (cells < self.shape)).all(axis=-1))

    def flat_cells(self, points: ArrayLike) -> Any:
        """The index in a flattened array of the cell under each point, or at the nearest edge."""
        rows, cols = self.shape
        if isinstance(points, complex):  # for one point, numpy takes ten times as long
            local = self._from_origin(points)
            one_row = int(min(max(local.imag / self.resolution, 0), rows - 1))
            one_col = int(min(max(local.real / self.resolution, 0), cols - 1))
            return one_row * cols + one_col
        cells = np.maximum(self.in_cells(points), 0)
        row = np.minimum(cells[..., 0], rows - 1).astype(np.intp)
        col = np.minimum(cells[..., 1], cols - 1).astype(np.intp)
        return row * cols + col

    def _from_origin(self, points: Any) -> Any:
        """Complex points, in metres along the grid's own axes."""
        x, y, yaw = self.origin
        return (points - np.complex128(x, y)) * cmath.rect(1, -yaw)

    def centres(self, cells: ArrayLike) -> NDArray[np.float64]:
        """(x, y) of the centres of (row, col) cells."""
        local = (np.asarray(cells)[..., ::-1] + 0.5) * self.resolution
        return local @ rotation(self.origin[2]).T + self.origin[:2]

    def to_cell(self, x: float, y: float) -> Cell:
        """The cell that holds a point; raises `OutsideMap` where there is none."""
        row, col = self.in_cells((x, y))
        if not (0 <= row < self.shape[0] and 0 <= col < self.shape[1]):
            raise OutsideMap(f"({x:g}, {y:g}) is not on the map; choose a point inside it.")
        return int(row), int(col)

    def end_cells(self, start: Sequence[float], goal: Sequence[float]) -> tuple[Cell, Cell]:
        """The cells of a path's two (x, y) ends; the error says which one is outside the map."""
        cells = []
        for name, point, error in (
            ("start", start, StartOutsideMap),
            ("goal", goal, GoalOutsideMap),
        ):
            try:
                cells.append(self.to_cell(point[0], point[1]))
            except OutsideMap as outside:
                raise error(f"The {name} {outside}") from None
        return cells[0], cells[1]

    def to_world(self, row: int, col: int) -> tuple[float, float]:
        """The centre of a cell."""
        x, y = self.centres((row, col)).tolist()
        return x, y


@dataclass(frozen=True, eq=False)
class GridMap(Grid):
    """An occupancy grid: 0 free, 100 occupied, −1 unknown."""

    occupancy: NDArray[np.int8]
    resolution: float = 1.0
    origin: Pose = (0.0, 0.0, 0.0)
    layers: Mapping[str, NDArray[np.float32]] = field(default_factory=dict)
    """Named values for each cell, such as `elevation` in metres."""

    @property
    def shape(self) -> tuple[int, int]:
        """(rows, cols)"""
        return self.occupancy.shape[0], self.occupancy.shape[1]
