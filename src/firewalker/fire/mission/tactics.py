"""Which fire to go for next, and when to give one up."""

import math
from collections.abc import Iterator
from dataclasses import replace

import cv2
import numpy as np

from firewalker.fire.mission.nozzle import Nozzle
from firewalker.fire.mission.viewpoints import DWELL, SIGHT, Purpose, Task, ViewpointSelector
from firewalker.fire.model.grid import Indices, some
from firewalker.fire.safety.risk import RiskAssessor
from firewalker.navigation.escape_times import EscapeTimes

MAX_TANKS = 2.5
"""A fire whose edge needs more is left to people."""
MAX_VAIN_VISITS = 8
"""Stands around one fire from which nothing could be sprayed, before it is given up; after twice
as many in a row, so are all."""
APART = 5
"""Cells between one fire and another."""
WORTH_SEARCHING = 80
"""Cells of unseen ground in one piece."""
SEARCH_COST = 60.0
"""Seconds that a search counts as, and as many again for each `DWELL` of the walk to it."""
HEAD_START = 200.0
"""Seconds in favour of a fire that has been begun, as it soon burns round what was put out."""
SECOND_WALK = 20.0
"""Seconds from a look at a fire to a stand at it."""
GLANCE = 15.0
"""Seconds of walking within which the shadows of a fire are checked as soon as it is out."""
SHADOW_COST = 500.0
"""Seconds that suspect ground with no flame in it counts as, since it is nearly always cold."""


class Tactics:
    """Takes the job that is soonest done, as all the fires grow while it lasts."""

    def __init__(self, risk: RiskAssessor, tank: float) -> None:
        self._risk, self._belief, self._plot = risk, risk.belief, risk.plot
        config = risk.config
        self._sprayer, self._tank = config.sprayer, tank
        self.nozzle = Nozzle(config.sprayer, risk.belief)
        self._vain: list[Task] = []
        self._vain_in_a_row = 0
        self._begun = self._searched_from = complex(math.inf)
        self._to_search = np.zeros(self._plot.shape, bool)
        for centre in [spot.point for spot in config.fires] or [config.home]:
            self._to_search.flat[self._plot.disc(centre, config.search_radius)] = True
        self._to_search &= ~self._plot.solid

    def note(self, task: Task) -> None:
        """Take the end of a visit, so that a useless one is not repeated."""
        if self.nozzle.move_on():
            self._begun, self._vain_in_a_row = task.focus, 0
            self._vain = [old for old in self._vain if abs(old.focus - task.focus) > SIGHT / 2]
        else:
            self._vain.append(task)
            self._vain_in_a_row += task.purpose is not Purpose.SEARCH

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
        """The suspect cells, piece by piece."""
        return self._pieces(self._belief.suspects, APART - 1)

    def edge_near(self, point: complex) -> Indices:
        """The edge of the nearest fire alone: two that are half put out are both lost."""
        near = self._plot.disc(point, 2 * self._sprayer.reach)
        if not (fires := self._pieces(near[self._belief.hot.flat[near]], APART)):
            return near[:0]
        return self.nozzle.edge(min(fires, key=lambda fire: self._distance(point, fire)))

    def choose(self, escape_times: EscapeTimes, here: complex, now: float) -> Task | None:
        """The next task, or None if nothing more can be done safely."""
        if self._vain_in_a_row >= 2 * MAX_VAIN_VISITS:
            return None
        stands = ViewpointSelector(self._risk, escape_times, here, now, self._vain)
        refill = self._sprayer.refill + 2 * abs(here - escape_times.refuge) / escape_times.speed
        costs: dict[Task, float] = {}
        for suspects in self.fires():
            if self._belief.hot.flat[suspects].any():
                costs.update(self._attacks(suspects, stands, refill, now))
            else:
                costs.update(self._check(suspects, stands, now))
        if min((task.seconds for task in costs), default=math.inf) > SEARCH_COST / 2:
            costs.update(self._searches(stands, now))
        return min(costs, key=costs.__getitem__, default=None)

    def _attacks(
        self, suspects: Indices, stands: ViewpointSelector, refill: float, now: float
    ) -> Iterator[tuple[Task, float]]:
        """A task for each fire in a piece of suspect ground, and the seconds that it counts as."""
        hot, most = suspects[self._belief.hot.flat[suspects]], MAX_TANKS * self._tank
        grown = self.nozzle.litres(suspects) / 2  # since it was seen
        for fire in self._pieces(hot, APART):
            if (litres := self.nozzle.litres(fire)) > most or not self._is_worth_it(fire, now):
                continue
            litres, edge = max(litres, grown * len(fire) / len(hot)), self.nozzle.edge(fire)
            task = stands.attack(edge) or stands.approach(edge)
            if task := task or stands.overlook(suspects, Purpose.INSPECT):
                cost = task.seconds + litres * (1 / self._sprayer.flow + refill / self._tank)
                cost += SECOND_WALK * (task.purpose is Purpose.INSPECT)
                cost -= HEAD_START * (self._distance(self._begun, fire) < 1)
                yield replace(task, litres=litres), cost

    def _check(
        self, shadow: Indices, stands: ViewpointSelector, now: float
    ) -> Iterator[tuple[Task, float]]:
        """The same for a piece in which no flame has been seen."""
        if self._is_worth_it(shadow, now) and (task := stands.overlook(shadow, Purpose.INSPECT)):
            is_fresh = self._distance(self._begun, shadow) < 1 and not self._visits(shadow)
            at_once = is_fresh and task.seconds <= GLANCE
            yield task, task.seconds + (-HEAD_START / 2 if at_once else SHADOW_COST)

    def _searches(self, stands: ViewpointSelector, now: float) -> Iterator[tuple[Task, float]]:
        """The same for the ground that has yet to be seen."""
        unseen = self._to_search & np.isinf(self._belief.cold_at)
        unseen.flat[self._belief.suspects] = False
        for cells in self._pieces(np.flatnonzero(unseen), gap=0):
            worthwhile = len(cells) >= WORTH_SEARCHING and self._visits(cells) < 2
            if worthwhile and (task := stands.overlook(cells, Purpose.SEARCH)):
                yield task, SEARCH_COST * (1 + task.seconds / DWELL)

    def _is_worth_it(self, cells: Indices, now: float) -> bool:
        return self._risk.may_fight(cells, now) and self._visits(cells) < MAX_VAIN_VISITS

    def _visits(self, cells: Indices) -> int:
        """How many have been in vain."""
        foci = np.array([old.focus for old in self._vain], complex)
        gaps = np.abs(self._plot.points(some(cells, 400)) - foci[:, None])
        return int((gaps < 0.5).any(axis=1).sum())

    def _distance(self, point: complex, cells: Indices) -> float:
        return float(np.abs(self._plot.points(some(cells, 400)) - point).min())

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
