"""The scans, odometry and other senses in anyone's bag, ready to build a map from."""

import statistics
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from firewalker.decoding import (
    read_cloud,
    read_joints,
    read_odometry,
    read_pose,
    read_scan,
    to_nanoseconds,
)
from firewalker.errors import BadInput
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.robot import Robot
from firewalker.job import Job
from firewalker.localisation.odometry_noise import OdometryError
from firewalker.recording.bag import Bag
from firewalker.recording.reader import read_messages
from firewalker.recording.tf_history import TfHistory, frame_name
from firewalker.recording.topic_roles import SENSOR_ROLES, assign_roles
from firewalker.sensors.clock_offset import MAX_DELAY
from firewalker.sensors.depth import DepthCloud
from firewalker.sensors.placed_scan import PlacedScan, place
from firewalker.sensors.pose_history import PoseHistory
from firewalker.transform import Transform

MAX_POSES = 10_000_000
SAMPLES = 200
"""Messages over which a topic's clock is compared with the odometry's."""


class SensorLog:
    """Poses are of the robot's base, in the odometry's frame and on the odometry's clock."""

    def __init__(self, file: Path, job: Job, odometry: str = "", scans: str = "") -> None:
        """`odometry` and `scans` name those topics, where the bag leaves a doubt."""
        bag = Bag(file)
        by_topic = read_messages(bag, job, SENSOR_ROLES)
        self.is_whole = bag.is_whole
        self.robot = Robot.model_validate_json(bag.robot) if bag.robot else None
        """Its description, which only our own recorder stores."""
        self.notes: list[str] = []
        """What had to be assumed or left out."""
        topics = assign_roles(by_topic, odometry, file, SENSOR_ROLES)
        lidars = {
            each.name.strip("/"): each for each in by_topic if each.type.endswith("/LaserScan")
        }
        if not lidars or (scans and scans.strip("/") not in lidars):
            found = ", ".join(sorted(each.name for each in lidars.values())) or "none"
            raise BadInput(f"{file} has no LaserScan on {scans or 'any topic'}; it has: {found}.")
        topics["scan"] = lidars[scans.strip("/")] if scans else topics["scan"]
        if len(lidars) > 1 and not scans:
            self.notes.append(
                f"Of {len(lidars)} lidars, {topics['scan'].name} was used; see --scan."
            )
        self._messages = {role: by_topic[topic] for role, topic in topics.items()}
        self.scan_count = len(self._messages["scan"].arrivals)

        self._tf = TfHistory()
        for arrival, message in chain(self._of("tf_static"), self._of("tf")):
            for transform in message.transforms:
                self._tf.add(arrival, transform)
        self._mounts: dict[str, Transform] = {}
        self._poses = PoseHistory(MAX_POSES)
        self._errors: dict[float, OdometryError] = {}
        self._read_odometry(file)

    @property
    def odom_origin(self) -> Transform:
        """Where one of our own robots was told that `odom` lies; else the odometry's own origin."""
        for _, message in self._of("odom_origin"):
            return read_pose(message.transform.translation, message.transform.rotation).flattened()
        return Transform()

    def scans(self) -> Iterator[tuple[float, PlacedScan, OdometryError]]:
        """Each scan's own stamp in seconds, its deskewed rays, and the odometry's error then."""
        offset = self._clock_offset("scan")
        for arrival, message in self._of("scan"):
            scan = read_scan(message)
            mount = self._mount(message.header.frame_id, arrival)
            placed = place(replace(scan, time=scan.time + offset), mount, self._poses)
            yield scan.time, placed, self._errors[self._poses.time_near(placed.scan.end_time)]

    def clouds(self) -> Iterator[tuple[DepthCloud, Transform, Transform]]:
        """Each frame of one of our own depth sensors, with its mount and the robot's pose."""
        if self.robot is None:  # another robot's height and its view of the ground are not known
            return
        for arrival, message in self._of("depth"):
            cloud = read_cloud(message)
            yield cloud, self._mount(message.header.frame_id, arrival), self._poses.at(cloud.time)

    def joints(self, every: int) -> Iterator[tuple[float, Floats, Transform]]:
        """The time, the angles and the pose at `every` so many messages, for our own robots."""
        if self.robot is None or "joint_states" not in self._messages:
            return
        timeline = self._messages["joint_states"]
        for arrival in timeline.arrivals[::every]:
            message: Any = timeline.at(arrival)
            time = to_nanoseconds(message.header.stamp) / 1e9
            yield time, read_joints(message)[0], self._poses.at(time)

    def _of(self, role: str) -> Iterator[tuple[int, Any]]:
        return iter(self._messages.get(role, ()))

    def _read_odometry(self, file: Path) -> None:
        samples = []
        self._base = "base_link"
        for arrival, message in self._of("odom"):
            try:
                pose, error = read_odometry(message)
            except BadInput:  # it had lost track
                continue
            self._base = frame_name(message.child_frame_id) or self._base
            samples.append((to_nanoseconds(message.header.stamp) / 1e9, arrival, pose, error))
        if not samples:
            samples = self._odometry_in_tf()
        if not samples:
            raise BadInput(
                f"{file} has no odometry; record a nav_msgs/Odometry, or /tf with 'odom'."
            )
        self._delay = _median_delay((arrival, time) for time, arrival, *_ in samples[:SAMPLES])
        for time, _, pose, error in sorted(samples, key=lambda sample: sample[0]):
            self._poses.add(time, pose)
            self._errors[time] = error

    def _odometry_in_tf(self) -> list[tuple[float, int, Transform, OdometryError]]:
        """The link below the frame named odom, if there is one."""
        for child, link in self._tf.links.items():
            if link.parent.rpartition("/")[2] == "odom" and len(link.poses) > 1:
                self._base = child
                errors = [OdometryError()] * len(link.poses)
                return list(zip(link.stamps, link.arrivals, link.poses, errors, strict=True))
        return []

    def _clock_offset(self, role: str) -> float:
        """The seconds to add to the stamps of a sensor that keeps a clock of its own."""
        first = [pair for pair, _ in zip(self._of(role), range(SAMPLES), strict=False)]
        if (
            not first or self.robot
        ):  # our own recorder's arrivals may be on a simulator's wall clock
            return 0.0
        stamps = ((arrival, to_nanoseconds(each.header.stamp) / 1e9) for arrival, each in first)
        offset = _median_delay(stamps) - self._delay
        return offset if abs(offset) > MAX_DELAY else 0.0

    def _mount(self, frame: str, arrival: int) -> Transform:
        frame = frame_name(frame)
        if frame not in self._mounts:
            self._mounts[frame] = self._find_mount(frame, arrival)
        return self._mounts[frame]

    def _find_mount(self, frame: str, arrival: int) -> Transform:
        if self._tf.connects(self._base, frame):
            return self._tf.lookup(self._base, frame, arrival)
        for sensor in (self.robot.lidar, self.robot.depth) if self.robot else ():
            if sensor and sensor.frame == frame:
                return sensor.mount
        self.notes.append(
            f"No transform links '{frame}' to '{self._base}', so that sensor was taken to sit at "
            "the robot's centre and face forward; record /tf_static too."
        )
        return Transform()


def _median_delay(stamped: Iterator[tuple[int, float]]) -> float:
    """The seconds from a message's stamp to its arrival, given in nanoseconds and in seconds."""
    return statistics.median(arrival / 1e9 - stamp for arrival, stamp in stamped)
