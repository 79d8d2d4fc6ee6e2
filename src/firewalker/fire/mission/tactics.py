"""Which fire to go for next, and when to give one up."""

import math
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from firewalker.fire.mission.nozzle import Nozzle
from firewalker.fire.mission.viewpoints import (
    MIN_DWELL_TIME,
    SIGHT_RANGE,
    Purpose,
    ViewpointSelector,
    Visit,
)
from firewalker.fire.model.grid import NO_CELLS, Indices, subsample
from firewalker.fire.safety.risk import RiskAssessor
from firewalker.navigation.escape_times import EscapeTimes

MAX_TANKS = 2.5
"""A fire whose edge needs more is left to people."""
MAX_FAILED_VISITS = 8
"""Viewpoints around one fire from which nothing could be sprayed, before it is given up; after
twice as many in a row, so are all."""
FIRE_GAP_CELLS = 5
"""Cells between one fire and another."""
MIN_SEARCH_CELLS = 80
"""Cells of unseen ground in one piece that are worth a search."""
SEARCH_COST = 60.0
"""Seconds that a search counts as, and as many again for each `MIN_DWELL_TIME` of walking."""
BEGUN_FIRE_BONUS = 200.0
"""Seconds in favour of a fire that has been begun, as it soon burns round what was put out."""
INSPECTION_COST = 20.0
"""Seconds of walking from where a fire is inspected to where it is attacked."""
PROMPT_CHECK_SECONDS = 15.0
"""Seconds of walking within which the hidden ground of a fire is checked as soon as it is out."""
FLAMELESS_COST = 500.0
"""Seconds that suspect ground with no flame in it counts as, since it is nearly always cold."""
_SAMPLED_CELLS = 400

CostedVisits = Iterator[tuple[Visit, float]]
"""Each with the seconds that it counts as."""


class Tactics:
    """Takes the job that is soonest done, as all the fires grow while it lasts."""

    def __init__(self, risk: RiskAssessor, tank: float) -> None:
        """`tank` is in litres."""
        config = risk.config
        self.nozzle = Nozzle(config.sprayer, risk.belief)
        self._risk = risk
        self._belief = risk.belief
        self._grid = risk.grid
        self._sprayer = config.sprayer
        self._tank = tank
        self._failed_visits: list[Visit] = []
        self._failures_in_a_row = 0
        self._begun_fire = self._searched_from = complex(math.inf)
        self._search_area = np.zeros(self._grid.shape, bool)
        for centre in [spot.point for spot in config.fires] or [config.home] * (not config.search):
            self._search_area.flat[self._grid.disc(centre, config.search_radius)] = True
        self._search_area &= ~self._grid.solid

    def record(self, visit: Visit) -> None:
        """Take the end of a visit, so that a useless one is not repeated."""
        if self.nozzle.finish_viewpoint():
            self._begun_fire = visit.target
            self._failures_in_a_row = 0
            self._failed_visits = [
                old
                for old in self._failed_visits
                if abs(old.target - visit.target) > SIGHT_RANGE / 2
            ]
        else:
            self._failed_visits.append(visit)
            if visit.purpose is not Purpose.SEARCH:
                self._failures_in_a_row += 1

    def cells_to_look_at(self, position: complex) -> Indices:
        """The cells in sight that may burn, and those that the search has yet to see."""
        belief = self._belief
        grid = self._grid
        is_stale = belief.cold_at.flat[belief.suspects] < belief.time - 2 * MIN_DWELL_TIME
        suspects = belief.suspects[is_stale]
        suspects = suspects[np.abs(grid.points(suspects) - position) < 1.5 * self._sprayer.reach]
        near = grid.disc(position, SIGHT_RANGE + 1)
        unseen = near[self._search_area.flat[near] & np.isinf(belief.cold_at.flat[near])]
        has_just_searched = abs(position - self._searched_from) < SIGHT_RANGE / 2
        if len(unseen) < MIN_SEARCH_CELLS or has_just_searched:
            return suspects
        self._searched_from = position
        return np.concatenate([suspects, unseen])

    def fires(self) -> list[Indices]:
        """The suspect cells, piece by piece."""
        return self._clusters(self._belief.suspects, FIRE_GAP_CELLS - 1)

    def edge_near(self, point: complex) -> Indices:
        """The edge of the nearest fire alone: two that are half put out are both lost."""
        near = self._grid.disc(point, 2 * self._sprayer.reach)
        fires = self._clusters(near[self._belief.hot.flat[near]], FIRE_GAP_CELLS)
        if not fires:
            return NO_CELLS
        return self.nozzle.edge(min(fires, key=lambda fire: self._distance(point, fire)))

    def choose(self, escape_times: EscapeTimes, position: complex, now: float) -> Visit | None:
        """The next visit, or None if nothing more can be done safely."""
        if self._failures_in_a_row >= 2 * MAX_FAILED_VISITS:
            return None
        viewpoints = ViewpointSelector(self._risk, escape_times, position, now, self._failed_visits)
        round_trip = 2 * abs(position - escape_times.refuge) / escape_times.speed
        refill_seconds = self._sprayer.refill + round_trip
        costs: dict[Visit, float] = {}
        for suspects in self.fires():
            if self._belief.hot.flat[suspects].any():
                costs.update(self._attacks(suspects, viewpoints, refill_seconds, now))
            else:
                costs.update(self._inspections(suspects, viewpoints, now))
        shortest_walk = min((visit.seconds for visit in costs), default=math.inf)
        if shortest_walk > SEARCH_COST / 2:
            costs.update(self._searches(viewpoints))
        return min(costs, key=costs.__getitem__, default=None)

    def _attacks(
        self, suspects: Indices, viewpoints: ViewpointSelector, refill_seconds: float, now: float
    ) -> CostedVisits:
        """One for each fire in a piece of suspect ground."""
        hot = suspects[self._belief.hot.flat[suspects]]
        litres_if_grown = self.nozzle.litres(suspects) / 2  # since it was seen
        seconds_per_litre = 1 / self._sprayer.flow + refill_seconds / self._tank
        for fire in self._clusters(hot, FIRE_GAP_CELLS):
            litres = self.nozzle.litres(fire)
            if litres > MAX_TANKS * self._tank or not self._is_worth_visiting(fire, now):
                continue
            edge = self.nozzle.edge(fire)
            visit = (
                viewpoints.attack(edge)
                or viewpoints.approach(edge)
                or viewpoints.overlook(suspects, Purpose.INSPECT)
            )
            if visit is None:
                continue
            litres = max(litres, litres_if_grown * len(fire) / len(hot))
            cost = visit.seconds + litres * seconds_per_litre
            if visit.purpose is Purpose.INSPECT:
                cost += INSPECTION_COST
            if self._is_begun(fire):
                cost -= BEGUN_FIRE_BONUS
            yield replace(visit, litres=litres), cost

    def _inspections(
        self, suspects: Indices, viewpoints: ViewpointSelector, now: float
    ) -> CostedVisits:
        """For a piece in which no flame has been seen, such as the ground behind a trunk."""
        if not self._is_worth_visiting(suspects, now):
            return
        visit = viewpoints.overlook(suspects, Purpose.INSPECT)
        if visit is None:
            return
        is_fresh = self._is_begun(suspects) and not self._count_failed_visits(suspects)
        if is_fresh and visit.seconds <= PROMPT_CHECK_SECONDS:
            yield visit, visit.seconds - BEGUN_FIRE_BONUS / 2
        else:
            yield visit, visit.seconds + FLAMELESS_COST

    def _searches(self, viewpoints: ViewpointSelector) -> CostedVisits:
        """For the ground that has yet to be seen."""
        unseen = self._search_area & np.isinf(self._belief.cold_at)
        unseen.flat[self._belief.suspects] = False
        for cells in self._clusters(np.flatnonzero(unseen), gap=0):
            if len(cells) < MIN_SEARCH_CELLS or self._count_failed_visits(cells) >= 2:
                continue
            visit = viewpoints.overlook(cells, Purpose.SEARCH)
            if visit:
                yield visit, SEARCH_COST * (1 + visit.seconds / MIN_DWELL_TIME)

    def _is_begun(self, cells: Indices) -> bool:
        return self._distance(self._begun_fire, cells) < 1

    def _is_worth_visiting(self, cells: Indices, now: float) -> bool:
        if not self._risk.may_fight(cells, now):
            return False
        return self._count_failed_visits(cells) < MAX_FAILED_VISITS

    def _count_failed_visits(self, cells: Indices) -> int:
        targets = np.array([old.target for old in self._failed_visits], complex)
        gaps = np.abs(self._grid.points(subsample(cells, _SAMPLED_CELLS)) - targets[:, None])
        return int((gaps < 0.5).any(axis=1).sum())

    def _distance(self, point: complex, cells: Indices) -> float:
        return float(np.abs(self._grid.points(subsample(cells, _SAMPLED_CELLS)) - point).min())

    def _clusters(self, cells: Indices, gap: int) -> list[Indices]:
        """`cells` in groups that lie more than `gap` cells apart."""
        if not len(cells):
            return []
        rows, cols = np.divmod(cells, self._grid.shape[1])
        rows -= rows.min()
        cols -= cols.min()
        mask = np.zeros((rows.max() + 1, cols.max() + 1), np.uint8)
        mask[rows, cols] = 1
        grown = cv2.dilate(mask, np.ones((gap + 1, gap + 1), np.uint8))
        labels = cv2.connectedComponents(grown, connectivity=4)[1][rows, cols]
        order = np.argsort(labels, kind="stable")
        return np.split(cells[order], np.flatnonzero(np.diff(labels[order])) + 1)
