"""What the terrain network sees: the ground around a move, turned to face along it."""

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from firewalker.errors import BadInput
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import GridMap
from firewalker.grid.terrain import slope_and_roughness

TAPS = (np.arange(-1, 2)[:, None] + 1j * np.arange(-1, 2)).ravel()
"""Where the 3×3 convolution looks, in units of `TAP_SPACING`: ahead + i × left."""
TAP_SPACING = 0.3
"""Metres; about the robot's radius."""
CHANNELS = ("height", "slope", "roughness", "wider roughness", "litter", "wet moss")
INPUTS = len(TAPS) * len(CHANNELS)
COVER_CLASSES = 3
WIDER_M = 1.8
_TYPICAL = np.array([0.06, 12.0, 0.008, 0.008, 1.0, 1.0], np.float32)
"""Each channel is divided by this, to be near 1."""
_BATCH = 30_000  # cv2.remap takes no more than 32,767 rows


def has_terrain(grid: GridMap | Costmap) -> bool:
    """Whether any ground differs from a firm, level floor."""
    elevation, cover = (grid.layers.get(name, np.zeros(1)) for name in ("elevation", "cover"))
    return bool(cover.any() or elevation.min() != elevation.max())


class Terrain:
    """A map's `elevation` and `cover` layers as channels. Either may be missing."""

    def __init__(self, grid: GridMap | Costmap) -> None:
        self.shape = grid.shape
        self.resolution = grid.resolution
        level = np.zeros(grid.shape, np.float32)
        elevation = np.asarray(grid.layers.get("elevation", level), np.float32)
        cover = np.rint(np.nan_to_num(grid.layers.get("cover", level)))
        if cover.min() < 0 or cover.max() >= COVER_CLASSES:
            raise BadInput(
                f"The map's 'cover' layer runs from {cover.min():g} to {cover.max():g}; number its "
                "classes 0 for firm soil, 1 for litter and 2 for wet moss."
            )
        slope, roughness = slope_and_roughness(elevation, grid.resolution)
        slope = np.nan_to_num(slope)
        roughness = np.nan_to_num(roughness)
        shares = [self._blurred(cover == kind, TAP_SPACING) for kind in range(1, COVER_CLASSES)]

        # An odd reflection carries a slope on past the edge, where a plain one would level it.
        self._apron = int(2 * TAP_SPACING / grid.resolution) + 2
        heights = np.pad(elevation, self._apron, "reflect", reflect_type="odd")
        others = slope, roughness, self._blurred(roughness, WIDER_M), *shares
        planes = [np.pad(plane, self._apron, "edge") for plane in others]
        self._channels = np.dstack([self._blurred(heights, TAP_SPACING), *planes]) / _TYPICAL

    def _blurred(self, values: NDArray, width: float) -> NDArray[np.float32]:
        cells = 2 * int(width / self.resolution / 2 + 1e-6) + 1
        box = np.full(cells, 1 / cells, np.float32)
        return np.asarray(cv2.sepFilter2D(values.astype(np.float32), -1, box, box))

    def patches(self, cells: ArrayLike, directions: ArrayLike) -> NDArray[np.float32]:
        """[move, tap, channel] about fractional (row, col) `cells`, whole at a cell's centre.

        `directions` are radians from the grid's x axis. Heights count from the middle tap's.
        """
        cells = np.asarray(cells, np.float32) + np.float32(self._apron)
        turns = np.exp(1j * np.reshape(directions, (-1, 1)))
        offsets = (TAPS * turns * (TAP_SPACING / self.resolution)).astype(np.complex64)
        cols = cells[:, 1:] + offsets.real
        rows = cells[:, :1] + offsets.imag
        patches = np.empty((*cols.shape, len(CHANNELS)), np.float32)
        for first in range(0, len(cells), _BATCH):
            part = slice(first, first + _BATCH)
            where = cols[part], rows[part]
            cv2.remap(self._channels, *where, cv2.INTER_LINEAR, patches[part], cv2.BORDER_REPLICATE)
        heights = patches[..., 0]
        heights -= heights[:, len(TAPS) // 2, None].copy()
        heights[~np.isfinite(heights)] = 0  # the costmap blocks the ground near a missing height
        return patches


def taps_at(places: NDArray[np.complex128]) -> NDArray[np.intp]:
    """The index of the tap at each of `places`, which are the taps turned or mirrored."""
    return np.abs(places[:, None] - TAPS).argmin(axis=1)
