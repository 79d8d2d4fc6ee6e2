"""Where to stand to spray some cells or to see them, of the places that are safe."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from firewalker.fire.model.forecast import nearest_approach
from firewalker.fire.model.grid import CELL, Indices, some
from firewalker.fire.safety.risk import RiskAssessor
from firewalker.navigation.escape_times import EscapeTimes
from firewalker.navigation.route import as_points

DWELL = 8.0
"""Seconds for which a stand must be safe to be worth walking to."""
SIGHT = 5.0
"""Metres within which the camera outlines a fire well enough to plan an attack."""
STEP = 0.15
"""Metres of the shortest walk."""
MIN_VIEWPOINT_SPACING = 0.6
"""Metres from a useless stand that the next must lie; half of that, to spray."""
STOP_COST = 10.0
"""Seconds that a stand takes besides the walk to it."""
AFAR, DOWNWIND = 60.0, 300.0
"""Seconds of walking that it is worth to be a metre nearer a fire: now, and once it is seen."""
_STANDS, _TARGETS = 200, 64  # the most that are weighed against each other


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


class _Places(NamedTuple):
    points: NDArray[np.complex128]
    seconds: NDArray
    spare: NDArray
    """Seconds for which each is safe after the walk."""
    gaps: NDArray
    """Metres from each to the nearest of the cells."""


class ViewpointSelector:
    """Each method gives the stand that does the most in the least time, if there is any."""

    def __init__(
        self,
        risk: RiskAssessor,
        escape_times: EscapeTimes,
        here: complex,
        now: float,
        vain: Sequence[Task],
    ) -> None:
        """`vain` holds the visits that did no good."""
        self._risk, self._timetable, self._vain = risk, escape_times, vain
        self._plot, self._reach = risk.plot, risk.config.sprayer.reach
        self._here, self._now, self._walks = here, now, escape_times.walk_times(here, now)

    def attack(self, edge: Indices) -> Task | None:
        """To spray a fire's edge from."""
        places = self._around(edge, self._reach + CELL, Purpose.ATTACK)
        return self._best(Purpose.ATTACK, edge, places, places.seconds)

    def approach(self, edge: Indices) -> Task | None:
        """To look at it from, on a side to which it comes slowly enough for an attack to follow."""
        places, spread = self._around(edge, SIGHT, Purpose.INSPECT), self._risk.belief.spread
        sides = np.angle(places.points - self._plot.points(edge).mean()) - self._plot.origin[2]
        run = spread.rate(edge[0], sides) * (self._risk.config.safety.margin + DWELL)
        nearest = nearest_approach(spread.flame_height.flat[edge[0]]) + run
        effort = places.seconds + AFAR * np.maximum(places.gaps - self._reach, 0)
        effort += DOWNWIND * np.maximum(nearest + 2 * CELL - self._reach, 0)
        return self._best(Purpose.INSPECT, edge, places, effort)

    def overlook(self, cells: Indices, purpose: Purpose) -> Task | None:
        """To see as much of some ground as can be."""
        places = self._around(cells, SIGHT, purpose)
        return self._best(purpose, cells, places, places.seconds)

    def _around(self, cells: Indices, reach: float, purpose: Purpose) -> _Places:
        costmap = self._timetable.costmap
        rows, cols = np.divmod(costmap.flat_cells(self._plot.points(cells)), costmap.shape[1])
        pad = math.ceil(reach / costmap.resolution)
        bottom, left = max(rows.min() - pad, 0), max(cols.min() - pad, 0)
        walks = self._walks[bottom : rows.max() + pad + 1, left : cols.max() + pad + 1]
        others = np.ones(walks.shape, np.uint8)
        others[rows - bottom, cols - left] = 0
        gaps = cv2.distanceTransform(others, cv2.DIST_L2, 5) * costmap.resolution
        rows, cols = np.nonzero((gaps <= reach) & np.isfinite(walks))
        # Only an attack turns on a single cell.
        rows, cols = (some(each, 4000 if reach < SIGHT else 1000) for each in (rows, cols))
        points = as_points(costmap.centres(np.column_stack([rows + bottom, cols + left])))
        seconds = walks[rows, cols]
        spare = self._timetable.leave_by(points) - self._now - seconds
        usable = (spare >= DWELL) & (np.abs(points - self._here) > STEP)
        tried = np.array([old.stand for old in self._vain if old.purpose is purpose], complex)
        apart = MIN_VIEWPOINT_SPACING / (2 if purpose is Purpose.ATTACK else 1)
        usable &= (np.abs(points[:, None] - tried) > apart).all(axis=1)
        return _Places(points[usable], seconds[usable], spare[usable], gaps[rows, cols][usable])

    def _best(
        self, purpose: Purpose, cells: Indices, places: _Places, effort: NDArray
    ) -> Task | None:
        if not len(effort):
            return None
        ranks = np.linspace(0, 1, _STANDS) ** 2 * (len(effort) - 1)  # most of them near at hand
        kept = np.argsort(effort, kind="stable")[np.unique(ranks.astype(int))]
        stands, effort = places.points[kept], effort[kept]
        targets = self._plot.points(some(np.sort(cells), _TARGETS))
        reach = self._reach + CELL if purpose is Purpose.ATTACK else SIGHT
        clear = self._plot.clear_lines(stands, targets, reach)
        if not clear.any():
            return None
        distances, worth = np.abs(stands[:, None] - targets), clear.astype(float)
        if purpose is Purpose.ATTACK:  # at the very end of the jet, the fire may lie just beyond
            worth *= np.clip((reach - distances) / (4 * CELL), 0.05, 1)
        elif purpose is Purpose.INSPECT:  # what stays hidden grows back over all that was seen
            worth *= clear.mean(axis=1)[:, None] ** 3 / np.maximum(distances, self._reach) ** 2
        gain = worth.sum(axis=1) * np.minimum(places.spare[kept], 2 * DWELL)
        best = (gain / (effort - effort[gain > 0].min() + STOP_COST).clip(1)).argmax()
        seen = targets[clear[best]]
        focus = complex(seen[np.abs(seen - seen.mean()).argmin()])
        return Task(purpose, complex(stands[best]), focus, float(places.seconds[kept[best]]))
