"""Plans where to stop and look round, and in which order.

It is a prize-collecting tour: ground that a stop would show is worth so many seconds, and a stop
stays in the tour while it earns more than its detour and its turn take. Each stop in turn is taken
out and the best is put in, which moves, drops or adds one; 2-opt then shortens the walk.
"""

import math
from itertools import pairwise, product

import cv2
import numpy as np
from numpy.typing import NDArray

from firewalker.fire.model.grid import CELL, FireGrid, Indices
from firewalker.fire.search.coverage import SIDE_COUNTS, SIDES, Coverage, sides_shown
from firewalker.kernels import allocating
from firewalker.world.fire_cells import BED

FIRST_VIEW_WORTH = 20.0
"""Seconds that a square metre of unseen ground is worth."""
ALL_SIDES_WORTH = 10.0
"""Seconds more that it is worth to see it from every side."""
STOP_SECONDS = 8.0
"""What it takes to stop and turn round."""
STOP_SPACING = 10
"""Cells between the places that are considered."""
SAMPLE_SPACING = 3
"""Cells between the samples of ground by which a view is valued."""
MAX_BLOCK_CELLS = 400
"""The side of the largest block that is toured at once; a larger area is taken block by block."""
NEW_GROUND_SHARE = 0.15
"""The growth of the reachable ground at which the tour is planned anew, as a map is being built."""
MAX_OUTSIDE = 2.5
"""Metres outside the area at which the robot may stop, to look into it."""
MAX_MOVE = 3.0
"""Metres within which a better place for a stop is sought."""
WALK_VIEW_SPACING = 1.0
"""Metres between the views that a walk is counted on for."""
WALK_VIEW_SLOPE = 0.8
"""The tangent of the angle to either side that they are counted on for."""
_SAMPLE_M2 = (SAMPLE_SPACING * CELL) ** 2
_TURN_SECTORS = 24


class Tour:
    """The stops that are left in one block of the area."""

    def __init__(
        self, coverage: Coverage, cells: Indices, places: NDArray[np.complex128], eye_height: float
    ) -> None:
        """`cells` are the samples of ground to see, and `places` where the robot could stop."""
        grid = coverage.grid
        self.places = places
        self.stops: list[int] = []
        """Indices into `places`, in order."""
        self._coverage = coverage
        self._cells = cells
        self._starts, self._samples = _views(
            grid.solid,
            grid.elevation,
            grid.in_cells(places),
            np.column_stack(np.divmod(cells, grid.shape[1])) + 0.5,
            eye_height,
            (coverage.sight_range - CELL) / CELL,
        )
        self._points = grid.points(cells)
        eyes = np.repeat(places, np.diff(self._starts))
        self._sides = sides_shown(eyes - self._points[self._samples])
        self._on_the_way = np.zeros(len(cells), np.uint16)

    def improve(
        self, start: complex, end: complex, usable: NDArray[np.bool_], speed: float
    ) -> None:
        """Fit the stops to what has been seen, for a walk between two points at `speed` m/s."""
        self.stops = [stop for stop in self.stops if usable[stop]]
        for _ in range(1 if self.stops else 4):
            self._on_the_way = self._seen_while_walking(start, end)
            for stop in list(self.stops):
                self.stops.remove(stop)
                is_near = np.abs(self.places - self.places[stop]) < MAX_MOVE
                self._insert_best(start, end, usable & is_near, speed)
            while self._insert_best(start, end, usable, speed):
                pass
            order = _shortest_order(np.r_[start, self.places[self.stops], end])
            self.stops = [self.stops[index - 1] for index in order[1:-1]]

    def bearings(self, stop: int) -> NDArray[np.float64]:
        """The directions in radians to face now at a stop, given what the other stops will show."""
        view = slice(self._starts[stop], self._starts[stop + 1])
        samples = self._samples[view]
        seen = self._seen_with([other for other in self.stops if other != stop])[samples]
        worth = ALL_SIDES_WORTH / SIDES * SIDE_COUNTS[self._sides[view] & ~seen]
        worth += FIRST_VIEW_WORTH * (seen == 0)
        offsets = self._points[samples] - self.places[stop]
        sectors = (np.angle(offsets) / math.tau % 1 * _TURN_SECTORS).astype(int) % _TURN_SECTORS
        totals = np.bincount(sectors, worth * _SAMPLE_M2, _TURN_SECTORS)
        is_faced = totals > STOP_SECONDS / _TURN_SECTORS
        is_shown = is_faced[sectors]
        self._coverage.promise(self._cells[samples[is_shown]], self._sides[view][is_shown])
        return (np.flatnonzero(is_faced) + 0.5) * math.tau / _TURN_SECTORS

    def _seen_while_walking(self, start: complex, end: complex) -> NDArray[np.uint16]:
        """The sides of each sample that the walks between the stops will show, facing ahead."""
        seen = np.zeros(len(self._cells), np.uint16)
        corners = [start, *self.places[self.stops], end]
        for first, last in pairwise(corners if self.stops else ()):
            steps = int(abs(last - first) / WALK_VIEW_SPACING)
            for point in np.linspace(first, last, steps + 1)[1:-1]:
                place = int(np.abs(self.places - point).argmin())
                view = slice(self._starts[place], self._starts[place + 1])
                samples = self._samples[view]
                ahead = (self._points[samples] - self.places[place]) / (last - first)
                is_in_view = np.abs(ahead.imag) < WALK_VIEW_SLOPE * ahead.real
                seen[samples[is_in_view]] |= self._sides[view][is_in_view]
        return seen

    def _seen_with(self, stops: list[int]) -> NDArray[np.uint16]:
        """The sides of each sample that will have been seen after these stops."""
        seen = self._coverage.settled(self._cells) | self._on_the_way
        _add_views(self._starts, self._samples, self._sides, np.array(stops, np.intp), seen)
        return seen

    def _insert_best(
        self, start: complex, end: complex, usable: NDArray[np.bool_], speed: float
    ) -> bool:
        """Add the stop that earns the most beyond its cost, if any does."""
        seen = self._seen_with(self.stops)
        unseen, sides = _gains(self._starts, self._samples, self._sides, usable, seen, SIDE_COUNTS)
        worth = (FIRST_VIEW_WORTH * unseen + ALL_SIDES_WORTH / SIDES * sides) * _SAMPLE_M2
        worthy = np.flatnonzero(worth > STOP_SECONDS)
        if not len(worthy):
            return False
        corners = np.r_[start, self.places[self.stops], end]
        distances = np.abs(self.places[worthy, None] - corners)
        detours = distances[:, :-1] + distances[:, 1:] - np.abs(np.diff(corners))
        profits = worth[worthy] - STOP_SECONDS - detours.min(axis=1) / speed
        best = int(profits.argmax())
        if profits[best] > 0:
            self.stops.insert(int(detours[best].argmin()), int(worthy[best]))
        return bool(profits[best] > 0)


class TourPlanner:
    """Gives the next stop of the search, on ground that may change and grow."""

    def __init__(self, coverage: Coverage, eye_height: float, home: complex, speed: float) -> None:
        """The camera is `eye_height` metres above the ground, and `speed` is in m/s."""
        self._coverage = coverage
        self._eye_height = eye_height
        self._home = home
        self._speed = speed
        self._blocks = _blocks(coverage)
        outside = cv2.distanceTransform((~coverage.in_area).view(np.uint8), cv2.DIST_L2, 5)
        self._is_near_area = outside <= MAX_OUTSIDE / CELL
        self._tour: Tour | None = None
        self._reachable_then = 0
        self._visited: list[complex] = []

    @property
    def stops(self) -> NDArray[np.complex128]:
        """Those that are planned, in order."""
        return self._tour.places[self._tour.stops] if self._tour else np.empty(0, complex)

    def next_stop(self, position: complex, clearance: NDArray[np.uint8]) -> complex | None:
        """None if nothing more is worth the walk.

        `clearance` is 0 for the grid's cells that cannot be reached, and highest in the open.
        """
        clearance = clearance * self._is_near_area
        reachable = int(np.count_nonzero(clearance))
        if self._tour and reachable < (1 + NEW_GROUND_SHARE) * self._reachable_then:
            self._improve(self._tour, position, clearance)
            if self._tour.stops:
                return complex(self.stops[0])
        self._reachable_then = reachable
        grid = self._coverage.grid
        for cells in sorted(
            self._blocks, key=lambda cells: abs(grid.points(cells).mean() - position)
        ):
            self._tour = self._plan_block(cells[~grid.solid.flat[cells]], position, clearance)
            if self._tour:
                return complex(self.stops[0])
        return None

    def bearings(self) -> NDArray[np.float64]:
        """The directions in radians that are worth facing at the next stop."""
        assert self._tour
        return self._tour.bearings(self._tour.stops[0])

    def finish_stop(self) -> None:
        """The next stop has been made, or cannot be. It is not tried again."""
        assert self._tour
        self._visited.append(complex(self._tour.places[self._tour.stops.pop(0)]))

    def _plan_block(self, cells: Indices, position: complex, clearance: NDArray) -> Tour | None:
        coverage = self._coverage
        cells = cells[SIDE_COUNTS[coverage.settled(cells)] < SIDES]
        if not len(cells):
            return None
        places = _places(coverage.grid, cells, clearance, coverage.sight_range)
        tour = Tour(coverage, cells, places, self._eye_height)
        self._improve(tour, position, clearance)
        return tour if tour.stops else None

    def _improve(self, tour: Tour, position: complex, clearance: NDArray) -> None:
        usable = clearance.flat[self._coverage.grid.flat_cells(tour.places)] > 0
        gaps = np.abs(tour.places[:, None] - np.array(self._visited, complex))
        usable &= (gaps > STOP_SPACING * CELL / 2).all(axis=1)
        tour.improve(position, self._home, usable, self._speed)


def _blocks(coverage: Coverage) -> list[Indices]:
    """The area's samples, in blocks of equal size."""
    is_sample = np.zeros(coverage.grid.shape, bool)
    is_sample[1::SAMPLE_SPACING, 1::SAMPLE_SPACING] = True
    rows, cols = np.nonzero(is_sample & coverage.in_area)
    if not len(rows):
        return []
    numbers = []
    for values in (rows, cols):
        span = np.ptp(values) + 1
        numbers.append((values - values.min()) * math.ceil(span / MAX_BLOCK_CELLS) // span)
    cells = rows * coverage.grid.shape[1] + cols
    pairs = product(*map(np.unique, numbers))
    blocks = [cells[(numbers[0] == row) & (numbers[1] == col)] for row, col in pairs]
    return [block for block in blocks if len(block)]


def _places(
    grid: FireGrid, cells: Indices, clearance: NDArray, sight_range: float
) -> NDArray[np.complex128]:
    """In each square of `STOP_SPACING` around the cells, the reachable cell with the most room."""
    rows, cols = np.divmod(cells, grid.shape[1])
    pad = int(sight_range / CELL / 2)
    bottom = max(rows.min() - pad, 0)
    left = max(cols.min() - pad, 0)
    window = clearance[bottom : rows.max() + pad, left : cols.max() + pad]
    rows, cols = np.nonzero(window)
    squares = rows // STOP_SPACING * grid.shape[1] + cols // STOP_SPACING
    off_centre = np.hypot(rows % STOP_SPACING - 4.5, cols % STOP_SPACING - 4.5)
    order = np.lexsort([off_centre, -window[rows, cols].astype(int), squares])
    chosen = order[np.unique(squares[order], return_index=True)[1]]
    return grid.points((rows[chosen] + bottom) * grid.shape[1] + cols[chosen] + left)


@allocating
def _views(
    solid: NDArray, elevation: NDArray, eyes: NDArray, samples: NDArray, height: float, reach: float
) -> tuple[NDArray, NDArray]:
    """The samples that each eye sees, in one list, and where each eye's part of it starts.

    Places are fractional (row, col), and `reach` is in cells.
    """
    starts = np.zeros(len(eyes) + 1, np.intp)
    most = min(len(samples), int((2 * reach / SAMPLE_SPACING + 2) ** 2))
    seen = np.empty(len(eyes) * most, np.int32)
    count = 0
    for eye in range(len(eyes)):
        row = eyes[eye, 0]
        col = eyes[eye, 1]
        eye_z = elevation[int(row), int(col)] + height
        for sample in range(len(samples)):
            up = samples[sample, 0] - row
            right = samples[sample, 1] - col
            if not (0.5 / CELL) ** 2 < up * up + right * right <= reach * reach:
                continue
            rise = elevation[int(row + up), int(col + right)] + BED / 2 - eye_z
            steps = int(math.sqrt(up * up + right * right))
            is_clear = True
            for step in range(steps - 1, 0, -1):  # bumps hide most near the far end
                part = step / steps
                cell = int(row + part * up), int(col + part * right)
                if solid[cell] or elevation[cell] > eye_z + part * rise:
                    is_clear = False
                    break
            seen[count] = sample
            count += is_clear
        starts[eye + 1] = count
    return starts, seen[:count].copy()


@allocating
def _add_views(
    starts: NDArray, samples: NDArray, sides: NDArray, eyes: NDArray, seen: NDArray
) -> None:
    for eye in eyes:
        for index in range(starts[eye], starts[eye + 1]):
            seen[np.uintp(samples[index])] |= sides[index]


@allocating
def _gains(
    starts: NDArray,
    samples: NDArray,
    sides: NDArray,
    usable: NDArray,
    seen: NDArray,
    side_counts: NDArray,
) -> tuple[NDArray, NDArray]:
    """For each usable eye, how many unseen samples it shows, and how many new sides."""
    unseen = np.zeros(len(starts) - 1, np.int64)
    new_sides = np.zeros(len(starts) - 1, np.int64)
    for eye in np.flatnonzero(usable):
        first_views = 0
        total = 0
        for index in range(starts[eye], starts[eye + 1]):
            before = seen[np.uintp(samples[np.uintp(index)])]
            first_views += before == 0
            total += side_counts[np.uint16(sides[np.uintp(index)] & ~before)]
        unseen[eye] = first_views
        new_sides[eye] = total
    return unseen, new_sides


@allocating
def _shortest_order(points: NDArray) -> NDArray:
    """An order of the points that 2-opt cannot shorten. The first and the last stay."""
    order = np.arange(len(points))
    has_changed = True
    while has_changed:
        has_changed = False
        for first in range(1, len(order) - 2):
            for last in range(first + 1, len(order) - 1):
                before = points[order[first - 1]]
                after = points[order[last + 1]]
                old = abs(points[order[first]] - before) + abs(points[order[last]] - after)
                new = abs(points[order[last]] - before) + abs(points[order[first]] - after)
                if new < old - 1e-9:
                    for step in range((last - first + 1) // 2):
                        held = order[first + step]
                        order[first + step] = order[last - step]
                        order[last - step] = held
                    has_changed = True
    return order
