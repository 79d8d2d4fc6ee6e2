"""When the fire arrives, and by when the robot must therefore be gone."""

import math
from dataclasses import dataclass
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from firewalker.fire.model.behaviour import flame_growth
from firewalker.fire.model.grid import CELL, FireGrid, Indices
from firewalker.fire.model.spread import Spread
from firewalker.grid.geometry import Grid
from firewalker.grid.resampling import resample
from firewalker.kernels import allocating
from firewalker.options import Options

STANDOFF_FLAME_HEIGHTS = 4.0
"""The distance to keep from a fire (Butler and Cohen 1998)."""
MIN_STANDOFF = 0.5
"""Metres from the robot's centre, however low the flames."""
_SQUARE = cv2.getStructuringElement(cv2.MORPH_RECT, (3, 3))
_CROSS = cv2.getStructuringElement(cv2.MORPH_CROSS, (3, 3))


class Safety(Options):
    """How wrong the forecast may be, and how much time is kept in hand."""

    speedup: float = Field(2.0, ge=1, le=10)
    """Plan for a fire this many times as fast as forecast."""
    veer: float = Field(45.0, ge=0, le=180)
    """Plan for a wind turned by up to this many degrees either way."""
    margin: float = Field(15.0, ge=0, le=600)
    """Seconds by which the robot is gone before that fire comes within four flame heights."""
    pickup: float = Field(60.0, ge=0, le=3600)
    """Seconds for which the base must stay safe after the robot is back."""
    pace: float = Field(0.7, gt=0, le=1)
    """The share of its top speed that the robot is counted on for."""
    measure: bool = True
    """Measure the fire's spread with the camera, and change `speedup` to suit."""


def standoff(flame_height: NDArray | float) -> NDArray:
    """Metres to keep from flames of this height."""
    return np.maximum(STANDOFF_FLAME_HEIGHTS * flame_height, MIN_STANDOFF)


def nearest_approach(flame_height: float) -> float:
    """How near the robot can really come: the edge of a fire is known to two cells or so."""
    return float(standoff(flame_height)) + 2 * CELL


def _earliest(values: NDArray, source: Grid, grid: FireGrid) -> NDArray[np.float32]:
    least = cv2.erode(values.astype(np.float32), _SQUARE, borderType=cv2.BORDER_REPLICATE)
    return resample(least, source, grid)


@dataclass(frozen=True, eq=False)
class Forecast:
    """Two values for each cell of a `FireGrid`."""

    arrival_time: NDArray[np.float32]
    """Seconds on the mission's clock; inf where no fire is foreseen."""
    flame_height: NDArray[np.float32]
    """Metres."""
    rim: int = 0
    """Cells that it covers beyond each side of the plot, where high flames still matter."""

    @classmethod
    def from_ignition(
        cls,
        grid: FireGrid,
        spread: Spread,
        cells: Indices,
        now: float = 0.0,
        until: float = math.inf,
    ) -> Self:
        """The built-in model's forecast for `cells` that are alight `now`."""
        arrival = np.full(grid.shape, np.inf, np.float32)
        arrival.flat[cells] = now
        spread.advance(arrival, cells, np.zeros_like(arrival), now, until)
        return cls(arrival, spread.flame_height)

    @classmethod
    def resampled(
        cls, arrival: NDArray, flames: NDArray, source: Grid, grid: FireGrid, rim: int = 0
    ) -> Self:
        """From values on another grid. Each holds for its cell's centre, and the fire is in the
        cell well before that, so a cell takes the worst of those around it."""
        grid = grid.padded(rim)
        return cls(_earliest(arrival, source, grid), -_earliest(-flames, source, grid), rim)

    def front_speed(self, until: float) -> float:
        """Metres a second, on average over the ground that burns by then; 0 for no front."""
        arrival = np.where(self.arrival_time <= until, self.arrival_time, np.nan)
        steps = [np.abs(np.diff(arrival, axis=axis)) for axis in (0, 1)]
        counted = [each[np.isfinite(each)] for each in steps]
        seconds = math.hypot(*(float(each.mean()) if each.size else 0.0 for each in counted))
        return CELL / seconds if seconds else 0.0

    def at_worst(self, now: float, speedup: float, spread: Spread) -> "Forecast":
        """Another model's forecast, made `speedup` times as fast from `now` on.

        That model cannot be asked about another wind, so `spread` carries its fire on from every
        cell, and the earlier of the two counts.
        """
        arrival = np.minimum(self.arrival_time, now + (self.arrival_time - now) / speedup)
        arrival = np.maximum(arrival, now).astype(np.float32)
        sources = np.flatnonzero(np.isfinite(arrival))
        spread.advance(arrival, sources, np.full_like(arrival, -np.inf), now, math.inf)
        flames = np.maximum(self.flame_height * flame_growth(speedup), spread.flame_height)
        return Forecast(arrival, flames.astype(np.float32), self.rim)

    def too_close_at(self) -> NDArray[np.float32]:
        """For each cell, when the fire first comes within four of its flame heights."""
        result = np.full_like(self.arrival_time, np.inf)
        burns = self.arrival_time < np.inf
        left, bottom, width, height = cv2.boundingRect(burns.view(np.uint8))
        if not width:
            return result
        # The robot may be anywhere in its cell.
        radii = np.minimum(standoff(self.flame_height) / CELL + math.sqrt(0.5), sum(burns.shape))
        least = float(radii[burns].min())
        most = float(radii[burns].max())
        pad = int(most)
        extra = math.ceil(most - least)
        window = np.s_[
            max(bottom - pad, 0) : bottom + height + pad, max(left - pad, 0) : left + width + pad
        ]
        arrival = self.arrival_time[window]
        radii = radii[window]
        near = result[window].copy()
        # Each pass takes the earliest time of a cell's neighbours. The last n passes together
        # reach over an octagon that holds the circle of n cells, so a higher flame joins sooner.
        for n in range(extra, 0, -1):
            np.minimum(near, arrival, out=near, where=radii > most - extra + n - 1)
            corners = math.ceil(n * (math.sqrt(2) - 1)) > math.ceil((n - 1) * (math.sqrt(2) - 1))
            near = cv2.erode(near, _SQUARE if corners else _CROSS, borderType=cv2.BORDER_REPLICATE)
        result[window] = _least_within(np.minimum(near, arrival), most - extra)
        return result


@allocating
def _least_within(values: NDArray, radius: float) -> NDArray:
    """The least value within `radius` cells of each, as the least over the circle's chords."""
    rows, cols = values.shape
    reach = int(radius)
    result = np.full_like(values, np.inf)
    chords = np.full((reach + 1, cols + 2 * reach), np.inf, values.dtype)
    for row in range(rows):
        chords[0, reach : reach + cols] = values[row]
        for half in range(1, reach + 1):
            shorter = chords[half - 1, 1:]
            longer = chords[half]
            ends = chords[0, 2 * half :]
            for col in range(len(ends)):
                longer[col] = min(chords[0, col], shorter[col], ends[col])
        for other in range(max(row - reach, 0), min(row + reach + 1, rows)):
            half = int(math.sqrt(radius**2 - (other - row) ** 2))
            chord = chords[half, reach - half :]
            least = result[other]
            for col in range(cols):
                least[col] = min(least[col], chord[col])
    return result
