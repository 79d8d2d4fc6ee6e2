"""Reads a recording without ROS, even one whose writer was killed."""

import struct
from bisect import bisect_right
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np
from mcap.exceptions import InvalidMagic, McapError
from mcap.records import Channel, Message, Metadata, Schema
from mcap.stream_reader import StreamReader
from rosbags.serde import SerdeError
from rosbags.typesys import Stores, get_typestore
from zstandard import ZstdError

from firewalker.errors import BadInput
from firewalker.fire.status import MissionStatus
from firewalker.grid.costmap import Costmap
from firewalker.job import Job, Progress
from firewalker.navigation.route import Route
from firewalker.navigation.status import NavStatus, Report
from firewalker.transform import Transform
from firewalker.view.sight import read_q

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
        except (*_DAMAGE, TypeError) as error:
            raise BadInput(f"A recorded message is malformed ({error}); record again.") from error


def _transform(position: Any, rotation: Any) -> Transform:
    quaternion = np.array([rotation.x, rotation.y, rotation.z, rotation.w])
    length = float(np.sqrt(quaternion @ quaternion))
    x, y, z, w = (quaternion / length).tolist() if length > 1e-6 else (0.0, 0.0, 0.0, 1.0)
    return Transform((position.x, position.y, position.z), (x, y, z, w))


def _stamped(message: Any, position: Any, rotation: Any) -> tuple[float, Transform]:
    stamp = message.header.stamp
    return stamp.sec + stamp.nanosec / 1e9, _transform(position, rotation)


def _costmap(message: Any) -> Costmap:
    info = message.info
    origin = _transform(info.origin.position, info.origin.orientation)
    levels = message.data.reshape(info.height, info.width)
    return Costmap(levels, info.resolution, (*origin.position[:2], origin.yaw))


def _layer(message: Any) -> np.ndarray:
    values = message.data.view(">f4" if message.is_bigendian else "<f4")
    return values.reshape(message.height, message.width).astype(np.float32)


def _route(message: Any) -> Route | None:
    poses = [_transform(each.pose.position, each.pose.orientation) for each in message.poses]
    return Route((pose.xy for pose in poses), poses[-1].yaw) if poses else None


def _status(kind: Any) -> Callable[[Any], Any]:
    types: dict[str, Any] = {each.name: each.type for each in fields(kind)}
    return lambda m: kind(**{v.key: types[v.key](v.value) for v in m.values if v.key in types})


TOPICS: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "odom": (
        "nav_msgs/msg/Odometry",
        lambda m: _stamped(m, m.pose.pose.position, m.pose.pose.orientation),
    ),
    "pose": (
        "geometry_msgs/msg/PoseStamped",
        lambda m: _stamped(m, m.pose.position, m.pose.orientation),
    ),
    "odom_origin": (
        "geometry_msgs/msg/TransformStamped",
        lambda m: _transform(m.transform.translation, m.transform.rotation),
    ),
    "joint_states": (
        "sensor_msgs/msg/JointState",
        lambda m: dict(zip(m.name, m.position.tolist(), strict=False)),
    ),
    "plan": ("nav_msgs/msg/Path", _route),
    "costmap": ("nav_msgs/msg/OccupancyGrid", _costmap),
    "map": ("nav_msgs/msg/OccupancyGrid", _costmap),
    "virtual_fire": ("nav_msgs/msg/OccupancyGrid", _costmap),
    "fire_seen": ("nav_msgs/msg/OccupancyGrid", _costmap),
    "mission_status": ("diagnostic_msgs/msg/DiagnosticStatus", _status(MissionStatus)),
    "elevation": ("sensor_msgs/msg/Image", _layer),
    "cover": ("sensor_msgs/msg/Image", _layer),
    "q_values": ("sensor_msgs/msg/Image", read_q),
    "nav_status": ("diagnostic_msgs/msg/DiagnosticStatus", _status(NavStatus)),
    "gait_status": ("diagnostic_msgs/msg/DiagnosticStatus", _status(Report)),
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
