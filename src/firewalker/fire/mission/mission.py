"""The mission: time and readings go in, and a goal and an aim come out."""

import cmath
import math
from collections.abc import Callable, Generator

import numpy as np

from firewalker.errors import BadInput
from firewalker.fire.mission.active_perception import (
    COMFORTABLE_SLACK,
    MIN_SLACK,
    ActivePerception,
    Steps,
)
from firewalker.fire.mission.status import Command, MissionInputs, MissionStatus, Phase
from firewalker.fire.mission.tactics import Tactics
from firewalker.fire.mission.viewpoints import Purpose, Task
from firewalker.fire.model.behaviour import turn_between
from firewalker.fire.safety.risk import RiskAssessor
from firewalker.hexapod.model import Hexapod
from firewalker.navigation.status import Goal, GoalState
from firewalker.sensors.thermal import Image
from firewalker.transform import Transform

CAMERA_TIMEOUT = 3.0
"""Seconds without an image after which the robot comes home."""
WIND_TURN, BREEZE = 45.0, 0.3
"""A turn of more degrees than this calls the robot home, in a wind of over these m/s."""
AT_HOME = 0.15
"""Metres."""
TRIES_FOR_HOME = 5
TURNS_AT_A_STAND = 3
AT_HAND = 10.0
"""Seconds of walking to a next attack, within which the robot does not look around first."""
FAR = 30.0
"""Seconds of walking for which a tank that is nearly empty is filled first."""


def tank_of(hexapod: Hexapod) -> float:
    """Litres."""
    if hexapod.robot.tank is None:
        raise BadInput(f"The robot {hexapod.robot.name} has no water; give its file a 'tank'.")
    return hexapod.robot.tank.litres


class Mission:
    """Call `see` with each thermal image and `update` at least once a second; news of the wind and
    other forecasts go to `risk`.

    `_fight` reads as the job does. `_watch` runs before it at every update, and can break it off.
    """

    def __init__(self, risk: RiskAssessor, tank: float) -> None:
        """`tank` is in litres."""
        self.risk, self.config = risk, risk.config
        self._perception, self._tactics = ActivePerception(risk), Tactics(risk, tank)
        self._tank = self._litres = tank
        self._phase, self._reason, self._verdict = Phase.BRIEFING, MissionStatus.reason, ""
        self._retreats = self._refills = 0
        self._aim: complex | None = None
        self._wind_at_base = risk.wind
        self._recalled = False
        self._steps = self._set_out()

    @property
    def status(self) -> MissionStatus:
        perception = self._perception
        looking = perception.is_turning and not self._phase.is_over
        return MissionStatus(
            Phase.LOOKING if looking else self._phase,
            self._reason,
            self._verdict,
            perception.now,
            self._litres,
            max(perception.slack, -self.config.time_limit),
            self._retreats,
            self._refills,
        )

    def again(self, now: float) -> "Mission":
        """A new start after this one's end. The fires have grown, and the tank is as it was."""
        self.risk.time_limit = now + self.config.time_limit
        mission = Mission(self.risk, self._tank)
        mission._litres = self._litres
        return mission

    def see(self, image: Image, pose: Transform, time: float) -> None:
        """Take a thermal image, with the pose of `base_link` at the `time` when it was taken."""
        self._perception.see(image, pose, time)

    def update(self, readings: MissionInputs) -> Command:
        if self._aim is not None:
            used = self.config.sprayer.flow * max(readings.time - self._perception.now, 0)
            self._litres = max(self._litres - used, 0.0)
        self._aim = None
        self._perception.hear(readings)
        if not self._phase.is_over:
            self._watch()
        if not self._phase.is_over:
            next(self._steps, None)
        return Command(self._perception.goal, self._aim, self.risk.deadlines(readings.time))

    def _watch(self) -> None:
        perception = self._perception
        if reason := perception.readings.fault or perception.interference():
            # After a stop, only a person may start the robot again.
            self._say(Phase.ABORTED, f"The mission is broken off. {reason}")
        elif self._recalled or self._phase is Phase.BRIEFING:
            return
        elif (
            perception.state is GoalState.FAILED
            and perception.readings.navigation.error == "BadInput"
        ):
            self._steps = self._recall(perception.readings.navigation.reason, for_good=True)
        elif self._is_blind:
            self._steps = self._recall("The thermal camera has fallen silent.", for_good=True)
        elif reason := self._change_of_wind():
            self._steps = self._recall(reason)
        elif perception.slack < 0 and self._phase is not Phase.RETREATING:
            self._steps = self._retreat()

    @property
    def _is_blind(self) -> bool:
        perception = self._perception
        timeout = CAMERA_TIMEOUT * (3 if perception.readings.camera_is_live else 1)
        return perception.now - perception.seen_at > timeout

    def _change_of_wind(self) -> str:
        wind, before = self.risk.wind, self._wind_at_base
        if wind is before:
            return ""
        if min(wind.speed, before.speed) > BREEZE and turn_between(before, wind) > WIND_TURN:
            return f"The wind has turned by {turn_between(before, wind):.0f}°."
        return self.risk.objection()

    def _set_out(self) -> Steps:
        perception, risk = self._perception, self.risk
        gives_up_at = perception.now + 3 * CAMERA_TIMEOUT
        while self._is_blind and perception.now < gives_up_at:
            yield
        self._wind_at_base = risk.wind
        objection = "The thermal camera shows nothing." if self._is_blind else risk.objection()
        if not objection and perception.slack < 0:
            objection = "The fire threatens the base itself, or no way leads to it."
        if not objection and not self._choose():
            objection = "There is no fire that can be reached, and left again, in safety."
        if objection and self._verdict:
            self._say(Phase.DONE, f"Home. {objection}")
        elif objection:
            self._verdict = f"No go. {objection}"
            self._say(Phase.NO_GO, objection)
        else:
            self._verdict = self._verdict or f"Go. {risk.outlook()}"
            yield from self._fight()

    def _fight(self) -> Steps:
        squirt = min(self.config.sprayer.squirt * self.config.sprayer.flow, self._tank)
        task = self._choose()
        while task:
            wanted = min(task.litres, self._tank / 2) if task.seconds > FAR else 0
            if self._litres < max(wanted, squirt / 2) and task.purpose is not Purpose.SEARCH:
                yield from self._refill()
                task = self._choose()
            else:
                task = yield from self._visit(task)
        left = len(self._tactics.fires())
        news = f"{left} of the fires may still burn." if left else "All that was found is cold."
        self._say(Phase.RETURNING, f"{news} Coming home.")
        yield from self._walk_home()
        self._say(Phase.DONE, f"Home. {news}")

    def _choose(self) -> Task | None:
        perception = self._perception
        return self._tactics.choose(
            perception.escape_times(max_age=0.5), perception.here, perception.now
        )

    def _visit(self, task: Task) -> Generator[None, None, Task | None]:
        """Gives the task that follows."""
        perception, focus = self._perception, task.focus
        self._say(Phase.WALKING, f"Going to {task.purpose} ({focus.real:.1f}, {focus.imag:.1f}).")
        state = yield from perception.walk(Goal(task.stand, cmath.phase(focus - task.stand)))
        if state is GoalState.ARRIVED:
            yield from perception.next_image()
            yield from self._spray(focus)
        if state is not GoalState.CANCELLED:
            self._tactics.note(task)
        then = self._choose()
        goes_on = then and then.purpose is Purpose.ATTACK and then.seconds < AT_HAND
        if state is not GoalState.ARRIVED or goes_on:
            return then
        before = perception.now
        yield from perception.look_at(self._tactics.worth_a_look(perception.here))
        return self._choose() if perception.now > before else then

    def _spray(self, focus: complex) -> Steps:
        """One squirt, then an image, until nothing within reach looks hot."""
        perception, nozzle, turns = self._perception, self._tactics.nozzle, 0
        while self._litres > 1e-6 and perception.slack > MIN_SLACK and turns < TURNS_AT_A_STAND:
            edge = self._tactics.edge_near(focus)
            if not len(cells := nozzle.in_range(perception.here, edge)):
                return
            if not len(in_view := cells[np.isin(cells, perception.in_view)]):
                turns += 1
                yield from perception.face(cells)
                if not np.isin(cells, perception.in_view).any():
                    return
                continue
            aim, until = (
                nozzle.aim(perception.here, in_view[0], edge),
                perception.now + self.config.sprayer.squirt,
            )
            self._say(Phase.SPRAYING, f"Spraying ({aim.real:.1f}, {aim.imag:.1f}).")
            while perception.now < until - 1e-6 and self._litres > 1e-6:
                self._aim = aim
                yield
            yield from perception.next_image()

    def _refill(self) -> Steps:
        self._say(Phase.REFILLING, "Going back for water.")
        yield from self._walk_home()
        self._say(Phase.REFILLING, "Filling the tank.")
        full_at = self._perception.now + self.config.sprayer.refill
        while self._perception.now < full_at:
            yield
        self._litres, self._refills = self._tank, self._refills + 1

    def _retreat(self) -> Steps:
        """Fall back along the way out, for as long as the margin is gone."""
        self._retreats += 1
        self._say(Phase.RETREATING, "The margin has shrunk. Retreating.")
        yield from self._walk_home(until=lambda: self._perception.slack > COMFORTABLE_SLACK)
        if self._perception.slack > COMFORTABLE_SLACK:
            yield from self._fight()
        else:
            self._say(Phase.DONE, "Home, with no time in hand; take the robot away.")

    def _recall(self, reason: str, for_good: bool = False) -> Steps:
        """Come all the way home, and there decide afresh."""
        self._retreats, self._recalled = self._retreats + 1, True
        self._say(Phase.RETREATING, f"{reason} Retreating.")
        yield from self._walk_home()
        if for_good or self._is_blind:
            self._say(Phase.DONE, f"Home. {reason}")
        else:
            self._recalled = False
            yield from self._set_out()

    def _walk_home(self, until: Callable[[], bool] = lambda: False) -> Steps:
        perception, home, failures = self._perception, self.config.home, 0
        while abs(perception.here - home) > AT_HOME:
            for _ in perception.walk(
                Goal(home, cmath.phase(home - perception.here)), self._recalled
            ):
                yield
                if until():
                    return
            failures += perception.state is GoalState.FAILED
            if failures == TRIES_FOR_HOME:
                reason = perception.readings.navigation.reason
                self._say(Phase.ABORTED, f"The robot cannot get home. {reason}")
                yield

    def _say(self, phase: Phase, reason: str) -> None:
        self._phase, self._reason = phase, reason
        if phase.is_over:  # the deadlines go on guarding whatever goals people give
            self.risk.time_limit = math.inf
