"""Reads a recording without ROS, even one whose writer was killed."""

import struct
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Generic, TypeVar

from mcap.exceptions import InvalidMagic, McapError
from mcap.records import Channel, Message, Metadata, Schema
from mcap.stream_reader import StreamReader
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore
from zstandard import ZstdError

from firewalker.decoding import (
    read_body_status,
    read_costmap,
    read_layer,
    read_plan,
    read_pose,
    read_q,
    read_status,
    to_nanoseconds,
)
from firewalker.errors import BadInput
from firewalker.fire.mission.status import MissionStatus
from firewalker.job import Job, Progress
from firewalker.navigation.status import GaitStatus
from firewalker.recording.migration import read_nav_status
from firewalker.transform import Transform

T = TypeVar("T")
GRIDS_KEPT = 40
_DAMAGE = (McapError, ZstdError, SerdeError, struct.error, ValueError, KeyError, RuntimeError)


@dataclass
class Timeline(Generic[T]):
    """A topic's values, by the nanosecond of their arrival."""

    decode: Callable[[bytes], T]
    most: int = 0
    """With a limit, early values are thinned out."""
    arrivals: list[int] = field(default_factory=list)
    _data: list[bytes] = field(default_factory=list)

    def add(self, arrival: int, data: bytes) -> None:
        if self.most and len(self._data) == self.most:
            del self.arrivals[1:-1:2], self._data[1:-1:2]
        index = bisect_right(self.arrivals, arrival)
        self.arrivals.insert(index, arrival)
        self._data.insert(index, data)

    def at(self, arrival: float) -> T | None:
        """The value that held then."""
        index = bisect_right(self.arrivals, arrival)
        return self._value(index - 1) if index else None

    def __iter__(self) -> Iterator[tuple[int, T]]:
        return ((arrival, self._value(index)) for index, arrival in enumerate(self.arrivals))

    def _value(self, index: int) -> T:
        try:
            return self.decode(self._data[index])
        except (*_DAMAGE, TypeError, BadInput) as error:
            raise BadInput(f"A recorded message is malformed ({error}); record again.") from error


def _stamped(message: Any, pose: Any) -> tuple[float, Transform | None]:
    """None for a pose that is not finite."""
    seconds = to_nanoseconds(message.header.stamp) / 1e9
    try:
        return seconds, read_pose(pose.position, pose.orientation)
    except BadInput:
        return seconds, None


_GRID = "nav_msgs/msg/OccupancyGrid", read_costmap
_IMAGE, _STATUS = "sensor_msgs/msg/Image", "diagnostic_msgs/msg/DiagnosticStatus"
TOPICS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "odom": ("nav_msgs/msg/Odometry", lambda m: _stamped(m, m.pose.pose)),
    "pose": ("geometry_msgs/msg/PoseStamped", lambda m: _stamped(m, m.pose)),
    "odom_origin": (
        "geometry_msgs/msg/TransformStamped",
        lambda m: read_pose(m.transform.translation, m.transform.rotation),
    ),
    "joint_states": (
        "sensor_msgs/msg/JointState",
        lambda m: dict(zip(m.name, m.position.tolist(), strict=False)),
    ),
    "plan": ("nav_msgs/msg/Path", lambda m: read_plan(m).route),
    "costmap": _GRID,
    "map": _GRID,
    "virtual_fire": _GRID,
    "fire_seen": _GRID,
    "elevation": (_IMAGE, read_layer),
    "cover": (_IMAGE, read_layer),
    "q_values": (_IMAGE, read_q),
    "nav_status": (_STATUS, read_nav_status),
    "gait_status": (_STATUS, partial(read_status, GaitStatus)),
    "body_status": (_STATUS, read_body_status),
    "mission_status": (_STATUS, partial(read_status, MissionStatus)),
}
"""The topics that are read, each with its type and what to make of a message."""


class Recording:
    """`recording[name]` is the `Timeline` of one of `TOPICS`, whatever its namespace."""

    def __init__(self, file: Path, job: Job | None = None) -> None:
        self.file = file
        self.robot = ""
        """The robot's description as JSON, if the file has it."""
        self.is_whole = True
        """False if the file ends early or is damaged; all before that place is read."""
        store = get_typestore(Stores.ROS2_JAZZY)

        def timeline(kind: str, convert: Callable[[Any], Any]) -> Timeline[Any]:
            large = kind.endswith(("OccupancyGrid", "Image"))
            return Timeline(lambda d: convert(store.deserialize_cdr(d, kind)), large * GRIDS_KEPT)

        self._timelines = {name: timeline(*reading) for name, reading in TOPICS.items()}
        try:
            self._read(job or Job())
        except OSError as error:
            raise BadInput(f"Cannot read {file}: {error.strerror}.") from error
        except (*_DAMAGE, MemoryError, OverflowError) as error:
            if isinstance(error, InvalidMagic) and not self["odom"].arrivals:
                raise BadInput(f"{file} is not an MCAP file; give one from --record.") from error
            self.is_whole = False

    def __getitem__(self, topic: str) -> Timeline[Any]:
        return self._timelines[topic]

    def _read(self, job: Job) -> None:
        types: dict[int, str] = {}
        channels: dict[int, Timeline[Any]] = {}
        names: dict[str, str] = {}
        size = self.file.stat().st_size
        with self.file.open("rb") as stream:
            for count, record in enumerate(StreamReader(stream, validate_crcs=True).records):
                if isinstance(record, Message):
                    if timeline := channels.get(record.channel_id):
                        timeline.add(record.log_time, record.data)
                elif isinstance(record, Schema):
                    types[record.id] = record.name
                elif isinstance(record, Metadata) and record.name == "firewalker":
                    self.robot = record.metadata.get("robot", "")
                elif isinstance(record, Channel) and record.message_encoding == "cdr":
                    name = record.topic.rpartition("/")[2]
                    if name not in TOPICS or TOPICS[name][0] != types.get(record.schema_id):
                        continue
                    if names.setdefault(name, record.topic) != record.topic:
                        raise BadInput(
                            f"{self.file} has both {names[name]} and {record.topic}; "
                            "record one robot's topics."
                        )
                    channels[record.id] = self[name]
                if count % 5000 == 0:
                    job.report(Progress(0.5 * stream.tell() / size))  # decoding is the rest
