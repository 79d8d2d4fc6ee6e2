"""Writes the stack's topics to an MCAP file, as the bytes that they came in."""

import time
from typing import Any, ClassVar

import yaml
from mcap.writer import Writer
from rclpy.executors import Executor
from rclpy.serialization import serialize_message

from firewalker.errors import WriteFailed
from firewalker.outputs import check_outputs
from firewalker.recording.schemas import definition, type_name
from firewalker.ros import topics
from firewalker.ros.messages.encoding import header, pose_message
from firewalker.ros.node import failed, ready
from firewalker.ros.nodes.background import BackgroundNode
from firewalker.ros.polling import PollingSubscriber
from firewalker.ros.pose_source import PoseSource
from firewalker.ros.tf import HAS_TF, TF, TF_STATIC, FrameTransform, transform_message
from firewalker.ros.topics import Topic
from firewalker.stack.settings import RecorderSettings
from firewalker.transform import Transform

POLL_PERIOD = 0.05
FLUSH_PERIOD = 0.5
"""Seconds."""
GRID_RATE = 500_000
"""Bytes of grids a second, at most. A map that is being built changes all the time."""
QUEUE_DEPTH = 4000
"""Messages of one topic that can wait: four seconds of the fastest simulation."""
EVERY_MESSAGE = (
    *(topics.ODOM, topics.JOINT_STATES, topics.SCAN, topics.CMD_VEL, topics.MOVE, topics.E_STOP),
    *(topics.GOAL, topics.PLAN, topics.ODOM_ORIGIN, topics.ROBOT_DESCRIPTION, topics.DIAGNOSTICS),
    *(topics.NAV_STATUS, topics.GAIT_STATUS, topics.BODY_STATUS),
    *(topics.MISSION_STATUS, topics.PUMP_ON, topics.NOZZLE, topics.WIND),
    *(topics.TASK_STATUS, topics.SCORE, topics.FIRE_SCORE, topics.MISSION_OVERVIEW),
    *(topics.DEPTH, topics.GROUND_TRUTH, topics.LOCALISER_POSE, topics.LOCALISER_STATUS),
    *((TF, TF_STATIC) if HAS_TF else ()),
)
LATEST_ONLY = (
    *(topics.MAP, topics.KEEPOUT, topics.COSTMAP, topics.Q_VALUES, *topics.LAYERS.values()),
    *(topics.VIRTUAL_FIRE, topics.FIRE_SEEN, topics.SEARCHED),
)
"""Grids are large, so each flush takes only the latest."""
POSE = Topic("pose", topics.GOAL.type)
"""The robot on the map, for readers that have no tf. It is only in the file."""
_FOR_EVER = {"sec": 9223372036, "nsec": 854775807}


class RecorderNode(BackgroundNode[RecorderSettings]):
    """A full disk ends this node with an error, and no other node notices."""

    name = "recorder"
    fixed: ClassVar[set[str]] = set(RecorderSettings.model_fields)

    def __init__(self) -> None:
        super().__init__()
        settings = self.settings
        output = settings.recording_output()
        check_outputs([output])
        self._file = output.path
        self._status = ready(f"Recording to {self._file}.")
        self._pose_source = PoseSource(self, settings)
        self._frequent = {
            t: PollingSubscriber(self, t._replace(depth=QUEUE_DEPTH)) for t in EVERY_MESSAGE
        }
        self._large = {topic: PollingSubscriber(self, topic) for topic in LATEST_ONLY}
        self._channels: dict[Topic, int] = {}
        self._schemas: dict[Any, int] = {}

    def status(self) -> tuple[bytes, Any]:
        """The file that is being written, or why it no longer is."""
        return self._status

    def run(self, executor: Executor) -> None:
        """Record until `closing`. The file grows as it goes, so that a kill loses little."""
        try:
            with self._file.open("wb") as stream:
                self._writer = Writer(stream)
                self._record(executor)
        except OSError as error:
            failure = WriteFailed(f"Cannot write {self._file}: {error.strerror}.")
            self._status = failed(failure)
            self.publish_status()
            raise failure from error

    def _record(self, executor: Executor) -> None:
        writer = self._writer
        settings = self.settings
        flush_at = 0.0
        grids_at = 0.0
        writer.start("ros2", "firewalker")
        writer.add_metadata("firewalker", {"robot": settings.hexapod.robot.model_dump_json()})
        origin = FrameTransform(
            settings.global_frame, "odom", Transform.planar(*settings.initial_pose)
        )
        if settings.pose_source in ("auto", "odom"):
            self._write(topics.ODOM_ORIGIN, transform_message(origin, 0))
        while not self.closing:
            self.catch_up(executor)
            self._copy(self._frequent)
            self.safely(self._record_pose)
            if time.monotonic() >= flush_at:
                flush_at = time.monotonic() + FLUSH_PERIOD
                if time.monotonic() >= grids_at:
                    grids_at = time.monotonic() + self._copy(self._large) / GRID_RATE
                writer.flush()
            time.sleep(POLL_PERIOD)
        time.sleep(0.2)  # for the other nodes' last messages
        self._copy(self._frequent | self._large)
        writer.finish()

    def _copy(self, subscribers: dict[Topic, PollingSubscriber]) -> int:
        """In order of arrival, which a reader of an unfinished file relies on. Gives the bytes."""
        batch = [
            (times["received_timestamp"] or times["source_timestamp"], topic, data, times)
            for topic, subscriber in subscribers.items()
            for data, times in subscriber.take_raw()
        ]
        for arrived, topic, data, times in sorted(batch, key=lambda entry: entry[0]):
            self._writer.add_message(self._channel(topic), arrived, data, times["source_timestamp"])
        return sum(len(data) for _, _, data, _ in batch)

    def _record_pose(self) -> None:
        """Each correction of the localiser goes into the file as a new origin of `odom`."""
        source = self._pose_source
        frame = self.settings.global_frame
        is_new = source.update()
        if source.localiser_news and source.estimate.localiser:
            origin = FrameTransform(frame, source.odom_frame, source.estimate.correction)
            self._write(topics.ODOM_ORIGIN, transform_message(origin, 0))
        if is_new and source.pose:
            self._write(POSE, pose_message(source.pose, header(frame, source.stamp)))

    def _write(self, topic: Topic, message: Any) -> None:
        now = time.time_ns()
        self._writer.add_message(self._channel(topic), now, serialize_message(message), now)

    def _channel(self, topic: Topic) -> int:
        if topic not in self._channels:
            if topic.type not in self._schemas:
                text = definition(topic.type).encode()
                schema = self._writer.register_schema(type_name(topic.type), "ros2msg", text)
                self._schemas[topic.type] = schema
            self._channels[topic] = self._writer.register_channel(
                self.resolve_topic_name(topic.name),
                "cdr",
                self._schemas[topic.type],
                {"offered_qos_profiles": _offered_qos(topic)},
            )
        return self._channels[topic]


def _offered_qos(topic: Topic) -> str:
    """`ros2 bag play` latches what this says was latched.

    In a file without its own metadata it expects rmw's numbers: 1 is keep last, reliable,
    transient local and automatic, and 2 is volatile.
    """
    profile = {
        "history": 1,
        "depth": topic.depth,
        "reliability": 1,
        "durability": 1 if topic.latched else 2,
        "deadline": dict(_FOR_EVER),
        "lifespan": dict(_FOR_EVER),
        "liveliness": 1,
        "liveliness_lease_duration": dict(_FOR_EVER),
        "avoid_ros_namespace_conventions": False,
    }
    return yaml.safe_dump([profile], sort_keys=False)
