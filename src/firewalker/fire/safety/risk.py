"""Turns everything that is known of the fire into deadlines, and judges whether to set out."""

import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from firewalker.fire.mission.config import MissionConfig
from firewalker.fire.model.behaviour import Wind, turn_between
from firewalker.fire.model.belief import Belief
from firewalker.fire.model.forecast import Forecast, nearest_approach
from firewalker.fire.model.grid import CELL, FireGrid, Indices
from firewalker.fire.model.spread import Spread
from firewalker.fire.model.thermal import Sighting
from firewalker.hexapod.gaits import FootworkName, GaitMode, GaitName
from firewalker.hexapod.model import Hexapod
from firewalker.navigation.escape_times import Deadlines

TRIPOD = GaitMode()
FRESH_FOR = 60.0
"""Seconds. Older deadlines still hold, but they give away what the camera has cleared since."""
SAME_WIND = 5.0, 0.1
"""The degrees and the m/s within which a reading leaves the forecast as it is."""
NEAR = 3.0
"""Metres within which unforeseen fire is acted on at once."""
MARGIN_OF_HORIZON = 240.0
"""Seconds that the forecast reaches beyond a walk along two sides of the plot and back."""


def gait_mode_of(gait: GaitName, footwork: FootworkName | Literal["auto"]) -> GaitMode:
    """How a gait controller with these options walks on the flat."""
    return GaitMode(gait, "brisk" if footwork == "auto" else footwork)


class RiskAssessor:
    """Its times are seconds from the mission's start."""

    def __init__(
        self, config: MissionConfig, plot: FireGrid, hexapod: Hexapod, pace: GaitMode = TRIPOD
    ) -> None:
        self.config, self.plot, self.wind = config, plot, config.wind
        config.check_places(plot)
        pace = pace._replace(footwork="careful") if plot.is_steep else pace
        self.speed = config.safety.pace * hexapod.top_speed(pace)
        """The metres a second that the robot is counted on for."""
        self.belief = Belief(plot, self._worst_spread(), 0.0)
        for spot in config.fires:
            self.belief.report(spot.cells(plot))
        self._horizon = 2 * sum(plot.shape) * CELL / self.speed + MARGIN_OF_HORIZON
        self._deadlines: Deadlines | None = None
        self.time_limit, self._due = config.time_limit, math.inf
        self._outside: tuple[Forecast, float] | None = None
        self._outside_close = np.full(plot.shape, np.inf, np.float32)
        self._outside_rate = 0.0
        if config.forecast:
            self.on_forecast(config.forecast.read(plot, config.safety.speedup), 0.0)

    def see(self, sighting: Sighting, here: complex, now: float) -> None:
        self.belief.advance(now)
        if len(news := self.belief.see(sighting)):
            self._hurry(news, here, now)

    def on_wind(self, wind: Wind, now: float) -> None:
        turned = turn_between(self.wind, wind) > SAME_WIND[0]
        if turned or abs(wind.speed - self.wind.speed) > SAME_WIND[1]:
            self.belief.advance(now)
            self.wind, self._deadlines = wind, None
            self.belief.spread = self._worst_spread()
            if self._outside:
                earlier = self._outside_close
                self.on_forecast(*self._outside)
                self._outside_close = np.minimum(earlier, self._outside_close)

    def on_forecast(self, forecast: Forecast, issued: float) -> None:
        """Take another model's forecast of a fire to keep away from, in place of its last."""
        speedup, rim, (rows, cols) = self.config.safety.speedup, forecast.rim, self.plot.shape
        spread = self._worst_spread(rim) if rim else self.belief.spread
        close = forecast.at_worst(issued, speedup, spread).too_close_at()
        self._outside = forecast, issued
        self._outside_close = close[rim : rim + rows, rim : rim + cols]
        self._outside_rate = speedup * forecast.front_speed(
            issued + speedup * self.config.time_limit
        )
        self._deadlines = None

    def deadlines(self, now: float, max_age: float = FRESH_FOR) -> Deadlines:
        """The latest, worked out again if there is news or they are over `max_age` seconds old."""
        if not self._deadlines or now - self._deadlines.issued > max_age or now >= self._due:
            self._due = math.inf
            safety, home = self.config.safety, self.config.home
            ends = min(now + self._horizon, self.time_limit + safety.margin + safety.pickup)
            times = np.minimum(self._too_close_at(now, ends), np.float32(ends))
            times -= safety.margin
            home_by = float(times.flat[self.plot.flat_cells(home)]) - safety.pickup
            self._deadlines = Deadlines(self.plot, times, home, home_by, self.speed, now)
        return self._deadlines

    def may_fight(self, cells: Indices, now: float) -> bool:
        """Whether the jet outreaches these cells' flames, and no other model's fire is on them."""
        flames = self.belief.spread.flame_height.flat[cells].min()
        overrun = self._outside_close.flat[cells] <= now
        return nearest_approach(flames) <= self.config.sprayer.reach and not overrun.any()

    def objection(self) -> str:
        """Why the robot must not take on this fire; empty if it may."""
        config, (rate, flames) = self.config, self._at_worst()
        if rate >= self.speed:
            return (
                f"The fire could run at {rate:.2f} m/s, and the robot can be counted on for "
                f"{self.speed:.2f} m/s, so it cannot outwalk it."
            )
        if (distance := nearest_approach(flames)) > config.sprayer.reach:
            return (
                f"Flames of up to {flames:.2f} m keep the robot {distance:.2f} m "
                f"away, and its jet reaches {config.sprayer.reach:g} m."
            )
        return ""

    def outlook(self) -> str:
        """Why it may."""
        rate, flames = self._at_worst()
        return (
            f"At worst the fire runs at {rate:.3f} m/s against the robot's {self.speed:.2f}, and "
            f"flames of {flames:.2f} m keep the robot {nearest_approach(flames):.1f} m away."
        )

    def _at_worst(self) -> tuple[float, float]:
        """The rate of the fastest fire, and the flames of the one that is easiest to get near."""
        cells, spread = self.belief.suspects, self.belief.spread
        if not len(cells):
            cells = np.array([self.plot.flat_cells(self.config.home)])
        rate = max(float(spread.head_rate.flat[cells].max()), self._outside_rate)
        return rate, float(spread.flame_height.flat[cells].min())

    def _hurry(self, news: Indices, here: complex, now: float) -> None:
        """Far off, a pixel spans many cells, and nearly every image adds one to a known fire."""
        is_near = np.abs(self.plot.points(news) - here).min() < NEAR
        self._due = min(self._due, now if is_near else now + self.config.safety.margin / 3)

    def _too_close_at(self, now: float, until: float) -> NDArray[np.float32]:
        self.belief.advance(now)
        return np.minimum(self.belief.forecast(until).too_close_at(), self._outside_close)

    def _worst_spread(self, rim: int = 0) -> Spread:
        config, safety, plot = self.config, self.config.safety, self.plot.padded(rim)
        return Spread(plot, config.fuel, config.moisture, self.wind, safety.speedup, safety.veer)
