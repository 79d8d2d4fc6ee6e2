"""The ground as a height field."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from firewalker.grid.geometry import Grid, GridMap, Pose

APRON_M = 1.0
"""How far the ground reaches beyond the map, so that a robot at the edge has a foothold."""


@dataclass(frozen=True, eq=False)
class Ground(Grid):
    """Heights in metres at the centres of a grid's cells, joined by flat triangles.

    Each square of four samples is cut from (row, col) to (row + 1, col + 1), as MuJoCo cuts it.
    """

    heights: NDArray[np.float32]
    resolution: float
    origin: Pose

    @classmethod
    def around(cls, grid: GridMap) -> Self:
        """A map's `elevation` layer, carried on past its edges. Missing heights become pits."""
        apron = int(np.ceil(APRON_M / grid.resolution))
        elevation = grid.layers["elevation"]
        known = np.isfinite(elevation)
        elevation = np.where(known, elevation, elevation[known].min() if known.any() else 0)
        heights = np.pad(elevation, apron, "reflect", reflect_type="odd")
        x, y = grid.centres((-apron - 0.5, -apron - 0.5)).tolist()
        return cls(heights.astype(np.float32), grid.resolution, (x, y, grid.origin[2]))

    @property
    def shape(self) -> tuple[int, int]:
        """(rows, cols) of the samples."""
        return self.heights.shape[0], self.heights.shape[1]

    @property
    def size(self) -> tuple[float, float]:
        """Metres from the first sample to the last, along the columns (x) and the rows (y)."""
        return (self.shape[1] - 1) * self.resolution, (self.shape[0] - 1) * self.resolution

    @property
    def centre(self) -> Pose:
        """The middle of the field and its yaw, which is how simulators place one."""
        x, y = self.centres((np.array(self.shape) - 1) / 2).tolist()
        return x, y, self.origin[2]

    def coarsened(self, spacing: float, most: float) -> "Ground":
        """With samples up to `spacing` metres apart, lowered by `most` at most to hide nothing."""
        for every in range(min(round(spacing / self.resolution), min(self.shape) - 1), 1, -1):
            x, y = self.centres((-every / 2, -every / 2)).tolist()
            heights = self.heights[::every, ::every]
            coarse = Ground(heights, every * self.resolution, (x, y, self.origin[2]))
            rows, cols = (np.array(coarse.shape) - 1) * every + 1
            places = self.centres(np.moveaxis(np.indices((rows, cols)), 0, -1))
            above = coarse.height(places[..., 0], places[..., 1]) - self.heights[:rows, :cols]
            if above.max() <= most:
                return replace(coarse, heights=heights - np.float32(above.max()))
        return self

    def height(self, x: ArrayLike, y: ArrayLike) -> NDArray[np.float64]:
        """The height of the surface; beyond the field, that of its nearest edge."""
        last = np.array(self.shape) - 1
        cells = np.clip(self.in_cells(np.stack(np.broadcast_arrays(x, y), -1)) - 0.5, 0, last)
        corner = np.minimum(cells.astype(int), last - 1)
        row, col = np.moveaxis(corner, -1, 0)
        up, right = np.moveaxis(cells - corner, -1, 0)
        above_cut = up > right
        return (
            (1 - np.maximum(up, right)) * self.heights[row, col]
            + np.abs(up - right) * self.heights[row + above_cut, col + ~above_cut]
            + np.minimum(up, right) * self.heights[row + 1, col + 1]
        )
