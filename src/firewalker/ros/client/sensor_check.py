"""Measures how fast each sensor's messages come, and checks their frames."""

import time
from collections.abc import Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from firewalker.decoding import to_nanoseconds
from firewalker.hexapod.robot import Robot
from firewalker.ros import topics
from firewalker.ros.client.connection import Client
from firewalker.ros.robot_frames import RobotFrames
from firewalker.ros.tf import TransformTree

LEAST_RATES = {topics.SCAN: 4.0, topics.IMU: 20.0, topics.ODOM: 10.0, topics.DEPTH: 2.0}
"""Hertz, below which a message or two lost would stop the robot, or its attitude go astray."""
_KEYS_IN_FILE = {topics.SCAN: "lidar", topics.IMU: "imu", topics.DEPTH: "depth"}
QUEUE = 100


class SensorReport(NamedTuple):
    """What was heard of one topic."""

    hertz: float
    frame: str


class SensorCheck:
    """Make it, let the client spin for some seconds, and then read `reports` and `problems`."""

    def __init__(self, client: Client, robot: Robot | None) -> None:
        """With a `robot`, the sensors that its file names must be heard, in known frames."""
        self._robot = robot
        self._tree = TransformTree(client, moving=False)
        self._stamps: dict[topics.Topic, list[float]] = {}
        self._frames: dict[topics.Topic, str] = {}
        for topic in LEAST_RATES:
            client.subscribe(topic._replace(depth=QUEUE), partial(self._on_message, topic))

    def reports(self) -> dict[str, SensorReport]:
        """For each topic that was heard."""
        return {topic.name: self._report(topic) for topic in LEAST_RATES if topic in self._stamps}

    def problems(self) -> Iterator[str]:
        """Each sensor that is silent, slow or in an unknown frame."""
        for topic, least in LEAST_RATES.items():
            key = _KEYS_IN_FILE.get(topic)
            if topic not in self._stamps:
                if key and getattr(self._robot, key, None):
                    yield (
                        f"Nothing comes on {topic.name}; start its driver, "
                        f"or remove '{key}' from the robot's file."
                    )
                continue
            hertz, frame = self._report(topic)
            if hertz < least:
                yield f"{topic.name} comes at {hertz:.1f} Hz, and needs {least:g}."
            is_named = bool(frame) or key == "imu"  # an IMU with no frame is taken as in base_link
            if key and not (is_named and self._is_known(frame)):
                remedy = (
                    "" if key == "imu" else f", or name it as '{key}.frame' in the robot's file"
                )
                yield (
                    f"{topic.name} comes in the unknown frame '{frame}'; "
                    f"publish its transform{remedy}."
                )

    def _on_message(self, topic: topics.Topic, message: Any) -> None:
        """By its stamp, since a simulation does not keep the wall clock's pace."""
        stamp = to_nanoseconds(message.header.stamp) / 1e9
        self._stamps.setdefault(topic, []).append(stamp or time.monotonic())
        self._frames[topic] = message.header.frame_id

    def _report(self, topic: topics.Topic) -> SensorReport:
        """The median interval, which messages that only we have lost do not change."""
        intervals = np.diff(self._stamps[topic])
        intervals = intervals[intervals > 0]
        hertz = 1 / float(np.median(intervals)) if len(intervals) else 0.0
        return SensorReport(hertz, self._frames[topic])

    def _is_known(self, frame: str) -> bool:
        if self._robot is None:
            return True  # the running nodes have the robot's file, and report this themselves
        for _ in self._tree.take():
            pass
        return RobotFrames(self._tree, self._robot, "base_link").find(frame) is not None
