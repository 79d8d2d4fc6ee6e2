"""Nav2's actions that plan a path without moving the robot."""

import time
from functools import partial
from itertools import pairwise
from threading import Event
from typing import Any

import numpy as np
from nav2_msgs.action import ComputePathThroughPoses, ComputePathToPose
from nav_msgs.msg import Path
from rclpy.action import ActionServer, CancelResponse
from rclpy.callback_groups import ReentrantCallbackGroup
from rclpy.duration import Duration

from firewalker.errors import BadInput, Cancelled, FirewalkerError
from firewalker.navigation.route import Route
from firewalker.ros.messages.encoding import header, pose_message
from firewalker.ros.node import Node
from firewalker.ros.nodes.planner.nav2.base import INVALID_PLANNER, Navigation, abort, error_code
from firewalker.stack.settings import PlannerSettings
from firewalker.transform import Transform

DEFAULT_PLANNER_IDS = ("", "GridBased")
POSE_SPACING = 0.05
"""Metres at most. Nav2's controllers look ahead by poses, and expect one for each cell."""
THROUGH_POSES_CODES = 100
"""ComputePathThroughPoses has the same error codes as ComputePathToPose, higher by this."""
NO_POSES = 309


class PathActions:
    """Serves them on `node`."""

    def __init__(self, node: Node[PlannerSettings], navigation: Navigation) -> None:
        self._node = node
        self._navigation = navigation
        self._searches: dict[bytes, Event] = {}
        for kind, name in (
            (ComputePathToPose, "compute_path_to_pose"),
            (ComputePathThroughPoses, "compute_path_through_poses"),
        ):
            ActionServer(
                node,
                kind,
                name,
                partial(self._compute_path, kind),
                callback_group=ReentrantCallbackGroup(),
                cancel_callback=self._cancel,
            )

    def _cancel(self, handle: Any) -> Any:
        self._searches.get(bytes(handle.goal_id.uuid), Event()).set()
        return CancelResponse.ACCEPT

    async def _compute_path(self, kind: Any, handle: Any) -> Any:
        began = time.monotonic()
        request = handle.request
        result = kind.Result()
        is_single = kind is ComputePathToPose
        goals = [request.goal] if is_single else request.goals
        code_offset = 0 if is_single else THROUGH_POSES_CODES
        if not goals:
            return abort(handle, result, NO_POSES, "No poses were given.")
        options = self._node.settings
        try:
            if request.planner_id not in DEFAULT_PLANNER_IDS:
                options = options.replace(planner=request.planner_id)
        except BadInput as error:
            return abort(handle, result, INVALID_PLANNER + code_offset, str(error))

        key = bytes(handle.goal_id.uuid)
        cancel = Event()
        self._searches[key] = cancel
        legs = pairwise([request.start if request.use_start else None, *goals])
        try:
            routes = [await self._navigation.find_route(*leg, options, cancel) for leg in legs]
        except FirewalkerError as error:
            if isinstance(error, Cancelled) and handle.is_cancel_requested:
                handle.canceled()
                return result
            return abort(handle, result, error_code(type(error).__name__) + code_offset, str(error))
        finally:
            del self._searches[key]
        route = Route(np.concatenate([each.points for each in routes]), routes[-1].heading)
        head = header(options.global_frame, self._navigation.pose_source.stamp)
        result.path = _dense_path(route, head)
        result.planning_time = Duration(seconds=time.monotonic() - began).to_msg()
        handle.succeed()
        return result


def _dense_path(route: Route, head: Any) -> Path:
    """Every corner is kept. Each pose faces along the path, and the last has the goal's heading."""
    poses = []
    for start, end in pairwise(route.points.tolist()):
        steps = int(np.ceil(abs(end - start) / POSE_SPACING - 1e-9))
        yaw = float(np.angle(end - start))
        points = np.linspace(start, end, steps, endpoint=False).tolist()
        poses += [Transform.planar(point.real, point.imag, yaw) for point in points]
    poses.append(Transform.planar(route.goal.real, route.goal.imag, route.heading))
    return Path(header=head, poses=[pose_message(pose, head) for pose in poses])
