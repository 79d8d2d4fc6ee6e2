"""Messages as rosbags writes them, with no part of firewalker."""

import math

import numpy as np
from rosbags.typesys import Stores, get_typestore

STORE = get_typestore(Stores.ROS2_HUMBLE)


def make(kind, *values):
    return STORE.types[kind.replace("/", "/msg/")](*values)


def header(seconds, frame):
    stamp = make("builtin_interfaces/Time", 100 + int(seconds), round(seconds % 1 * 1e9))
    return make("std_msgs/Header", stamp, frame)


def turned(yaw):
    return make("geometry_msgs/Quaternion", 0, 0, math.sin(yaw / 2), math.cos(yaw / 2))


def pose(x, y, yaw=0.0):
    return make("geometry_msgs/Pose", make("geometry_msgs/Point", x, y, 0), turned(yaw))


def uncertain(place):
    return make("geometry_msgs/PoseWithCovariance", place, np.zeros(36))


def tf(seconds, parent, child, x, y, yaw):
    transform = make("geometry_msgs/Transform", make("geometry_msgs/Vector3", x, y, 0), turned(yaw))
    stamped = make("geometry_msgs/TransformStamped", header(seconds, parent), child, transform)
    return make("tf2_msgs/TFMessage", [stamped])
