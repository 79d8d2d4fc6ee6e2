"""Which fire to go for next, from where, and where to point the nozzle."""

import cmath
import math
from dataclasses import dataclass
from enum import StrEnum

import cv2
import numpy as np
from numba import njit
from numpy.typing import NDArray

from firewalker.fire.belief import Belief
from firewalker.fire.brief import Brief
from firewalker.fire.forecast import nearest_approach
from firewalker.fire.plot import CELL, Indices, cells_at, in_cells
from firewalker.fire.timetable import Timetable
from firewalker.navigation.route import as_points

DWELL = 8.0
"""Seconds for which a stand must be safe to be worth walking to."""
SIGHT = 5.0
"""Metres within which the camera outlines a fire well enough to plan an attack."""
SQUIRTS = 2
"""On one cell from one stand. A cell that still looks hot is most likely in line with another."""
MAX_TANKS = 2.5
"""A fire whose edge needs more is left to people."""
MAX_VAIN_VISITS = 8
"""Stands around one fire from which nothing could be sprayed, before it is given up; after twice
as many in a row, so are all."""
ELSEWHERE = 0.6
"""Metres from such a stand that the next must lie."""
WORTH_SEARCHING = 80
"""Cells of unseen ground in one piece."""
SEARCH_COST = 60.0
"""Seconds that a search counts as, and as many again for each `DWELL` of the walk to it."""
HEAD_START = 200.0
"""Seconds in favour of a fire that has been begun, as it soon burns round what was put out."""
_STANDS, _TARGETS = 250, 48  # the most that are weighed against each other


class Purpose(StrEnum):
    ATTACK = "attack"
    INSPECT = "inspect"
    SEARCH = "search"


@dataclass(frozen=True)
class Task:
    """A place to stand, and something to face."""

    purpose: Purpose
    stand: complex
    focus: complex
    seconds: float
    """To walk there."""
    litres: float = 0.0
    """What the whole fire is likely to need."""


class Tactics:
    """Takes the job that is soonest done, as all the fires grow while it lasts."""

    def __init__(self, brief: Brief, belief: Belief, tank: float) -> None:
        self._belief, self._plot, self._sprayer, self._tank = (
            belief,
            belief.plot,
            brief.sprayer,
            tank,
        )
        self._vain: list[Task] = []
        self._vain_in_a_row = 0
        self._begun: complex | None = None
        self._last_stand = self._searched_from = complex(math.inf)
        self._squirts = np.zeros(self._plot.shape, np.int32)
        self._were_hot = np.zeros(self._plot.shape, bool)
        self._to_search = np.zeros(self._plot.shape, bool)
        for centre in [spot.point for spot in brief.fires] or [brief.home]:
            self._to_search.flat[self._plot.disc(centre, brief.search_radius)] = True
        self._to_search &= ~self._plot.solid

    def note(self, task: Task) -> None:
        """Take the end of a visit, so that a useless one is not repeated."""
        if self._were_hot.any() and self._belief.hot[self._were_hot].mean() < 0.6:
            self._begun, self._vain_in_a_row = task.focus, 0
            self._vain = [old for old in self._vain if abs(old.focus - task.focus) > SIGHT / 2]
        else:
            self._vain.append(task)
            self._vain_in_a_row += task.purpose is not Purpose.SEARCH
        self._last_stand = task.stand
        self._squirts[:], self._were_hot[:] = 0, False

    def worth_a_look(self, here: complex) -> Indices:
        """The cells in sight that may burn, and those that the search has yet to see."""
        belief, plot = self._belief, self._plot
        unsure = belief.suspects[belief.cold_at.flat[belief.suspects] < belief.time - 2 * DWELL]
        unsure = unsure[np.abs(plot.points(unsure) - here) < 1.5 * self._sprayer.reach]
        near = plot.disc(here, SIGHT + 1)
        unseen = near[self._to_search.flat[near] & np.isinf(belief.cold_at.flat[near])]
        if len(unseen) < WORTH_SEARCHING or abs(here - self._searched_from) < SIGHT / 2:
            return unsure
        self._searched_from = here
        return np.concatenate([unsure, unseen])

    def fires(self) -> list[Indices]:
        """The suspect cells, fire by fire."""
        return self._pieces(self._belief.suspects, gap=4)

    def choose(self, timetable: Timetable, here: complex, now: float) -> Task | None:
        """The next task, or None if nothing more can be done safely."""
        if self._vain_in_a_row >= 2 * MAX_VAIN_VISITS:
            return None
        belief, walks = self._belief, timetable.walk_times(here, now)
        refill = self._sprayer.refill + 2 * abs(here - timetable.refuge) / timetable.speed
        per_litre = 1 / self._sprayer.flow + refill / self._tank
        costs: dict[Task, float] = {}

        def stand(purpose: Purpose, cells: Indices, litres: float = 0.0) -> Task | None:
            return self._best_stand(purpose, cells, litres, timetable, walks, now)

        for cells in self.fires():
            hot = cells[belief.hot.flat[cells]]
            litres = self._litres(hot)
            if litres <= MAX_TANKS * self._tank and self._is_worth_a_visit(cells):
                litres = max(litres, self._litres(cells) / 2)  # it has grown since it was seen
                task = (
                    stand(Purpose.ATTACK, hot, litres)
                    or stand(Purpose.INSPECT, hot, litres)
                    or stand(Purpose.INSPECT, cells, litres)
                )
                if task:
                    begun = self._begun is not None and self._lies_on(self._begun, cells, 1.0)
                    costs[task] = task.seconds + per_litre * litres - HEAD_START * begun
        if min((task.seconds for task in costs), default=math.inf) > SEARCH_COST / 2:
            unseen = self._to_search & np.isinf(belief.cold_at)
            unseen.flat[belief.suspects] = False
            for cells in self._pieces(np.flatnonzero(unseen), gap=0):
                worthwhile = len(cells) >= WORTH_SEARCHING and self._is_worth_a_visit(cells, 2)
                if worthwhile and (task := stand(Purpose.SEARCH, cells)):
                    costs[task] = SEARCH_COST * (1 + task.seconds / DWELL)
        return min(costs, key=costs.__getitem__, default=None)

    def in_range(self, here: complex) -> Indices:
        """The burning cells that the jet can get at: the driest first, and of those the nearest."""
        plot, suspects = self._plot, self._belief.suspects
        hot = suspects[self._belief.hot.flat[suspects]]
        hot = hot[self._squirts.flat[hot] < SQUIRTS]
        distances = np.abs(plot.points(hot) - here)
        order = np.lexsort([distances, self._squirts.flat[hot]])
        hot = hot[order[distances[order] <= self._sprayer.reach + CELL]]
        return hot[self._views(np.array([here]), plot.points(hot), math.inf)[0]]

    def aim(self, here: complex, cells: Indices) -> complex:
        """Where one squirt covers the first of `cells` and the most others; it is counted."""
        middles = self._plot.square(cells[0])
        patches = self._plot.square(middles)
        covered = (self._belief.hot.flat[patches] / (1 + 3 * self._squirts.flat[patches])).sum(1)
        points = self._plot.points(middles)
        possible = self._views(np.array([here]), points, self._sprayer.reach)[0]
        merit = (covered + 1) * possible - 0.1 * np.abs(points - points[4])
        patch = patches[best := merit.argmax()]
        self._squirts.flat[patch] += 1
        self._were_hot.flat[patch] |= self._belief.hot.flat[patch]
        return complex(points[best])

    def _litres(self, hot: Indices) -> float:
        if not len(hot):
            return 0.0
        hull = cv2.convexHull(np.column_stack(np.divmod(hot, self._plot.shape[1])).astype(np.int32))
        return (1 + cv2.arcLength(hull, True) / 3) * self._sprayer.squirt * self._sprayer.flow

    def _is_worth_a_visit(self, cells: Indices, patience: int = MAX_VAIN_VISITS) -> bool:
        if (
            nearest_approach(self._belief.spread.flame_height.flat[cells].min())
            > self._sprayer.reach
        ):
            return False
        return sum(self._lies_on(old.focus, cells, 0.5) for old in self._vain) < patience

    def _lies_on(self, point: complex, cells: Indices, within: float) -> bool:
        return bool(np.abs(self._plot.points(_some(cells, 400)) - point).min() < within)

    def _best_stand(
        self,
        purpose: Purpose,
        cells: Indices,
        litres: float,
        timetable: Timetable,
        walks: NDArray[np.float32],
        now: float,
    ) -> Task | None:
        if not len(cells):
            return None
        plot, costmap = self._plot, timetable.costmap
        reach = self._sprayer.reach + CELL / 2 if purpose is Purpose.ATTACK else SIGHT
        targets = plot.points(_some(np.sort(cells), _TARGETS))
        rings = (
            reach * np.linspace(0.45, 0.98, 6)[:, None] * np.exp(1j * np.arange(24) * math.tau / 24)
        )
        around = np.unique(cells_at(costmap, (_some(targets, 12)[:, None] + rings.ravel()).ravel()))
        around = around[np.isfinite(walks.flat[around])]
        stands = as_points(costmap.centres(np.column_stack(np.divmod(around, costmap.shape[1]))))
        seconds = walks.flat[around]
        spare = timetable.leave_by(stands) - now - seconds
        usable = (spare >= DWELL) & (np.abs(stands - self._last_stand) > ELSEWHERE / 2)
        for old in self._vain:
            if old.purpose is purpose:
                usable &= np.abs(stands - old.stand) > ELSEWHERE
        kept = _some(np.flatnonzero(usable), _STANDS)
        stands, seconds, spare = stands[kept], seconds[kept], spare[kept]
        views = self._views(stands, targets, reach).astype(float)
        if not views.any():
            return None
        distances = np.abs(stands[:, None] - targets)
        if purpose is Purpose.ATTACK:  # at the very end of the jet, the fire may lie just beyond
            views *= np.clip((reach - distances) / (4 * CELL), 0.05, 1)
        elif purpose is Purpose.INSPECT:  # the outline sharpens with the square of nearness
            views /= np.maximum(distances, self._sprayer.reach) ** 2
        gain = views.sum(axis=1) * np.minimum(spare, 3 * DWELL)
        best = (gain / (seconds - seconds[gain > 0].min() + 2 * DWELL).clip(1)).argmax()
        seen = targets[views[best] > 0]
        focus = seen[np.abs(seen - seen.mean()).argmin()]
        return Task(purpose, complex(stands[best]), complex(focus), float(seconds[best]), litres)

    def _views(self, stands: NDArray, targets: NDArray, reach: float) -> NDArray[np.bool_]:
        plot = self._plot
        return _clear_lines(
            plot.solid, in_cells(plot, stands), in_cells(plot, targets), reach / CELL
        )

    def _pieces(self, cells: Indices, gap: int) -> list[Indices]:
        """`cells` in groups that lie more than `gap` cells apart."""
        if not len(cells):
            return []
        rows, cols = (each - each.min() for each in np.divmod(cells, self._plot.shape[1]))
        mask = np.zeros((rows.max() + 1, cols.max() + 1), np.uint8)
        mask[rows, cols] = 1
        grown = cv2.dilate(mask, np.ones((gap + 1, gap + 1), np.uint8))
        labels = cv2.connectedComponents(grown, connectivity=4)[1][rows, cols]
        order = np.argsort(labels, kind="stable")
        return np.split(cells[order], np.flatnonzero(np.diff(labels[order])) + 1)


def best_heading(here: complex, points: NDArray[np.complex128], view: float) -> float:
    """The heading that has the most of `points` well inside a view of `view` radians."""
    bearings = np.angle(_some(points, 200) - here)
    offsets = (bearings - bearings[:, None] + math.pi) % math.tau - math.pi
    inside = (offsets >= 0) & (offsets <= 0.85 * view)
    first = inside.sum(axis=1).argmax()
    return cmath.phase(cmath.rect(1, bearings[first] + offsets[first, inside[first]].max() / 2))


def _some(values: NDArray, most: int) -> NDArray:
    return values[:: math.ceil(len(values) / most) or 1]


@njit(cache=True, nogil=True)
def _clear_lines(solid: NDArray, starts: NDArray, ends: NDArray, reach: float) -> NDArray:
    """Whether each end is within `reach` cells of each start, with nothing solid between."""
    clear = np.zeros((len(starts), len(ends)), np.bool_)
    for i, start in enumerate(starts):
        for j, end in enumerate(ends):
            line = end - start
            length = math.sqrt(line.real**2 + line.imag**2)
            if length <= reach:
                steps = int(1.5 * length) + 1
                clear[i, j], stride = True, line * (1 / steps)
                for step in range(steps):
                    point = start + stride * step
                    row, col = int(point.imag), int(point.real)
                    if 0 <= row < solid.shape[0] and 0 <= col < solid.shape[1] and solid[row, col]:
                        clear[i, j] = False
                        break
    return clear
