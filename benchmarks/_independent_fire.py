"""A fire that shares no spread, flames or judging with the mission: patchy fuel, and gusts.

Each burning cell drives its flames toward its neighbours at pyretechnics' rate for that direction,
with Rothermel's own ellipse where the mission has Behave's. Only the water and the camera are the
virtual fire's.
"""

import cmath
import math

import numpy as np
from pyretechnics import fuel_models, surface_fire
from scipy.ndimage import gaussian_filter

from firewalker.fire.model.behaviour import FUEL_MODELS
from firewalker.fire.simulator import FireSimulator

NEIGHBOURS = np.array([(r, c) for r in range(-2, 3) for c in range(-2, 3) if math.gcd(r, c) == 1])
PATCHINESS = 0.15
"""The standard deviation of the logarithm of the fuel's rate, in patches about 2 m wide."""
GUSTINESS = 0.15
"""That of the wind's speed, as a share, and of its direction in radians."""
GUST_SECONDS = 15.0


class GustyFront:
    """Stands in for `Spread`."""

    def __init__(self, config, grid, wind_gain):
        self._rng = np.random.default_rng([config.virtual_fire.seed, 2])
        self._config = config
        self._cell = grid.resolution
        self._wind_gain = wind_gain
        noise = gaussian_filter(self._rng.normal(size=grid.shape), 0.5 / grid.resolution)
        self._fuel = config.virtual_fire.rate * np.exp(PATCHINESS * noise / noise.std())
        north, east = (each.mean() for each in np.gradient(grid.elevation, grid.resolution))
        self._slope = math.hypot(east, north)
        self._aspect = math.degrees(math.atan2(-east, -north)) % 360
        moisture = config.moisture
        percent = (*(moisture.dead + np.arange(3)), 0, moisture.herbaceous, moisture.woody)
        model = fuel_models.fuel_model_table[FUEL_MODELS[config.fuel]]
        self._still = surface_fire.calc_surface_fire_behavior_no_wind_no_slope(
            fuel_models.moisturize(model, [each / 100 for each in percent])
        )
        self._gust = 0j
        self._travelled = np.zeros((grid.solid.size, len(NEIGHBOURS)), np.float32)
        self._intensity = 0.0
        self.wind = 0j

    def advance(self, lit_at, burning, not_before, since, until):
        """The cells that catch between two times."""
        seconds = until - since
        kept = math.exp(-seconds / GUST_SECONDS)
        shake = complex(*self._rng.normal(0, GUSTINESS, 2))
        self._gust = kept * self._gust + math.sqrt(1 - kept**2) * shake
        wind = self.wind * self._wind_gain * (1 + self._gust)
        head = surface_fire.calc_surface_fire_behavior_max(
            self._still, 60 * abs(wind), (270 - math.degrees(cmath.phase(wind))) % 360,
            self._slope, self._aspect,
        )  # fmt: skip
        self._intensity = head["max_fireline_intensity"]
        lengths = np.hypot(*NEIGHBOURS.T)
        rates = [
            surface_fire.calc_surface_fire_behavior_in_direction(head, (c / n, r / n, 0))[
                "spread_rate"
            ]
            for (r, c), n in zip(NEIGHBOURS, lengths, strict=True)
        ]
        rates = np.outer(self._fuel.flat[burning], rates) / 60
        # A cell that caught within the last step has been burning for the rest of that step too.
        is_new = ~self._travelled[burning].any(axis=1)
        self._travelled[burning] += (
            rates * (seconds + is_new * (since - lit_at.flat[burning]))[:, None]
        )
        beyond = self._travelled[burning] - lengths * self._cell
        sources, ways = np.nonzero(beyond >= 0)
        start = np.column_stack(np.divmod(burning[sources], lit_at.shape[1]))
        ends = start + NEIGHBOURS[ways]
        inside = ((ends >= 0) & (ends < lit_at.shape)).all(axis=1)
        cells = np.ravel_multi_index(ends[inside].T, lit_at.shape)
        times = until - (beyond[sources, ways] / rates[sources, ways])[inside]
        can_burn = np.isfinite(not_before.flat[cells])
        np.minimum.at(lit_at.ravel(), cells[can_burn], np.maximum(times[can_burn], since))
        return np.unique(cells[can_burn])

    def flames(self, cells):
        """Metres, of a head fire in each cell's fuel and in the wind of the moment."""
        return surface_fire.calc_flame_length(self._intensity * self._fuel.flat[cells])


class IndependentFire(FireSimulator):
    """The virtual fire with that front, and its own count of burnovers."""

    def __init__(self, config, grid, litres, front, wind_gain):
        self.spread = GustyFront(config, grid, wind_gain)
        super().__init__(config, grid, litres, front)

    def _set_wind(self, toward, speed):
        self.spread.wind = cmath.rect(speed, math.radians(toward))

    def _score_distance(self, robot):
        gaps = np.abs(self.grid.points(self.burning) - robot) - 4 * self.spread.flames(self.burning)
        gap = float(gaps.min(initial=np.inf))
        self.least_gap = min(self.least_gap, gap)
        self.burnovers += gap < 0 and not self._is_too_close
        self._is_too_close = gap < 0
