"""Finds the trunks in a point cloud: what stands unbroken from knee height to above the head."""

import cv2
import numpy as np
from numpy.typing import NDArray

CELL = 0.1
"""Metres."""
LOWEST = 0.6
"""Metres above the ground, below which there is undergrowth."""
LAYER = 0.125
LAYERS = 16
MIN_LAYERS = 11
"""Of those above a cell that must hold points. Branches and shrubs fill only a few."""
BREAST_HEIGHT = (1.0, 1.7)
"""Metres above the ground between which a trunk is measured."""
MAX_RADIUS = 1.0
MIN_POINTS = 8
BARK = 0.015
"""Metres from a trunk's circle within which a point lies on it."""
_CIRCLES_TRIED = 200
_MOST_POINTS = 400


def find_trunks(x: NDArray, y: NDArray, heights: NDArray) -> NDArray[np.float64]:
    """(n, 3): x, y and diameter in metres, from points at `heights` above the ground.

    x and y are not negative.
    """
    layers = np.floor((heights - LOWEST) / LAYER)
    in_band = (layers >= 0) & (layers < LAYERS)
    if not in_band.any():
        return np.empty((0, 3))
    rows = (y[in_band] / CELL).astype(np.intp) + 1
    cols = (x[in_band] / CELL).astype(np.intp) + 1
    filled = np.zeros((rows.max() + 2, cols.max() + 2), np.uint16)
    np.bitwise_or.at(filled, (rows, cols), np.uint16(1) << layers[in_band].astype(np.uint16))
    # A trunk that leans passes from one cell into the next.
    filled[:-1] |= filled[1:]
    filled[:, :-1] |= filled[:, 1:]
    counts = np.zeros(filled.shape, np.uint8)
    for layer in range(LAYERS):
        counts += ((filled >> layer) & 1).astype(np.uint8)
    stands = cv2.dilate((counts >= MIN_LAYERS).view(np.uint8), np.ones((2, 2), np.uint8))
    labels = cv2.connectedComponents(stands)[1][rows, cols]

    at_breast = (heights[in_band] > BREAST_HEIGHT[0]) & (heights[in_band] < BREAST_HEIGHT[1])
    measured = np.flatnonzero(at_breast & (labels > 0))
    measured = measured[np.argsort(labels[measured], kind="stable")]
    places = x[in_band].astype(float) + 1j * y[in_band]
    groups = np.split(places[measured], np.flatnonzero(np.diff(labels[measured])) + 1)
    rng = np.random.default_rng(0)
    circles = [_circle(group, rng) for group in groups if len(group) >= MIN_POINTS]
    return np.array([(at.real, at.imag, 2 * radius) for at, radius in circles]).reshape(-1, 3)


def _circle(points: NDArray[np.complex128], rng: np.random.Generator) -> tuple[complex, float]:
    """The circle on which most points lie, and few within (RANSAC). Failing that, one that holds
    them, since whatever stands there is in the robot's way.
    """
    points = rng.permutation(points)[:_MOST_POINTS]
    middle = complex(points.mean())
    extent = float(np.quantile(np.abs(points - middle), 0.9))
    first, second, third = rng.choice(points, (3, _CIRCLES_TRIED))
    with np.errstate(all="ignore"):
        ratio = (third - first) / (second - first)
        centres = first + (second - first) * (ratio - np.abs(ratio) ** 2) / (2j * ratio.imag)
        radii = np.abs(first - centres)
        is_likely = radii < min(2 * extent + BARK, MAX_RADIUS)
    if not is_likely.any():
        return middle, extent
    outside = np.abs(points - centres[is_likely, None]) - radii[is_likely, None]
    scores = (np.abs(outside) < BARK).mean(axis=1) - (outside < -2 * BARK).mean(axis=1)
    best = scores.argmax()
    if scores[best] < 0.3:
        return middle, extent
    return complex(centres[is_likely][best]), float(radii[is_likely][best])
