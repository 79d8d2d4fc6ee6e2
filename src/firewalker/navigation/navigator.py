"""Owns the goal: planning, replanning, recovery, cancelling and the result."""

import math
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field, replace
from threading import Event
from uuid import uuid4

from firewalker.errors import FirewalkerError, GoalBlocked, NoPath, StartBlocked
from firewalker.job import Job, Progress
from firewalker.navigation.recovery import avoiding, back_off
from firewalker.navigation.route import Route
from firewalker.navigation.router import PlanningContext, Router, RouterOptions
from firewalker.navigation.status import GaitStatus, Goal, GoalState, NavStatus, Plan, WalkState
from firewalker.transform import Transform

OFF_ROUTE = 0.35
"""Metres from the route beyond which it is planned again."""
CLEARLY_BETTER = 0.85
"""A new route replaces a clear one only below this share of its cost, so none comes back."""
RECONSIDER_EVERY = 1.0
"""Seconds between looks for a better route, while the costmap changes."""
MAX_OPTIONAL_PLAN_SECONDS = 0.5
"""Seconds; a planner that takes longer is asked again only when it must be."""
RECOVERIES = 3
"""Tries in one place before the goal is given up."""
BLOCKED_WAY_TIMEOUT = 8.0
"""Seconds for which each try waits for a blocked way to open."""
CONTROLLER_TIMEOUT = 3.0
"""Seconds of silence from a pilot, once there has been one."""
FUTILE_PLANS, HEADWAY = 4, 0.3
"""So many plans in a row may be lost within so many metres of their start."""
NEW_FAILURE_DISTANCE = 1.5
"""Metres nearer to the goal, or from the last trouble, from which trouble counts as new."""
LOSSES_IN_ONE_PLACE = 8
"""Plans that may be lost there, as by sliding past the goal again and again."""


@dataclass
class _Search:
    """A route being planned on the worker."""

    result: "Future[Route]"
    cancel: Event
    context: PlanningContext
    began: float


@dataclass
class _ActiveGoal:
    """Everything about one goal."""

    goal: Goal
    began: float
    has_set_off: bool = False
    futile_plans: int = 0
    lost_at: list[complex] = field(default_factory=list)
    tries: int = 0
    troubled_at: float = math.inf
    """Metres from the goal when the tries began."""
    snags: list[complex] = field(default_factory=list)
    waits_until: float = -math.inf
    """When the current try at a closed way runs out."""


class Navigator:
    """Give it its inputs, then call `update`, and pass on `plan` and `status`.

    Planning runs on `worker`, which calls `wake` when there is news. `forget` is called to have
    the lidar's marks dropped, when they leave no way.
    """

    def __init__(
        self,
        options: RouterOptions,
        worker: Executor,
        wake: Callable[[], object] = lambda: None,
        forget: Callable[[], object] = lambda: None,
    ) -> None:
        self.context: PlanningContext | None = None
        self.pose: Transform | None = None
        self.stamp = 0
        """The time in nanoseconds to put on the next plan."""
        self.plan = Plan()
        self.status = NavStatus(planner=options.planner)
        self._options, self._worker, self._wake, self._forget = options, worker, wake, forget
        self.router = Router()
        """Makes every route; one with rules of its own may take its place."""
        self._active: _ActiveGoal | None = None
        self._search: _Search | None = None
        self._progress = Progress(0.0)
        self._checked_on: PlanningContext | None = None
        self._planned_on: PlanningContext | None = None
        self._reconsider_at = 0.0
        self._report, self._reported_at = GaitStatus(), math.inf

    @property
    def is_searching(self) -> bool:
        return self._search is not None

    def set_goal(self, goal: Goal, now: float) -> None:
        """Drop the current goal for a new one."""
        self._active = _ActiveGoal(goal, now)
        self.status = NavStatus(
            goal=self.status.goal + 1,
            goal_id=uuid4().hex,
            goal_x=goal.point.real,
            goal_y=goal.point.imag,
            planner=self._options.planner,
        )
        self._halt(GoalState.PLANNING, "Planning.")

    def refuse(self, error: FirewalkerError, now: float) -> None:
        """Count a goal that could not even be read, and fail it."""
        self.set_goal(Goal(0j), now)
        self._fail(error)

    def cancel(self, reason: str = "The goal was cancelled.", between_goals: bool = False) -> bool:
        """Drop the goal; false if there was none. `between_goals` tells whoever sends them, too."""
        active = self._active is not None or between_goals
        if active:
            self._end(GoalState.CANCELLED, reason)
        return active

    def set_options(self, options: RouterOptions) -> None:
        """Swap the planner or its settings, and plan again."""
        if options != self._options:
            self._options = options
            self.status = replace(self.status, planner=options.planner)
            if self._active:
                self._halt(GoalState.PLANNING, f"Planning with {options.planner}.")

    def plan_again(self, reason: str) -> None:
        """Drop the route, if there is a goal, for one planned on what is known now."""
        if self._active:
            self._halt(GoalState.PLANNING, f"{reason} Planning again.")

    def hear(self, report: GaitStatus, now: float) -> None:
        """Take the pilot's report."""
        self._report, self._reported_at = report, now

    def update(self, now: float) -> None:
        """Act on the inputs; `now` is in seconds on any clock that never jumps."""
        if active := self._active:
            self._heed_pilot(active, now)
        if active := self._active:
            if self.context is None or self.pose is None:
                missing = "the costmap" if self.context is None else "the robot's pose"
                self.status = replace(self.status, reason=f"Waiting for {missing}.")
            else:
                self._navigate(active, self.context, self.pose, now)
            self._measure(active, now)

    def _measure(self, active: _ActiveGoal, now: float) -> None:
        progress, route = self._progress, self.plan.route
        fraction, remaining = progress.fraction, 0.0
        if route and route.length and self.pose:
            along = route.locate(self.pose.xy)
            fraction, remaining = along / route.length, route.length - along
        self.status = replace(
            self.status,
            age=now - active.began,
            remaining=remaining,
            fraction=fraction,
            episodes=progress.episodes,
            mean_return=progress.mean_return or 0.0,
        )

    def _heed_pilot(self, active: _ActiveGoal, now: float) -> None:
        report = self._report
        state, reason = report.state, report.reason
        if self.plan.route is not None and now - self._reported_at > CONTROLLER_TIMEOUT:
            state, reason = WalkState.STOPPED, "The gait controller has fallen silent."
        elif report.goal_id != self.status.goal_id:
            return
        if state is WalkState.STOPPED:
            self._end(GoalState.FAILED, f"{reason} Send the goal again to go on.", "Stopped")
        elif state is WalkState.BY_HAND:
            self.cancel("cmd_vel took over.")
        elif report.plan != self.plan.stamp or self.plan.route is None or self.pose is None:
            return
        elif state is WalkState.ARRIVED and self.status.state is GoalState.FOLLOWING:
            self._end(GoalState.ARRIVED, "Arrived.")
        elif state is WalkState.STUCK and self.status.state is GoalState.FOLLOWING:
            self._get_unstuck(active, self.plan.route, self.pose)
        elif state is WalkState.WAITING or state is WalkState.WALKING:
            if self.status.state is GoalState.FOLLOWING:
                self.status = replace(self.status, reason=reason)
        elif state is WalkState.LOST or (
            state is WalkState.BLOCKED and self._planned_on is self.context
        ):
            self._abandon_route(active, self.plan.route, self.pose, reason)
        elif state is not WalkState.IDLE:
            self.plan_again(reason)

    def _abandon_route(
        self, active: _ActiveGoal, route: Route, pose: Transform, reason: str
    ) -> None:
        """Plan again, but not for ever: with a wrong heading the robot would walk away."""
        active.futile_plans = active.futile_plans + 1 if route.locate(pose.xy) < HEADWAY else 0
        active.lost_at.append(pose.xy)
        losses_here = sum(abs(place - pose.xy) < NEW_FAILURE_DISTANCE for place in active.lost_at)
        if active.futile_plans == FUTILE_PLANS:
            advice = "No new plan has helped; check the pose, and above all its heading."
        elif losses_here >= LOSSES_IN_ONE_PLACE:
            advice = "It keeps losing its way here; choose another goal, or bar this ground."
        else:
            self.plan_again(reason)
            return
        self._end(GoalState.FAILED, f"{reason} {advice}", "Stuck")

    def _navigate(
        self, active: _ActiveGoal, context: PlanningContext, pose: Transform, now: float
    ) -> None:
        self._collect(active, context, pose, now)
        route = self.plan.route
        if route is not None and self.status.state is GoalState.FOLLOWING:
            if route.distances(pose.xy) > OFF_ROUTE:
                self._abandon_route(active, route, pose, "The robot is off its route.")
            elif context is not self._checked_on:
                self._checked_on = context
                if context.blocks(route, route.locate(pose.xy)):
                    self.plan_again("The route is blocked.")
        if self._active and self._search is None and self._wants_search(active, context, now):
            self._start_search(active, context, pose, now)
            self._collect(active, context, pose, now)

    def _wants_search(self, active: _ActiveGoal, context: PlanningContext, now: float) -> bool:
        changed = context is not self._planned_on
        if self.status.state is GoalState.PLANNING:
            return True
        if self.status.state is GoalState.RECOVERING and self.plan.route is None:
            return changed or now > active.waits_until
        return self.status.state is GoalState.FOLLOWING and changed and now >= self._reconsider_at

    def _start_search(
        self, active: _ActiveGoal, context: PlanningContext, pose: Transform, now: float
    ) -> None:
        cancel, options, snags = Event(), self._options, tuple(active.snags)
        if active.goal.heading is None:  # or each new plan would keep what the last had drifted
            active.goal = active.goal._replace(heading=pose.yaw)

        def note(progress: Progress) -> None:
            if not cancel.is_set():
                self._progress = progress

        def search() -> Route:
            job = Job(cancel, note)
            return self.router.route(options, avoiding(context, snags), pose, active.goal, job)

        self._planned_on = context
        self._search = _Search(self._worker.submit(search), cancel, context, now)
        self._search.result.add_done_callback(lambda _: self._wake())

    def _collect(
        self, active: _ActiveGoal, context: PlanningContext, pose: Transform, now: float
    ) -> None:
        search, current = self._search, self.plan.route
        if search is None or not search.result.done():
            return
        self._search = None
        self._reconsider_at = (
            now + RECONSIDER_EVERY if now - search.began < MAX_OPTIONAL_PLAN_SECONDS else math.inf
        )
        try:
            route = search.result.result()
        except Exception as error:  # another package's planner may raise anything
            if current is None:
                self._handle_failure(active, error, pose, now)
            return
        if search.context is not context and context.blocks(route):
            self._planned_on = None
            return
        if current is not None:
            costmap = avoiding(context, active.snags).costmap
            new, old = (each.cost(costmap, each.locate(pose.xy)) for each in (route, current))
            if new > CLEARLY_BETTER * old - 2 * costmap.resolution:
                return
        self.status = replace(self.status, replans=self.status.replans + active.has_set_off)
        active.has_set_off, self._checked_on = True, context
        self._publish(route, GoalState.FOLLOWING, "Following the plan.")

    def _handle_failure(
        self, active: _ActiveGoal, error: Exception, pose: Transform, now: float
    ) -> None:
        """A way that was open a moment ago may open again; any other failure is final."""
        if not (active.has_set_off and isinstance(error, NoPath | GoalBlocked | StartBlocked)):
            self._fail(error)
            return
        if now > active.waits_until:
            if not self._may_try_again(active, pose):
                self._fail(error)
                return
            if active.tries > 1:
                self._forget()
            active.waits_until = now + BLOCKED_WAY_TIMEOUT
        self._publish(None, GoalState.RECOVERING, "No way is open. Waiting for one.")

    def _get_unstuck(self, active: _ActiveGoal, route: Route, pose: Transform) -> None:
        if self.context is None or not self._may_try_again(active, pose):
            reason = (
                f"The robot is stuck at ({pose.xy.real:.2f}, {pose.xy.imag:.2f}) after "
                f"{RECOVERIES} tries; clear the way, or add what holds it to the map."
            )
            self._end(GoalState.FAILED, reason, "Stuck")
            return
        retreat, snag = back_off(self.context, route, pose)
        active.snags.append(snag)
        self._halt(GoalState.RECOVERING, "The robot is stuck. Backing off.", retreat)

    def _may_try_again(self, active: _ActiveGoal, pose: Transform) -> bool:
        distance = abs(active.goal.point - pose.xy)
        if distance < active.troubled_at - NEW_FAILURE_DISTANCE:
            active.tries, active.troubled_at = 0, distance
        if active.tries == RECOVERIES:
            return False
        active.tries += 1
        self.status = replace(self.status, recoveries=self.status.recoveries + 1)
        return True

    def _fail(self, error: Exception) -> None:
        ours = isinstance(error, FirewalkerError)
        reason = str(error) if ours else f"The planner {self._options.planner} crashed: {error!r}."
        self._end(GoalState.FAILED, reason, type(error).__name__)

    def _end(self, state: GoalState, reason: str, error: str = "") -> None:
        self._active = None
        self.status = replace(self.status, error=error)
        self._halt(state, reason)

    def _halt(self, state: GoalState, reason: str, route: Route | None = None) -> None:
        if self._search:
            self._search.cancel.set()
        self._search, self._progress = None, Progress(0.0)
        self._publish(route, state, reason)

    def _publish(self, route: Route | None, state: GoalState, reason: str) -> None:
        if route is not None or self.plan.route is not None:
            self.plan = Plan(max(self.stamp, self.plan.stamp + 1), route)
        self.status = replace(self.status, state=state, reason=reason, plan=self.plan.stamp)
