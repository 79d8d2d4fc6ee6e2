"""Carries values from the cells of one grid to those of another."""

import cv2
import numpy as np
from numpy.typing import NDArray

from firewalker.grid.geometry import Grid


def resample(values: NDArray, source: Grid, target: Grid, extend: bool = True) -> NDArray:
    """The value under the centre of each cell of `target`.

    Beyond `source` that is the nearest value if `extend`, and otherwise 0.
    """
    place = "shape", "resolution", "origin"
    if all(getattr(source, key) == getattr(target, key) for key in place):
        return values
    axes = source.in_cells(target.centres([(0, 0), (0, 1), (1, 0)]))[:, ::-1] - 0.5
    matrix = np.column_stack([axes[1] - axes[0], axes[2] - axes[0], axes[0]])
    flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
    border = cv2.BORDER_REPLICATE if extend else cv2.BORDER_CONSTANT
    return cv2.warpAffine(values, matrix, target.shape[::-1], None, flags, border)


def nearest_known(values: NDArray, is_known: NDArray[np.bool_]) -> NDArray:
    """Each cell that is not known takes the value of the nearest that is."""
    from scipy.ndimage import distance_transform_edt

    return values[
        tuple(distance_transform_edt(~is_known, return_distances=False, return_indices=True))
    ]
