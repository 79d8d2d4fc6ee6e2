"""Owns the goal: planning, replanning, recovery, cancelling and the result."""

import math
from collections.abc import Callable
from concurrent.futures import Executor, Future
from dataclasses import dataclass, field, replace
from threading import Event
from uuid import uuid4

from firewalker.errors import FirewalkerError, GoalBlocked, NoPath, StartBlocked
from firewalker.grid.growing import has_room_for
from firewalker.job import Job, Progress
from firewalker.navigation.recovery import avoiding, back_off, beyond_edge
from firewalker.navigation.route import Route
from firewalker.navigation.router import PlanningContext, Router, RouterOptions
from firewalker.navigation.status import (
    GaitStatus,
    Goal,
    GoalError,
    GoalState,
    NavStatus,
    Plan,
    StopCause,
    WalkState,
)
from firewalker.transform import Transform

MAX_ROUTE_DEVIATION = 0.35
"""Metres from the route beyond which it is planned again."""
BETTER_ROUTE_COST_RATIO = 0.85
"""A new route replaces a clear one only below this share of its cost, so they never alternate."""
REPLAN_PERIOD = 1.0
"""Seconds between looks for a better route, while the costmap changes."""
MAX_OPTIONAL_PLAN_SECONDS = 0.5
"""Seconds; a planner that takes longer is asked again only when it must be."""
RECOVERIES = 3
"""Tries in one place before the goal is given up."""
MAX_FELT_PLACES = 20
"""Edges, and places that held the robot, before one goal is given up."""
NEW_OBSTACLE_DISTANCE = 0.3
"""Metres from wherever the robot has been stuck, from which it has met a new part of something."""
BLOCKED_WAY_TIMEOUT = 8.0
"""Seconds for which each try waits for a blocked way to open."""
CONTROLLER_TIMEOUT = 3.0
"""Seconds of silence from the gait controller, once there has been one."""
MIN_PROGRESS = 0.3
"""Metres along a route that count as progress."""
MAX_PLANS_WITHOUT_PROGRESS = 4
"""Routes in a row that the robot may leave before it has made progress on them."""
NEW_FAILURE_DISTANCE = 1.5
"""Metres nearer to the goal, or from the last failure, from which a failure counts as new."""
MAX_DEVIATIONS_IN_ONE_PLACE = 8
"""Routes that the robot may leave there, as by sliding past the goal again and again."""
GROWTH_TIMEOUT = 10.0
"""Seconds for which a goal waits for a growing costmap to hold it."""

_NO_WAY_ROUND_EDGE = "No way leads round the ground that is missing or too steep; move the goal."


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
    has_had_route: bool = False
    plans_without_progress: int = 0
    deviations: list[complex] = field(default_factory=list)
    """Where the robot has left a route."""
    recoveries: int = 0
    distance_at_first_recovery: float = math.inf
    """Metres from the goal."""
    stuck_at: list[complex] = field(default_factory=list)
    """The places that seem to have held the robot."""
    stood_at: list[complex] = field(default_factory=list)
    """Where the robot was each time."""
    edges: list[complex] = field(default_factory=list)
    """The places where the ground is missing or too steep."""
    waits_until: float = -math.inf
    """When the current wait for a blocked way runs out."""


class Navigator:
    """Give it its inputs, then call `update`, and pass on `plan` and `status`.

    Planning runs on `worker`, which calls `wake` when it has a result. `clear_obstacles` is called
    to have the lidar's obstacles dropped, when they leave no way. Every `now` is in seconds, on
    any clock that never jumps.
    """

    def __init__(
        self,
        options: RouterOptions,
        worker: Executor,
        wake: Callable[[], object] = lambda: None,
        clear_obstacles: Callable[[], object] = lambda: None,
    ) -> None:
        self.context: PlanningContext | None = None
        self.pose: Transform | None = None
        self.stamp = 0
        """The time in nanoseconds to put on the next plan."""
        self.plan = Plan()
        self.status = NavStatus(planner=options.planner)
        self.curve: tuple[tuple[int, float], ...] = ()
        """(episodes, mean return) of the training for the latest goal, if there was any."""
        self.router = Router()
        """Makes every route; one with rules of its own may take its place."""
        self._options = options
        self._worker = worker
        self._wake = wake
        self._clear_obstacles = clear_obstacles
        self._active: _ActiveGoal | None = None
        self._search: _Search | None = None
        self._progress = Progress(0.0)
        self._checked_on: PlanningContext | None = None
        self._planned_on: PlanningContext | None = None
        self._next_replan_at = 0.0
        self._gait_status = GaitStatus()
        self._gait_status_at = math.inf

    @property
    def is_searching(self) -> bool:
        """Whether the worker is planning a route."""
        return self._search is not None

    def set_goal(self, goal: Goal, now: float) -> None:
        """Drop the current goal for a new one."""
        self._active = _ActiveGoal(goal, now)
        self.curve = ()
        self.status = NavStatus(
            goal=self.status.goal + 1,
            goal_id=uuid4().hex,
            goal_x=goal.point.real,
            goal_y=goal.point.imag,
            goal_is_from_map=goal.is_from_map,
            planner=self._options.planner,
            last_cancelled=self.status.last_cancelled,
        )
        self._drop_route(GoalState.PLANNING, "Planning.")

    def refuse(self, error: FirewalkerError, now: float) -> None:
        """Count a goal that could not even be read, and fail it."""
        self.set_goal(Goal(0j), now)
        self._fail(error)

    def cancel(self, reason: str = "The goal was cancelled.") -> bool:
        """Drop the goal; false if it had ended. Either way, a task sees it in `last_cancelled`."""
        self.status = replace(self.status, last_cancelled=self.status.goal)
        if self._active is None:
            return False
        self._end(GoalState.CANCELLED, reason)
        return True

    def set_options(self, options: RouterOptions) -> None:
        """Swap the planner or its settings, and plan again."""
        if options != self._options:
            self._options = options
            self.status = replace(self.status, planner=options.planner)
            if self._active:
                self._drop_route(GoalState.PLANNING, f"Planning with {options.planner}.")

    def plan_again(self, reason: str) -> None:
        """Drop the route, if there is a goal, for one planned on what is known now."""
        if self._active:
            self._drop_route(GoalState.PLANNING, f"{reason} Planning again.")

    def on_gait_status(self, gait_status: GaitStatus, now: float) -> None:
        """Take the gait controller's latest status."""
        was_by_hand = self._gait_status.state is WalkState.BY_HAND
        if gait_status.state is WalkState.BY_HAND and not was_by_hand and self._active is None:
            self.cancel()  # so that a task between two goals does not take the robot back
        self._gait_status = gait_status
        self._gait_status_at = now

    def update(self, now: float) -> None:
        """Act on the inputs."""
        if self._active:
            self._follow_gait_status(self._active, now)
        active = self._active
        if active is None:
            return
        if self.context is None or self.pose is None:
            missing = "the costmap" if self.context is None else "the robot's pose"
            self.status = replace(self.status, reason=f"Waiting for {missing}.")
        elif _is_yet_to_grow(self.context, active.goal) and now < active.began + GROWTH_TIMEOUT:
            self.status = replace(self.status, reason="Waiting for the costmap to reach the goal.")
        else:
            self._navigate(active, self.context, self.pose, now)
        self._report_progress(active, now)

    def _report_progress(self, active: _ActiveGoal, now: float) -> None:
        progress = self._progress
        route = self.plan.route
        fraction = progress.fraction
        remaining = 0.0
        if route and route.length and self.pose:
            along = route.locate(self.pose.xy)
            fraction = along / route.length
            remaining = route.length - along
        self.status = replace(
            self.status,
            age=now - active.began,
            remaining=remaining,
            fraction=fraction,
            episodes=progress.episodes,
            mean_return=progress.mean_return or 0.0,
        )

    def _follow_gait_status(self, active: _ActiveGoal, now: float) -> None:
        gait = self._gait_status
        route = self.plan.route
        if route is not None and now - self._gait_status_at > CONTROLLER_TIMEOUT:
            self._stop("The gait controller has fallen silent.", StopCause.SILENT_INPUT)
        elif gait.goal_id != self.status.goal_id:
            return
        elif gait.state is WalkState.STOPPED:
            self._stop(gait.reason, gait.stop_cause)
        elif gait.state is WalkState.BY_HAND:
            self.cancel("cmd_vel took over.")
        elif gait.plan == self.plan.stamp and route is not None and self.pose is not None:
            self._follow_walk_state(active, route, self.pose)

    def _follow_walk_state(self, active: _ActiveGoal, route: Route, pose: Transform) -> None:
        """Act on what the gait controller says of the current route."""
        state = self._gait_status.state
        reason = self._gait_status.reason
        is_following = self.status.state is GoalState.FOLLOWING
        has_new_costmap = self._planned_on is not self.context
        if state is WalkState.ARRIVED and is_following:
            self._end(GoalState.ARRIVED, _arrival_reason(self._gait_status.pose_error))
        elif state is WalkState.STUCK and is_following:
            self._back_off(active, route, pose)
        elif state is WalkState.EDGE:
            self._go_round_edge(active, pose)
        elif state in (WalkState.WAITING, WalkState.WALKING):
            if is_following:
                self.status = replace(self.status, reason=reason)
        elif state is WalkState.LOST or (state is WalkState.BLOCKED and not has_new_costmap):
            self._abandon_route(active, route, pose, reason)
        elif state is not WalkState.IDLE:
            self.plan_again(reason)

    def _abandon_route(
        self, active: _ActiveGoal, route: Route, pose: Transform, reason: str
    ) -> None:
        """Plan again, but not for ever: with a wrong heading the robot would walk away."""
        if route.locate(pose.xy) < MIN_PROGRESS:
            active.plans_without_progress += 1
        else:
            active.plans_without_progress = 0
        active.deviations.append(pose.xy)
        nearby = sum(abs(place - pose.xy) < NEW_FAILURE_DISTANCE for place in active.deviations)
        if active.plans_without_progress == MAX_PLANS_WITHOUT_PROGRESS:
            advice = "No new plan has helped; check the pose, and above all its heading."
        elif nearby >= MAX_DEVIATIONS_IN_ONE_PLACE:
            advice = "It keeps losing its way here; choose another goal, or bar this ground."
        else:
            self.plan_again(reason)
            return
        self._end(GoalState.FAILED, f"{reason} {advice}", GoalError.STUCK)

    def _navigate(
        self, active: _ActiveGoal, context: PlanningContext, pose: Transform, now: float
    ) -> None:
        self._collect_search(active, context, pose, now)
        route = self.plan.route
        if route is not None and self.status.state is GoalState.FOLLOWING:
            if route.distances(pose.xy) > MAX_ROUTE_DEVIATION:
                self._abandon_route(active, route, pose, "The robot is off its route.")
            elif context is not self._checked_on:
                self._checked_on = context
                if context.blocks(route, route.locate(pose.xy)):
                    self.plan_again("The route is blocked.")
        if self._active and self._search is None and self._needs_search(active, context, now):
            self._start_search(active, context, pose, now)
            self._collect_search(active, context, pose, now)

    def _needs_search(self, active: _ActiveGoal, context: PlanningContext, now: float) -> bool:
        state = self.status.state
        has_new_costmap = context is not self._planned_on
        if state is GoalState.PLANNING:
            return True
        if state is GoalState.RECOVERING and self.plan.route is None:
            return has_new_costmap or now > active.waits_until
        return state is GoalState.FOLLOWING and has_new_costmap and now >= self._next_replan_at

    def _start_search(
        self, active: _ActiveGoal, context: PlanningContext, pose: Transform, now: float
    ) -> None:
        cancel = Event()
        options = self._options
        felt = tuple(active.stuck_at), tuple(active.edges)
        if active.goal.heading is None:  # or each new plan would keep what the last had drifted
            active.goal = active.goal._replace(heading=pose.yaw)

        def on_progress(progress: Progress) -> None:
            if not cancel.is_set():
                self._progress = progress
                self.curve = progress.curve or self.curve

        def search() -> Route:
            job = Job(cancel, on_progress)
            return self.router.route(options, avoiding(context, *felt), pose, active.goal, job)

        self._planned_on = context
        self._search = _Search(self._worker.submit(search), cancel, context, now)
        self._search.result.add_done_callback(lambda _: self._wake())

    def _collect_search(
        self, active: _ActiveGoal, context: PlanningContext, pose: Transform, now: float
    ) -> None:
        """Adopt the worker's route, if it is finished, still clear, and worth changing to."""
        search = self._search
        if search is None or not search.result.done():
            return
        self._search = None
        was_quick = now - search.began < MAX_OPTIONAL_PLAN_SECONDS
        self._next_replan_at = now + REPLAN_PERIOD if was_quick else math.inf
        current = self.plan.route
        try:
            route = search.result.result()
        except Exception as error:  # another package's planner may raise anything
            if current is None:
                self._on_planning_failure(active, error, pose, now)
            return
        if search.context is not context and context.blocks(route):
            self._planned_on = None
            return
        if current is not None:
            costmap = avoiding(context, active.stuck_at, active.edges).costmap
            new_cost = route.cost(costmap, route.locate(pose.xy))
            current_cost = current.cost(costmap, current.locate(pose.xy))
            if new_cost > BETTER_ROUTE_COST_RATIO * current_cost - 2 * costmap.resolution:
                return
        if active.has_had_route:
            self.status = replace(self.status, replans=self.status.replans + 1)
        active.has_had_route = True
        self._checked_on = context
        self._publish(route, GoalState.FOLLOWING, "Following the plan.")

    def _on_planning_failure(
        self, active: _ActiveGoal, error: Exception, pose: Transform, now: float
    ) -> None:
        """A way that was open a moment ago may open again; any other failure is final."""
        if not (active.has_had_route and isinstance(error, NoPath | GoalBlocked | StartBlocked)):
            self._fail(error)
            return
        if now > active.waits_until:
            if not self._begin_recovery(active, pose):
                self._fail(NoPath(_NO_WAY_ROUND_EDGE) if active.edges else error)
                return
            if active.recoveries > 1:
                self._clear_obstacles()
            active.waits_until = now + BLOCKED_WAY_TIMEOUT
        self._publish(None, GoalState.RECOVERING, "No way is open. Waiting for one.")

    def _go_round_edge(self, active: _ActiveGoal, pose: Transform) -> None:
        foot = complex(self._gait_status.edge_x, self._gait_status.edge_y)
        if self.context is None or len(active.edges) == MAX_FELT_PLACES:
            reason = (
                f"The ground at ({foot.real:.2f}, {foot.imag:.2f}) is missing or too steep, and "
                f"{MAX_FELT_PLACES} tries have found no way round; add it to the map."
            )
            self._end(GoalState.FAILED, reason, GoalError.STUCK)
            return
        active.edges.append(beyond_edge(pose, foot))
        self.status = replace(self.status, recoveries=self.status.recoveries + 1)
        self.plan_again(self._gait_status.reason)

    def _back_off(self, active: _ActiveGoal, route: Route, pose: Transform) -> None:
        """Feeling along something long takes many tries, so those in new places do not count."""
        is_new = all(abs(place - pose.xy) > NEW_OBSTACLE_DISTANCE for place in active.stood_at)
        if is_new and len(active.stood_at) < MAX_FELT_PLACES:
            active.recoveries = 0
        active.stood_at.append(pose.xy)
        if self.context is None or not self._begin_recovery(active, pose):
            reason = (
                f"The robot is stuck at ({pose.xy.real:.2f}, {pose.xy.imag:.2f}) after "
                f"{RECOVERIES} tries; clear the way, or add what holds it to the map."
            )
            self._end(GoalState.FAILED, reason, GoalError.STUCK)
            return
        way_back, obstacle = back_off(self.context, route, pose)
        active.stuck_at.append(obstacle)
        self._drop_route(GoalState.RECOVERING, "The robot is stuck. Backing off.", way_back)

    def _begin_recovery(self, active: _ActiveGoal, pose: Transform) -> bool:
        """Count one more recovery; false if this place has had all of its tries."""
        distance = abs(active.goal.point - pose.xy)
        if distance < active.distance_at_first_recovery - NEW_FAILURE_DISTANCE:
            active.recoveries = 0
            active.distance_at_first_recovery = distance
        if active.recoveries == RECOVERIES:
            return False
        active.recoveries += 1
        self.status = replace(self.status, recoveries=self.status.recoveries + 1)
        return True

    def _stop(self, reason: str, cause: StopCause) -> None:
        self.status = replace(self.status, stop_cause=cause)
        self._end(GoalState.FAILED, f"{reason} Send the goal again to go on.", GoalError.STOPPED)

    def _fail(self, error: Exception) -> None:
        if isinstance(error, FirewalkerError):
            reason = str(error)
        else:
            reason = f"The planner {self._options.planner} crashed: {error!r}."
        self._end(GoalState.FAILED, reason, type(error).__name__)

    def _end(self, state: GoalState, reason: str, error: str = "") -> None:
        self._active = None
        self.status = replace(self.status, error=str(error))
        self._drop_route(state, reason)

    def _drop_route(self, state: GoalState, reason: str, instead: Route | None = None) -> None:
        if self._search:
            self._search.cancel.set()
        self._search = None
        self._progress = Progress(0.0)
        self._publish(instead, state, reason)

    def _publish(self, route: Route | None, state: GoalState, reason: str) -> None:
        if route is not None or self.plan.route is not None:
            self.plan = Plan(max(self.stamp, self.plan.stamp + 1), route)
        self.status = replace(self.status, state=state, reason=reason, plan=self.plan.stamp)


def _is_yet_to_grow(context: PlanningContext, goal: Goal) -> bool:
    return context.grows and not has_room_for(context.costmap, goal.point)


def _arrival_reason(pose_error: float) -> str:
    """`pose_error` is in metres, and 0 for a pose that states none."""
    if not pose_error:
        return "Arrived."
    return f"Arrived, by a pose that is good to {math.ceil(100 * pose_error)} cm."
