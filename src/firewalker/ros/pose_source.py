"""Where the robot is on the map, from odometry or from a localiser's transforms."""

import math
import time
from collections import deque
from typing import Any

from firewalker.decoding import has_rotation, read_pose, read_rotation, to_nanoseconds
from firewalker.errors import BadInput, FrameError
from firewalker.hexapod.robot import Lidar
from firewalker.navigation.control.interlock import StopReason
from firewalker.navigation.status import Goal, StopCause
from firewalker.ros import topics
from firewalker.ros.node import BaseNode
from firewalker.ros.polling import PollingSubscriber
from firewalker.ros.tf import HAS_TF, FrameTransform, TransformTree, read_link, transform_message
from firewalker.stack.settings import PoseSettings
from firewalker.transform import Transform

LOCALISER_TIMEOUT = 2.0
"""Seconds for which any moving link between the map and the robot may be silent."""


class PoseSource:
    """Call `update`, then read `pose`. It keeps the last `history` poses for `pose_at`.

    Each node that has one latches what `initialpose` last said on `odom_origin`, and the latest
    wins. So a restarted node learns it from any other.
    """

    def __init__(self, node: BaseNode, settings: PoseSettings, history: int = 1) -> None:
        self._node, self._settings = node, settings
        self._by_tf = settings.pose_source == "tf"
        self._tree = TransformTree(node, moving=self._by_tf)
        self._poses: deque[tuple[int, Transform]] = deque(maxlen=2 * history)
        self.origin = FrameTransform(
            settings.global_frame, "odom", Transform.planar(*settings.initial_pose)
        )
        """Where `odom` lies, unless the pose comes by tf."""
        self.problem = "Waiting for odometry."
        """Why there is no pose, or none to trust."""
        self._placed = "initial_pose" in settings.model_fields_set
        self._placement = 0
        if self._by_tf:
            if not HAS_TF:
                raise FrameError("pose_source is tf, but tf2_msgs is not installed; install it.")
            return
        self._odometry = PollingSubscriber(node, topics.ODOM._replace(depth=history))
        self._origins = node.advertise(topics.ODOM_ORIGIN)
        node.subscribe(topics.ODOM_ORIGIN, self._on_origin)
        node.subscribe(topics.INITIAL_POSE, self._on_initial_pose)

    @property
    def pose(self) -> Transform | None:
        """The latest pose of the robot in the map."""
        return self._on_map(self._poses[-1][1]) if self._poses else None

    @property
    def pose_to_plan_from(self) -> Transform | None:
        """With no robot at all, the place that the user gave will do."""
        alone = self._placed and not (self._by_tf or self._poses or self._odometry.has_publisher)
        return self.origin.pose if alone else self.pose

    @property
    def stop_reason(self) -> StopReason | None:
        if not self.problem:
            return None
        return StopReason(StopCause.NO_POSE, self.problem, awaited=not self._poses)

    @property
    def stamp(self) -> int:
        """Nanoseconds by the robot's clock: the latest pose's, or else the node's."""
        return (self._poses and self._poses[-1][0]) or self._node.get_clock().now().nanoseconds

    def pose_at(self, stamp: int) -> Transform | None:
        """The pose nearest in time; a stamp of 0 means the latest."""
        if not (stamp and self._poses):
            return self.pose
        return self._on_map(min(reversed(self._poses), key=lambda at: abs(at[0] - stamp))[1])

    def update(self) -> bool:
        """Read what has come; true if that gave a new pose."""
        fresh = False
        for news in self._tree.take():
            fresh |= self._follow_tf(news)
        if not self._by_tf:
            for message in self._odometry.take():
                fresh |= self._follow_odometry(message)
        elif not self._poses:
            self._follow_tf({})
        return fresh

    def read_goal(self, message: Any) -> Goal:
        """A PoseStamped in the map's frame. An all-zero quaternion asks for no heading."""
        pose = self.read_pose(message.header.frame_id, message.pose)
        return Goal(pose.xy, pose.yaw if has_rotation(message.pose.orientation) else None)

    def read_pose(self, frame: str, pose: Any) -> Transform:
        """A Pose in `frame`, in the map; raises `FrameError` if that frame cannot be placed."""
        self.update()
        settings, frame = self._settings, frame.lstrip("/")
        if frame in ("", settings.global_frame):
            placed = Transform()
        elif not self._by_tf and frame == self.origin.child:
            placed = self.origin.pose
        elif frame == settings.robot_base_frame and (robot := self.pose):
            placed = robot.flattened()
        else:
            placed = self._tree.lookup(settings.global_frame, frame)
        return placed @ read_pose(pose.position, pose.orientation)

    def attitude(self, message: Any) -> Transform:
        """The robot's rotation by an Imu message, whose frame must be the robot's or in tf."""
        frame, felt = message.header.frame_id.lstrip("/"), read_rotation(message.orientation)
        base = self._settings.robot_base_frame
        return felt if frame in ("", base, "base_link") else felt @ self._tree.lookup(frame, base)

    def mount(self, frame: str, lidar: Lidar | None) -> Transform:
        """Where a scan's frame lies on the robot: by tf, or else by the robot's file."""
        try:
            return self._tree.lookup(self._settings.robot_base_frame, frame.lstrip("/"))
        except FrameError:
            if lidar and lidar.frame == frame.lstrip("/"):
                return lidar.mount
            raise FrameError(
                f"Scans come in the unknown frame '{frame}'; publish its transform, "
                "or name it as 'lidar.frame' in the robot's file."
            ) from None

    def _on_map(self, pose: Transform) -> Transform:
        return pose if self._by_tf else self.origin.pose @ pose

    def _follow_odometry(self, message: Any) -> bool:
        pose, frame = message.pose.pose, message.header.frame_id.lstrip("/")
        if math.isnan(pose.orientation.z + pose.orientation.w):
            raise BadInput("Odometry came with a heading of NaN; mend the node that publishes it.")
        stamp = to_nanoseconds(message.header.stamp)
        self._poses.append((stamp, read_pose(pose.position, pose.orientation)))
        if frame and frame not in (self.origin.child, self.origin.parent):
            self.origin = self.origin._replace(child=frame)
        self.problem = ""
        return True

    def _follow_tf(self, news: dict[str, int]) -> bool:
        """Only the moving link nearest to the robot makes a pose new; the others must not lapse."""
        tree, base = self._tree, self._settings.robot_base_frame
        if news and not any(frame in news for frame in tree.ancestry(base)):
            return False
        try:
            pose = tree.lookup(self._settings.global_frame, base)
        except FrameError as error:
            self.problem = str(error)
            return False
        moving = [frame for frame in tree.ancestry(base) if frame in tree.arrived]
        for frame in moving:
            if time.monotonic() - tree.arrived[frame] > LOCALISER_TIMEOUT:
                self.problem = f"The transform of the frame '{frame}' has stopped coming."
                return False
        self.problem = ""
        if not moving or moving[0] not in news:
            return False
        self._poses.append((news[moving[0]], pose))
        return True

    def _on_initial_pose(self, message: Any) -> None:
        wanted = self.read_pose(message.header.frame_id, message.pose.pose).flattened()
        odometry = self._poses[-1][1].flattened() if self._poses else Transform()
        self._adopt(wanted @ odometry.inverse(), self._placement + 1)

    def _on_origin(self, message: Any) -> None:
        placement = to_nanoseconds(message.header.stamp)
        if placement > self._placement:
            self._adopt(read_link(message).pose, placement)

    def _adopt(self, pose: Transform, placement: int) -> None:
        """Placements are counted in the stamp, since hosts' clocks cannot be compared."""
        self.origin, self._placement = self.origin._replace(pose=pose), placement
        self._placed = True
        self._origins.publish(transform_message(self.origin, placement))
