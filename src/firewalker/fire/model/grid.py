"""The cells on which a fire is followed. Points are complex: x + iy in the map frame."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from firewalker.errors import BadInput
from firewalker.grid.coarsen import coarsen
from firewalker.grid.costmap import OCCUPIED_FROM
from firewalker.grid.geometry import Grid, GridMap, Pose
from firewalker.grid.resampling import resample
from firewalker.kernels import allocating
from firewalker.navigation.route import as_points
from firewalker.world.fire_cells import CELL

MAX_AREA_M2 = 45_000
"""Four hectares, with a margin around them."""
SLOPE_STEP = 0.05
"""Gradients are rounded to this rise over run, so that a few ellipses serve every cell."""
MAX_SLOPE_STEPS = 40

Indices = NDArray[np.intp]
"""Cells, by their place in a flattened array."""
NO_CELLS: Indices = np.empty(0, np.intp)


@dataclass(frozen=True, eq=False)
class FireGrid(Grid):
    """A map's ground, at the one size of cell that suits a jet and a thermal camera."""

    solid: NDArray[np.bool_]
    """Trunks, logs and rocks, which hide what lies behind them."""
    elevation: NDArray[np.float32]
    origin: Pose = (0.0, 0.0, 0.0)
    resolution: float = CELL

    @classmethod
    def from_map(cls, grid: GridMap) -> Self:
        """The map on cells of `CELL` metres; raises `BadInput` if it is too large."""
        rows, cols = (math.ceil(cells * grid.resolution / CELL - 1e-3) for cells in grid.shape)
        _check_size(rows, cols, "The map")
        grid = coarsen(grid, CELL, OCCUPIED_FROM)
        cells = GridMap(np.empty((rows, cols), np.int8), CELL, grid.origin)
        elevation = grid.layers.get("elevation", np.zeros(grid.shape))
        return cls(
            resample(grid.occupancy.astype(np.float32), grid, cells) >= OCCUPIED_FROM,
            resample(np.nan_to_num(elevation).astype(np.float32), grid, cells),
            grid.origin,
        )

    @property
    def shape(self) -> tuple[int, int]:
        """(rows, cols)"""
        return self.solid.shape[0], self.solid.shape[1]

    @cached_property
    def slopes(self) -> tuple[NDArray[np.complex128], NDArray[np.int16]]:
        """The gradients that occur, pointing uphill along the grid's axes, and each cell's."""
        steps = []
        for rise in np.gradient(self.elevation, CELL):
            smooth = cv2.blur(rise, (15, 15))  # a fire does not feel single stones
            steps.append(np.rint(smooth / SLOPE_STEP).clip(-MAX_SLOPE_STEPS, MAX_SLOPE_STEPS))
        # One code for each pair of steps lets bincount find those that occur, without a sort.
        side = 2 * MAX_SLOPE_STEPS + 1
        codes = ((steps[0] + MAX_SLOPE_STEPS) * side + steps[1] + MAX_SLOPE_STEPS).astype(np.intp)
        occurs = np.bincount(codes.ravel()) > 0
        y, x = np.array(np.divmod(np.flatnonzero(occurs), side)) - MAX_SLOPE_STEPS
        index_of_code = (np.cumsum(occurs) - 1).astype(np.int16)
        return SLOPE_STEP * (x + 1j * y), index_of_code[codes]

    @property
    def is_steep(self) -> bool:
        """Whether a walking robot is slowed: from about 4°, bumps make it step carefully."""
        slopes, kinds = self.slopes
        return bool(np.abs(slopes)[kinds].mean() > math.tan(math.radians(4)))

    def padded(self, rim: int) -> "FireGrid":
        """With so many cells of open ground on each side."""
        if not rim:
            return self
        return self._grown(np.full((2, 2), rim))

    def covering(self, bounds: tuple[float, float, float, float]) -> "FireGrid":
        """A copy, with open ground added as far as (west, south, east, north) on the map."""
        corners = self.in_cells(list(product(bounds[::2], bounds[1::2])))
        beyond = np.column_stack([-corners.min(axis=0), corners.max(axis=0) - self.shape])
        rims = np.ceil(beyond - 1e-3).clip(0)
        rows, cols = rims.sum(axis=1) + self.shape
        _check_size(rows, cols, "The map with the search area")
        return self._grown(rims.astype(int))

    def _grown(self, rims: NDArray) -> "FireGrid":
        """`rims` are the cells to add ((below, above), (left, right))."""
        x, y = self.centres(-rims[:, 0] - 0.5).tolist()
        elevation = np.pad(self.elevation, rims, "edge")
        return FireGrid(np.pad(self.solid, rims), elevation, (x, y, self.origin[2]))

    def points(self, cells: ArrayLike) -> NDArray[np.complex128]:
        """The centres of flat cells."""
        return self._all_points[np.asarray(cells)]

    @cached_property
    def _all_points(self) -> NDArray[np.complex128]:
        return as_points(self.centres(np.indices(self.shape).reshape(2, -1).T))

    def disc(self, centre: complex, radius: float) -> Indices:
        """The cells whose centres lie within `radius` metres."""
        row, col = (self.in_cells(centre) - 0.5).tolist()
        reach = radius / CELL
        rows = _indices_within(row, reach, self.shape[0])[:, None]
        cols = _indices_within(col, reach, self.shape[1])
        inside = (rows - row) ** 2 + (cols - col) ** 2 <= reach**2
        return (rows * self.shape[1] + cols)[inside]

    def square(self, cells: ArrayLike) -> Indices:
        """For each cell, the nine of which it is the middle; at the edge some come twice."""
        height, width = self.shape
        rows, cols = np.divmod(np.asarray(cells)[..., None], width)
        up, right = np.divmod(np.arange(9), 3)
        rows = np.minimum(np.maximum(rows + up - 1, 0), height - 1)
        cols = np.minimum(np.maximum(cols + right - 1, 0), width - 1)
        return rows * width + cols

    def clear_lines(self, starts: NDArray, ends: NDArray, reach: float) -> NDArray[np.bool_]:
        """For each start and each end, whether they are within `reach` metres and in sight."""
        return _clear_lines(self.solid, self.in_cells(starts), self.in_cells(ends), reach / CELL)

    def in_sight(self, eye: complex, points: NDArray, reach: float = math.inf) -> NDArray[np.bool_]:
        """`clear_lines` from one point."""
        return self.clear_lines(np.array([eye]), points, reach)[0]


def subsample(values: NDArray, most: int) -> NDArray:
    """No more than `most`, evenly spaced."""
    return values[:: math.ceil(len(values) / most) or 1]


def _check_size(rows: float, cols: float, what: str) -> None:
    if rows * cols * CELL**2 > MAX_AREA_M2:
        raise BadInput(
            f"{what} is {cols * CELL:g} × {rows * CELL:g} m, and a fire mission covers at most "
            f"{MAX_AREA_M2:,} m²; crop it."
        )


def _indices_within(middle: float, reach: float, size: int) -> Indices:
    return np.arange(max(math.ceil(middle - reach), 0), min(math.floor(middle + reach) + 1, size))


@allocating
def _clear_lines(solid: NDArray, starts: NDArray, ends: NDArray, reach: float) -> NDArray:
    """The ends are fractional (row, col), and `reach` is in cells."""
    clear = np.zeros((len(starts), len(ends)), np.bool_)
    for i in range(len(starts)):
        start = complex(starts[i, 1], starts[i, 0])
        for j in range(len(ends)):
            line = complex(ends[j, 1], ends[j, 0]) - start
            length = math.sqrt(line.real**2 + line.imag**2)
            if length > reach:
                continue
            steps = int(1.5 * length) + 1
            stride = line * (1 / steps)
            clear[i, j] = True
            for step in range(steps):
                point = start + stride * step
                row = int(point.imag)
                col = int(point.real)
                if 0 <= row < solid.shape[0] and 0 <= col < solid.shape[1] and solid[row, col]:
                    clear[i, j] = False
                    break
    return clear
