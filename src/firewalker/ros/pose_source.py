"""Where the robot is on the map: by odometry and our localiser, or by the user's own on tf."""

import time
from typing import Any

from firewalker.decoding import has_rotation, read_pose, read_status
from firewalker.errors import FrameError
from firewalker.localisation.odometry_noise import OdometryError
from firewalker.localisation.pose_estimate import PoseEstimate
from firewalker.localisation.status import LocaliserStatus
from firewalker.navigation.control.interlock import StopReason
from firewalker.navigation.status import Goal, StopCause
from firewalker.ros import topics
from firewalker.ros.node import BaseNode
from firewalker.ros.odom_origin import OdomOrigin
from firewalker.ros.odometry_input import OdometryInput
from firewalker.ros.polling import PollingSubscriber
from firewalker.ros.robot_frames import RobotFrames
from firewalker.ros.tf import HAS_TF, FrameTransform, TransformTree
from firewalker.stack.settings import PoseSettings
from firewalker.transform import Transform

TF_TIMEOUT = 2.0
"""Seconds for which any moving transform between the map and the robot may be silent."""


class PoseSource:
    """Call `update`, then read `pose`. It keeps the last `history` poses for `pose_at`."""

    def __init__(self, node: BaseNode, settings: PoseSettings, history: int = 1) -> None:
        self._node = node
        self._settings = settings
        source = settings.pose_source
        if source == "tf" and not HAS_TF:
            raise FrameError("pose_source is tf, but tf2_msgs is not installed; install it.")
        self._tree = TransformTree(node, moving=source == "tf")
        self.frames = RobotFrames(self._tree, settings.hexapod.robot, settings.robot_base_frame)
        told = Transform() if source == "tf" else Transform.planar(*settings.initial_pose)
        self.estimate = PoseEstimate(told, 2 * history, is_corrected=source == "lidar")
        self.origin: OdomOrigin | None = None
        """Where `odom` was told to lie; None if the pose comes by tf."""
        self.localiser_news: LocaliserStatus | None = None
        """The localiser's status, if one has come in the latest `update`."""
        self._stamp = 0
        self._tf_problem = ""
        self._odometry: OdometryInput | None = None
        self._localiser: PollingSubscriber | None = None
        if source in ("auto", "lidar"):
            self._localiser = PollingSubscriber(node, topics.LOCALISER_STATUS)
        if source != "tf":
            self._odometry = OdometryInput(node, self.frames, settings.robot_base_frame, history)
            link = FrameTransform(settings.global_frame, "odom", told)
            self.origin = OdomOrigin(node, link, "initial_pose" in settings.model_fields_set)
            self.origin.listeners.append(lambda pose, _: self.estimate.tell(pose))
            node.subscribe(topics.INITIAL_POSE, self._on_initial_pose)

    @property
    def pose(self) -> Transform | None:
        """The latest pose of the robot in the map."""
        return self.estimate.pose

    @property
    def pose_to_plan_from(self) -> Transform | None:
        """With no robot at all, the place that the user gave will do."""
        has_robot = self.estimate.odometry or not self._odometry or self._odometry.has_publisher
        if self.origin and self.origin.is_given and not has_robot:
            return self.origin.link.pose
        return self.pose

    @property
    def odom_frame(self) -> str:
        """The name that the odometry gives its own frame."""
        frame = self._odometry.frame if self._odometry else "odom"
        return "odom" if frame == self._settings.global_frame else frame

    @property
    def problem(self) -> str:
        """Why there is no pose, or none to trust; empty if there is one."""
        problem = self._odometry.problem if self._odometry else self._tf_problem
        if problem or self.estimate.has_pose:
            return problem
        return "Waiting for the localiser." if self.estimate.odometry else "Waiting for odometry."

    @property
    def stop_reason(self) -> StopReason | None:
        """`problem`, as a stop condition."""
        if not self.problem:
            return None
        return StopReason(StopCause.NO_POSE, self.problem, awaited=not self.estimate.has_pose)

    @property
    def stamp(self) -> int:
        """Nanoseconds by the robot's clock: the latest pose's, or else the node's."""
        return self._stamp or self._node.get_clock().now().nanoseconds

    def pose_at(self, stamp: int) -> Transform | None:
        """The pose at a recent time in nanoseconds; a stamp of 0 means the latest."""
        return self.estimate.at(stamp / 1e9) if stamp else self.pose

    def update(self, wait_for_localiser: float = 0.0) -> bool:
        """Read what has come; true if that gave a new pose. The wait is in seconds."""
        if self._odometry is None:
            return self._follow_tf()
        self._read_localiser(wait_for_localiser)
        samples = self._odometry.take()
        for sample in samples:
            self._add(sample.stamp, sample.pose, sample.error)
            self.estimate.has_tilt = sample.has_tilt
        return bool(samples) and self.estimate.has_pose

    def read_goal(self, message: Any) -> Goal:
        """A PoseStamped in the map's frame. An all-zero quaternion asks for no heading."""
        pose = self.read_pose(message.header.frame_id, message.pose)
        return Goal(pose.xy, pose.yaw if has_rotation(message.pose.orientation) else None)

    def read_pose(self, frame: str, pose: Any) -> Transform:
        """A Pose in `frame`, in the map; raises `FrameError` if that frame cannot be placed."""
        self.update()
        return self._place(frame.lstrip("/")) @ read_pose(pose.position, pose.orientation)

    def _place(self, frame: str) -> Transform:
        """The pose of a frame on the map. The robot counts as level, or its sway would aim."""
        if frame in ("", self._settings.global_frame):
            return Transform()
        if self._odometry and frame == self.odom_frame:
            return self.estimate.correction
        robot = self.pose
        on_robot = self.frames.find(frame)
        is_fixed_to_robot = self._odometry or frame == self._settings.robot_base_frame
        if robot and on_robot and is_fixed_to_robot:
            return robot.flattened() @ on_robot
        return self._tree.lookup(self._settings.global_frame, frame)

    def _add(self, stamp: int, pose: Transform, error: OdometryError) -> None:
        self._stamp = stamp
        self.estimate.on_odometry(self.stamp / 1e9, pose, error)

    def _read_localiser(self, seconds: float) -> None:
        self.localiser_news = None
        if self._localiser:
            for message in self._localiser.wait(seconds) if seconds else self._localiser.take():
                self.localiser_news = read_status(LocaliserStatus, message)
                self.estimate.on_localiser(self.localiser_news)

    def _follow_tf(self) -> bool:
        news = [self._on_transforms(stamps) for stamps in self._tree.take()]
        if not self.estimate.odometry:
            self._on_transforms({})  # to say what is missing
        return any(news)

    def _on_transforms(self, stamps: dict[str, int]) -> bool:
        """Only the moving frame nearest to the robot makes a pose new; none may fall silent."""
        tree = self._tree
        ancestry = tree.ancestry(self._settings.robot_base_frame)
        if stamps and not any(frame in stamps for frame in ancestry):
            return False
        try:
            pose = tree.lookup(self._settings.global_frame, self._settings.robot_base_frame)
        except FrameError as error:
            self._tf_problem = str(error)
            return False
        moving = [frame for frame in ancestry if frame in tree.arrived]
        for frame in moving:
            if time.monotonic() - tree.arrived[frame] > TF_TIMEOUT:
                self._tf_problem = f"The transform of the frame '{frame}' has stopped coming."
                return False
        self._tf_problem = ""
        if not moving or moving[0] not in stamps:
            return False
        self._add(stamps[moving[0]], pose, OdometryError())
        self.estimate.has_tilt = pose.tilt > 0
        return True

    def _on_initial_pose(self, message: Any) -> None:
        told = self.read_pose(message.header.frame_id, message.pose.pose).flattened()
        odometry = self.estimate.odometry
        in_odom = odometry.latest.flattened() if odometry else Transform()
        if self.origin:
            self.origin.set(told @ in_odom.inverse())
