"""Our values from ROS messages, whether rclpy or a recording's reader has made them."""

import math
from dataclasses import fields, replace
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from firewalker.bodies.guard import BodyStatus
from firewalker.errors import BadInput
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import GridMap
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.robot import JOINTS
from firewalker.hexapod.urdf import joint_name
from firewalker.localisation.odometry_noise import OdometryError
from firewalker.navigation.route import Route
from firewalker.navigation.status import Plan
from firewalker.sensors.depth import DepthCloud
from firewalker.sensors.scan import Scan
from firewalker.transform import Transform

T = TypeVar("T")

MAX_RANGE = 1e3
"""Metres; some drivers give an infinite limit."""
MAX_SWEEP = 1.0
"""Seconds. A scan that claims to have taken longer has a wrong `time_increment`."""
INVALID_VARIANCE = 9999.0
"""Visual odometry that has lost track gives this variance, and goes on publishing."""
_FLOAT_SIZES = {7: 4, 8: 8}
"""The bytes of PointField's FLOAT32 and FLOAT64."""


def to_nanoseconds(stamp: Any) -> int:
    """A Time message as one number."""
    return stamp.sec * 10**9 + stamp.nanosec


def has_rotation(rotation: Any) -> bool:
    """An all-zero or NaN quaternion says nothing."""
    return 1e-6 < math.hypot(rotation.x, rotation.y, rotation.z, rotation.w) < math.inf


def read_rotation(rotation: Any) -> Transform:
    """A quaternion of any length; one that says nothing is no rotation."""
    if not has_rotation(rotation):
        return Transform()
    length = math.hypot(rotation.x, rotation.y, rotation.z, rotation.w)
    unit = (rotation.x / length, rotation.y / length, rotation.z / length, rotation.w / length)
    return Transform(rotation=unit)


def read_pose(position: Any, rotation: Any) -> Transform:
    """The two fields of a Pose or a Transform."""
    if not math.isfinite(position.x + position.y + position.z):
        raise BadInput(f"The position ({position.x:g}, {position.y:g}) is not a finite number.")
    return Transform((position.x, position.y, position.z), read_rotation(rotation).rotation)


def read_grid(message: Any) -> GridMap:
    """An OccupancyGrid, with its values held from −1 to 100."""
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
    """An OccupancyGrid that holds Nav2's cost levels."""
    grid = read_grid(message)
    return Costmap(grid.occupancy, grid.resolution, grid.origin)


def read_pixels(image: Any, kind: str, channels: int) -> NDArray:
    """[row, col, channel] of an Image whose encoding has been checked; `kind` is like `f4`."""
    dtype = np.dtype((">" if image.is_bigendian else "<") + kind)
    row_bytes = image.width * channels * dtype.itemsize
    if row_bytes > image.step or len(image.data) != image.step * image.height:
        raise BadInput("An image came with the wrong amount of data; mend its publisher.")
    rows = np.frombuffer(image.data, np.uint8).reshape(image.height, image.step)
    pixels = rows[:, :row_bytes].view(dtype)
    return pixels.reshape(image.height, image.width, channels).astype(kind)


def read_layer(image: Any) -> NDArray[np.float32]:
    """[row, col] of a map layer, such as the elevation."""
    if image.encoding != "32FC1":
        raise BadInput(f"A map layer must be a 32FC1 image, not {image.encoding}.")
    return read_pixels(image, "f4", 1)[..., 0]


def read_q(image: Any) -> NDArray[np.float32] | None:
    """The table in a message of `q_values`; None if it holds none."""
    moves = {"32FC4": 4, "32FC8": 8}.get(image.encoding)
    return read_pixels(image, "f4", moves) if moves and len(image.data) else None


def read_plan(message: Any) -> Plan:
    """A Path; an empty one means stop."""
    poses = [read_pose(each.pose.position, each.pose.orientation) for each in message.poses]
    route = Route((pose.xy for pose in poses), poses[-1].yaw) if poses else None
    return Plan(to_nanoseconds(message.header.stamp), route)


def read_scan(message: Any) -> Scan:
    """A LaserScan, in its own frame and on its own clock."""
    has_angles = math.isfinite(message.angle_min + message.angle_increment)
    if not (has_angles and 0 <= message.range_min < message.range_max):
        raise BadInput("A scan came with broken angles or range limits; mend the lidar's driver.")
    ranges = np.frombuffer(message.ranges, np.float32)
    has_ray_times = abs(message.time_increment) * len(ranges) <= MAX_SWEEP
    return Scan(
        time=to_nanoseconds(message.header.stamp) / 1e9,
        ranges=ranges,
        angle_min=message.angle_min,
        angle_increment=message.angle_increment,
        range_min=message.range_min,
        range_max=min(message.range_max, MAX_RANGE),
        time_increment=message.time_increment if has_ray_times else 0.0,
    )


def read_odometry(message: Any) -> tuple[Transform, OdometryError]:
    """The pose of an Odometry's child frame, and its errors. Raises `BadInput` if it is invalid."""
    covariance = message.pose.covariance
    variance = max(covariance.item(0), covariance.item(7))
    orientation = message.pose.pose.orientation
    if math.isnan(orientation.z + orientation.w):
        raise BadInput("Odometry came with a heading of NaN; mend the node that publishes it.")
    if not (variance < INVALID_VARIANCE and has_rotation(orientation)):
        raise BadInput("The odometry says that it has lost track; see the node that sends it.")
    error = OdometryError(math.sqrt(max(variance, 0)), math.sqrt(max(covariance.item(35), 0)))
    return read_pose(message.pose.pose.position, orientation), error


def read_cloud(message: Any) -> DepthCloud:
    """The returns in a PointCloud2, in its own frame and on its own clock."""
    fields = {field.name: field for field in message.fields}
    if not all(name in fields and fields[name].datatype in _FLOAT_SIZES for name in "xyz"):
        raise BadInput("A point cloud came without x, y and z as floats; give them in metres.")
    order = ">" if message.is_bigendian else "<"
    layout: Any = {
        "names": list("xyz"),
        "formats": [f"{order}f{_FLOAT_SIZES[fields[name].datatype]}" for name in "xyz"],
        "offsets": [fields[name].offset for name in "xyz"],
        "itemsize": message.point_step,
    }
    shape = (message.height, message.width)
    strides = (message.row_step, message.point_step)
    try:
        table: NDArray = np.ndarray(shape, np.dtype(layout), message.data, strides=strides)
    except (TypeError, ValueError):
        raise BadInput("A point cloud came with too little data; mend its publisher.") from None
    points = np.stack([table[name].ravel() for name in "xyz"], axis=1, dtype=np.float64)
    is_return = np.isfinite(points).all(axis=1) & points.any(axis=1)  # drivers send NaN, or zeros
    return DepthCloud(to_nanoseconds(message.header.stamp) / 1e9, points[is_return])


def read_joints(message: Any) -> tuple[Floats, Floats | None]:
    """A JointState's angles in radians, and its loads in N·m if it has any, as [leg, joint]."""
    order = _joint_order(tuple(message.name[: len(message.position)]))
    angles = np.frombuffer(message.position)[order]
    if not math.isfinite(angles.sum()):
        raise _missing_joint(JOINTS[np.isfinite(angles).argmin()])
    has_loads = len(message.effort) == len(message.position)
    return angles, np.frombuffer(message.effort)[order] if has_loads else None


def read_status(kind: type[T], message: Any) -> T:
    """A DiagnosticStatus as the dataclass `kind`; a field that it lacks keeps its default."""
    given = {value.key: value.value for value in message.values}
    known: Any = fields(kind)  # type: ignore[arg-type]
    present = [each for each in known if each.name in given]
    return kind(**{each.name: _parse(each.type, given[each.name]) for each in present})


def read_body_status(message: Any) -> BodyStatus:
    """From a recording too: those of version 0.1.0 tell of a shutdown by their sentence alone."""
    status = read_status(BodyStatus, message)
    if any(value.key == "is_shut_down" for value in message.values):
        return status
    return replace(status, is_shut_down=status.reason == "The body was shut down.")


def _parse(kind: Any, text: str) -> Any:
    return text == "True" if kind is bool else kind(text)


@lru_cache(maxsize=4)
def _joint_order(names: tuple[str, ...]) -> NDArray[np.intp]:
    for joint in JOINTS:
        if joint_name(joint) not in names:
            raise _missing_joint(joint)
    return np.reshape([names.index(joint_name(joint)) for joint in JOINTS], (6, 3))


def _missing_joint(joint: str) -> BadInput:
    return BadInput(f"joint_states has no angle for {joint_name(joint)}; check the joints' names.")
