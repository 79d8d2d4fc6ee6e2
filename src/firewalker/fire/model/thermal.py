"""What a thermal image says of the ground: which cells burn, and which are cold.

Thin flames are nearly clear at 10 µm, so what the camera sees is the glowing bed beneath them.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from firewalker.fire.model.grid import CELL, FireGrid, Indices
from firewalker.kernels import allocating
from firewalker.sensors.thermal import Camera, Image
from firewalker.transform import Transform
from firewalker.world.fire_cells import BED

_NO_READING = 2


class Sighting(NamedTuple):
    """The cells in view. One beside a hot pixel is neither hot nor cold, as poses err."""

    hot: Indices
    cold: Indices
    uncertain: Indices = np.empty(0, np.intp)
    """Those beside a hot pixel, and the hot ones whose bed does not glow from top to bottom."""
    fringe: Indices = np.empty(0, np.intp)
    """Those of the uncertain whose own ground does not glow."""


def detect(image: Image, camera: Camera, grid: FireGrid, base: Transform) -> Sighting:
    """Look up every cell in view in an image taken with `base_link` at `base` on the map."""
    camera.check(image)
    hot = (image >= camera.counts(camera.hot)).view(np.uint8)
    warm = cv2.dilate(hot, None)
    warm[image == 0] = _NO_READING
    eye, axes = camera.pose_on(grid, base)
    half_view = math.radians(camera.field_of_view) / 2
    facing = base.yaw - grid.origin[2]
    horizon = _horizons(grid.elevation, grid.solid, eye, facing, half_view, camera.max_range)
    return Sighting(
        *_look_up(
            hot, warm, camera.focal_length, grid.elevation, grid.solid, eye, axes, horizon, facing,
            half_view,
        )
    )  # fmt: skip


@allocating
def _horizons(
    elevation: NDArray, solid: NDArray, eye: NDArray, facing: float, half: float, far: float
) -> NDArray:
    """For a fan of bearings and each cell's width of range, the steepest sight line so far."""
    steps = int(far / CELL)
    horizon = np.full((int(2 * math.tan(half) * steps) + 2, steps), np.inf, np.float32)
    eye_col, eye_row, eye_z = eye[0] / CELL, eye[1] / CELL, eye[2]
    nearness = 2 / CELL / np.arange(1, 2 * steps + 1)
    for ray in range(len(horizon)):
        bearing = facing + math.atan(ray / steps - math.tan(half))
        dx, dy, steepest = math.cos(bearing), math.sin(bearing), -np.inf
        for step in range(2 * steps):
            reach = (step + 1) / 2
            y, x = eye_row + dy * reach, eye_col + dx * reach
            row, col = np.uintp(y), np.uintp(x)
            if not (0 <= y < solid.shape[0] and 0 <= x < solid.shape[1]) or solid[row, col]:
                break
            horizon[ray, step // 2] = steepest
            steepest = max(steepest, (elevation[row, col] - eye_z) * nearness[step])
    return horizon


@allocating
def _look_up(
    hot: NDArray,
    warm: NDArray,
    focal: float,
    elevation: NDArray,
    solid: NDArray,
    eye: NDArray,
    axes: NDArray,
    horizon: NDArray,
    facing: float,
    half: float,
) -> tuple[NDArray, NDArray, NDArray, NDArray]:
    (rows, cols), (height, width), steps = solid.shape, hot.shape, horizon.shape[1]
    burning, cold, uncertain, fringe = np.empty((4, (2 * steps + 1) ** 2), np.intp)
    n_burning = n_cold = n_uncertain = n_fringe = 0
    cos, sin, mid_row, mid_col = math.cos(facing), math.sin(facing), eye[1] / CELL, eye[0] / CELL
    widest = math.tan(half)
    arc = steps * np.exp(1j * (facing + half * np.linspace(-1, 1, 17)))
    low = int(mid_row + min(arc.imag.min(), 0)) - 1, int(mid_col + min(arc.real.min(), 0)) - 1
    high = int(mid_row + max(arc.imag.max(), 0)) + 2, int(mid_col + max(arc.real.max(), 0)) + 2
    for row in range(max(low[0], 0), min(high[0], rows)):
        for col in range(max(low[1], 0), min(high[1], cols)):
            x, y = (col + 0.5 - mid_col) * CELL, (row + 0.5 - mid_row) * CELL
            ahead, aside = x * cos + y * sin, y * cos - x * sin
            if abs(aside) >= widest * ahead or solid[row, col]:
                continue
            reach, z = math.sqrt(x * x + y * y), elevation[row, col] + BED / 2 - eye[2]
            step = max(int(reach / CELL) - 1, 0)
            if step >= steps - 1:
                continue
            ray = int((aside / ahead + widest) * steps)
            if (z + BED / 3) / reach < max(horizon[ray, step], horizon[ray + 1, step]):
                continue
            depth = x * axes[0, 0] + y * axes[0, 1] + z * axes[0, 2]
            if depth <= 0:
                continue
            u = width / 2 - focal * (x * axes[1, 0] + y * axes[1, 1] + z * axes[1, 2]) / depth
            v = height / 2 - focal * (x * axes[2, 0] + y * axes[2, 1] + z * axes[2, 2]) / depth
            if not (1 <= u < width - 1 and 1 <= v < height - 1):
                continue
            cell, pixel = row * cols + col, int(u)
            if not warm[int(v), pixel]:
                cold[n_cold] = cell
                n_cold += 1
                continue
            burning[n_burning] = cell
            n_burning += hot[int(v), pixel]
            tall = focal * BED / 2 / depth
            top, foot = int(max(v - tall, 0)), int(min(v + tall, height - 1))
            if warm[foot, pixel] == _NO_READING or warm[int(v), pixel] == _NO_READING:
                continue
            uncertain[n_uncertain] = fringe[n_fringe] = cell
            n_fringe += not hot[foot, pixel]
            n_uncertain += not (hot[top, pixel] and hot[int(v), pixel] and hot[foot, pixel])
    return burning[:n_burning], cold[:n_cold], uncertain[:n_uncertain], fringe[:n_fringe]
