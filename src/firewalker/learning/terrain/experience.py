"""A robot's experience: its moves, and the map that it made them on."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.grid.geometry import GridMap

FALL_SECONDS = 30.0
"""What it costs to have the robot set back on its feet."""

MOVE = np.dtype(
    [
        ("x", "<f4"),  # where on the map the move was made, in metres
        ("y", "<f4"),
        ("direction", "<f4"),  # in which it was meant to go, in radians
        ("length", "<f4"),  # metres gained in that direction
        ("slip", "<f4"),  # metres slid to the left of it
        ("seconds", "<f4"),
        ("fell", "?"),  # or was trapped for good
    ]
)


class Rollout(NamedTuple):
    """Moves on one map. Its layers are all that a learner is told about the ground."""

    grid: GridMap
    moves: NDArray[np.void]
    """Of the type `MOVE`, in the order in which they were made."""


def charged_seconds(moves: NDArray[np.void]) -> NDArray[np.float32]:
    """Each move's time, with that of a fall."""
    return moves["seconds"] + np.float32(FALL_SECONDS) * moves["fell"]
