"""By when the robot must leave each cell to get home, and how soon it can be there.

Walks are timed along the grid's axes, which no shortest path exceeds.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np
from numpy.typing import NDArray

from firewalker.errors import NoPath
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import Cell, Grid
from firewalker.grid.levels import MARGIN
from firewalker.grid.resampling import resample
from firewalker.kernels import allocating
from firewalker.navigation.route import Route, as_points

DETOUR = 1.1
"""A planner's path keeps off obstacles, so it is allowed this much longer than the quickest."""
SNAP_DISTANCE = 0.5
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
    _cache: list["EscapeTimes"] = field(default_factory=list, init=False, repr=False)

    def escape_times(self, costmap: Costmap) -> "EscapeTimes":
        """Kept for as long as the costmap is the same."""
        for kept in self._cache:
            if kept.costmap is costmap:
                return kept
        made = EscapeTimes(self, costmap)
        self._cache[:] = [made]
        return made


class EscapeTimes:
    """A route is safe if it is at no cell later than `leave_by`: then a way out always remains."""

    def __init__(self, deadlines: Deadlines, costmap: Costmap) -> None:
        self.costmap = costmap
        self.speed = deadlines.speed
        self.refuge = deadlines.refuge
        self._step_seconds = costmap.resolution / deadlines.speed
        self._issued = deadlines.issued
        self._free = ~costmap.blocked
        # Deadlines that have passed count alike, so that the way out of them is the shortest.
        times = resample(deadlines.times, deadlines.grid, costmap) - np.float32(deadlines.issued)
        allowed = np.floor(np.maximum(times / np.float32(self._step_seconds), -1)).astype(np.int32)
        home = self._cell(deadlines.refuge)
        home_by = math.floor((deadlines.home_by - self._issued) / self._step_seconds)
        last = min(home_by, int(allowed.flat[home]))
        self._latest = _latest_departures(allowed, self._free, home, max(last, -1))

    def leave_by(self, points: NDArray[np.complex128]) -> NDArray[np.float64]:
        """The last time to set off home from each point; −inf where no way leads there."""
        steps = self._latest.flat[self.costmap.flat_cells(points)]
        return np.where(steps == _NEVER, -np.inf, self._issued + steps * self._step_seconds)

    def slack(self, point: complex, now: float) -> float:
        """Seconds for which a robot may still stay."""
        steps = self._latest.flat[self._cell(point)]
        return (
            -math.inf if steps == _NEVER else float(self._issued + steps * self._step_seconds - now)
        )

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
        elapsed = (now - self._issued) / self._step_seconds
        steps = _earliest_arrivals(self._latest, self._cell(start), elapsed, DETOUR)
        return steps * np.float32(DETOUR * self._step_seconds)

    def masked(self, start: complex, now: float) -> Costmap:
        """The costmap, with every cell blocked that cannot be reached safely."""
        unsafe = self._free & np.isinf(self.walk_times(start, now))
        return replace(self.costmap, levels=np.where(unsafe, np.int8(MARGIN), self.costmap.levels))

    def way_out(self, start: complex, heading: float) -> Route:
        """The way home with the most time in hand or, if none is safe, the least behind."""
        cell = divmod(self._cell(start), self.costmap.shape[1])
        if self._latest[cell] == _NEVER:
            raise NoPath("No path connects the robot to the base; clear the way, or fetch it.")
        corners = []
        last_move = (0, 0)
        while True:
            move = self._move_toward_home(cell, last_move)
            if move != last_move:
                corners.append(cell)
            if move is None:
                break
            cell = (cell[0] + move[0], cell[1] + move[1])
            last_move = move
        return Route([start, *as_points(self.costmap.centres(corners)), self.refuge], heading)

    def _move_toward_home(self, cell: Cell, last_move: Cell) -> Cell | None:
        """To the neighbour that may be left latest; None if none is later than the cell itself."""
        rows, cols = self._latest.shape
        best_time = self._latest[cell]
        best_move = None
        for move in (last_move, (0, 1), (1, 0), (0, -1), (-1, 0)):  # straight on wins a tie
            row = cell[0] + move[0]
            col = cell[1] + move[1]
            if 0 <= row < rows and 0 <= col < cols and self._latest[row, col] > best_time:
                best_time = self._latest[row, col]
                best_move = move
        return best_move

    def _cell(self, point: complex) -> int:
        """The flat cell under a point or, if that is blocked, the nearest free one."""
        cell = int(self.costmap.flat_cells(point))
        if self._free.flat[cell]:
            return cell
        reach = math.ceil(SNAP_DISTANCE / self.costmap.resolution)
        row, col = divmod(cell, self.costmap.shape[1])
        bottom = max(row - reach, 0)
        left = max(col - reach, 0)
        window = self._free[bottom : row + reach + 1, left : col + reach + 1]
        near = np.argwhere(window) + np.array([bottom, left])
        if not len(near):
            return cell
        nearest = np.abs(as_points(self.costmap.centres(near)) - point).argmin()
        return int(np.ravel_multi_index(near[nearest], self.costmap.shape))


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
    limit = allowed.ravel()
    is_free = free.ravel()
    latest = np.full(limit.size, _NEVER, np.int32)
    first = np.full(last + 3 + limit.size, -1, np.int32)
    following = np.empty(limit.size, np.int32)
    latest[home] = last
    first[0] = home
    following[home] = -1
    before = deepest = 0
    while before <= deepest:
        cell = first[before]
        while cell >= 0:
            for other in _neighbours(np.int64(cell), rows, cols):
                if is_free[other] and latest[other] == _NEVER:
                    latest[other] = min(limit[other], last - before - 1)
                    place = last - latest[other]
                    following[other] = first[place]
                    first[place] = other
                    deepest = max(deepest, place)
            cell = following[cell]
        before += 1
    return latest.reshape(rows, cols)


@allocating
def _earliest_arrivals(latest: NDArray, start: int, elapsed: float, detour: float) -> NDArray:
    """Steps from `start`, breadth first, through cells that are reached in time."""
    rows, cols = latest.shape
    limit = latest.ravel()
    steps = np.full(limit.size, np.inf, np.float32)
    queue = np.empty(limit.size, np.int64)
    steps[start] = 0
    queue[0] = start
    done = 0
    queued = 1
    while done < queued:
        cell = queue[done]
        done += 1
        taken = steps[cell] + 1
        for other in _neighbours(cell, rows, cols):
            if steps[other] == np.inf and elapsed + detour * taken <= limit[other]:
                steps[other] = taken
                queue[queued] = other
                queued += 1
    return steps.reshape(rows, cols)
