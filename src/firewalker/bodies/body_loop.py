"""What happens to a body in each control period, in the node `body` and in the in-process stack."""

from firewalker.bodies.base import Body
from firewalker.bodies.guard import BodyState, Guard
from firewalker.bodies.pump import Pump
from firewalker.bodies.score import Score


class BodyLoop:
    """Give joint commands to `guard` and pump commands to `pump`, then call `step`."""

    def __init__(self, body: Body, guard: Guard, score: Score | None = None) -> None:
        """Only a simulated body can have a `score`."""
        self.body = body
        self.guard = guard
        self.score = score
        self.pump = Pump()
        self.pump_on = False
        """Whether the pump runs in the latest period."""
        self.readings = body.read()
        """What the body measured at the end of the latest period."""

    def step(self, moving: bool) -> None:
        """Run one control period; `moving` tells the score that a move of the plan is under way."""
        self.body.move(self.guard.step())
        self.readings = self.body.read()
        state = self.guard.state
        self.pump_on = self.pump.step(state, bool(self.body.fault))
        truth = self.body.truth
        if self.score and truth:
            self.score.record(truth, moving and state is BodyState.ACTIVE, self.readings.pose)
