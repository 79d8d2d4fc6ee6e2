"""What it costs the robot's centre to enter each cell."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from firewalker.errors import BadInput
from firewalker.grid.coarsen import coarsen
from firewalker.grid.geometry import OCCUPIED, UNKNOWN, Cell, Grid, GridMap, Pose
from firewalker.grid.ground_limits import GroundLimits
from firewalker.grid.levels import COST_OF_LEVEL, MARGIN, OBSTACLE
from firewalker.grid.limits import check_size

# numba and OpenCV load on first use: a node that only reads costmaps saves 80 MB.
if TYPE_CHECKING:
    from firewalker.grid.regions import Regions

OCCUPIED_FROM = 65
"""The occupancy from which a cell is an obstacle, for maps that hold probabilities."""


class CostmapOptions(GroundLimits):
    """How a map becomes a costmap. Distances run from a cell's centre to an obstacle's edge.

    Unknown cells and the map's border have the same margin as obstacles.
    """

    robot_radius: float = Field(0.32, ge=0, le=10)
    """Cells this close to an obstacle are blocked, in metres."""
    inflation_radius: float = Field(0.5, ge=0)
    """Cells closer than this to an obstacle cost more, in metres."""
    cost_scaling_factor: float = Field(3.0, ge=0)
    """How fast that cost decays beyond the robot's radius, per metre."""
    cell_size: float = Field(0.0, ge=0)
    """Plan on cells this large, in metres; 0 keeps the map's."""
    allow_unknown: bool = False
    """Treat unknown cells as free."""

    def reach(self, resolution: float) -> int:
        """How many cells away an obstacle can change a level."""
        from firewalker.grid.inflation import reach

        return reach(resolution, self.robot_radius, self.inflation_radius, self.cost_scaling_factor)

    def levels(self, occupancy: NDArray[np.int8], resolution: float) -> NDArray[np.int8]:
        """The levels of an occupancy grid, or of a window from `reach` cells inside its border."""
        from firewalker.grid.inflation import inflate

        # Read as unsigned, unknown is the highest level; read as signed, the lowest.
        kind = np.int8 if self.allow_unknown else np.uint8
        levels = inflate(
            occupancy.view(kind) >= OCCUPIED_FROM,
            resolution,
            self.robot_radius,
            self.inflation_radius,
            self.cost_scaling_factor,
        )
        np.maximum(levels.view(kind), occupancy.view(kind), out=levels.view(kind))
        return levels


@dataclass(frozen=True, eq=False)
class Costmap(Grid):
    """Nav2's levels, as on the topic: 0 free, 1–98 graded, 99 margin, 100 obstacle, −1 unknown.

    A costmap never changes, so planners may keep what they learn about it. Its `levels` are a
    read-only copy, unless those given were read-only already.
    """

    levels: NDArray[np.int8]
    resolution: float = 1.0
    origin: Pose = (0.0, 0.0, 0.0)
    layers: Mapping[str, NDArray[np.float32]] = field(default_factory=dict)
    """Named values for each cell, such as `elevation` in metres."""

    def __post_init__(self) -> None:
        levels = np.ascontiguousarray(self.levels, np.int8)
        if levels.ndim != 2:
            raise BadInput(f"A costmap needs rows and columns, not the shape {levels.shape}.")
        check_size(levels.shape[0], levels.shape[1], "The costmap")
        if not 0 < self.resolution < math.inf:
            raise BadInput(f"The costmap's resolution is {self.resolution}; it must be above 0.")
        if levels.flags.writeable:
            levels = levels.copy()
            levels.flags.writeable = False
        object.__setattr__(self, "levels", levels)

    @classmethod
    def from_map(cls, grid: GridMap, **options: Any) -> Self:
        """Coarsen and inflate a map; `options` are the fields of `CostmapOptions`."""
        settings = CostmapOptions.parse(options)
        grid = planning_grid(grid, settings)
        levels = settings.levels(grid.occupancy, grid.resolution)
        levels.flags.writeable = False
        return cls(levels, grid.resolution, grid.origin, grid.layers)

    @property
    def shape(self) -> tuple[int, int]:
        """(rows, cols)"""
        return self.levels.shape[0], self.levels.shape[1]

    @cached_property
    def cost(self) -> NDArray[np.float32]:
        """1 on open ground, up to about 4 beside an obstacle's margin, and inf where blocked."""
        cost = COST_OF_LEVEL[self.levels.view(np.uint8)]
        cost.flags.writeable = False
        return cost

    @property
    def blocked(self) -> NDArray[np.bool_]:
        """Where the robot's centre may not go."""
        return self.levels.view(np.uint8) >= MARGIN

    @cached_property
    def regions(self) -> NDArray[np.int32]:
        """One label for each set of cells that paths connect, and 0 where blocked."""
        return self._regions.labels()

    def largest_region(self) -> NDArray[np.bool_]:
        """The largest set of cells that paths connect; empty where all are blocked."""
        areas = np.bincount(self.regions.ravel(), minlength=2)
        return self.regions == 1 + areas[1:].argmax()

    def connects(self, start: Cell, goal: Cell) -> bool:
        """Whether there is a path between two cells of the map."""
        return self._regions.connect(start, goal)

    @cached_property
    def _regions(self) -> "Regions":
        from firewalker.grid.regions import Regions

        return Regions(self.blocked)

    def clearance(self, x: float, y: float, within: float) -> float:
        """Metres from a point to the nearest obstacle cell's edge, or `within` if that is less."""
        return self._distance_to((OBSTACLE,), x, y, within)

    def room(self, x: float, y: float, within: float) -> float:
        """As `clearance`, to all that has a margin: obstacles, unknown cells and the border."""
        row, col = self.in_cells((x, y)).tolist()
        rows, cols = self.shape
        to_border = max(0.0, min(row, rows - row, col, cols - col)) * self.resolution
        return self._distance_to((OBSTACLE, UNKNOWN), x, y, min(within, to_border))

    def _distance_to(self, levels: tuple[int, ...], x: float, y: float, within: float) -> float:
        row, col = self.in_cells((x, y)).tolist()
        if not math.isfinite(row + col):
            return 0.0
        cells = min(within / self.resolution, abs(row) + abs(col) + sum(self.shape))
        bottom, top = (max(0, math.floor(edge)) for edge in (row - cells, row + cells + 1))
        left, right = (max(0, math.floor(edge)) for edge in (col - cells, col + cells + 1))
        rows, cols = np.nonzero(np.equal.outer(levels, self.levels[bottom:top, left:right]).any(0))
        along = np.maximum(np.abs(rows + (bottom + 0.5 - row)) - 0.5, 0)
        across = np.maximum(np.abs(cols + (left + 0.5 - col)) - 0.5, 0)
        return min(within, float(np.hypot(along, across).min(initial=np.inf)) * self.resolution)


def planning_grid(grid: GridMap, options: CostmapOptions) -> GridMap:
    """The map before inflation: at `cell_size`, with ground that cannot be walked as obstacles."""
    occupancy = np.asarray(grid.occupancy, np.int8)
    if "elevation" in grid.layers:
        from firewalker.grid.terrain import untraversable

        too_hard = untraversable(grid, options)
        # A map that the robot has built has no heights where it has not seen the ground.
        occupancy = np.where(too_hard & (occupancy != UNKNOWN), np.int8(OCCUPIED), occupancy)
    return coarsen(replace(grid, occupancy=occupancy), options.cell_size, OCCUPIED_FROM)
