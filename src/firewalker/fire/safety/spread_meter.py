"""Measures how fast the fire really spreads, from where the camera has seen it and has not."""

import math
from collections import deque
from collections.abc import Sequence

import cv2
import numpy as np
from numpy.typing import NDArray

from firewalker.fire.config import Spot
from firewalker.fire.model.belief import Belief
from firewalker.fire.model.grid import CELL, Indices
from firewalker.fire.model.spread import Spread
from firewalker.fire.model.thermal import Sighting

PERIOD = 1.0
"""Seconds between measurements."""
REPEATS = 2
"""Measurements in a row that must agree, so that one jolt of the camera decides nothing."""
SPANS = (10.0, 20.0, 40.0, 80.0)
"""The seconds over which an advance of the edge is measured."""
MIN_AGE = 20.0
"""Seconds that a reported fire counts as having had, at least, since a report is not exact."""
MAX_RANGE = 5.5
"""Metres within which a burning cell is placed well enough."""
MIN_CELLS = 3
"""That must agree, so that one misplaced pixel decides nothing."""
NEAR_REPORT = 0.5
"""Metres from a reported fire within which a burning patch must reach, to count as that fire."""
_WINDOW = 3.0
"""Metres around the burning cells within which ground that was seen cold counts."""


class SpreadMeter:
    """Bounds on the true rate of spread, as multiples of the forecast's."""

    def __init__(self, belief: Belief, reported: Sequence[Spot], forecast: Spread) -> None:
        """`forecast` is the spread at the forecast rate, in the worst wind that is allowed for."""
        self.at_least = 0.0
        self.at_most = math.inf
        """By a reported fire that has been seen all round before any water fell."""
        self._forecast = forecast
        self._head_rate = float(forecast.head_rate.max())
        self._has_first_wind = True
        self._belief = belief
        self._grid = belief.grid
        self._reported = reported
        self._measured_at = -math.inf
        self._latest = deque([0.0], REPEATS)
        self._has_burnt = np.zeros(belief.grid.shape, bool)
        self._unburnt_until = np.full(belief.grid.shape, -np.inf, np.float32)
        # No camera clears the cells in and against an obstacle, and no fire hides there for long.
        self._unburnt_until[cv2.dilate(belief.grid.solid.view(np.uint8), None) > 0] = np.inf
        self._is_undisturbed = True

    def on_wind(self, forecast: Spread) -> None:
        """Take the forecast for a new wind, of which the fire's size so far tells nothing."""
        self._head_rate = max(float(forecast.head_rate.max()), self._head_rate)
        self.at_most = math.inf
        self._has_first_wind = False

    def on_water(self) -> None:
        """A fire that has been sprayed is smaller than its rate would make it."""
        self._is_undisturbed = False

    def on_sighting(self, sighting: Sighting, eye: complex, now: float) -> None:
        """Take an image that the belief has taken."""
        cold, hot = (
            cells[np.abs(self._grid.points(cells) - eye) <= MAX_RANGE]
            for cells in (sighting.cold, sighting.hot)
        )
        unburnt = cold[~self._has_burnt.flat[cold]]
        self._unburnt_until.flat[unburnt] = np.maximum(self._unburnt_until.flat[unburnt], now)
        burning = hot[self._belief.confirmed.flat[hot]]
        self._has_burnt.flat[burning] = True
        if len(burning) < MIN_CELLS or now < self._measured_at + PERIOD or not self._head_rate:
            return
        self._measured_at = now
        errors = _range_error(np.abs(self._grid.points(burning) - eye))
        measured = self._rate_over_cold_ground(burning, errors, now) / self._head_rate
        for spot in self._reported if self._has_first_wind else ():
            measured = max(measured, self._since_report(spot, burning, eye, now))
            self._bound_from_above(spot, now)
        self._latest.append(measured)
        self.at_least = max(self.at_least, min(self._latest))

    def _rate_over_cold_ground(self, burning: Indices, errors: NDArray, now: float) -> float:
        """A cell that burns now was reached from ground that had not been seen cold back then."""
        rows, cols = np.divmod(burning, self._grid.shape[1])
        pad = int(_WINDOW / CELL)
        bottom = max(rows.min() - pad, 0)
        left = max(cols.min() - pad, 0)
        unburnt_until = self._unburnt_until[bottom : rows.max() + pad, left : cols.max() + pad]
        rate = 0.0
        for span in SPANS:
            was_cold = np.pad(unburnt_until >= now - span, 1)
            depths = cv2.distanceTransform(was_cold.view(np.uint8), cv2.DIST_L2, 5)
            advances = CELL * depths[rows - bottom + 1, cols - left + 1] - errors
            rate = max(rate, _agreed(advances) / span)
        return rate

    def _since_report(self, spot: Spot, burning: Indices, eye: complex, now: float) -> float:
        """By how far the patch that burns around a reported fire has run, in each direction."""
        patch = self._patch_around(spot, self._has_burnt & self._belief.hot)
        points = self._grid.points(burning[patch.flat[burning]])
        offsets = points - spot.point
        ranges = np.abs(points - eye)
        seen = offsets / (points - eye) * ranges
        along = np.maximum(np.abs(seen.real) - _range_error(ranges), 0)
        across = np.maximum(np.abs(seen.imag) - _bearing_error(ranges), 0)
        rates = (np.hypot(along, across) - spot.radius) / max(now, MIN_AGE)
        directions = np.angle(offsets) - self._grid.origin[2]
        return _agreed(rates / self._forecast.rate(self._grid.flat_cells(spot.point), directions))

    def _bound_from_above(self, spot: Spot, now: float) -> None:
        """By how far the suspect ground around a reported fire reaches."""
        if not self._is_undisturbed or now < MIN_AGE:
            return
        is_suspect = np.zeros(self._grid.shape, bool)
        is_suspect.flat[self._belief.suspects] = True
        points = self._grid.points(np.flatnonzero(self._patch_around(spot, is_suspect)))
        if len(points):
            reach = float(np.abs(points - spot.point).max()) + CELL - spot.radius
            head_rate = float(self._forecast.head_rate.flat[self._grid.flat_cells(spot.point)])
            self.at_most = min(self.at_most, max(reach, CELL) / now / head_rate)

    def _patch_around(self, spot: Spot, cells: NDArray) -> NDArray:
        """Those of the cells that are joined to a reported fire, or that ring it."""
        joined = cv2.dilate(cells.view(np.uint8), None, iterations=2)
        row, col = self._grid.in_cells(spot.point).tolist()
        patch = np.zeros_like(joined)
        for outline in cv2.findContours(joined, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
            inside = CELL * cv2.pointPolygonTest(cv2.convexHull(outline), (col, row), True)
            if inside > -spot.radius - NEAR_REPORT:
                cv2.drawContours(patch, [outline], 0, 1, cv2.FILLED)
        return patch.view(bool) & cells


def _range_error(ranges: NDArray) -> NDArray:
    """Metres along the line of sight: a degree of error in a walking body's pitch, 0.6 m up."""
    return CELL + 0.03 * ranges**2


def _bearing_error(ranges: NDArray) -> NDArray:
    """Metres across it."""
    return CELL + 0.025 * ranges


def _agreed(values: NDArray) -> float:
    """The greatest value that `MIN_CELLS` reach; 0 if there are fewer."""
    return float(np.sort(values)[-MIN_CELLS]) if len(values) >= MIN_CELLS else 0.0
