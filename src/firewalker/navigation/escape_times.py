"""By when the robot must leave each cell to get home, and how soon it can be there.

Walks are timed along the grid's axes, which no shortest path exceeds.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from firewalker.errors import NoPath
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import Grid
from firewalker.grid.levels import MARGIN
from firewalker.grid.resampling import resample
from firewalker.kernels import allocating
from firewalker.navigation.route import Route, as_points

DETOUR = 1.1
"""A planner's path keeps off obstacles, so it is allowed this much longer than the quickest."""
SNAP = 0.5
"""Metres within which a robot in an obstacle's margin is taken to be on the nearest free cell."""
_NEVER = np.iinfo(np.int32).min


@dataclass(frozen=True, eq=False)
class Deadlines:
    """All that a planner needs to know of a spreading hazard, such as a fire."""

    grid: Grid
    times: NDArray[np.float32]
    """When the robot must be gone from each cell; finite, as a forecast ends somewhere."""
    refuge: complex
    home_by: float
    """When it must be at the refuge."""
    speed: float
    """The metres a second that it is counted on for."""
    issued: float
    """When they were worked out."""
    epoch: float = 0.0
    """The time on the robot's clock from which all these seconds count."""
    _latest: list["EscapeTimes"] = field(default_factory=list, init=False, repr=False)

    def escape_times(self, costmap: Costmap) -> "EscapeTimes":
        """Kept for as long as the costmap is the same."""
        for kept in self._latest:
            if kept.costmap is costmap:
                return kept
        self._latest[:] = [made := EscapeTimes(self, costmap)]
        return made


class EscapeTimes:
    """A route is safe if it is at no cell later than `leave_by`: then a way out always remains."""

    def __init__(self, deadlines: Deadlines, costmap: Costmap) -> None:
        self.costmap, self.speed, self.refuge = costmap, deadlines.speed, deadlines.refuge
        self._step = costmap.resolution / deadlines.speed
        self._issued = deadlines.issued
        self._free = ~costmap.blocked
        # Deadlines that have passed count alike, so that the way out of them is the shortest.
        times = resample(deadlines.times, deadlines.grid, costmap) - np.float32(deadlines.issued)
        allowed = np.floor(np.maximum(times / np.float32(self._step), -1)).astype(np.int32)
        home = self._cell(deadlines.refuge)
        last = min(
            math.floor((deadlines.home_by - self._issued) / self._step), int(allowed.flat[home])
        )
        self._latest = _latest_departures(allowed, self._free, home, max(last, -1))

    def leave_by(self, points: NDArray[np.complex128]) -> NDArray[np.float64]:
        """The last time to set off home from each point; −inf where no way leads there."""
        steps = self._latest.flat[self.costmap.flat_cells(points)]
        return np.where(steps == _NEVER, -np.inf, self._issued + steps * self._step)

    def slack(self, point: complex, now: float) -> float:
        """Seconds for which a robot may still stay."""
        steps = self._latest.flat[self._cell(point)]
        return -math.inf if steps == _NEVER else float(self._issued + steps * self._step - now)

    def route_slack(self, route: Route, now: float, first: float = 0.0) -> float:
        """Seconds in hand at the worst point of a route, walked from `first` metres on."""
        points = route.samples(self.costmap.resolution / 2, first)
        spare = self.leave_by(points) - now
        spare -= np.linspace(0, route.length - first, len(points)) / self.speed
        # Whether a route may touch an obstacle's margin is for the path check to say.
        free = self._free.flat[self.costmap.flat_cells(points)]
        return float(spare[free].min(initial=self.slack(complex(points[0]), now)))

    def walk_times(self, start: complex, now: float) -> NDArray[np.float32]:
        """Seconds to each cell by safe routes alone, and inf where there is none."""
        late = (now - self._issued) / self._step
        steps = _earliest_arrivals(self._latest, self._cell(start), late, DETOUR)
        return steps * np.float32(DETOUR * self._step)

    def masked(self, start: complex, now: float) -> Costmap:
        """The costmap, with every cell blocked that cannot be reached safely."""
        unsafe = self._free & np.isinf(self.walk_times(start, now))
        return replace(self.costmap, levels=np.where(unsafe, np.int8(MARGIN), self.costmap.levels))

    def way_out(self, start: complex, heading: float) -> Route:
        """The way home with the most time in hand or, if none is safe, the least behind."""
        latest, cols = self._latest, self.costmap.shape[1]
        corners, (row, col), last = [], divmod(self._cell(start), cols), (0, 0)
        if latest[row, col] == _NEVER:
            raise NoPath("No path connects the robot to the base; clear the way, or fetch it.")
        for _ in range(latest.size):
            best, move = latest[row, col], None
            for up, right in (last, (0, 1), (1, 0), (0, -1), (-1, 0)):  # straight on wins a tie
                inside = 0 <= row + up < len(latest) and 0 <= col + right < cols
                if inside and latest[row + up, col + right] > best:
                    best, move = latest[row + up, col + right], (up, right)
            if move != last:
                corners.append((row, col))
            if move is None:
                break
            row, col, last = row + move[0], col + move[1], move
        return Route([start, *as_points(self.costmap.centres(corners)), self.refuge], heading)

    def _cell(self, point: complex) -> int:
        cell, (rows, cols) = self.costmap.flat_cells(point), self.costmap.shape
        if self._free.flat[cell]:
            return cell
        reach, (row, col) = math.ceil(SNAP / self.costmap.resolution), divmod(cell, cols)
        low = max(row - reach, 0), max(col - reach, 0)
        near = np.argwhere(self._free[low[0] : row + reach + 1, low[1] : col + reach + 1]) + low
        if not len(near):
            return cell
        nearest = np.abs(as_points(self.costmap.centres(near)) - point).argmin()
        return int(np.ravel_multi_index(near[nearest], (rows, cols)))


@allocating
def _neighbours(cell: int, rows: int, cols: int) -> tuple[int, int, int, int]:
    """Past an edge, the cell itself."""
    col = cell % cols
    return (
        cell - (col > 0),
        cell + (col < cols - 1),
        cell - cols * (cell >= cols),
        cell + cols * (cell < (rows - 1) * cols),
    )


@allocating
def _latest_departures(allowed: NDArray, free: NDArray, home: int, last: int) -> NDArray:
    """In steps: latest[c] = min(allowed[c], the greatest of its neighbours' − 1).

    Cells are settled from the latest time down, each time with a linked list of its own.
    """
    rows, cols = allowed.shape
    limit, is_free = allowed.ravel(), free.ravel()
    latest = np.full(limit.size, _NEVER, np.int32)
    first = np.full(last + 3 + limit.size, -1, np.int32)
    following = np.empty(limit.size, np.int32)
    latest[home], first[0], following[home] = last, home, -1
    before = deepest = 0
    while before <= deepest:
        cell = first[before]
        while cell >= 0:
            for other in _neighbours(np.int64(cell), rows, cols):
                if is_free[other] and latest[other] == _NEVER:
                    latest[other] = min(limit[other], last - before - 1)
                    place = last - latest[other]
                    following[other], first[place] = first[place], other
                    deepest = max(deepest, place)
            cell = following[cell]
        before += 1
    return latest.reshape(rows, cols)


@allocating
def _earliest_arrivals(latest: NDArray, start: int, late: float, detour: float) -> NDArray:
    """Steps from `start`, breadth first, through cells that are reached in time."""
    rows, cols = latest.shape
    limit = latest.ravel()
    steps = np.full(limit.size, np.inf, np.float32)
    queue = np.empty(limit.size, np.int64)
    steps[start], queue[0], done, queued = 0, start, 0, 1
    while done < queued:
        cell = queue[done]
        done += 1
        taken = steps[cell] + 1
        for other in _neighbours(cell, rows, cols):
            if steps[other] == np.inf and late + detour * taken <= limit[other]:
                steps[other], queue[queued] = taken, other
                queued += 1
    return steps.reshape(rows, cols)
