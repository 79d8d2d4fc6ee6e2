"""The mission: time and readings go in, and a goal and an aim come out."""

import cmath
import math
from collections.abc import Callable, Generator

import numpy as np

from firewalker.bodies.guard import BATTERY_IS_LOW
from firewalker.errors import BadInput
from firewalker.fire.mission.active_perception import (
    COMFORTABLE_SLACK,
    MIN_SLACK,
    ActivePerception,
    Steps,
)
from firewalker.fire.mission.fire_findings import fire_findings
from firewalker.fire.mission.retreat import CAMERA_TIMEOUT, RetreatKind, decide_retreat, is_blind
from firewalker.fire.mission.search_steps import SearchSteps
from firewalker.fire.mission.status import Command, MissionInputs, MissionStatus, Phase
from firewalker.fire.mission.tactics import Tactics
from firewalker.fire.mission.viewpoints import Purpose, Visit
from firewalker.fire.safety.risk import RiskAssessor
from firewalker.fire.search.area_search import AreaSearch, Job
from firewalker.fire.search.findings import Finding, FindingState
from firewalker.hexapod.model import Hexapod
from firewalker.navigation.status import Goal, GoalState
from firewalker.sensors.thermal import Image
from firewalker.transform import Transform

HOME_TOLERANCE = 0.15
"""Metres."""
MAX_FAILURES_TO_GET_HOME = 5
MAX_TURNS_AT_A_VIEWPOINT = 3
SHORT_WALK_SECONDS = 10.0
"""Seconds of walking to a next attack, within which the robot does not look around first."""
LONG_WALK_SECONDS = 30.0
"""Seconds of walking for which a tank that is nearly empty is filled first."""
_EMPTY_LITRES = 1e-6


def tank_litres(hexapod: Hexapod) -> float:
    """The capacity of the robot's tank; raises `BadInput` if it has none."""
    if hexapod.robot.tank is None:
        raise BadInput(f"The robot {hexapod.robot.name} has no water; give its file a 'tank'.")
    return hexapod.robot.tank.litres


class Mission:
    """Call `on_image` with each thermal image and `update` at least once a second; the wind and
    other forecasts go to `risk`. Its times are seconds from its start.

    `_fight` is the job from top to bottom, as a generator that yields at each wait.
    `_check_retreat_or_abort` runs before it at every update, and can replace it.
    """

    def __init__(self, risk: RiskAssessor, tank: float, search: AreaSearch | None = None) -> None:
        """`tank` is in litres. A `search` is made whenever no flames call for the robot."""
        self.search = search
        self.risk = risk
        self.config = risk.config
        self._perception = ActivePerception(risk, search)
        self._tactics = Tactics(risk, tank)
        self._tank = self._litres = tank
        self._phase = Phase.BRIEFING
        self._reason = MissionStatus.reason
        self._verdict = ""
        self._retreats = self._refills = 0
        self._aim: complex | None = None
        self._wind_at_base = risk.wind
        self._is_recalled = False
        self.has_set_out = False
        self._search_steps = search and SearchSteps(
            search, self._perception, self._squirt, lambda: self._litres, self._set_phase
        )
        self._steps = self._decide_go_or_no_go()

    @property
    def status(self) -> MissionStatus:
        """For `mission_status`."""
        perception = self._perception
        is_looking = perception.is_turning and not self._phase.is_over
        return MissionStatus(
            state=Phase.LOOKING if is_looking else self._phase,
            reason=self._reason,
            verdict=self._verdict,
            seconds=perception.now,
            litres=self._litres,
            slack=max(perception.slack, -self.config.time_limit),
            retreats=self._retreats,
            refills=self._refills,
            step=self._phase,
            is_search_unfinished=bool(self.search and not self.search.is_complete),
        )

    def findings(self) -> list[Finding]:
        """The hot spots so far, and then the fires."""
        belief = self.risk.belief
        hot_spots = self.search.findings.report() if self.search else []
        return hot_spots + fire_findings(belief, belief.peak_celsius, self._tactics.nozzle.given)

    def again(self, now: float) -> "Mission":
        """A new start after this one's end. The fires have grown, and the tank is as it was."""
        self.risk.time_limit = now + self.config.time_limit
        mission = Mission(self.risk, self._tank, self.search)
        mission._tactics.nozzle.given = self._tactics.nozzle.given
        mission.take_water_from(self)
        return mission

    def take_water_from(self, last: "Mission") -> None:
        """Start with what another mission has left in the tank."""
        self._litres = last._litres

    def on_image(self, image: Image, pose: Transform, time: float) -> None:
        """Take a thermal image, with the pose of `base_link` at the `time` when it was taken."""
        self._perception.on_image(image, pose, time)

    def update(self, inputs: MissionInputs) -> Command:
        """Take the next step of the mission."""
        if self._aim is not None:
            used = self.config.sprayer.flow * max(inputs.time - self._perception.now, 0)
            self._litres = max(self._litres - used, 0.0)
        self._aim = None
        self._perception.update(inputs)
        if not self._phase.is_over:
            self._check_retreat_or_abort()
        if not self._phase.is_over:
            next(self._steps, None)
        return Command(self._perception.goals.goal, self._aim, self.risk.deadlines(inputs.time))

    def _check_retreat_or_abort(self) -> None:
        perception = self._perception
        interruption = perception.inputs.fault or perception.goals.interruption
        if interruption:
            # After a stop, only a person may start the robot again.
            self._set_phase(Phase.ABORTED, f"The mission is broken off. {interruption}")
            return
        if self._is_recalled or self._phase is Phase.BRIEFING:
            return

        retreat = decide_retreat(perception, self.risk, self._wind_at_base)
        if retreat and retreat.kind is not RetreatKind.TO_SAFE_GROUND:
            is_final = retreat.kind is RetreatKind.HOME_FOR_GOOD
            self._steps = self._recall(retreat.reason, is_final)
        elif retreat and self._phase is not Phase.RETREATING:
            self._steps = self._retreat()

    def _decide_go_or_no_go(self) -> Steps:
        gives_up_at = self._perception.now + 3 * CAMERA_TIMEOUT
        while is_blind(self._perception) and self._perception.now < gives_up_at:
            yield
        self._wind_at_base = self.risk.wind
        reason = self._no_go_reason()
        if not reason:
            self._verdict = self._verdict or f"Go. {self.risk.go_reason()}"
            self.has_set_out = True
            yield from self._fight()
        elif self._verdict:
            self._set_phase(Phase.DONE, f"Home. {reason}")
        else:
            self._verdict = f"No go. {reason}"
            self._set_phase(Phase.NO_GO, reason)

    def _no_go_reason(self) -> str:
        if is_blind(self._perception):
            return self._perception.inputs.camera_problem or "The thermal camera shows nothing."
        if self._perception.inputs.is_battery_low:
            return BATTERY_IS_LOW
        reason = self.risk.no_go_reason()
        if reason:
            return reason
        if self._perception.slack < 0:
            return "The fire threatens the base itself, or no way leads to it."
        if self._choose_visit() or self._choose_job():
            return ""
        if self.search:
            return "There is no unsearched ground in the area that can be reached, and left again."
        return "There is no fire that can be reached, and left again, in safety."

    def _fight(self) -> Steps:
        yield from self._put_out_flames()
        job = self._choose_job()
        while job and self._search_steps:
            if self._litres < min(self._search_steps.litres_for(job), self._tank / 2):
                yield from self._refill()
            else:
                yield from self._search_steps.do(job)
            yield  # a job that is over at once must not hold up the robot's other checks
            yield from self._put_out_flames()
            job = self._choose_job()
        result = self._result()
        self._set_phase(Phase.RETURNING, f"{result} Coming home.")
        yield from self._walk_home()
        self._set_phase(Phase.DONE, f"Home. {result}")

    def _put_out_flames(self) -> Steps:
        visit = self._choose_visit()
        while visit:
            if self._needs_water_for(visit):
                yield from self._refill()
                visit = self._choose_visit()
            else:
                visit = yield from self._make_visit(visit)

    def _result(self) -> str:
        left = len(self._tactics.fires())
        sentences = [f"{left} of the fires may still burn."] if left else []
        if self.search:
            hot = sum(each.state is not FindingState.OUT for each in self.search.findings.report())
            if hot:
                sentences.append(f"{hot} of the hot spots may still be hot.")
            if not self.search.is_complete:
                sentences.append("The time was up before the search was done.")
        return " ".join(sentences) or "All that was found is cold."

    def _choose_job(self) -> Job | None:
        perception = self._perception
        if self.search is None:
            return None
        escape_times = perception.escape_times(max_age=0.5)
        return self.search.choose(escape_times, perception.position, perception.now)

    def _needs_water_for(self, visit: Visit) -> bool:
        if visit.purpose is Purpose.SEARCH:
            return False
        sprayer = self.config.sprayer
        needed = min(sprayer.squirt * sprayer.flow, self._tank) / 2
        if visit.seconds > LONG_WALK_SECONDS:
            needed = max(needed, min(visit.litres, self._tank / 2))
        return self._litres < needed

    def _choose_visit(self) -> Visit | None:
        perception = self._perception
        escape_times = perception.escape_times(max_age=0.5)
        return self._tactics.choose(escape_times, perception.position, perception.now)

    def _make_visit(self, visit: Visit) -> Generator[None, None, Visit | None]:
        """Gives the visit that follows."""
        perception = self._perception
        target = visit.target
        place = f"({target.real:.1f}, {target.imag:.1f})"
        self._set_phase(Phase.WALKING, f"Going to {visit.purpose} {place}.")
        goal = Goal(visit.viewpoint, cmath.phase(target - visit.viewpoint))
        state = yield from perception.walk(goal)
        if state is GoalState.ARRIVED:
            yield from perception.wait_for_image()
            yield from self._spray(target)
        if state is not GoalState.CANCELLED:
            self._tactics.record(visit)

        following = self._choose_visit()
        is_attack = following is not None and following.purpose is Purpose.ATTACK
        is_near = following is not None and following.seconds < SHORT_WALK_SECONDS
        if state is not GoalState.ARRIVED or (is_attack and is_near):
            return following
        before = perception.now
        yield from perception.look_at(self._tactics.cells_to_look_at(perception.position))
        return self._choose_visit() if perception.now > before else following

    def _spray(self, target: complex) -> Steps:
        """One squirt, then an image, until nothing within reach looks hot."""
        perception = self._perception
        nozzle = self._tactics.nozzle
        turns = 0
        while (
            self._litres > _EMPTY_LITRES
            and perception.slack > MIN_SLACK
            and turns < MAX_TURNS_AT_A_VIEWPOINT
        ):
            edge = self._tactics.edge_near(target)
            cells = nozzle.in_range(perception.position, edge)
            if not len(cells):
                return
            in_view = cells[np.isin(cells, perception.hot_in_view)]
            if len(in_view):
                yield from self._squirt(nozzle.aim(perception.position, in_view[0], edge))
                continue
            turns += 1
            yield from perception.face(cells)
            if not np.isin(cells, perception.hot_in_view).any():
                return

    def _squirt(self, aim: complex) -> Steps:
        until = self._perception.now + self.config.sprayer.squirt
        self._set_phase(Phase.SPRAYING, f"Spraying ({aim.real:.1f}, {aim.imag:.1f}).")
        self.risk.meter.on_water()
        while self._perception.now < until - 1e-6 and self._litres > _EMPTY_LITRES:
            self._aim = aim
            yield
        yield from self._perception.wait_for_image()

    def _refill(self) -> Steps:
        self._set_phase(Phase.REFILLING, "Going back for water.")
        yield from self._walk_home()
        self._set_phase(Phase.REFILLING, "Filling the tank.")
        full_at = self._perception.now + self.config.sprayer.refill
        while self._perception.now < full_at:
            yield
        self._litres = self._tank
        self._refills += 1

    def _retreat(self) -> Steps:
        """Fall back along the way out, for as long as the margin is gone."""
        self._retreats += 1
        self._set_phase(Phase.RETREATING, "The margin has shrunk. Retreating.")
        yield from self._walk_home(until=lambda: self._perception.slack > COMFORTABLE_SLACK)
        if self._perception.slack > COMFORTABLE_SLACK:
            yield from self._fight()
        else:
            self._set_phase(Phase.DONE, "Home, with no time in hand; take the robot away.")

    def _recall(self, reason: str, is_final: bool = False) -> Steps:
        """Come all the way home, and there decide afresh unless the recall `is_final`."""
        self._retreats += 1
        self._is_recalled = True
        self._set_phase(Phase.RETREATING, f"{reason} Retreating.")
        yield from self._walk_home()
        if is_final or is_blind(self._perception):
            self._set_phase(Phase.DONE, f"Home. {reason}")
        else:
            self._is_recalled = False
            yield from self._decide_go_or_no_go()

    def _walk_home(self, until: Callable[[], bool] = lambda: False) -> Steps:
        perception = self._perception
        home = self.config.home
        failures = 0
        while abs(perception.position - home) > HOME_TOLERANCE:
            goal = Goal(home, cmath.phase(home - perception.position))
            for _ in perception.walk(goal, hurry=self._is_recalled):
                yield
                if until():
                    return
            if perception.goals.state is GoalState.FAILED:
                failures += 1
            if failures == MAX_FAILURES_TO_GET_HOME:
                reason = perception.inputs.navigation.reason
                self._set_phase(Phase.ABORTED, f"The robot cannot get home. {reason}")
                yield

    def _set_phase(self, phase: Phase, reason: str) -> None:
        self._phase = phase
        self._reason = reason
        if phase.is_over:  # the deadlines go on guarding whatever goals people give
            self.risk.time_limit = math.inf
