"""Puts any planner's routes under deadlines, such as a fire's."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from firewalker.errors import FirewalkerError
from firewalker.job import Job
from firewalker.navigation.escape_times import Deadlines
from firewalker.navigation.route import Route
from firewalker.navigation.router import PlanningContext, Router, RouterOptions
from firewalker.navigation.status import Goal
from firewalker.transform import Transform

SAME_PLACE_DISTANCE = 0.05
"""Metres."""


class Unsafe(FirewalkerError):
    """The fire could catch the robot on the way, or cut off its way home."""


class DeadlineRouter(Router):
    """Masks the unsafe cells, plans, and checks the timed path. Without deadlines, a `Router`."""

    def __init__(self, clock: Callable[[], float]) -> None:
        """`clock` gives the robot's time in seconds."""
        super().__init__()
        self.deadlines: Deadlines | None = None
        """These bind every goal, unless it carries later ones."""
        self._clock = clock
        self._exact = Router()

    def route(
        self,
        options: RouterOptions,
        context: PlanningContext,
        start: Transform,
        goal: Goal,
        job: Job,
    ) -> Route:
        """A route that meets the deadlines and leaves a way home; raises `Unsafe` otherwise."""
        deadlines = self._latest_deadlines(goal)
        if deadlines is None:
            return super().route(options, context, start, goal, job)
        heading = start.yaw if goal.heading is None else goal.heading
        if abs(goal.point - start.xy) < SAME_PLACE_DISTANCE:
            return Route([start.xy, goal.point], heading)

        escape_times = deadlines.escape_times(context.costmap)
        masked = replace(context, costmap=escape_times.masked(start.xy, self._now(deadlines)))
        if abs(goal.point - deadlines.refuge) < SAME_PLACE_DISTANCE:
            # The way home waits for no learner, and a robot that is too late still gets one.
            with suppress(FirewalkerError):
                exact = RouterOptions(motion=options.motion)
                route = self._exact.route(exact, masked, start, goal, job)
                if escape_times.route_slack(route, self._now(deadlines)) >= 0:
                    return route
            return escape_times.way_out(start.xy, heading)

        cell = context.costmap.flat_cells(goal.point)
        if masked.costmap.levels.flat[cell] != context.costmap.levels.flat[cell]:
            raise Unsafe(
                "No route reaches the goal ahead of the fire and leaves a way home; "
                "choose a goal further from the fire."
            )
        route = super().route(options, masked, start, goal, job)

        # A learner may have taken minutes, so the time and the deadlines are read again.
        deadlines = self._latest_deadlines(goal) or deadlines
        slack = deadlines.escape_times(context.costmap).route_slack(route, self._now(deadlines))
        if slack < 0:
            raise Unsafe(
                f"The path from {options.planner} is {-slack:.0f} s too late for the fire; "
                "choose a nearer goal or a quicker planner."
            )
        return route

    def _latest_deadlines(self, goal: Goal) -> Deadlines | None:
        """Of two that were issued together, the standing ones, whose escape times are kept."""
        known = [each for each in (self.deadlines, goal.deadlines) if each is not None]
        return max(known, key=lambda each: each.epoch + each.issued, default=None)

    def _now(self, deadlines: Deadlines) -> float:
        return self._clock() - deadlines.epoch
