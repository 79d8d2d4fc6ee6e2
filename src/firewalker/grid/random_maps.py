"""Grids like the paper's: random obstacles, and a way from the top left to the bottom right."""

import cv2
import numpy as np

from firewalker.errors import BadInput
from firewalker.grid.geometry import OCCUPIED, GridMap
from firewalker.grid.limits import check_size

_CELLS_TO_DRAW = 20_000_000
_MAX_DRAWS = 5_000


def random_map(size: int, density: float, seed: int) -> GridMap:
    """A solvable square of 1 m cells, of which the share `density` are obstacles."""
    name = f"random:{size}:{density:g}:{seed}"
    check_size(size, size, name)
    if not 0 <= density < 1 or seed < 0:
        raise BadInput(f"{name} needs a density from 0 to below 1 and a seed of 0 or more.")
    rng = np.random.default_rng(seed)
    # In reading order the start is the first cell and the goal the last.
    free = np.ones(size * size, np.uint8)
    between = free[1:-1]
    between[: round(density * free.size)] = 0
    for _ in range(min(_MAX_DRAWS, max(10, _CELLS_TO_DRAW // free.size))):
        rng.shuffle(between)
        picture = free.reshape(size, size)
        _, regions = cv2.connectedComponents(picture, connectivity=4)
        if regions[0, 0] == regions[-1, -1]:
            return GridMap((picture[::-1] == 0) * np.int8(OCCUPIED))
    raise BadInput(f"{name} never leaves a way between its corners; lower the density.")


def named_random_map(name: str) -> GridMap:
    """The map called random:SIZE:DENSITY:SEED."""
    try:
        _, size, density, seed = name.split(":")
        numbers = int(size), float(density), int(seed)
    except ValueError:
        raise BadInput(
            f"{name} is not random:SIZE:DENSITY:SEED; try random:10:0.25:1, for example."
        ) from None
    return random_map(*numbers)
