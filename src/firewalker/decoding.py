"""Our values from ROS messages, whether rclpy or a recording's reader has made them."""

import math
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from firewalker.errors import BadInput
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import GridMap
from firewalker.navigation.route import Route
from firewalker.navigation.status import Plan
from firewalker.sensors.scan import Scan
from firewalker.transform import Transform

T = TypeVar("T")


def to_nanoseconds(stamp: Any) -> int:
    return stamp.sec * 10**9 + stamp.nanosec


def has_rotation(rotation: Any) -> bool:
    """An all-zero or NaN quaternion says nothing."""
    return 1e-6 < math.hypot(rotation.x, rotation.y, rotation.z, rotation.w) < math.inf


def read_rotation(rotation: Any) -> Transform:
    """A quaternion of any length; one that says nothing is no rotation."""
    if not has_rotation(rotation):
        return Transform()
    x, y, z, w = rotation.x, rotation.y, rotation.z, rotation.w
    length = math.hypot(x, y, z, w)
    return Transform(rotation=(x / length, y / length, z / length, w / length))


def read_pose(position: Any, rotation: Any) -> Transform:
    """The two fields of a Pose or a Transform."""
    if not math.isfinite(position.x + position.y + position.z):
        raise BadInput(f"The position ({position.x:g}, {position.y:g}) is not a finite number.")
    return Transform((position.x, position.y, position.z), read_rotation(rotation).rotation)


def read_grid(message: Any) -> GridMap:
    info = message.info
    if not len(message.data) == info.height * info.width > 0 or not 0 < info.resolution < math.inf:
        raise BadInput(
            f"A grid of {info.width}×{info.height} cells at {info.resolution:g} m came with "
            f"{len(message.data)} values; mend the node that publishes it."
        )
    origin = read_pose(info.origin.position, info.origin.orientation)
    values = np.frombuffer(message.data, np.int8).reshape(info.height, info.width)
    if values.min() < -1 or values.max() > 100:
        values = values.clip(-1, 100)
    resolution = float(str(np.float32(info.resolution)))  # 0.05 again, not 0.050000001
    return GridMap(values, resolution, (*origin.position[:2], origin.yaw))


def read_costmap(message: Any) -> Costmap:
    grid = read_grid(message)
    return Costmap(grid.occupancy, grid.resolution, grid.origin)


def read_pixels(image: Any, kind: str, channels: int) -> NDArray:
    """[row, col, channel] of an Image whose encoding has been checked; `kind` is like `f4`."""
    dtype = np.dtype((">" if image.is_bigendian else "<") + kind)
    used = image.width * channels * dtype.itemsize
    if used > image.step or len(image.data) != image.step * image.height:
        raise BadInput("An image came with the wrong amount of data; mend its publisher.")
    rows = np.frombuffer(image.data, np.uint8).reshape(image.height, image.step)
    return rows[:, :used].view(dtype).reshape(image.height, image.width, channels).astype(kind)


def read_layer(image: Any) -> NDArray[np.float32]:
    if image.encoding != "32FC1":
        raise BadInput(f"A map layer must be a 32FC1 image, not {image.encoding}.")
    return read_pixels(image, "f4", 1)[..., 0]


def read_q(image: Any) -> NDArray[np.float32] | None:
    """The table in a message of `q_values`; None if it holds none."""
    moves = {"32FC4": 4, "32FC8": 8}.get(image.encoding)
    return read_pixels(image, "f4", moves) if moves and len(image.data) else None


def read_plan(message: Any) -> Plan:
    poses = [read_pose(each.pose.position, each.pose.orientation) for each in message.poses]
    route = Route((pose.xy for pose in poses), poses[-1].yaw) if poses else None
    return Plan(to_nanoseconds(message.header.stamp), route)


def read_scan(message: Any) -> Scan:
    angles = message.angle_min, message.angle_increment
    if not (math.isfinite(sum(angles)) and 0 <= message.range_min < message.range_max):
        raise BadInput("A scan came with broken angles or range limits; mend the lidar's driver.")
    time = to_nanoseconds(message.header.stamp) / 1e9
    ranges = np.frombuffer(message.ranges, np.float32)
    return Scan(time, ranges, *angles, message.range_min, min(message.range_max, 1e3))


def read_status(kind: type[T], message: Any) -> T:
    given = {value.key: value.value for value in message.values}
    known: Any = fields(kind)  # type: ignore[arg-type]
    values = {
        each.name: _parse(each.type, given[each.name]) for each in known if each.name in given
    }
    return kind(**values)


def _parse(kind: Any, text: str) -> Any:
    return text == "True" if kind is bool else kind(text)
