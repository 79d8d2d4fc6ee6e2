"""Tells a covered lidar from one in a clearing. Drivers give both the same code: no return."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from firewalker.grid.costmap import OCCUPIED_FROM
from firewalker.grid.geometry import GridMap
from firewalker.sensors.placed_scan import PlacedScan

STRAY_SHARE = 0.02
"""The share of its rays that may return from dust, in a scan that has seen nothing."""
SURE_RANGE_SHARE = 0.75
"""The share of the lidar's range within which an obstacle should show."""
STEADY_SCANS = 10
"""Scans running in which mapped obstacles must have shown, for their loss to count."""
MIN_RETURNS = 4
"""Returns from them in each of those scans."""
MIN_OBSTACLES = 8
"""Separate mapped obstacles within range, of which some must be tall enough for the beam."""
MIN_ENCLOSED_SHARE = 0.45
"""Or the share of the rays that the map's obstacles should stop."""
EMPTY_SCANS = 4
"""Scans running that must be empty."""
BLIND = (
    "The lidar is blind: it sees nothing where the map has obstacles. Uncover or clean it, "
    "or check the robot's pose."
)


class BlindLidarCheck:
    """A lidar is blind if it sees nothing where the map says that it must see something."""

    def __init__(self) -> None:
        self._steady_scans = 0
        self._empty_scans = 0

    @property
    def is_suspect(self) -> bool:
        """Whether the latest scan was empty, though returns were expected."""
        return self._empty_scans > 0

    @property
    def is_blind(self) -> bool:
        """Whether that has gone on for long enough to stop the robot."""
        return self._empty_scans >= EMPTY_SCANS

    def update(self, placed: PlacedScan, mapped_returns: NDArray, grid: GridMap) -> None:
        """Take a scan on the map, and those of its returns, as x + iy, that the map explains."""
        scan = placed.scan
        sure_range = SURE_RANGE_SHARE * scan.range_max
        is_empty = scan.hits.sum() <= STRAY_SHARE * len(scan.ranges) and len(mapped_returns) < 2
        if not is_empty:
            near = np.sum(abs(mapped_returns - placed.base.xy) < sure_range)
            self._steady_scans = self._steady_scans + 1 if near >= MIN_RETURNS else 0
            self._empty_scans = 0
        elif self._steady_scans >= STEADY_SCANS or _is_surrounded(placed, grid, sure_range):
            self._empty_scans += 1
        else:
            self._steady_scans = 0
            self._empty_scans = 0


def _is_surrounded(placed: PlacedScan, grid: GridMap, sure_range: float) -> bool:
    """Whether so much is mapped around the robot that not all of it can be too low to see."""
    centre = grid.in_cells(placed.base.xy)
    reach = min(sure_range, 10.0) / grid.resolution
    bottom, left = np.maximum(centre - reach, 0).astype(int)
    top, right = np.maximum(centre + reach + 1, 0).astype(int)
    occupied = grid.occupancy[bottom:top, left:right] >= OCCUPIED_FROM
    if not occupied.any():
        return False
    _, labels = cv2.connectedComponents(occupied.view(np.uint8))
    cells = np.argwhere(occupied)
    offsets = (cells + 0.5 + (bottom, left) - centre) @ (1j, 1)
    within = abs(offsets) < reach
    obstacles = len(np.unique(labels[*cells[within].T]))

    bearings = np.angle(offsets[within])
    half_widths = 0.5 / np.maximum(abs(offsets[within]), 0.5)
    directions = np.linspace(-math.pi, math.pi, 36, endpoint=False)[:, None]
    is_stopped = (np.cos(directions - bearings) > np.cos(half_widths)).any(axis=1)
    return obstacles >= MIN_OBSTACLES or is_stopped.mean() >= MIN_ENCLOSED_SHARE
