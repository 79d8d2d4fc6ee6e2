"""Deadlines, and goals that carry them, as Float64MultiArray messages.

The grid of deadlines is the array proper. Before it, within `layout.data_offset`, come a goal's
(x, y, heading, is_from_map) if the message is a goal,
and then ten numbers that place the grid.
"""

import array
import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from std_msgs.msg import Float64MultiArray, MultiArrayDimension

from firewalker.errors import BadInput
from firewalker.grid.geometry import GridMap
from firewalker.navigation.escape_times import Deadlines
from firewalker.navigation.status import Goal

_GOAL_VALUES = 4
_PLACEMENT_VALUES = 10
_MAX_VALUE = 1e12


def deadlines_message(deadlines: Deadlines | None) -> Float64MultiArray:
    """For `fire_deadlines`. None gives the empty message, which lifts them."""
    return _message((), deadlines)


def read_deadlines(message: Float64MultiArray) -> Deadlines | None:
    """The inverse of `deadlines_message`."""
    return _read_deadlines(np.frombuffer(message.data), message, "fire_deadlines")


def task_goal_message(goal: Goal) -> Float64MultiArray:
    """For `task_goal`, in the map's frame. A heading of NaN asks for none."""
    heading = math.nan if goal.heading is None else goal.heading
    return _message((goal.point.real, goal.point.imag, heading, goal.is_from_map), goal.deadlines)


def read_task_goal(message: Float64MultiArray) -> Goal:
    """The inverse of `task_goal_message`."""
    values = np.frombuffer(message.data)
    if len(values) < _GOAL_VALUES or not np.isfinite(values[:2]).all() or np.isinf(values[2]):
        raise BadInput("task_goal is malformed; it must begin with x, y, a heading and a flag.")
    x, y, heading, is_from_map = values[:_GOAL_VALUES].tolist()
    deadlines = _read_deadlines(values[_GOAL_VALUES:], message, "task_goal")
    return Goal(
        complex(x, y), None if math.isnan(heading) else heading, deadlines, is_from_map == 1
    )


def _message(prefix: Sequence[float], deadlines: Deadlines | None) -> Float64MultiArray:
    message = Float64MultiArray(data=array.array("d", prefix))
    if deadlines is None:
        return message
    grid = deadlines.grid
    rows, cols = grid.shape
    message.layout.data_offset = len(prefix) + _PLACEMENT_VALUES
    message.layout.dim = [
        MultiArrayDimension(label="row", size=rows, stride=rows * cols),
        MultiArrayDimension(label="col", size=cols, stride=cols),
    ]
    placement = (*grid.origin, grid.resolution, deadlines.refuge.real, deadlines.refuge.imag)
    timing = (deadlines.speed, deadlines.epoch, deadlines.issued, deadlines.home_by)
    values = np.concatenate([prefix, placement, timing, deadlines.times.ravel()], dtype=np.float64)
    message.data = array.array("d", values.tobytes())
    return message


def _read_deadlines(values: NDArray, message: Float64MultiArray, topic: str) -> Deadlines | None:
    if not len(values):
        return None
    malformed = BadInput(f"{topic} is malformed; only a task's node should publish it.")
    shape = [dimension.size for dimension in message.layout.dim]
    times = values[_PLACEMENT_VALUES:]
    is_whole = len(shape) == 2 and 0 < len(times) == math.prod(shape)
    if not (is_whole and (np.abs(values) < _MAX_VALUE).all()):
        raise malformed
    x, y, yaw, resolution, home_x, home_y = values[:6].tolist()
    speed, epoch, issued, home_by = values[6:_PLACEMENT_VALUES].tolist()
    if resolution <= 0 or speed <= 0:
        raise malformed
    grid = GridMap(np.empty(shape, np.int8), resolution, (x, y, yaw))
    times = times.reshape(shape).astype(np.float32)
    return Deadlines(grid, times, complex(home_x, home_y), home_by, speed, issued, epoch)
