"""Seeded fire scenarios, and the three missions that are compared on them."""

import cmath
import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from _independent_fire import IndependentFire

from firewalker.fire.config import MissionConfig
from firewalker.fire.model.behaviour import Wind
from firewalker.fire.model.forecast import Forecast
from firewalker.fire.model.grid import FireGrid
from firewalker.fire.model.spread import Spread
from firewalker.fire.model.thermal import Sighting
from firewalker.fire.safety.risk import RiskAssessor
from firewalker.fire.simulator import FireSimulator
from firewalker.grid.costmap import Costmap
from firewalker.hexapod.model import Hexapod
from firewalker.navigation.route import as_points
from firewalker.world.forest import ForestOptions, make_forest
from firewalker.world.world import World

HEXAPOD = Hexapod.load()
LITTER = ("FM8", "TL1", "TL2", "TL3")
KINDS = {
    # fuels, wind in m/s, steepest slope in degrees
    "calm": (LITTER, (0.0, 0.5), 0),
    "breezy": ((*LITTER, "TL4"), (0.5, 2.2), 10),
    "front": (LITTER, (1.5, 3.0), 0),
    "fierce": (("FM9", "TL5", "TL6", "FM1"), (0.0, 4.5), 10),
}
BY_SEED = ("calm", "breezy") * 3 + ("calm", "front", "front", "fierce")


@dataclass(frozen=True)
class Scenario:
    """A plot, what the mission is told of it, and its true fire."""

    kind: str
    config: MissionConfig
    world: World
    costmap: Costmap
    plot: FireGrid
    front: np.ndarray
    """The cells of a line of fire that the wind drives across the plot."""
    wind_gain: float = 0.0
    """If it is not 0, the fire is the independent one, in so many times the forecast wind."""

    def virtual_fire(self):
        """A new one, at its start."""
        setting = self.config, self.plot, HEXAPOD.robot.tank.litres, self.front
        return (
            IndependentFire(*setting, self.wind_gain) if self.wind_gain else FireSimulator(*setting)
        )

    @cached_property
    def front_forecast(self):
        """What another model would say of the front, in the forecast weather."""
        config = self.config
        spread = Spread(self.plot, config.fuel, config.moisture, config.wind)
        return Forecast.from_ignition(self.plot, spread, self.front)


def scenario(seed, water=None):
    """A plot of 20 to 50 m, with two or three known spots and up to two hidden near them."""
    rng = np.random.default_rng(seed)
    kind = BY_SEED[seed % len(BY_SEED)]
    fuels, winds, steepest = KINDS[kind]
    size = rng.uniform(20, 50, 2).round()
    forest = ForestOptions(
        size=tuple(size), slope=rng.uniform(0, steepest), uphill=rng.uniform(0, 360),
        resolution=0.1, seed=seed,
    )  # fmt: skip
    world = make_forest(forest)
    costmap = Costmap.from_map(world.grid, robot_radius=HEXAPOD.radius)
    plot = FireGrid.from_map(world.grid)
    walkable = costmap.largest_region()
    ground = as_points(costmap.centres(np.argwhere(walkable & (costmap.levels == 0))))
    inside = np.minimum.reduce(
        [ground.real, ground.imag, size[0] - ground.real, size[1] - ground.imag]
    )

    def pick(allowed):
        return complex(rng.choice(ground[allowed]))

    base = pick((inside > 1) & (inside < 2))
    toward = rng.uniform(0, 360)
    front = np.empty(0, np.intp)
    open_ground = (inside > 4) & (abs(ground - base) > 6)
    if kind == "front":  # along the whole upwind side, which is not the base's
        middle = complex(*size) / 2
        toward = math.degrees(cmath.phase(base - middle)) + rng.uniform(-70, 70)
        downwind = cmath.rect(1, math.radians(toward))
        line = ((middle - base) / downwind).real - 0.3 * size.min()
        everywhere = ((plot.points(np.arange(plot.solid.size)) - base) / downwind).real
        front = np.flatnonzero(abs(everywhere - line) < 0.1)
        open_ground &= ((ground - base) / downwind).real > line + 4
    spots = []
    known = rng.integers(2, 4)
    for index in range(known + rng.integers(0, 3)):
        near = abs(ground - spots[index - known]) < 4.5 if index >= known else True
        if (open_ground & near).any():
            spots.append(pick(open_ground & near))
            open_ground &= abs(ground - spots[-1]) > 2.5
    fires = [{"at": (s.real, s.imag), "radius": rng.uniform(0.15, 0.4)} for s in spots]

    # A fifth of the errors lie at either limit. Half of the winds turn later, unreported.
    rate, veer, later = rng.uniform(-5 / 3, 5 / 3, 3).clip(-1, 1)
    speed = rng.uniform(*winds)
    shift = {"after": rng.uniform(60, 400), "speed": speed, "toward": (toward + 45 * later) % 360}
    truth = {"hidden": fires[known:], "rate": 2**rate, "veer": 45 * veer, "seed": seed}
    truth |= {"water": water} if water else {}
    truth["shifts"] = [shift | {"reported": False}] * int(rng.integers(2))
    config = MissionConfig(
        forest=forest, base=(base.real, base.imag), wind=Wind(speed=speed, toward=toward % 360),
        fuel=str(rng.choice(fuels)), fires=fires[:known], virtual_fire=truth,
    )  # fmt: skip
    return Scenario(kind, config, world, costmap, plot, front)


def harsh_scenario(seed):
    """The same plot with the independent fire: 1 to 4 times as fast as its wind would make it, in
    a wind 1 to 2 times as strong and turned by up to 90°. A quarter of each lie at the limit."""
    case = scenario(seed)
    rng = np.random.default_rng([seed, 3])
    rate, wind, veer = rng.uniform(0, 4 / 3, 3).clip(0, 1)
    errors = {"rate": 4**rate, "veer": 90 * veer * rng.choice((-1, 1)), "shifts": ()}
    truth = case.config.virtual_fire.replace(**errors)
    return replace(
        case, config=case.config.model_copy(update={"virtual_fire": truth}), wind_gain=1 + wind
    )


def unmeasured(case):
    """The scenario for a mission that trusts its forecast's limits, whatever it sees."""
    safety = case.config.safety.replace(measure=False)
    return replace(case, config=case.config.model_copy(update={"safety": safety}))


def ours(case, _):
    """The mission as it ships."""
    risk = RiskAssessor(case.config, case.plot, HEXAPOD)
    if len(case.front):
        risk.on_forecast(case.front_forecast, 0.0)
    return risk


class Oracle(RiskAssessor):
    """Knows every burning cell and the true weather at every moment, and keeps no margin."""

    def __init__(self, case, virtual_fire):
        safety = case.config.safety.replace(speedup=1, veer=0, margin=0, measure=False)
        changes = {"safety": safety, "search_radius": 0.0, "fires": virtual_fire.spots}
        self._virtual_fire = virtual_fire
        super().__init__(case.config.model_copy(update=changes), case.plot, HEXAPOD)
        self.belief.cold_at[:] = 0.0

    def on_sighting(self, sighting, position, now):
        """Take the truth, in place of the image."""
        belief = self.belief
        virtual_fire = self._virtual_fire
        if belief.spread is not virtual_fire.spread:
            belief.spread = virtual_fire.spread
            self._deadlines = None
        belief.advance(now)
        belief.cold_at[:] = now
        belief.on_sighting(Sighting(virtual_fire.burning, belief.suspects))

    def _worst_spread(self):
        return self._virtual_fire.spread


class KeepOut(RiskAssessor):
    """The baseline: the same senses and standoff, but the fire stays where it was last seen.

    It plans again in the second in which the zone grows within 3 m of it, and within 5 s when the
    zone grows further off.
    """

    def __init__(self, case, _):
        super().__init__(unmeasured(case).config, case.plot, HEXAPOD)
        self.belief.report(case.front)

    def on_sighting(self, sighting, position, now):
        """Take the image, and plan again if the zone has grown."""
        grown = sighting.hot[~self.belief.hot.flat[sighting.hot]]
        super().on_sighting(sighting, position, now)
        if len(grown):
            self._schedule_update(grown, position, now)

    def _too_close_at(self, now, _):
        zone = np.where(self.belief.hot, np.float32(-1e6), np.float32(np.inf))
        return Forecast(zone, self.belief.spread.flame_height).too_close_at()
