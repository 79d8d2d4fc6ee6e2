"""A path in metres, as the `plan` topic carries it. Points are complex: x + iy in the map frame."""

import math
from bisect import bisect_right
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from firewalker.grid.costmap import Costmap
from firewalker.grid.levels import COST_OF_LEVEL, MARGIN, MAX_GRADED, OBSTACLE

SAME_POINT = 1e-6


class Route:
    """Straight legs from the start, through the corners, to the goal."""

    def __init__(self, points: Iterable[complex], heading: float) -> None:
        given = np.array(list(points), complex)
        self.points = given[np.r_[True, np.abs(np.diff(given)) > SAME_POINT]]
        self.heading = heading
        """The yaw to end with."""
        legs = np.diff(self.points)
        self._lengths = np.abs(legs)
        self.directions = legs / self._lengths
        self.marks = np.r_[0.0, np.cumsum(self._lengths)]
        """Metres from the start to each point."""
        self.length = float(self.marks[-1])
        self.goal = complex(self.points[-1])
        # Plain numbers are several times faster for one point at a time.
        self._marks: list[float] = self.marks.tolist()
        self._legs: list[tuple[complex, complex]] = list(
            zip(self.points.tolist(), self.directions.tolist(), strict=False)
        )

    def leg_at(self, along: float) -> int:
        """The index of the leg `along` metres from the start."""
        return min(bisect_right(self._marks, along), len(self._legs)) - 1

    def point_at(self, along: float) -> complex:
        """The point `along` metres from the start; beyond the end, the goal."""
        if along >= self.length:
            return self.goal
        leg = self.leg_at(along)
        start, direction = self._legs[leg]
        return start + direction * (along - self._marks[leg])

    def locate(self, point: complex, first: float = 0.0, last: float = np.inf) -> float:
        """Metres along to the nearest place from `first` on, in the legs that begin by `last`."""
        best = 0.0
        least = math.inf
        for leg in range(max(self.leg_at(first), 0), self.leg_at(last) + 1):
            start, direction = self._legs[leg]
            mark = self._marks[leg]
            offset = (point - start) / direction
            along = min(max(mark + offset.real, mark, first), self._marks[leg + 1])
            # Where the route doubles back, the later pass wins.
            miss = abs(offset - (along - mark)) - 1e-3 * along
            if miss < least:
                best = along
                least = miss
        return best

    def distances(self, points: ArrayLike) -> NDArray[np.float64]:
        """Metres from each point to the route."""
        if not self.length:
            return np.abs(np.asarray(points) - self.goal)
        offsets = (np.asarray(points)[..., None] - self.points[:-1]) / self.directions
        return np.abs(offsets - np.clip(offsets.real, 0, self._lengths)).min(axis=-1)

    def samples(self, step: float, first: float = 0.0, last: float = np.inf) -> NDArray:
        """Evenly spaced points, `step` metres apart at most, with both ends."""
        last = min(last, self.length)
        along = np.linspace(first, last, int((last - first) / step) + 2)
        return np.interp(along, self.marks, self.points)

    def cost(self, costmap: Costmap, first: float = 0.0) -> float:
        """The metres that remain, each weighted by the cost of its cell."""
        levels = levels_at(costmap, self.samples(costmap.resolution / 2, first))
        return (self.length - first) * float(COST_OF_LEVEL[np.minimum(levels, MAX_GRADED)].mean())

    def is_blocked(
        self, costmap: Costmap, first: float = 0.0, last: float = np.inf, radius: float = np.inf
    ) -> bool:
        """Whether a stretch enters blocked cells, other than to leave the margin it begins in.

        In leaving, it may near an obstacle only as far as the robot's `radius`.
        """
        points = self.samples(costmap.resolution / 2, first, last)
        levels = levels_at(costmap, points)
        if levels.max() < MARGIN:
            return False
        leaving = int(np.cumprod(levels == MARGIN).sum())
        if (levels[leaving:] >= MARGIN).any():
            return True
        # A way out runs between the centres of cells, so it may lose a part of one at first.
        slack = min(costmap.resolution, 0.05)
        clearances = [costmap.room(p.real, p.imag, 1.0) for p in points[:leaving].tolist()]
        return min(clearances) < min(clearances[0] - slack, radius)


def as_pairs(points: ArrayLike) -> NDArray[np.float64]:
    """Complex points as (x, y) rows."""
    return np.stack([np.real(points), np.imag(points)], axis=-1)


def as_points(pairs: NDArray[np.float64]) -> NDArray[np.complex128]:
    """(x, y) or (x, y, z) rows as complex points."""
    return pairs[..., 0] + 1j * pairs[..., 1]


def levels_at(costmap: Costmap, points: ArrayLike) -> NDArray[np.uint8]:
    """The level under each point. Unknown reads as 255, and outside the map as an obstacle."""
    cells = costmap.cells_under(np.asarray(points, complex))
    inside = costmap.holds(cells)
    levels = np.full(inside.shape, OBSTACLE, np.uint8)
    levels[inside] = costmap.levels.view(np.uint8)[*cells[inside].T]
    return levels
