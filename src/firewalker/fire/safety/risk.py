"""Turns everything that is known of the fire into deadlines, and judges whether to set out."""

import math
from typing import Literal

import cv2
import numpy as np
from numpy.typing import NDArray

from firewalker.fire.config import MissionConfig
from firewalker.fire.model.behaviour import BURNT, Wind, turn_between
from firewalker.fire.model.belief import Belief
from firewalker.fire.model.forecast import Forecast, nearest_approach, standoff
from firewalker.fire.model.grid import CELL, FireGrid, Indices
from firewalker.fire.model.spread import Spread
from firewalker.fire.model.thermal import Sighting
from firewalker.fire.safety.spread_meter import SpreadMeter
from firewalker.hexapod.gaits import FootworkName, GaitMode, GaitName
from firewalker.hexapod.model import Hexapod
from firewalker.navigation.escape_times import Deadlines

TRIPOD = GaitMode()
MAX_DEADLINE_AGE = 60.0
"""Seconds. Older deadlines still hold, but they give away what the camera has cleared since."""
WIND_TURN_TOLERANCE = 5.0
"""Degrees within which a reading of the wind leaves the forecast as it is."""
WIND_SPEED_TOLERANCE = 0.1
"""The same, in metres a second."""
URGENT_DISTANCE = 3.0
"""Metres within which unforeseen fire is acted on at once."""
FASTER_ALLOWANCE = 1.5
"""Times its measured rate that a fire which outruns the worst one is planned for."""
MAX_SPEEDUP = 12.0
FLIGHT_SHARE = 0.25
"""Of the robot's speed: the rate at which a fire that it flees is taken to grow."""
SLOWER_ALLOWANCE = 1.3
"""Times the most that its rate can be, for one that is plainly slower."""
SPEEDUP_TOLERANCE = 0.1
"""The share by which that must change, for the forecast to be made anew."""
HOT_SPOT_CLEARANCE = 0.5
"""Metres between the robot's centre and a hot spot, so that no foot is set in one."""
HORIZON_MARGIN = 240.0
"""Seconds that the forecast reaches beyond a walk along two sides of the plot and back."""


def gait_mode_of(gait: GaitName, footwork: FootworkName | Literal["auto"]) -> GaitMode:
    """How a gait controller with these options walks on the flat."""
    return GaitMode(gait, "brisk" if footwork == "auto" else footwork)


class RiskAssessor:
    """Its times are seconds from the mission's start."""

    def __init__(
        self,
        config: MissionConfig,
        grid: FireGrid,
        hexapod: Hexapod,
        gait_mode: GaitMode = TRIPOD,
        epoch: float = 0.0,
    ) -> None:
        """`epoch` is the mission's start, in seconds on the robot's clock."""
        config.check_places(grid)
        self.config = config
        self.grid = grid
        self.epoch = epoch
        self.wind = config.wind
        self.time_limit = config.time_limit
        if grid.is_steep:
            gait_mode = gait_mode._replace(footwork="careful")
        self.speed = config.safety.pace * hexapod.top_speed(gait_mode)
        """The metres a second that the robot is counted on for."""
        self.speedup = config.safety.speedup
        """Times the forecast rate at which the worst fire runs, by what has been measured."""
        self.is_fleeing = False
        """Whether the fire has outrun the forecast so far that the robot only goes home."""
        self._veer = config.safety.veer
        self.belief = Belief(grid, self._worst_spread(), 0.0)
        for spot in config.fires:
            self.belief.report(spot.cells(grid))
        self.meter = SpreadMeter(self.belief, config.fires, self._forecast_spread())
        self._horizon = 2 * sum(grid.shape) * CELL / self.speed + HORIZON_MARGIN
        self._deadlines: Deadlines | None = None
        self._update_due_at = math.inf
        self._outside: tuple[Forecast, float] | None = None
        self._outside_too_close_at = np.full(grid.shape, np.inf, np.float32)
        self._outside_rate = 0.0
        self._hot_spots = np.empty(0, complex)
        if config.forecast:
            self.on_forecast(
                config.forecast.read(grid, config.safety.speedup, config.load_georeference()), 0.0
            )

    def on_sighting(self, sighting: Sighting, position: complex, now: float) -> None:
        """Take what an image showed, with where the robot stood."""
        self.belief.advance(now)
        unforeseen = self.belief.on_sighting(sighting)
        if len(unforeseen):
            self._schedule_update(unforeseen, position, now)
        if self.config.safety.measure:
            self.meter.on_sighting(sighting, position, now)
            self._follow_measured_spread()

    @property
    def is_outrun(self) -> bool:
        """Whether the fire has been seen to run faster than the mission was told to allow for."""
        return self.meter.at_least > self.config.safety.speedup

    def _follow_measured_spread(self) -> None:
        """Flames grow with the rate, so this sets the distance that the robot keeps, too."""
        safety = self.config.safety
        meter = self.meter
        speedup = max(min(safety.speedup, SLOWER_ALLOWANCE * meter.at_most), 1.0)
        if meter.at_least > speedup:
            speedup = min(FASTER_ALLOWANCE * meter.at_least, MAX_SPEEDUP)
        if abs(speedup / self.speedup - 1) < SPEEDUP_TOLERANCE:
            return
        self.speedup = speedup
        if self.is_outrun:  # a forecast that is so wrong may have the wind wrong too
            self._veer = 180.0
        self._renew_spread()
        self.is_fleeing |= self.is_outrun and bool(self._too_fast_or_too_high())

    def _forecast_spread(self) -> Spread:
        config = self.config
        return Spread(self.grid, config.fuel, config.moisture, self.wind, 1.0, config.safety.veer)

    def on_wind(self, wind: Wind, now: float) -> None:
        """Take a reading of the wind, and forecast anew if it has changed."""
        has_turned = turn_between(self.wind, wind) > WIND_TURN_TOLERANCE
        if not (has_turned or abs(wind.speed - self.wind.speed) > WIND_SPEED_TOLERANCE):
            return
        self.belief.advance(now)
        self.wind = wind
        self._renew_spread()
        self.meter.on_wind(self._forecast_spread())

    def _renew_spread(self) -> None:
        self._deadlines = None
        self.belief.spread = self._worst_spread()
        if self._outside:
            in_the_last_wind = self._outside_too_close_at
            self.on_forecast(*self._outside)
            self._outside_too_close_at = np.minimum(in_the_last_wind, self._outside_too_close_at)

    def on_forecast(self, forecast: Forecast, issued: float) -> None:
        """Take another model's forecast of a fire to keep away from, in place of its last."""
        speedup = max(self.config.safety.speedup, self.speedup)
        rim = forecast.rim
        rows, cols = self.grid.shape
        spread = self._worst_spread(rim) if rim else self.belief.spread
        too_close_at = forecast.at_worst(issued, speedup, spread).too_close_at()
        self._outside = forecast, issued
        self._outside_too_close_at = too_close_at[rim : rim + rows, rim : rim + cols]
        until = issued + speedup * self.config.time_limit
        self._outside_rate = speedup * forecast.front_speed(until)
        self._deadlines = None

    def keep_off(self, hot_spots: list[complex]) -> None:
        """Bar the ground around these places, in place of the last. The base is never barred."""
        points = np.array(hot_spots, complex)
        points = points[np.abs(points - self.config.home) > HOT_SPOT_CLEARANCE + 2 * CELL]
        if len(points) != len(self._hot_spots) or (abs(points - self._hot_spots) > CELL).any():
            self._hot_spots = points
            self._deadlines = None

    def deadlines(self, now: float, max_age: float = MAX_DEADLINE_AGE) -> Deadlines:
        """The latest, worked out again after new input or when over `max_age` seconds old."""
        latest = self._deadlines
        if latest and now - latest.issued <= max_age and now < self._update_due_at:
            return latest
        safety = self.config.safety
        home = self.config.home
        ends = min(now + self._horizon, self.time_limit + safety.margin + safety.pickup)
        too_close_at = self._flight_times(now) if self.is_fleeing else self._too_close_at(now, ends)
        times = np.minimum(too_close_at, np.float32(ends))
        for point in self._hot_spots:
            times.flat[self.grid.disc(point, HOT_SPOT_CLEARANCE)] = 0.0
        times -= safety.margin
        home_by = float(times.flat[self.grid.flat_cells(home)]) - safety.pickup * (
            not self.is_fleeing
        )
        self._deadlines = Deadlines(self.grid, times, home, home_by, self.speed, now, self.epoch)
        self._update_due_at = math.inf
        return self._deadlines

    def is_short_of_time(self, now: float) -> bool:
        """Whether the time limit may keep the robot from some part of the plot."""
        return now + self._horizon > self.time_limit

    def may_fight(self, cells: Indices, now: float) -> bool:
        """Whether the jet outreaches these cells' flames, and no other model's fire is on them."""
        flames = self.belief.spread.flame_height.flat[cells].min()
        overrun = self._outside_too_close_at.flat[cells] <= now
        return nearest_approach(flames) <= self.config.sprayer.reach and not overrun.any()

    def no_go_reason(self) -> str:
        """Why the robot must not take on this fire, with what was measured; empty if it may."""
        reason = self._too_fast_or_too_high()
        if self.is_fleeing:
            measured = f"The fire has outrun the forecast {self.meter.at_least:.1f} times over."
            return f"{measured} {reason}".strip()
        return reason

    def _too_fast_or_too_high(self) -> str:
        reach = self.config.sprayer.reach
        rate, flames = self._at_worst()
        if rate >= self.speed:
            return (
                f"The fire could run at {rate:.2f} m/s, and the robot can be counted on for "
                f"{self.speed:.2f} m/s, so it cannot outwalk it."
            )
        distance = nearest_approach(flames)
        if distance > reach:
            return (
                f"Flames of up to {flames:.2f} m keep the robot {distance:.2f} m "
                f"away, and its jet reaches {reach:g} m."
            )
        return ""

    def go_reason(self) -> str:
        """Why it may."""
        if self.config.fuel == BURNT and not self._outside:
            return "No fire spreads over burnt ground."
        rate, flames = self._at_worst()
        return (
            f"At worst the fire runs at {rate:.3f} m/s against the robot's {self.speed:.2f}, and "
            f"flames of {flames:.2f} m keep the robot {nearest_approach(flames):.1f} m away."
        )

    def _at_worst(self) -> tuple[float, float]:
        """The rate of the fastest fire, and the flames of the one that is easiest to get near."""
        cells = self.belief.suspects
        spread = self.belief.spread
        if not len(cells):
            cells = np.array([self.grid.flat_cells(self.config.home)])
        rate = max(float(spread.head_rate.flat[cells].max()), self._outside_rate)
        return rate, float(spread.flame_height.flat[cells].min())

    def _schedule_update(self, unforeseen: Indices, position: complex, now: float) -> None:
        """Far off, a pixel spans many cells, and nearly every image adds one to a known fire."""
        is_near = np.abs(self.grid.points(unforeseen) - position).min() < URGENT_DISTANCE
        delay = 0.0 if is_near else self.config.safety.margin / 3
        self._update_due_at = min(self._update_due_at, now + delay)

    def _too_close_at(self, now: float, until: float) -> NDArray[np.float32]:
        self.belief.advance(now)
        return np.minimum(self.belief.forecast(until).too_close_at(), self._outside_too_close_at)

    def _flight_times(self, now: float) -> NDArray[np.float32]:
        """By the flames that have been seen, which the way home is to go round.

        The worst case has by now overrun every way alike, and would send the robot down the
        shortest, through the fire.
        """
        belief = self.belief
        distances = CELL * cv2.distanceTransform((~belief.hot).view(np.uint8), cv2.DIST_L2, 5)
        spare = distances - standoff(belief.spread.flame_height)
        return (now + self.config.safety.margin + spare / (FLIGHT_SHARE * self.speed)).astype(
            np.float32
        )

    def _worst_spread(self, rim: int = 0) -> Spread:
        config = self.config
        grid = self.grid.padded(rim)
        return Spread(grid, config.fuel, config.moisture, self.wind, self.speedup, self._veer)
