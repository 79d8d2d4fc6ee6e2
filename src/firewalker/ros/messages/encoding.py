"""Our values as ROS messages; `firewalker.decoding` reads them.

Every number passes through `float()` on its way in: a float field silently corrupts an int.
"""

import array
from typing import Any

import numpy as np
from builtin_interfaces.msg import Time
from diagnostic_msgs.msg import DiagnosticStatus, KeyValue
from geometry_msgs.msg import Point, Pose, PoseStamped
from nav_msgs.msg import OccupancyGrid, Path
from numpy.typing import NDArray
from sensor_msgs.msg import Image, LaserScan, PointCloud2, PointField
from std_msgs.msg import Header

from firewalker.grid.geometry import Grid
from firewalker.navigation.status import Plan
from firewalker.sensors.scan import Scan
from firewalker.transform import Transform, Vector

OK = DiagnosticStatus.OK
WARN = DiagnosticStatus.WARN
ERROR = DiagnosticStatus.ERROR


def to_time(nanoseconds: int) -> Time:
    """A stamp."""
    return Time(sec=nanoseconds // 10**9, nanosec=nanoseconds % 10**9)


def header(frame: str, nanoseconds: int) -> Header:
    """A frame and a stamp."""
    return Header(frame_id=frame, stamp=to_time(nanoseconds))


def write_vector(target: Any, vector: Vector) -> None:
    """Fill a Point or a Vector3."""
    target.x, target.y, target.z = map(float, vector)


def write_pose(position: Any, rotation: Any, pose: Transform) -> None:
    """Fill the two fields of a Pose or a Transform."""
    write_vector(position, pose.position)
    rotation.x, rotation.y, rotation.z, rotation.w = map(float, pose.rotation)


def pose_message(pose: Transform, head: Header) -> PoseStamped:
    """A pose in the header's frame."""
    message = PoseStamped(header=head)
    write_pose(message.pose.position, message.pose.orientation, pose)
    return message


def grid_message(grid: Grid, values: NDArray[np.int8], head: Header) -> OccupancyGrid:
    """`values` on the cells of `grid`."""
    message = OccupancyGrid(header=head)
    info = message.info
    info.height, info.width = grid.shape
    info.resolution = float(grid.resolution)
    write_pose(info.origin.position, info.origin.orientation, Transform.planar(*grid.origin))
    message.data = array.array("b", values.tobytes())
    return message


def image_message(values: NDArray, head: Header, encoding: str = "") -> Image:
    """[row, col] or [row, col, channel], from row 0; 32-bit floats, unless an encoding is named."""
    pixels = np.atleast_3d(values if encoding else values.astype(np.float32))
    height, width, channels = pixels.shape
    message = Image(header=head, height=height, width=width, encoding=encoding or f"32FC{channels}")
    message.step = pixels.itemsize * channels * width
    message.data = array.array("B", pixels.tobytes())
    return message


def plan_message(plan: Plan, frame: str) -> Path:
    """Every pose carries the heading to end with, since the robot need not face where it walks."""
    head = header(frame, plan.stamp)
    route = plan.route
    if route is None:
        return Path(header=head)
    facing = pose_message(Transform.planar(0, 0, route.heading), head).pose.orientation
    points = (Point(x=point.real, y=point.imag) for point in route.points.tolist())
    poses = [PoseStamped(header=head, pose=Pose(position=p, orientation=facing)) for p in points]
    return Path(header=head, poses=poses)


def scan_message(scan: Scan, head: Header) -> LaserScan:
    """A scan in the lidar's own frame."""
    message = LaserScan(header=head, ranges=array.array("f", scan.ranges.tobytes()))
    for name in ("angle_min", "angle_increment", "range_min", "range_max", "time_increment"):
        setattr(message, name, float(getattr(scan, name)))
    message.angle_max = message.angle_min + message.angle_increment * (len(scan.ranges) - 1)
    message.scan_time = message.time_increment * len(scan.ranges)
    return message


def cloud_message(points: NDArray[np.float64], head: Header) -> PointCloud2:
    """(n, 3) points, in metres."""
    message = PointCloud2(header=head, height=1, width=len(points), point_step=12, is_dense=True)
    message.fields = [
        PointField(name=name, offset=4 * axis, datatype=PointField.FLOAT32, count=1)
        for axis, name in enumerate("xyz")
    ]
    message.row_step = 12 * len(points)
    message.data = array.array("B", points.astype("<f4").tobytes())
    return message


def status_message(name: str, level: bytes, status: Any) -> DiagnosticStatus:
    """A status dataclass: its `reason` is the message, and each field is a value."""
    values = [KeyValue(key=key, value=str(value)) for key, value in vars(status).items()]
    return DiagnosticStatus(name=name, level=level, message=status.reason, values=values)
