"""Random ground: a slope with hills and bumps on it, and patches of ground cover."""

import math

import cv2
import numpy as np
from numpy.typing import NDArray

from firewalker.grid.geometry import Grid
from firewalker.grid.terrain import slope_and_roughness
from firewalker.world.ground import APRON_M, Ground

COVER_FRICTION = {"firm soil": 1.0, "litter": 0.6, "wet moss": 0.3}
"""The classes of the `cover` layer, numbered from 0, with a foot's friction on each."""

# The standard deviations of the blurs that make each feature, which is about five times as wide.
HILL_BLUR_M = 2.0
PATCH_BLUR_M = 0.8
BUMP_BLUR_M = 0.08
MEASURING_RESOLUTION_M = 0.05
MEASURING_CELLS = 400


def random_ground(
    rng: np.random.Generator,
    plot: Grid,
    gradient: tuple[float, float],
    hills: float,
    roughness: float,
) -> Ground | None:
    """Ground under `plot` with its lowest point at z = 0, or None where all of it would be.

    `gradient` is the rise for each metre along x and y. `hills` and `roughness` are root mean
    square heights in metres, the second as `slope_and_roughness` measures it.
    """
    if not any((*gradient, hills, roughness)):
        return None
    samples = sample_grid(plot)
    rows, cols = samples.shape
    spacing = samples.resolution

    y, x = np.indices((rows, cols)) * spacing
    heights = gradient[0] * x + gradient[1] * y
    heights += hills * _noise(rng, (rows, cols), HILL_BLUR_M / spacing)
    bumps = _noise(rng, (rows, cols), BUMP_BLUR_M / spacing)
    heights += roughness * bumps / _roughness(Ground(bumps, spacing, (0, 0, 0)))
    return Ground((heights - heights.min()).astype(np.float32), spacing, samples.origin)


def sample_grid(plot: Grid) -> Ground:
    """Level ground with the samples that a plot's height field has."""
    sides = np.array(plot.shape) * plot.resolution + 2 * APRON_M
    # Large plots are sampled more coarsely, or their meshes would take minutes to load.
    spacing = float(np.clip(round(sides.max() / 500, 2), 0.1, 0.25))
    rows, cols = np.ceil(sides / spacing - 1e-6).astype(int) + 1
    corner = -APRON_M - spacing / 2
    origin = (plot.origin[0] + corner, plot.origin[1] + corner, 0.0)
    return Ground(np.zeros((rows, cols), np.float32), spacing, origin)


def random_cover(rng: np.random.Generator, plot: Grid, share: float) -> NDArray[np.float32]:
    """Cover classes: patches of litter and of wet moss on `share` of the cells, half each."""
    if not share:
        return np.zeros(plot.shape, np.float32)
    soft, wet = (_noise(rng, plot.shape, PATCH_BLUR_M / plot.resolution) for _ in range(2))
    patches = soft >= np.quantile(soft, 1 - share)
    return (patches * np.where(wet > np.median(wet[patches]), 2, 1)).astype(np.float32)


def _noise(rng: np.random.Generator, shape: tuple[int, int], blur: float) -> NDArray[np.float32]:
    """Gaussian noise of variance 1, smoothed over `blur` cells."""
    reach = math.ceil(3 * blur)
    kernel = cv2.getGaussianKernel(2 * reach + 1, blur)
    kernel /= np.linalg.norm(kernel)
    white = rng.standard_normal((shape[0] + 2 * reach, shape[1] + 2 * reach), np.float32)
    return cv2.sepFilter2D(white, -1, kernel, kernel)[reach:-reach, reach:-reach]


def _roughness(ground: Ground) -> float:
    """The root mean square roughness of a corner of `ground`, on a fine map of it."""
    x, y = (np.arange(0, side, MEASURING_RESOLUTION_M)[:MEASURING_CELLS] for side in ground.size)
    first = (ground.resolution + MEASURING_RESOLUTION_M) / 2
    heights = ground.height(first + x, first + y[:, None])
    return float(np.sqrt(np.mean(slope_and_roughness(heights, MEASURING_RESOLUTION_M)[1] ** 2)))
