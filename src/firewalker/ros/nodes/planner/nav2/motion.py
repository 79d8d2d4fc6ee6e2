"""Nav2's actions that move the robot. Each is a patrol, which any later goal aborts."""

import cmath
import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from nav2_msgs.action import (
    BackUp,
    DriveOnHeading,
    FollowWaypoints,
    NavigateThroughPoses,
    NavigateToPose,
    Spin,
)
from nav2_msgs.msg import MissedWaypoint
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.duration import Duration
from rclpy.task import Future

from firewalker.errors import BadInput, FirewalkerError
from firewalker.navigation.patrol import Patrol, Waypoint
from firewalker.navigation.route import Route
from firewalker.navigation.status import Goal, NavStatus
from firewalker.ros.messages.encoding import header, pose_message
from firewalker.ros.node import Node
from firewalker.ros.nodes.planner.nav2.base import Navigation, abort, error_code
from firewalker.stack.settings import PlannerSettings
from firewalker.transform import Transform, wrapped

MAX_TURN = 2.5
"""Radians from one goal of a spin to the next: under half a turn, or it would go the short way."""
MAX_SPIN = 100.0
"""Radians."""
MAX_STRAIGHT = 100.0
"""Metres."""
TIME_IS_UP = "The time allowance has run out."


class MotionActions:
    """Serves them on `node`."""

    def __init__(self, node: Node[PlannerSettings], navigation: Navigation) -> None:
        self._node = node
        self._navigation = navigation
        self._updates: list[Future] = []
        navigation.update_callbacks.append(self._on_update)
        for kind, name, execute in (
            (NavigateToPose, "navigate_to_pose", self._navigate),
            (NavigateThroughPoses, "navigate_through_poses", self._navigate),
            (FollowWaypoints, "follow_waypoints", self._follow_waypoints),
            (Spin, "spin", self._spin),
            (BackUp, "backup", self._walk_straight),
            (DriveOnHeading, "drive_on_heading", self._walk_straight),
        ):
            ActionServer(
                node,
                kind,
                name,
                partial(_execute, execute, kind),
                callback_group=ReentrantCallbackGroup(),
                cancel_callback=self._cancel,
            )

    def _on_update(self) -> None:
        updates = self._updates
        self._updates = []
        for update in updates:
            update.set_result(True)

    async def _next_update(self) -> None:
        update = Future(executor=self._node.executor)
        self._updates.append(update)
        await update

    def _cancel(self, _: Any) -> Any:
        self._navigation.wake()
        return CancelResponse.ACCEPT

    async def _run(
        self, handle: Any, patrol: Patrol, feedback: Callable[[int], Any], allowance: int = 0
    ) -> int:
        """The nanoseconds that the patrol took. `feedback` gets those so far; 0 allows any."""
        navigation = self._navigation
        began = navigation.pose_source.stamp
        while True:
            elapsed = max(navigation.pose_source.stamp - began, 0)
            patrol.on_status(navigation.navigator.status)
            if patrol.is_done:
                return elapsed
            if handle.is_cancel_requested or 0 < allowance < elapsed:
                patrol.end("It was cancelled." if handle.is_cancel_requested else TIME_IS_UP)
                navigation.cancel()
                return elapsed
            goal = patrol.take_goal()
            if goal:
                navigation.set_goal(goal)
            else:
                handle.publish_feedback(feedback(elapsed))
                await self._next_update()

    def _waypoints(self, poses: Sequence[Any]) -> list[Waypoint]:
        return [Waypoint(self._navigation.pose_source.read_goal(pose)) for pose in poses]

    async def _navigate(self, handle: Any, kind: Any) -> Any:
        request = handle.request
        waypoints = self._waypoints([request.pose] if kind is NavigateToPose else request.poses)
        on_the_way = [Waypoint(Goal(each.goal.point)) for each in waypoints[:-1]]
        patrol = Patrol(on_the_way + waypoints[-1:], needs_all=True)
        points = [each.goal.point for each in waypoints]
        longest = 0.0

        def feedback(elapsed: int) -> Any:
            nonlocal longest
            status = self._navigation.navigator.status
            remaining = status.remaining + Route(points[patrol.number :], 0).length
            longest = max(longest, remaining)
            message = self._progress(kind, status, elapsed, remaining, longest - remaining)
            if kind is NavigateThroughPoses:
                message.number_of_poses_remaining = min(len(points) - patrol.number, 2**15 - 1)
            return message

        await self._run(handle, patrol, feedback)
        return _end(handle, kind.Result(), patrol, _last_code(patrol))

    def _progress(
        self, kind: Any, status: NavStatus, elapsed: int, remaining: float, walked: float
    ) -> Any:
        feedback = kind.Feedback(
            navigation_time=Duration(nanoseconds=elapsed).to_msg(),
            number_of_recoveries=status.recoveries,
            distance_remaining=float(remaining),
        )
        if walked > 0.2:
            left = round(elapsed * remaining / walked)
            feedback.estimated_time_remaining = Duration(nanoseconds=left).to_msg()
        pose = self._navigation.navigator.pose
        if pose:
            head = header(self._node.settings.global_frame, self._navigation.pose_source.stamp)
            feedback.current_pose = pose_message(pose, head)
        return feedback

    async def _follow_waypoints(self, handle: Any, kind: Any) -> Any:
        request = handle.request
        patrol = Patrol(
            self._waypoints(request.poses), request.number_of_loops + 1, request.goal_index
        )
        await self._run(handle, patrol, lambda _: kind.Feedback(current_waypoint=patrol.number))
        missed = [
            MissedWaypoint(
                index=visit.number,
                goal=request.poses[visit.number],
                error_code=error_code(visit.status.error),
            )
            for visit in patrol.visits
            if not visit.has_arrived
        ]
        return _end(handle, kind.Result(missed_waypoints=missed), patrol, kind.Result.UNKNOWN)

    async def _spin(self, handle: Any, kind: Any) -> Any:
        start = self._pose()
        angle = handle.request.target_yaw
        if not abs(angle) <= MAX_SPIN:
            raise BadInput(f"target_yaw must lie within ±{MAX_SPIN:g} rad.")
        steps = max(math.ceil(abs(angle) / MAX_TURN), 1)
        headings = [start.yaw + angle * step / steps for step in range(steps + 1)]
        goals = [Goal(start.xy, wrapped(heading)) for heading in headings[1:]]

        def feedback(patrol: Patrol) -> Any:
            last = headings[patrol.number]
            turned = last - start.yaw + wrapped(self._pose(start).yaw - last)
            return kind.Feedback(angular_distance_traveled=float(turned))

        return await self._manoeuvre(handle, kind, goals, feedback)

    async def _walk_straight(self, handle: Any, kind: Any) -> Any:
        start = self._pose()
        target = handle.request.target
        if target.y or target.z or not abs(target.x) <= MAX_STRAIGHT:
            reason = f"The target must lie on the robot's x axis, within {MAX_STRAIGHT:g} m."
            return abort(handle, kind.Result(), kind.Result.INVALID_INPUT, reason)
        distance = -abs(target.x) if kind is BackUp else target.x
        line = Route([start.xy, start.xy + cmath.rect(distance, start.yaw)], start.yaw)
        context = self._navigation.navigator.context
        if context and context.blocks(line):
            return abort(handle, kind.Result(), kind.Result.COLLISION_AHEAD, "The way is blocked.")

        def feedback(_: Patrol) -> Any:
            return kind.Feedback(distance_traveled=abs(self._pose(start).xy - start.xy))

        return await self._manoeuvre(handle, kind, [Goal(line.goal, start.yaw)], feedback)

    async def _manoeuvre(
        self, handle: Any, kind: Any, goals: list[Goal], feedback: Callable[[Patrol], Any]
    ) -> Any:
        patrol = Patrol([Waypoint(goal) for goal in goals], needs_all=True)
        allowance = Duration.from_msg(handle.request.time_allowance).nanoseconds
        elapsed = await self._run(handle, patrol, lambda _: feedback(patrol), allowance)
        result = kind.Result(total_elapsed_time=Duration(nanoseconds=elapsed).to_msg())
        code = kind.Result.TIMEOUT if 0 < allowance < elapsed else kind.Result.UNKNOWN
        return _end(handle, result, patrol, code)

    def _pose(self, otherwise: Transform | None = None) -> Transform:
        pose = self._navigation.navigator.pose or otherwise
        if pose is None:
            raise BadInput(self._navigation.pose_source.problem)
        return pose


async def _execute(action: Callable[[Any, Any], Any], kind: Any, handle: Any) -> Any:
    """A request that cannot be read is aborted, and leaves the robot as it is."""
    try:
        return await action(handle, kind)
    except FirewalkerError as error:
        code = getattr(kind.Result, "UNKNOWN", error_code(type(error).__name__))
        return abort(handle, kind.Result(), code, str(error))


def _last_code(patrol: Patrol) -> int:
    return error_code(patrol.visits[-1].status.error) if patrol.visits else 0


def _end(handle: Any, result: Any, patrol: Patrol, failure_code: int) -> Any:
    if not patrol.interruption:
        handle.succeed()
    elif handle.is_cancel_requested:
        handle.canceled()
    else:
        abort(handle, result, failure_code, patrol.interruption)
    return result
