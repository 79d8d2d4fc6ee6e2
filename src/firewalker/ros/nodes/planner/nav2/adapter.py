"""Answers every call of Nav2's Python commander, which would otherwise wait for ever."""

import array
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from threading import Event, Thread
from typing import Any

import numpy as np
import rclpy.node
from lifecycle_msgs.msg import State
from lifecycle_msgs.srv import GetState
from nav2_msgs import action, srv
from rclpy.action import ActionServer, GoalResponse
from rclpy.executors import SingleThreadedExecutor

from firewalker.grid.levels import MARGIN, MAX_GRADED, OBSTACLE
from firewalker.ros.messages.encoding import header, write_pose
from firewalker.ros.node import Node
from firewalker.ros.nodes.planner.nav2.base import Navigation
from firewalker.ros.nodes.planner.nav2.motion import MotionActions
from firewalker.ros.nodes.planner.nav2.paths import PathActions
from firewalker.stack.settings import PlannerSettings
from firewalker.transform import Transform

REFUSED = {
    "follow_gps_waypoints": ("FollowGPSWaypoints", "use 'firewalker goal --waypoints FILE'"),
    "follow_path": ("FollowPath", "send its corners to navigate_through_poses"),
    "smooth_path": ("SmoothPath", "set the planner's parameter 'motion' to smooth"),
    "assisted_teleop": ("AssistedTeleop", "cmd_vel always passes the collision monitor"),
    "dock_robot": ("DockRobot", "the robot has no dock"),
    "undock_robot": ("UndockRobot", "the robot has no dock"),
}
"""Each action's type, and what to do instead."""
CLEARING = {
    "global_costmap/clear_entirely_global_costmap": "ClearEntireCostmap",
    "local_costmap/clear_entirely_local_costmap": "ClearEntireCostmap",
    "local_costmap/clear_costmap_except_region": "ClearCostmapExceptRegion",
    "local_costmap/clear_costmap_around_robot": "ClearCostmapAroundRobot",
    "local_costmap/clear_costmap_around_pose": "ClearCostmapAroundPose",
}

_RAW_COST = np.full(256, 255, np.uint8)
"""Nav2's cost from 0 to 255, indexed by a level; −1 reads the last entry."""
_RAW_COST[0] = 0
_RAW_COST[1:MARGIN] = np.linspace(1, 252, MAX_GRADED).round()
_RAW_COST[MARGIN] = 253
_RAW_COST[OBSTACLE] = 254


@contextmanager
def serve_nav2(node: Node[PlannerSettings], navigation: Navigation) -> Iterator[None]:
    """Serve on `node` what moves or plans.

    The rest goes on a node with a thread of its own, as each service slows an executor.
    """
    MotionActions(node, navigation)
    PathActions(node, navigation)
    node.add_trigger("lifecycle_manager_navigation/is_active", lambda: "active")
    extras = _Extras(node, navigation)
    executor = SingleThreadedExecutor()
    executor.add_node(extras)
    closing = Event()

    def spin() -> None:
        while not closing.is_set() and rclpy.ok():
            executor.spin_once(5.0)

    thread = Thread(target=spin, daemon=True)
    thread.start()
    try:
        yield
    finally:
        closing.set()
        executor.wake()
        thread.join()
        extras.destroy_node()


class _Extras(rclpy.node.Node):
    """The costmap's services, and the refusals. A type that this Nav2 lacks is left out."""

    def __init__(self, planner: Node[PlannerSettings], navigation: Navigation) -> None:
        super().__init__(
            f"_{planner.get_name()}_nav2",
            namespace=planner.get_namespace(),
            use_global_arguments=False,
            start_parameter_services=False,
        )
        self._planner = planner
        self._navigation = navigation
        self.create_service(GetState, "bt_navigator/get_state", _answer_active)
        self.create_service(srv.LoadMap, "map_server/load_map", self._refuse_map)
        for name in ("global_costmap", "local_costmap"):
            self.create_service(srv.GetCostmap, f"{name}/get_costmap", self._get_costmap)
        for name, kind in CLEARING.items():
            if hasattr(srv, kind):
                self.create_service(getattr(srv, kind), name, self._clear)
        for name, (kind, advice) in REFUSED.items():
            if hasattr(action, kind):
                refuse = partial(self._refuse, f"{name} is not served; {advice}.")
                ActionServer(
                    self, getattr(action, kind), name, lambda _: None, goal_callback=refuse
                )

    def _refuse(self, reason: str, _: Any) -> Any:
        self._planner.report_error(reason)
        return GoalResponse.REJECT

    def _refuse_map(self, _: Any, response: Any) -> Any:
        self._planner.report_error("load_map is not served; start the stack on the new map.")
        response.result = response.RESULT_UNDEFINED_FAILURE
        return response

    def _clear(self, _: Any, response: Any) -> Any:
        self._navigation.clear_obstacles()
        return response

    def _get_costmap(self, _: Any, response: Any) -> Any:
        context = self._navigation.navigator.context
        if context is None:
            return response
        costmap = context.costmap
        message = response.map
        stamp = self._navigation.pose_source.stamp
        message.header = header(self._planner.settings.global_frame, stamp)
        metadata = message.metadata
        metadata.update_time = message.header.stamp
        metadata.layer = "master"
        metadata.resolution = float(costmap.resolution)
        metadata.size_y, metadata.size_x = costmap.shape
        origin = metadata.origin
        write_pose(origin.position, origin.orientation, Transform.planar(*costmap.origin))
        message.data = array.array("B", _RAW_COST[costmap.levels].tobytes())
        return response


def _answer_active(_: Any, response: Any) -> Any:
    response.current_state = State(id=State.PRIMARY_STATE_ACTIVE, label="active")
    return response
