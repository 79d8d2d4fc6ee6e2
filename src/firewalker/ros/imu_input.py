"""Where IMU messages enter. Nothing downstream sees a frame, a unit or an unset quaternion."""

import math
import time
from typing import Any

from firewalker.decoding import has_rotation, read_rotation, to_nanoseconds
from firewalker.errors import BadInput, FirewalkerError, FrameError
from firewalker.ros import topics
from firewalker.ros.node import BaseNode
from firewalker.ros.polling import PollingSubscriber
from firewalker.ros.tf import TransformTree
from firewalker.sensors.imu import ImuSample
from firewalker.sensors.imu_conditioner import ImuConditioner
from firewalker.transform import Transform, Vector

QUEUE = 50
"""Messages that can wait; a raw IMU sends hundreds a second, and its filter needs them all."""
USELESS_VARIANCE = 100.0
"""From this variance on, a driver is saying that it has no value, as it does with −1."""
FASTEST_RATE = 40.0
"""Rad/s. A gyro's range ends at about 35, so more than this is in another unit."""
LONGEST_STAMP_STEP = 0.5
"""Seconds between two stamps beyond which their clock is taken to have jumped."""


class ImuInput:
    """Reads the topic `imu`. A message that is refused shows in the node's diagnostics."""

    def __init__(self, node: BaseNode, base_frame: str = "base_link") -> None:
        self.problem = ""
        """Why the latest message was refused; empty if it was not."""
        self._node = node
        self._base_frame = base_frame
        self._messages = PollingSubscriber(node, topics.IMU._replace(depth=QUEUE))
        self._tree = TransformTree(node, moving=False)
        self._conditioner = ImuConditioner()
        self._has_set_orientation = False
        self._stamp = 0.0
        self._arrived = time.monotonic()

    def take(self) -> list[ImuSample]:
        """The samples since the last call, oldest first, in `base_link`, with their own stamps."""
        samples = []
        for message in self._messages.take():
            try:
                samples.append(self._read(message))
                self.problem = ""
            except FirewalkerError as refusal:
                self.problem = str(refusal)
                self._node.report_error(self.problem)
        return samples

    def _read(self, message: Any) -> ImuSample:
        mount = self._mount(message.header.frame_id.lstrip("/"))
        attitude = self._orientation(message)
        rate = _vector(message.angular_velocity, message.angular_velocity_covariance)
        acceleration = _vector(message.linear_acceleration, message.linear_acceleration_covariance)
        if attitude is None and rate is None:
            raise BadInput(
                "The IMU sends neither an orientation nor an angular velocity; mend its driver."
            )
        if rate and math.hypot(*rate) > FASTEST_RATE:
            raise BadInput("The IMU's angular velocity is too large; have its driver send rad/s.")
        if mount:
            attitude = attitude and attitude @ mount.inverse()
            rate = rate and mount.rotate(rate)
            acceleration = acceleration and mount.rotate(acceleration)
        stamp = to_nanoseconds(message.header.stamp) / 1e9
        return self._conditioner.update(stamp, self._step(stamp), attitude, rate, acceleration)

    def _mount(self, frame: str) -> Transform | None:
        """The IMU's rotation in `base_link`; None where it has the robot's own axes."""
        if frame in ("", "base_link", self._base_frame):
            return None
        for _ in self._tree.take():
            pass
        try:
            return Transform(rotation=self._tree.lookup(self._base_frame, frame).rotation)
        except FrameError:
            raise FrameError(
                f"The IMU's messages come in the unknown frame '{frame}'; "
                f"publish its transform from '{self._base_frame}' on tf_static."
            ) from None

    def _orientation(self, message: Any) -> Transform | None:
        """Raw IMUs leave the message's default, (0, 0, 0, 1) with no covariance.

        That is a measurement only from an IMU that has been seen to send another.
        """
        covariance = message.orientation_covariance
        if not (has_rotation(message.orientation) and 0 <= covariance[0] < USELESS_VARIANCE):
            return None
        orientation = read_rotation(message.orientation)
        self._has_set_orientation |= orientation != Transform()
        return orientation if self._has_set_orientation or covariance[0] else None

    def _step(self, stamp: float) -> float:
        """Seconds since the last message: by the stamps, on any clock, or else by its arrival."""
        arrived = time.monotonic()
        step = stamp - self._stamp
        if not 0 < step <= LONGEST_STAMP_STEP:
            step = arrived - self._arrived
        self._stamp = stamp
        self._arrived = arrived
        return step


def _vector(vector: Any, covariance: Any) -> Vector | None:
    if math.isfinite(vector.x + vector.y + vector.z) and 0 <= covariance[0] < USELESS_VARIANCE:
        return vector.x, vector.y, vector.z
    return None
