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
from firewalker.fire.model.grid import CELL, Indices, subsample
from firewalker.fire.safety.risk import RiskAssessor
from firewalker.navigation.escape_times import EscapeTimes
from firewalker.navigation.route import as_points

MIN_DWELL_TIME = 8.0
"""Seconds for which a viewpoint must be safe to be worth walking to."""
SIGHT_RANGE = 5.0
"""Metres within which the camera outlines a fire well enough to plan an attack."""
MIN_WALK_DISTANCE = 0.15
"""Metres."""
MIN_VIEWPOINT_SPACING = 0.6
"""Metres from a useless viewpoint that the next must lie; half of that, to spray."""
STOP_COST = 10.0
"""Seconds that a viewpoint takes besides the walk to it."""
OUT_OF_REACH_COST = 60.0
"""Seconds that count against a viewpoint for each metre by which the fire is beyond the jet."""
FAST_SIDE_COST = 300.0
"""The same, for each metre by which the fire on that side will hold the robot beyond its reach."""
_MAX_VIEWPOINTS = 200
"""The most that are weighed against each other."""
_MAX_TARGETS = 64


class Purpose(StrEnum):
    """Why the robot goes to a viewpoint."""

    ATTACK = "attack"
    INSPECT = "inspect"
    SEARCH = "search"


@dataclass(frozen=True)
class Visit:
    """A place to stand, and something to face."""

    purpose: Purpose
    viewpoint: complex
    target: complex
    seconds: float
    """To walk there."""
    litres: float = 0.0
    """What the whole fire is likely to need."""


class _Candidates(NamedTuple):
    points: NDArray[np.complex128]
    seconds: NDArray
    """To walk to each."""
    slack: NDArray
    """Seconds for which each is safe after the walk."""
    gaps: NDArray
    """Metres from each to the nearest of the cells."""


class ViewpointSelector:
    """Each method gives the viewpoint that does the most in the least time, if there is any."""

    def __init__(
        self,
        risk: RiskAssessor,
        escape_times: EscapeTimes,
        position: complex,
        now: float,
        failed_visits: Sequence[Visit],
    ) -> None:
        self._risk = risk
        self._escape_times = escape_times
        self._failed_visits = failed_visits
        self._grid = risk.grid
        self._reach = risk.config.sprayer.reach
        self._position = position
        self._now = now
        self._walk_times = escape_times.walk_times(position, now)

    def attack(self, edge: Indices) -> Visit | None:
        """To spray a fire's edge from."""
        candidates = self._candidates(edge, self._reach + CELL, Purpose.ATTACK)
        return self._best(Purpose.ATTACK, edge, candidates, candidates.seconds)

    def approach(self, edge: Indices) -> Visit | None:
        """To look at it from, on a side to which it comes slowly enough for an attack to follow."""
        candidates = self._candidates(edge, SIGHT_RANGE, Purpose.INSPECT)
        spread = self._risk.belief.spread
        middle = self._grid.points(edge).mean()
        sides = np.angle(candidates.points - middle) - self._grid.origin[2]
        advance = spread.rate(edge[0], sides) * (self._risk.config.safety.margin + MIN_DWELL_TIME)
        nearest = nearest_approach(spread.flame_height.flat[edge[0]]) + advance
        out_of_reach = np.maximum(candidates.gaps - self._reach, 0)
        costs = candidates.seconds + OUT_OF_REACH_COST * out_of_reach
        costs += FAST_SIDE_COST * np.maximum(nearest + 2 * CELL - self._reach, 0)
        return self._best(Purpose.INSPECT, edge, candidates, costs)

    def overlook(self, cells: Indices, purpose: Purpose) -> Visit | None:
        """To see as much of some ground as can be."""
        candidates = self._candidates(cells, SIGHT_RANGE, purpose)
        return self._best(purpose, cells, candidates, candidates.seconds)

    def _candidates(self, cells: Indices, reach: float, purpose: Purpose) -> _Candidates:
        """The safe places within `reach` metres of the cells, that have not been tried."""
        costmap = self._escape_times.costmap
        rows, cols = np.divmod(costmap.flat_cells(self._grid.points(cells)), costmap.shape[1])
        pad = math.ceil(reach / costmap.resolution)
        bottom = max(rows.min() - pad, 0)
        left = max(cols.min() - pad, 0)
        walk_times = self._walk_times[bottom : rows.max() + pad + 1, left : cols.max() + pad + 1]
        elsewhere = np.ones(walk_times.shape, np.uint8)
        elsewhere[rows - bottom, cols - left] = 0
        gaps = cv2.distanceTransform(elsewhere, cv2.DIST_L2, 5) * costmap.resolution

        rows, cols = np.nonzero((gaps <= reach) & np.isfinite(walk_times))
        most = 4000 if reach < SIGHT_RANGE else 1000  # only an attack depends on a single cell
        rows = subsample(rows, most)
        cols = subsample(cols, most)
        points = as_points(costmap.centres(np.column_stack([rows + bottom, cols + left])))
        seconds = walk_times[rows, cols]
        slack = self._escape_times.leave_by(points) - self._now - seconds
        usable = (slack >= MIN_DWELL_TIME) & (np.abs(points - self._position) > MIN_WALK_DISTANCE)

        tried = [old.viewpoint for old in self._failed_visits if old.purpose is purpose]
        spacing = MIN_VIEWPOINT_SPACING / (2 if purpose is Purpose.ATTACK else 1)
        usable &= (np.abs(points[:, None] - np.array(tried, complex)) > spacing).all(axis=1)
        return _Candidates(points[usable], seconds[usable], slack[usable], gaps[rows, cols][usable])

    def _best(
        self, purpose: Purpose, cells: Indices, candidates: _Candidates, costs: NDArray
    ) -> Visit | None:
        """The candidate with the most gain for its cost, which is in seconds."""
        if not len(costs):
            return None
        ranks = np.linspace(0, 1, _MAX_VIEWPOINTS) ** 2 * (len(costs) - 1)  # most of them cheap
        kept = np.argsort(costs, kind="stable")[np.unique(ranks.astype(int))]
        viewpoints = candidates.points[kept]
        costs = costs[kept]
        targets = self._grid.points(subsample(np.sort(cells), _MAX_TARGETS))
        reach = self._reach + CELL if purpose is Purpose.ATTACK else SIGHT_RANGE
        clear = self._grid.clear_lines(viewpoints, targets, reach)
        if not clear.any():
            return None

        distances = np.abs(viewpoints[:, None] - targets)
        weights = clear.astype(float)
        if purpose is Purpose.ATTACK:  # at the very end of the jet, the fire may lie just beyond
            weights *= np.clip((reach - distances) / (4 * CELL), 0.05, 1)
        elif purpose is Purpose.INSPECT:  # what stays hidden grows back over all that was seen
            weights *= clear.mean(axis=1)[:, None] ** 3 / np.maximum(distances, self._reach) ** 2
        gains = weights.sum(axis=1) * np.minimum(candidates.slack[kept], 2 * MIN_DWELL_TIME)
        extra_costs = costs - costs[gains > 0].min() + STOP_COST
        best = (gains / extra_costs.clip(1)).argmax()

        seen = targets[clear[best]]
        target = complex(seen[np.abs(seen - seen.mean()).argmin()])
        seconds = float(candidates.seconds[kept[best]])
        return Visit(purpose, complex(viewpoints[best]), target, seconds)
