"""Between our values and ROS messages.

Every number passes through `float()` on its way in: a float field silently corrupts an int.
"""

import array
import math
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point, Pose, PoseStamped
from nav_msgs.msg import OccupancyGrid, Path
from numpy.typing import NDArray
from sensor_msgs.msg import Image, LaserScan
from std_msgs.msg import Header

from firewalker.errors import BadInput
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import Grid, GridMap
from firewalker.navigation.route import Route
from firewalker.navigation.scan import Scan
from firewalker.navigation.status import Plan
from firewalker.transform import Transform, Vector

T = TypeVar("T")
OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR


def to_time(nanoseconds: int) -> Time:
    return Time(sec=nanoseconds // 10**9, nanosec=nanoseconds % 10**9)


def to_nanoseconds(stamp: Time) -> int:
    return stamp.sec * 10**9 + stamp.nanosec


def header(frame: str, nanoseconds: int) -> Header:
    return Header(frame_id=frame, stamp=to_time(nanoseconds))


def write_vector(target: Any, vector: Vector) -> None:
    target.x, target.y, target.z = map(float, vector)


def write_pose(position: Any, rotation: Any, pose: Transform) -> None:
    """Fill the two fields of a Pose or a Transform."""
    write_vector(position, pose.position)
    rotation.x, rotation.y, rotation.z, rotation.w = map(float, pose.rotation)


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


def pose_message(pose: Transform, head: Header) -> PoseStamped:
    message = PoseStamped(header=head)
    write_pose(message.pose.position, message.pose.orientation, pose)
    return message


def grid_message(grid: Grid, values: NDArray[np.int8], head: Header) -> OccupancyGrid:
    message = OccupancyGrid(header=head)
    info = message.info
    (info.height, info.width), info.resolution = grid.shape, float(grid.resolution)
    write_pose(info.origin.position, info.origin.orientation, Transform.planar(*grid.origin))
    message.data = array.array("b", values.tobytes())
    return message


def read_grid(message: OccupancyGrid) -> GridMap:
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


def read_costmap(message: OccupancyGrid) -> Costmap:
    grid = read_grid(message)
    return Costmap(grid.occupancy, grid.resolution, grid.origin)


def image_message(values: NDArray, head: Header) -> Image:
    """A 32FC1 image whose row 0 is the grid's row 0."""
    height, width = values.shape
    message = Image(header=head, height=height, width=width, encoding="32FC1", step=4 * width)
    message.data = array.array("B", values.astype("<f4").tobytes())
    return message


def read_image(message: Image) -> NDArray[np.float32]:
    if message.encoding != "32FC1" or len(message.data) != 4 * message.height * message.width:
        raise BadInput(f"A map layer must be an unpadded 32FC1 image, not {message.encoding}.")
    values = np.frombuffer(message.data, ">f4" if message.is_bigendian else "<f4")
    return values.reshape(message.height, message.width).astype(np.float32)


def plan_message(plan: Plan, frame: str) -> Path:
    """Every pose carries the heading to end with, since the robot need not face where it walks."""
    head, route = header(frame, plan.stamp), plan.route
    if route is None:
        return Path(header=head)
    facing = pose_message(Transform.planar(0, 0, route.heading), head).pose.orientation
    points = (Point(x=point.real, y=point.imag) for point in route.points.tolist())
    poses = [PoseStamped(header=head, pose=Pose(position=p, orientation=facing)) for p in points]
    return Path(header=head, poses=poses)


def read_plan(message: Path) -> Plan:
    poses = [read_pose(each.pose.position, each.pose.orientation) for each in message.poses]
    route = Route((pose.xy for pose in poses), poses[-1].yaw) if poses else None
    return Plan(to_nanoseconds(message.header.stamp), route)


def scan_message(scan: Scan, head: Header) -> LaserScan:
    message = LaserScan(header=head, ranges=array.array("f", scan.ranges.tobytes()))
    for name in ("angle_min", "angle_increment", "range_min", "range_max"):
        setattr(message, name, float(getattr(scan, name)))
    message.angle_max = message.angle_min + message.angle_increment * (len(scan.ranges) - 1)
    return message


def read_scan(message: LaserScan) -> Scan:
    angles = message.angle_min, message.angle_increment
    if not (math.isfinite(sum(angles)) and 0 <= message.range_min < message.range_max):
        raise BadInput("A scan came with broken angles or range limits; mend the lidar's driver.")
    time = to_nanoseconds(message.header.stamp) / 1e9
    ranges = np.frombuffer(message.ranges, np.float32)
    return Scan(time, ranges, *angles, message.range_min, min(message.range_max, 1e3))


def status_message(name: str, level: bytes, status: Any) -> DiagnosticStatus:
    """A status dataclass: its `reason` is the message, and each field is a value."""
    values = [KeyValue(key=key, value=str(value)) for key, value in vars(status).items()]
    return DiagnosticStatus(name=name, level=level, message=status.reason, values=values)


def read_status(kind: type[T], message: DiagnosticStatus) -> T:
    given = {value.key: value.value for value in message.values}
    known: Any = fields(kind)  # type: ignore[arg-type]
    return kind(**{each.name: each.type(given[each.name]) for each in known if each.name in given})
