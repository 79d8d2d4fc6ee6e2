"""Puts any planner's routes under a fire's deadlines."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from firewalker.errors import FirewalkerError
from firewalker.job import Job
from firewalker.navigation.escape_times import Deadlines, EscapeTimes
from firewalker.navigation.route import Route
from firewalker.navigation.router import PlanningContext, Router, RouterOptions
from firewalker.navigation.status import Goal
from firewalker.transform import Transform

SAME_PLACE = 0.05
"""Metres."""


class Unsafe(FirewalkerError):
    """The fire could catch the robot on the way, or cut off its way home."""


class DeadlineRouter(Router):
    """Masks the unsafe cells, plans, and checks the timed path. Without `deadlines`, a `Router`."""

    def __init__(self, clock: Callable[[], float]) -> None:
        """`clock` gives the robot's time in seconds."""
        super().__init__()
        self.deadlines: Deadlines | None = None
        self.epoch = 0.0
        """The time on the clock from which the deadlines count."""
        self._clock = lambda: clock() - self.epoch
        self._exact = Router()

    def route(
        self,
        options: RouterOptions,
        context: PlanningContext,
        start: Transform,
        goal: Goal,
        job: Job,
    ) -> Route:
        if (deadlines := self.deadlines) is None:
            return super().route(options, context, start, goal, job)
        heading = start.yaw if goal.heading is None else goal.heading
        if abs(goal.point - start.xy) < SAME_PLACE:
            return Route([start.xy, goal.point], heading)
        escape_times = deadlines.escape_times(context.costmap)
        masked = replace(context, costmap=escape_times.masked(start.xy, self._clock()))
        if abs(goal.point - deadlines.refuge) < SAME_PLACE:
            return self._home(escape_times, options, masked, start, Goal(goal.point, heading), job)

        cell = context.costmap.flat_cells(goal.point)
        if masked.costmap.levels.flat[cell] != context.costmap.levels.flat[cell]:
            raise Unsafe(
                "No route reaches the goal ahead of the fire and leaves a way home; "
                "choose a goal further from the fire."
            )
        route = super().route(options, masked, start, goal, job)
        # A learner may have taken minutes, so the time and the forecast are read again.
        escape_times = (self.deadlines or deadlines).escape_times(context.costmap)
        if (slack := escape_times.route_slack(route, self._clock())) < 0:
            raise Unsafe(
                f"The path from {options.planner} is {-slack:.0f} s too late for the fire; "
                "choose a nearer goal or a quicker planner."
            )
        return route

    def _home(
        self,
        escape_times: EscapeTimes,
        options: RouterOptions,
        masked: PlanningContext,
        start: Transform,
        goal: Goal,
        job: Job,
    ) -> Route:
        """Waits for no learner, and refuses no robot: one that is too late still gets a way."""
        with suppress(FirewalkerError):
            route = self._exact.route(
                RouterOptions(motion=options.motion), masked, start, goal, job
            )
            if escape_times.route_slack(route, self._clock()) >= 0:
                return route
        return escape_times.way_out(start.xy, goal.heading or 0.0)
