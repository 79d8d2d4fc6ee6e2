"""What the localiser takes from a map: trunks as landmarks, and walls."""

import copy
import math
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from firewalker.grid.costmap import OCCUPIED_FROM
from firewalker.grid.geometry import GridMap

MAX_TRUNK_DIAMETER = 1.0
"""Metres."""
MAX_TRUNK_RESOLUTION = 0.25
"""Metres. Larger cells are taken for the boxes that they are drawn as."""
MIN_WALL_LENGTH = 6.0
"""Metres. In a wood, anything shorter that is no trunk is a log, too low and round to match."""
MIN_TRUNK_STD_DEV = 0.008
"""Metres by which a trunk's centre may be wrong on the finest map."""
MAX_TRUNK_STD_DEV = 0.12
"""The same on the roughest map that can be used."""
ADAPTATION_RATE = 0.05
"""The most by which one scan changes that estimate, as a share of it."""
SEARCH_RESOLUTION = 0.1
"""Metres, of the field of distances that the search for a pose runs on."""
MAX_SEARCH_CELLS = 16_000_000


class MapFeatures:
    """Each group of touching occupied cells is a trunk, a wall or a log."""

    def __init__(self, grid: GridMap) -> None:
        self.grid = grid
        occupied = (grid.occupancy >= OCCUPIED_FROM).view(np.uint8)
        in_sight = occupied
        if "landmarks" in grid.layers:  # the rest is too low for the lidar
            in_sight = occupied & (grid.layers["landmarks"] > 0)
        _, labels, boxes, centroids = cv2.connectedComponentsWithStats(in_sight)
        self.is_empty = len(boxes) == 1
        sides = boxes[:, 2:4] * grid.resolution
        areas = boxes[:, 4] * grid.resolution**2
        is_trunk = _are_trunks(sides, areas, grid.resolution)
        is_trunk[0] = False  # the label of the free cells

        self.trunks: NDArray = grid.centres(centroids[is_trunk, ::-1]) @ (1, 1j)
        """Their centres, as x + iy in metres. A boulder or a pillar is a trunk here too."""
        self.radii = _radii(areas[is_trunk], grid.resolution)
        self._least_std_dev = max(grid.resolution / 6, MIN_TRUNK_STD_DEV)
        self.trunk_std_dev = self._least_std_dev
        """Metres by which a centre may be wrong, on each axis."""

        is_wall = ~is_trunk
        is_wall[0] = False
        is_long = np.hypot(*sides.T) >= MIN_WALL_LENGTH
        is_building = areas[is_wall & is_long].sum() > areas[1:].sum() / 2
        self.is_wood = bool(is_trunk.sum() >= (is_wall & ~is_long).sum() and not is_building)
        if self.is_wood:
            is_wall &= is_long
        self.walls: NDArray[np.bool_] = is_wall[labels]
        self.radius_std_dev = max(grid.resolution / 4, MIN_TRUNK_STD_DEV)
        self.has_walls = bool(is_wall.any())
        self._occupied = occupied

    def adapt(self, share_too_far: float) -> None:
        """Learn how good the map is, so that half of the trunks lie within their median error."""
        changed = self.trunk_std_dev * (1 + 2 * ADAPTATION_RATE * (share_too_far - 0.5))
        self.trunk_std_dev = min(max(changed, self._least_std_dev), MAX_TRUNK_STD_DEV)

    def roughened(self, trunk_std_dev: float) -> "MapFeatures":
        """The same map, with its trunks taken to be so many metres wrong."""
        rough = copy.copy(self)
        rough.trunk_std_dev = trunk_std_dev
        return rough

    @cached_property
    def distance_field(self) -> tuple[GridMap, NDArray[np.float32]]:
        """A grid of the free cells with their heights, and the metres to an obstacle's surface."""
        grid = self.grid
        area = grid.occupancy.size * grid.resolution**2
        resolution = max(SEARCH_RESOLUTION, math.sqrt(area / MAX_SEARCH_CELLS))
        scale = grid.resolution / resolution
        occupied = _rescaled(self._occupied, scale) > 0
        known_free = (grid.occupancy >= 0).view(np.uint8) & (1 - self._occupied)
        free = (_rescaled(known_free, scale) > 127) & ~occupied

        # The surface is the outer cells of each obstacle, so that its inside explains no return.
        inside = cv2.erode(occupied.view(np.uint8), None).view(bool)
        off_surface = (~occupied | inside).view(np.uint8)
        distances = cv2.distanceTransform(off_surface, cv2.DIST_L2, 5) * np.float32(resolution)
        elevation = np.nan_to_num(grid.layers.get("elevation", np.zeros((1, 1), np.float32)))
        layers = {"elevation": cv2.resize(elevation, free.shape[::-1])}
        return GridMap(free.view(np.int8), resolution, grid.origin, layers), distances


def _are_trunks(sides: NDArray, areas: NDArray, resolution: float) -> NDArray[np.bool_]:
    """Small and round: as wide as long, and filling its bounding box as a disc does."""
    if resolution > MAX_TRUNK_RESOLUTION:
        return np.zeros(len(areas), bool)
    longer = sides.max(axis=1)
    shorter = sides.min(axis=1)
    filled = areas / np.maximum(longer * shorter, 1e-9)
    is_square = (filled > 0.97) & (shorter > 5.5 * resolution)
    is_round = (longer - shorter < 1.5 * resolution) & (filled > 0.65) & ~is_square
    return is_round & (longer <= MAX_TRUNK_DIAMETER)


def _radii(areas: NDArray, resolution: float) -> NDArray[np.float64]:
    """A disc of radius r touches cells of side h that add up to πr² + 4rh + h², on average."""
    root = np.sqrt(4 * resolution**2 + math.pi * (areas - resolution**2))
    return np.maximum((root - 2 * resolution) / math.pi, 0.01)


def _rescaled(mask: NDArray[np.uint8], scale: float) -> NDArray[np.uint8]:
    """The share of each new cell that the mask covers, from 0 to 255."""
    rows, cols = (max(round(cells * scale), 1) for cells in mask.shape)
    return cv2.resize(mask * np.uint8(255), (cols, rows), interpolation=cv2.INTER_AREA)
