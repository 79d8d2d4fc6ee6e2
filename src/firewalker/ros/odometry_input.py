"""Where odometry enters. Nothing downstream sees its frames, or a pose flagged as invalid."""

from typing import Any, NamedTuple

from firewalker.decoding import read_odometry, to_nanoseconds
from firewalker.errors import BadInput, FrameError
from firewalker.localisation.odometry_noise import OdometryError
from firewalker.ros import topics
from firewalker.ros.imu_input import ImuInput
from firewalker.ros.node import BaseNode
from firewalker.ros.polling import PollingSubscriber
from firewalker.ros.robot_frames import RobotFrames
from firewalker.sensors.clock_offset import ClockOffset
from firewalker.sensors.pose_history import PoseHistory
from firewalker.transform import Transform

PLANAR_MESSAGES = 5
"""Messages running with no roll or pitch at all, after which the odometry counts as planar."""
ATTITUDES_KEPT = 400
ATTITUDE_TIMEOUT = 0.5
"""Seconds."""


class OdometrySample(NamedTuple):
    """The pose of `base_link` in `odom`."""

    stamp: int
    """Nanoseconds."""
    pose: Transform
    error: OdometryError
    has_tilt: bool
    """Whether its roll and pitch are true."""


class OdometryInput:
    """Reads the topic `odom`."""

    def __init__(self, node: BaseNode, frames: RobotFrames, base_frame: str, depth: int) -> None:
        """With a `depth` over 1, for placing scans, planar odometry takes its tilt from the IMU."""
        self.frame = "odom"
        self.problem = ""
        """Why the latest message was refused; empty if it was not."""
        self._node = node
        self._frames = frames
        self._base_frame = base_frame
        self._messages = PollingSubscriber(node, topics.ODOM._replace(depth=depth))
        self._needs_tilt = depth > 1
        self._planar_messages = 0
        self._imu: ImuInput | None = None
        self._imu_clock = ClockOffset()
        self._attitudes = PoseHistory(ATTITUDES_KEPT)

    @property
    def has_publisher(self) -> bool:
        """Whether any node publishes odometry."""
        return self._messages.has_publisher

    def take(self) -> list[OdometrySample]:
        """The valid samples since the last call, oldest first."""
        samples = []
        for message in self._messages.take():
            try:
                samples.append(self._read(message))
                self.problem = ""
            except BadInput as refusal:
                self.problem = str(refusal)
        if samples and self._needs_tilt and self._planar_messages >= PLANAR_MESSAGES:
            self._read_imu(samples[-1].stamp / 1e9)
            return [self._tilted(sample) for sample in samples]
        return samples

    def _read(self, message: Any) -> OdometrySample:
        pose, error = read_odometry(message)
        if message.child_frame_id != self._base_frame:
            pose = pose @ self._mount(message.child_frame_id).inverse()

        self.frame = message.header.frame_id.lstrip("/") or self.frame
        orientation = message.pose.pose.orientation
        is_planar = orientation.x == 0 and orientation.y == 0
        self._planar_messages = self._planar_messages + 1 if is_planar else 0
        return OdometrySample(to_nanoseconds(message.header.stamp), pose, error, not is_planar)

    def _mount(self, frame: str) -> Transform:
        mount = self._frames.find(frame)
        if mount is None:
            raise FrameError(
                f"The odometry is of the unknown frame '{frame}'; publish its transform from "
                f"'{self._base_frame}' on tf_static, or name it as robot_base_frame."
            )
        return mount

    def _read_imu(self, now: float) -> None:
        self._imu = self._imu or ImuInput(self._node, self._base_frame)
        samples = self._imu.take()
        if samples:
            offset = self._imu_clock.offset(samples[-1].time, now)
            for sample in samples:
                if sample.attitude:
                    self._attitudes.add(sample.time + offset, sample.attitude)

    def _tilted(self, sample: OdometrySample) -> OdometrySample:
        time = sample.stamp / 1e9
        if not self._attitudes or time - self._attitudes.latest_time > ATTITUDE_TIMEOUT:
            return sample
        attitude = self._attitudes.at(time)
        turn = Transform.planar(0, 0, sample.pose.yaw - attitude.yaw)
        pose = Transform(sample.pose.position, (turn @ attitude).rotation)
        return sample._replace(pose=pose, has_tilt=True)
