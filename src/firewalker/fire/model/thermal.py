"""What a thermal image says of the ground: which cells burn, and which are cold.

Thin flames are nearly clear at 10 µm, so what the camera sees is the glowing bed beneath them.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from firewalker.fire.model.grid import CELL, NO_CELLS, FireGrid, Indices
from firewalker.kernels import allocating
from firewalker.sensors.thermal import Camera, Image
from firewalker.transform import Transform
from firewalker.world.fire_cells import BED

_NO_READING = 2


class Sighting(NamedTuple):
    """The cells in view. One beside a hot pixel is neither hot nor cold, as poses err."""

    hot: Indices
    cold: Indices
    uncertain: Indices = NO_CELLS
    """Those beside a hot pixel, and the hot ones whose bed does not glow from top to bottom."""
    fringe: Indices = NO_CELLS
    """Those of the uncertain whose own ground does not glow."""


def detect(image: Image, camera: Camera, grid: FireGrid, base: Transform) -> Sighting:
    """Look up every cell in view in an image taken with `base_link` at `base` on the map."""
    camera.check(image)
    hot = (image >= camera.counts(camera.hot)).view(np.uint8)
    warm = cv2.dilate(hot, None)
    if image.min() == 0:
        warm[image == 0] = _NO_READING
    eye, axes = camera.pose_on(grid, base)
    half_view = math.radians(camera.field_of_view) / 2
    facing = base.yaw - grid.origin[2]
    horizon = _horizons(grid.elevation, grid.solid, eye, facing, half_view, camera.max_range)
    return Sighting(
        *_classify_cells(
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
    eye_col = eye[0] / CELL
    eye_row = eye[1] / CELL
    eye_z = eye[2]
    inverse_range = 2 / CELL / np.arange(1, 2 * steps + 1)
    for ray in range(len(horizon)):
        bearing = facing + math.atan(ray / steps - math.tan(half))
        dx = math.cos(bearing)
        dy = math.sin(bearing)
        steepest = -np.inf
        for step in range(2 * steps):
            reach = (step + 1) / 2
            y = eye_row + dy * reach
            x = eye_col + dx * reach
            row = np.uintp(y)
            col = np.uintp(x)
            if not (0 <= y < solid.shape[0] and 0 <= x < solid.shape[1]) or solid[row, col]:
                break
            horizon[ray, step // 2] = steepest
            steepest = max(steepest, (elevation[row, col] - eye_z) * inverse_range[step])
    return horizon


@allocating
def _classify_cells(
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
    """The fields of a `Sighting`: each visible cell is projected into the image and sorted."""
    rows, cols = solid.shape
    height, width = hot.shape
    steps = horizon.shape[1]
    burning, cold, uncertain, fringe = np.empty((4, (2 * steps + 1) ** 2), np.intp)
    n_burning = n_cold = n_uncertain = n_fringe = 0
    cos = math.cos(facing)
    sin = math.sin(facing)
    eye_row = eye[1] / CELL
    eye_col = eye[0] / CELL
    widest = math.tan(half)
    arc = steps * np.exp(1j * (facing + half * np.linspace(-1, 1, 17)))
    low = int(eye_row + min(arc.imag.min(), 0)) - 1, int(eye_col + min(arc.real.min(), 0)) - 1
    high = int(eye_row + max(arc.imag.max(), 0)) + 2, int(eye_col + max(arc.real.max(), 0)) + 2
    for row in range(max(low[0], 0), min(high[0], rows)):
        for col in range(max(low[1], 0), min(high[1], cols)):
            x = (col + 0.5 - eye_col) * CELL
            y = (row + 0.5 - eye_row) * CELL
            ahead = x * cos + y * sin
            aside = y * cos - x * sin
            if abs(aside) >= widest * ahead or solid[row, col]:
                continue
            reach = math.sqrt(x * x + y * y)
            z = elevation[row, col] + BED / 2 - eye[2]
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
            cell = row * cols + col
            pixel = int(u)
            if not warm[int(v), pixel]:
                cold[n_cold] = cell
                n_cold += 1
                continue
            # Each list is written to, and lengthened only where the cell belongs in it.
            burning[n_burning] = cell
            n_burning += hot[int(v), pixel]
            half_bed = focal * BED / 2 / depth
            top = int(max(v - half_bed, 0))
            foot = int(min(v + half_bed, height - 1))
            if warm[foot, pixel] == _NO_READING or warm[int(v), pixel] == _NO_READING:
                continue
            uncertain[n_uncertain] = fringe[n_fringe] = cell
            n_fringe += not hot[foot, pixel]
            n_uncertain += not (hot[top, pixel] and hot[int(v), pixel] and hot[foot, pixel])
    return burning[:n_burning], cold[:n_cold], uncertain[:n_uncertain], fringe[:n_fringe]
