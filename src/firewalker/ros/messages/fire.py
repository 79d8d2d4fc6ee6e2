"""Between the fire's values and ROS messages."""

import array
import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sensor_msgs.msg import Image
from std_msgs.msg import Float64MultiArray, MultiArrayDimension

from firewalker.decoding import read_pixels
from firewalker.errors import BadInput
from firewalker.grid.geometry import GridMap
from firewalker.navigation.escape_times import Deadlines

_PREAMBLE = 10


def read_thermal(message: Image) -> NDArray[np.uint16]:
    """Hundredths of a kelvin."""
    if message.encoding not in ("mono16", "16UC1"):
        raise BadInput(
            f"The thermal image is {message.encoding}; set its driver to radiometric mono16."
        )
    return read_pixels(message, "u2", 1)[..., 0]


def read_forecast(message: Image, shape: tuple[int, int]) -> NDArray[np.float32]:
    """[row, col, (seconds until the fire arrives, flame height)] on the map's cells."""
    if message.encoding != "32FC2" or (message.height, message.width) != shape:
        raise BadInput(
            f"fire_forecast is {message.width}×{message.height} {message.encoding}; "
            f"publish it as 32FC2 on the map's {shape[1]}×{shape[0]} cells."
        )
    values = read_pixels(message, "f4", 2)
    values[..., 0] = np.nan_to_num(values[..., 0], nan=np.inf, posinf=np.inf)
    values[..., 1] = np.nan_to_num(values[..., 1]).clip(0, 100)
    return values


def deadlines_message(deadlines: Deadlines, epoch: float) -> Float64MultiArray:
    """The grid of times, after ten numbers that place it; `epoch` is its 0 on the robot's clock."""
    grid, refuge = deadlines.grid, deadlines.refuge
    message = Float64MultiArray()
    rows, cols = grid.shape
    message.layout.data_offset = _PREAMBLE
    message.layout.dim = [
        MultiArrayDimension(label="row", size=rows, stride=rows * cols),
        MultiArrayDimension(label="col", size=cols, stride=cols),
    ]
    times = epoch, deadlines.issued, deadlines.home_by
    preamble = *grid.origin, grid.resolution, refuge.real, refuge.imag, deadlines.speed, *times
    message.data = array.array("d", np.r_[preamble, deadlines.times.ravel()].tobytes())
    return message


def read_deadlines(message: Any) -> tuple[Deadlines | None, float]:
    """The deadlines and their epoch; an empty message lifts them."""
    if not len(message.data):
        return None, 0.0
    data, shape = np.frombuffer(message.data), [each.size for each in message.layout.dim]
    whole = len(shape) == 2 and _PREAMBLE < len(data) == _PREAMBLE + math.prod(shape)
    if not (whole and (np.abs(data) < 1e12).all() and data[3] > 0 and data[6] > 0):
        raise BadInput("fire_deadlines is malformed; only fire_mission should publish it.")
    x, y, yaw, resolution, home_x, home_y, speed, epoch, issued, home_by = data[:_PREAMBLE].tolist()
    grid = GridMap(np.empty(shape, np.int8), resolution, (x, y, yaw))
    times = data[_PREAMBLE:].reshape(shape).astype(np.float32)
    return Deadlines(grid, times, complex(home_x, home_y), home_by, speed, issued), epoch
