"""Publishes a body's readings, with the transforms and the description that RViz needs."""

import array
import math
import time
from typing import Any

from std_msgs.msg import String

from firewalker.bodies.base import Battery, Readings
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.robot import JOINTS
from firewalker.hexapod.urdf import joint_name, segments, urdf_tree
from firewalker.localisation.leg_odometry import PoseStdDev
from firewalker.markup import to_text
from firewalker.ros import topics
from firewalker.ros.messages.encoding import (
    cloud_message,
    header,
    scan_message,
    to_time,
    write_pose,
    write_vector,
)
from firewalker.ros.node import BaseNode
from firewalker.ros.tf import HAS_TF, TF, TF_STATIC, Broadcaster, FrameTransform
from firewalker.sensors.imu import ImuSample

LEG_FRAMES_PERIOD = 0.04
"""Seconds on the wall clock between the legs' transforms, which only people look at."""
BATTERY_PERIOD = 1.0
"""Seconds between messages on `battery_state`."""
UNKNOWN = 1e3
"""The variance of what the legs cannot tell."""


def write_odometry(message: Any, readings: Readings) -> None:
    """Fill in the pose and the twist of an Odometry message."""
    write_pose(message.pose.pose.position, message.pose.pose.orientation, readings.pose)
    write_vector(message.twist.twist.linear, readings.linear)
    write_vector(message.twist.twist.angular, readings.angular)


class SensorPublisher:
    """Messages are made once and filled in again, which is several times faster."""

    def __init__(
        self, node: BaseNode, hexapod: Hexapod, simulated_time: bool, joints: bool = True
    ) -> None:
        """Without `joints`, the robot's own drivers publish its description and its legs."""
        self._node = node
        self._robot = hexapod.robot
        self._clock = node.advertise(topics.CLOCK) if simulated_time else None
        self._odom, self._imu, self._scan = map(
            node.advertise, (topics.ODOM, topics.IMU, topics.SCAN)
        )
        self._depth: Any = None
        self._joints = node.advertise(topics.JOINT_STATES) if joints else None
        self._battery = node.advertise(topics.BATTERY)
        self._battery_sent_at = -math.inf
        self._contacts = node.advertise(topics.FOOT_CONTACTS)
        self._tick = topics.CLOCK.type()
        self._odometry = topics.ODOM.type(header=header("odom", 0), child_frame_id="base_link")
        self._inertial = topics.IMU.type(header=header("base_link", 0))
        self._state = topics.JOINT_STATES.type(name=[joint_name(name) for name in JOINTS])
        self.stamp = 0
        """Nanoseconds, of the latest readings."""
        if joints:
            description = String(data=to_text(urdf_tree(self._robot)))
            node.advertise(topics.ROBOT_DESCRIPTION).publish(description)

        self._segments = segments(self._robot)[1:]
        self._legs_sent_at = 0.0
        self._tf = Broadcaster(node, TF) if HAS_TF else None
        if HAS_TF and joints:
            fixed = (each for each in self._segments if each.axis is None)
            Broadcaster(node, TF_STATIC).send(
                (FrameTransform(s.parent, s.name, s.pose()) for s in fixed), 0
            )

    def publish(self, readings: Readings) -> None:
        """The clock comes after all that the gait controller reads at each tick."""
        now = round(readings.time * 1e6) * 1000
        if self._clock is None:
            now = self._node.get_clock().now().nanoseconds
        self.stamp = now
        stamp = to_time(now)
        odometry = self._odometry
        odometry.header.stamp = self._inertial.header.stamp = self._state.header.stamp = stamp

        write_odometry(odometry, readings)
        if readings.std_dev:
            self._write_covariances(readings.std_dev)
        self._odom.publish(odometry)

        if readings.imu:
            self._publish_imu(readings.imu)
        if readings.contacts is not None:
            pressed = array.array("B", readings.contacts.tobytes())
            self._contacts.publish(topics.FOOT_CONTACTS.type(data=pressed))
        if readings.battery and readings.time - self._battery_sent_at >= BATTERY_PERIOD:
            self._battery_sent_at = readings.time
            self._publish_battery(readings.battery)
        if readings.scan and self._robot.lidar:
            head = self._header(self._robot.lidar.frame, readings.time - readings.scan.time)
            self._scan.publish(scan_message(readings.scan, head))
        if readings.depth and self._robot.depth:
            self._depth = self._depth or self._node.advertise(topics.DEPTH)
            head = self._header(self._robot.depth.frame, readings.time - readings.depth.time)
            self._depth.publish(cloud_message(readings.depth.points, head))
        if self._joints and self._joints.get_subscription_count():
            self._state.position = array.array("d", readings.angles.tobytes())
            loads = b"" if readings.loads is None else readings.loads.tobytes()
            self._state.effort = array.array("d", loads)
            self._joints.publish(self._state)
        if self._tf and self._tf.is_heard:
            self._tf.send(self._links(readings), now)
        if self._clock:
            self._tick.clock = stamp
            self._clock.publish(self._tick)

    def _header(self, frame: str, age: float) -> Any:
        """For a measurement that is `age` seconds older than the latest readings."""
        return header(frame, max(self.stamp - round(age * 1e6) * 1000, 0))

    def _publish_imu(self, sample: ImuSample) -> None:
        assert sample.attitude is not None and sample.acceleration is not None
        message = self._inertial
        orientation = message.orientation
        orientation.x, orientation.y, orientation.z, orientation.w = sample.attitude.rotation
        write_vector(message.angular_velocity, sample.angular_rate)
        write_vector(message.linear_acceleration, sample.acceleration)
        self._imu.publish(message)

    def _publish_battery(self, battery: Battery) -> None:
        """The message has NaN for what is not measured."""
        unmeasured = ("temperature", "current", "charge", "capacity", "design_capacity")
        message = topics.BATTERY.type(
            header=header("base_link", self.stamp),
            voltage=float(battery.volts),
            percentage=math.nan,
            present=True,
            **dict.fromkeys(unmeasured, math.nan),
        )
        self._battery.publish(message)

    def _write_covariances(self, std_dev: PoseStdDev) -> None:
        place, tilt, yaw, linear, angular = (deviation**2 for deviation in std_dev)
        self._odometry.pose.covariance[::7] = place, place, UNKNOWN, tilt, tilt, yaw
        self._odometry.twist.covariance[::7] = linear, linear, UNKNOWN, UNKNOWN, UNKNOWN, angular

    def _links(self, readings: Readings) -> list[FrameTransform]:
        x, y, z = readings.pose.position
        footprint = readings.pose.flattened()._replace(
            position=(x, y, z - self._robot.stance.height)
        )
        links = [
            FrameTransform("odom", "base_footprint", footprint),
            FrameTransform("base_footprint", "base_link", footprint.inverse() @ readings.pose),
        ]
        if self._joints and time.monotonic() - self._legs_sent_at >= LEG_FRAMES_PERIOD:
            self._legs_sent_at = time.monotonic()
            angles = readings.angles.ravel().tolist()
            moving = zip(self._segments[: len(angles)], angles, strict=True)
            links += [
                FrameTransform(each.parent, each.name, each.pose(angle)) for each, angle in moving
            ]
        return links
