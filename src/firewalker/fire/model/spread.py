"""Carries a fire from cell to cell, by the least time of travel (Finney 2002)."""

import math

import numpy as np
from numpy.typing import NDArray

from firewalker.fire.model.behaviour import Moisture, Wind, ellipse
from firewalker.fire.model.grid import CELL, FireGrid, Indices
from firewalker.kernels import allocating

_QUARTER = np.array([1, 2 + 1j, 1 + 1j, 1 + 2j])
STEPS = np.concatenate([_QUARTER * 1j**turns for turns in range(4)]).round()
"""To the 16 nearest cells in distinct directions, counter-clockwise, as col + i·row."""
_ROWS_COLS = np.column_stack([STEPS.imag, STEPS.real]).astype(np.int64)
_STANDSTILL = 1e-12
"""The metres a second of fuel that is too wet to burn."""
_WIND_STEP = 7.5
"""Degrees between the winds that are tried."""


class Spread:
    """How fire spreads in one weather, on one grid."""

    def __init__(
        self,
        grid: FireGrid,
        fuel: str,
        moisture: Moisture,
        wind: Wind,
        speedup: float = 1.0,
        veer: float = 0.0,
    ) -> None:
        """At every step the fire takes the worst wind within `veer` degrees of the one given."""
        slopes, self._slope_index = grid.slopes
        turns = np.linspace(-veer, veer, 2 * math.ceil(veer / _WIND_STEP) + 1)
        winds = wind.speed * np.exp(1j * (np.radians(wind.toward + turns) - grid.origin[2]))
        fires = ellipse(fuel, moisture, winds[:, None, None], slopes[:, None], speedup)

        def seconds(steps: NDArray) -> NDArray:
            rates = fires.rate(np.angle(steps)).max(axis=0)
            return CELL * np.abs(steps) / np.maximum(rates, _STANDSTILL)

        # Steps in 16 directions make a polygon. Its sides are moved out to touch the ellipse.
        straight = seconds(STEPS)
        lag = np.ones(1)
        for part in (0.15, 0.3, 0.5, 0.7):
            zigzag = (1 - part) * straight + part * np.roll(straight, -1, axis=1)
            direct = seconds((1 - part) * STEPS + part * np.roll(STEPS, -1))
            lag = np.maximum(lag, zigzag / direct)
        lag = np.maximum(lag, np.roll(lag, 1, axis=1))
        self._seconds = (straight / lag).astype(np.float32)
        self.head_rate = fires.head_rate.max(axis=0).astype(np.float32)[self._slope_index, 0]
        """Metres a second, in each cell."""
        self.flame_height = fires.flame_length.max(axis=0).astype(np.float32)[self._slope_index, 0]
        """Metres, in each cell: a head fire's, since a turn of the wind makes any edge the head."""

    def rate(self, cell: int, directions: NDArray[np.float64]) -> NDArray[np.float64]:
        """Metres a second from a cell, in directions that are radians from the grid's own x."""
        rates = CELL * np.abs(STEPS) / self._seconds[self._slope_index.flat[cell]]
        return np.interp(directions, np.angle(STEPS), rates, period=math.tau)

    def advance(
        self,
        arrival: NDArray[np.float32],
        sources: Indices,
        not_before: NDArray[np.float32],
        since: float,
        until: float,
    ) -> Indices:
        """Lower `arrival` where `sources` carry the fire between two times, and give those cells.

        No cell catches before its time in `not_before`.
        """
        return _least_times(
            arrival.ravel(),
            sources,
            not_before.ravel(),
            self._slope_index,
            self._seconds,
            np.float32(since),
            np.float32(until),
        )


@allocating
def _least_times(
    arrival: NDArray,
    sources: NDArray,
    not_before: NDArray,
    slope_index: NDArray,
    seconds: NDArray,
    since: np.float32,
    until: np.float32,
) -> NDArray:
    """Dijkstra's search without a heap: cells less than one quickest step apart in time cannot
    improve on each other, so each pass over the front takes all of the earliest such."""
    rows, cols = slope_index.shape
    slope_of = slope_index.ravel()
    quickest = seconds.min()
    offsets = _ROWS_COLS[:, 0] * cols + _ROWS_COLS[:, 1]
    in_front = np.zeros(arrival.size, np.bool_)
    front = np.empty(arrival.size + 1, np.intp)
    caught = np.empty(arrival.size, np.intp)
    due = sources
    n_front = n_caught = 0
    while True:
        for cell in due:
            row, col = divmod(cell, cols)
            is_interior = 2 <= row < rows - 2 and 2 <= col < cols - 2
            time = arrival[cell]
            slope = slope_of[cell]
            for step in range(len(_ROWS_COLS)):
                if not is_interior and not (
                    0 <= row + _ROWS_COLS[step, 0] < rows and 0 <= col + _ROWS_COLS[step, 1] < cols
                ):
                    continue
                to = np.uintp(cell + offsets[step])  # unsigned, which spares numba a check
                then = time + seconds[slope, step]
                if not (then < arrival[to] and then <= until):
                    continue
                then = max(then, since, not_before[to])
                if step % 2:  # a knight's move has first to cross one of two cells
                    left = cell + offsets[step - 1]
                    right = cell + offsets[(step + 1) % 16]
                    crossed = min(not_before[left], not_before[right])
                    if crossed < np.inf:
                        then = max(then, crossed + seconds[slope, step] * np.float32(0.4))
                if then < arrival[to] and then <= until:
                    arrival[to] = then
                    front[n_front] = to  # kept only if it is new, without a branch
                    n_front += not in_front[to]
                    in_front[to] = True
        if not n_front:
            return caught[:n_caught].copy()

        earliest = np.float32(np.inf)
        for cell in front[:n_front]:
            earliest = min(earliest, arrival[cell])
        first_due = n_caught
        n_waiting = 0
        for cell in front[:n_front]:
            if arrival[cell] <= earliest + quickest:
                caught[n_caught] = cell
                n_caught += 1
            else:
                front[n_waiting] = cell
                n_waiting += 1
        due = caught[first_due:n_caught]
        n_front = n_waiting
