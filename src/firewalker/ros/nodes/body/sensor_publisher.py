"""Publishes a body's readings, with the transforms and the description that RViz needs."""

import array
import time

from std_msgs.msg import String

from firewalker.bodies.base import PoseStdDev, Readings
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.model import GRAVITY, Hexapod
from firewalker.hexapod.robot import JOINTS
from firewalker.hexapod.urdf import joint_name, segments, urdf_tree
from firewalker.markup import to_text
from firewalker.ros import topics
from firewalker.ros.messages.encoding import header, scan_message, to_time, write_pose, write_vector
from firewalker.ros.node import BaseNode
from firewalker.ros.tf import HAS_TF, TF, TF_STATIC, Broadcaster, FrameTransform
from firewalker.transform import ZERO

LEG_FRAMES_PERIOD = 0.04
"""Seconds on the wall clock between the legs' transforms, which only people look at."""
UNKNOWN = 1e3
"""The variance of what the legs cannot tell."""


class SensorPublisher:
    """Messages are made once and filled in again, which is several times faster."""

    def __init__(
        self, node: BaseNode, hexapod: Hexapod, simulated_time: bool, joints: bool = True
    ) -> None:
        """Without `joints`, the robot's own drivers publish its description and its legs."""
        self._node, self._robot = node, hexapod.robot
        self._clock = node.advertise(topics.CLOCK) if simulated_time else None
        self._odom, self._imu, self._scan = map(
            node.advertise, (topics.ODOM, topics.IMU, topics.SCAN)
        )
        self._joints = node.advertise(topics.JOINT_STATES) if joints else None
        self._tick = topics.CLOCK.type()
        self._odometry = topics.ODOM.type(header=header("odom", 0), child_frame_id="base_link")
        self._inertial = topics.IMU.type(header=header("base_link", 0))
        self._state = topics.JOINT_STATES.type(name=[joint_name(name) for name in JOINTS])
        self._velocity = ZERO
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

    def publish(self, readings: Readings, truth: Readings | None) -> None:
        """The IMU and the lidar are simulated from `truth`; a real robot's have their own drivers.

        The clock comes after all that the gait controller reads at each tick.
        """
        now = round(readings.time * 1e6) * 1000
        if self._clock is None:
            now = self._node.get_clock().now().nanoseconds
        self.stamp, stamp, pose = now, to_time(now), readings.pose
        odometry = self._odometry
        odometry.header.stamp = self._inertial.header.stamp = self._state.header.stamp = stamp

        write_pose(odometry.pose.pose.position, odometry.pose.pose.orientation, pose)
        write_vector(odometry.twist.twist.linear, readings.linear)
        write_vector(odometry.twist.twist.angular, readings.angular)
        if readings.spread:
            self._write_covariances(readings.spread)
        self._odom.publish(odometry)

        if truth:
            self._simulate(truth, now, truth is readings)
        if self._tf and self._tf.is_heard:
            self._tf.send(self._links(readings), now)
        if self._clock:
            self._tick.clock = stamp
            self._clock.publish(self._tick)
        if self._joints and self._joints.get_subscription_count():
            self._state.position = array.array("d", readings.angles.tobytes())
            self._joints.publish(self._state)

    def _simulate(self, truth: Readings, now: int, is_odometry: bool) -> None:
        pose, inertial = truth.pose, self._inertial
        (x, y, z), (was_x, was_y, was_z) = pose.rotate(truth.linear), self._velocity
        self._velocity, rate = (x, y, z), 1 / CONTROL_PERIOD
        felt = rate * (x - was_x), rate * (y - was_y), rate * (z - was_z) + GRAVITY
        write_vector(inertial.linear_acceleration, pose.unrotate(felt))
        if is_odometry:
            inertial.orientation = self._odometry.pose.pose.orientation
            inertial.angular_velocity = self._odometry.twist.twist.angular
        else:
            facing = inertial.orientation
            facing.x, facing.y, facing.z, facing.w = pose.rotation
            write_vector(inertial.angular_velocity, truth.angular)
        self._imu.publish(inertial)

        if (scan := truth.scan) and (lidar := self._robot.lidar):
            taken = max(now - round((truth.time - scan.time) * 1e6) * 1000, 0)
            self._scan.publish(scan_message(scan, header(lidar.frame, taken)))

    def _write_covariances(self, spread: PoseStdDev) -> None:
        place, tilt, yaw, linear, angular = (deviation**2 for deviation in spread)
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
