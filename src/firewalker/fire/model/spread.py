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
    """One weather on one grid."""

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
        slopes, self._kinds = grid.slopes
        turns = np.linspace(-veer, veer, 2 * math.ceil(veer / _WIND_STEP) + 1)
        winds = wind.speed * np.exp(1j * (np.radians(wind.toward + turns) - grid.origin[2]))
        fires = ellipse(fuel, moisture, winds[:, None, None], slopes[:, None], speedup)

        def seconds(steps: NDArray) -> NDArray:
            rates = fires.rate(np.angle(steps)).max(axis=0)
            return CELL * np.abs(steps) / np.maximum(rates, _STANDSTILL)

        # Steps in 16 directions make a polygon. Its sides are moved out to touch the ellipse.
        straight, lag = seconds(STEPS), np.ones(1)
        for part in (0.15, 0.3, 0.5, 0.7):
            zigzag = (1 - part) * straight + part * np.roll(straight, -1, axis=1)
            direct = seconds((1 - part) * STEPS + part * np.roll(STEPS, -1))
            lag = np.maximum(lag, zigzag / direct)
        lag = np.maximum(lag, np.roll(lag, 1, axis=1))
        self._seconds = (straight / lag).astype(np.float32)
        self.head_rate = fires.head_rate.max(axis=0).astype(np.float32)[self._kinds, 0]
        """Metres a second, in each cell."""
        self.flame_height = fires.flame_length.max(axis=0).astype(np.float32)[self._kinds, 0]
        """Metres, in each cell: a head fire's, since a turn of the wind makes any edge the head."""

    def rate(self, cell: int, directions: NDArray[np.float64]) -> NDArray[np.float64]:
        """Metres a second from a cell, in directions that are radians from the plot's own x."""
        rates = CELL * np.abs(STEPS) / self._seconds[self._kinds.flat[cell]]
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
            self._kinds,
            self._seconds,
            np.float32(since),
            np.float32(until),
        )


@allocating
def _least_times(
    arrival: NDArray,
    sources: NDArray,
    not_before: NDArray,
    kinds: NDArray,
    seconds: NDArray,
    since: np.float32,
    until: np.float32,
) -> NDArray:
    """Dijkstra's search without a heap: cells less than one quickest step apart in time cannot
    improve on each other, so each pass over the front takes all of the earliest such."""
    rows, cols = kinds.shape
    kind_of, quickest = kinds.ravel(), seconds.min()
    offsets = _ROWS_COLS[:, 0] * cols + _ROWS_COLS[:, 1]
    in_front = np.zeros(arrival.size, np.bool_)
    front, caught = np.empty(arrival.size + 1, np.intp), np.empty(arrival.size, np.intp)
    due, n_front, n_caught = sources, 0, 0
    while True:
        for cell in due:
            row, col = divmod(cell, cols)
            inland = 2 <= row < rows - 2 and 2 <= col < cols - 2
            time, kind = arrival[cell], kind_of[cell]
            for step in range(len(_ROWS_COLS)):
                if inland or (
                    0 <= row + _ROWS_COLS[step, 0] < rows and 0 <= col + _ROWS_COLS[step, 1] < cols
                ):
                    to, then = np.uintp(cell + offsets[step]), time + seconds[kind, step]
                    if then < arrival[to] and then <= until:
                        then = max(then, since, not_before[to])
                        if step % 2:  # a knight's move has first to cross one of two cells
                            left, right = cell + offsets[step - 1], cell + offsets[(step + 1) % 16]
                            crossed = min(not_before[left], not_before[right])
                            if crossed < np.inf:
                                then = max(then, crossed + seconds[kind, step] * np.float32(0.4))
                        if then < arrival[to] and then <= until:
                            arrival[to], front[n_front] = then, to
                            n_front += not in_front[to]
                            in_front[to] = True
        if not n_front:
            return caught[:n_caught].copy()
        earliest, first, waiting = np.float32(np.inf), n_caught, 0
        for cell in front[:n_front]:
            earliest = min(earliest, arrival[cell])
        for cell in front[:n_front]:
            if arrival[cell] <= earliest + quickest:
                caught[n_caught] = cell
                n_caught += 1
            else:
                front[waiting] = cell
                waiting += 1
        due, n_front = caught[first:n_caught], waiting
