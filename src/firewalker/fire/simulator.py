"""A virtual fire: it spreads, shows on a thermal camera, takes water, and keeps the score."""

import cmath
import math
from collections.abc import Sequence
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from firewalker.fire.config import MissionConfig
from firewalker.fire.hot_spots import PLANCK, CameraErrors, HotSpots, draw_patch
from firewalker.fire.model.behaviour import Wind
from firewalker.fire.model.forecast import standoff
from firewalker.fire.model.grid import CELL, NO_CELLS, FireGrid, Indices
from firewalker.fire.model.spread import Spread
from firewalker.fire.search.findings import Finding
from firewalker.grid.geometry import GridMap
from firewalker.kernels import allocating
from firewalker.sensors.thermal import Image
from firewalker.transform import Transform
from firewalker.world.fire_cells import BED, FIRE_KELVIN, GROUND_KELVIN, FireCellState

BURN_TIME = 20.0
"""Seconds for which a cell burns at least; it goes on while fuel lies beside it."""
JET_SCATTER = 0.02
"""The standard deviation of where a squirt lands, as a share of its range."""
CAMERA_SHAKE = math.radians(0.15)
"""The standard deviation of the camera's true pitch about the one that the robot reckons."""
BASE_RADIUS = 0.3
"""Metres within which the robot is at the base."""
AIM_RESOLUTION = 0.02
"""Metres by which the aim must move for the nozzle to follow."""


class FireSimulator:
    """The truth, which the mission meets only through `image` and the wind that is reported."""

    def __init__(
        self, config: MissionConfig, grid: FireGrid, litres: float, front: Indices | None = None
    ) -> None:
        """`front` holds the cells of a larger fire, which is not among the spots."""
        self.config = config
        self.grid = grid
        self.time = 0.0
        self.litres = self._capacity = litres
        self.water_used = 0.0
        self.burnovers = 0
        self.least_gap = math.inf
        """The least that the robot has had to spare, in metres, beyond four flame heights."""
        self.reported_wind = config.wind
        self.burning = NO_CELLS
        self.burnt = np.zeros(grid.shape, bool)
        """Every cell that has caught."""
        self.water = np.zeros(grid.shape, np.float32)
        """Litres on a square metre."""
        self._lit_at = np.full(grid.shape, np.inf, np.float32)
        self._not_before = np.where(grid.solid, np.float32(np.inf), np.float32(0))
        self._rng = np.random.default_rng(config.virtual_fire.seed)
        self.hot_spots = HotSpots(config.virtual_fire)
        self._camera_errors = (
            CameraErrors(config.camera, self._rng) if config.has_faint_heat else None
        )
        self._shifts = sorted(config.virtual_fire.shifts, key=lambda shift: shift.after)
        self._aim: complex | None = None
        self._scattered_aim: complex | None = None
        self._scatter = 0j
        self._is_too_close = False
        self._at_base_for = 0.0
        self._set_wind(config.wind.toward + config.virtual_fire.veer, config.wind.speed)
        self.spots = (*config.fires, *config.virtual_fire.hidden)
        lit = [spot.cells(grid) for spot in self.spots]
        lit.append(NO_CELLS if front is None else front)
        cells = np.unique(np.concatenate(lit))
        self._lit_at.flat[cells] = 0.0
        self._ignite(cells[~grid.solid.flat[cells]])

    def point_nozzle(self, base: Transform, point: complex) -> None:
        """Aim at a point in `base_footprint`, with the robot truly at `base`."""
        aim = base.xy + point * cmath.rect(1, base.yaw)
        if cmath.isfinite(aim) and (self._aim is None or abs(aim - self._aim) > AIM_RESOLUTION):
            self._aim = aim

    def pour_earlier_water(self, findings: Sequence[Finding]) -> None:
        """Give the hot spots what a search that is being taken up again had poured on them."""
        for finding in findings:
            self.hot_spots.wet(finding.point, finding.litres, -math.inf)

    def step(self, now: float, robot: complex, pumped_seconds: float = 0.0) -> None:
        """Go on until `now`, with the robot truly at `robot` and the pump on for so long."""
        elapsed = now - self.time
        while self._shifts and self._shifts[0].after <= now:
            shift = self._shifts.pop(0)
            self._set_wind(shift.toward, shift.speed)
            if shift.reported:
                self.reported_wind = Wind(speed=shift.speed, toward=shift.toward)
        self._spray(robot, pumped_seconds)
        caught = self.spread.advance(self._lit_at, self.burning, self._not_before, self.time, now)
        self.time = now
        self._ignite(caught)
        self._score_distance(robot)
        at_base = abs(robot - self.config.home) < BASE_RADIUS
        self._at_base_for = self._at_base_for + elapsed if at_base else 0.0
        if at_base and self._at_base_for >= self.config.sprayer.refill:
            self.litres = self._capacity

    def image(self, base: Transform) -> Image:
        """What the thermal camera shows with `base_link` at `base`."""
        camera = self.config.camera
        grid = self.grid
        shaken = base @ Transform.from_rpy((0, 0, 0), 0, self._rng.normal(0, CAMERA_SHAKE), 0)
        image = np.full((camera.height, camera.width), camera.counts(GROUND_KELVIN), np.uint16)
        eye, axes = camera.pose_on(grid, shaken)
        _render(
            image,
            self.burning,
            grid.elevation,
            grid.solid,
            eye,
            axes,
            camera.focal_length,
            1 / camera.kelvin_per_count,
        )
        if self._camera_errors is None:
            return image
        self._draw_warm_things(image, eye, axes, base.xy)
        return self._camera_errors.apply(image, self.time)

    def picture(self) -> GridMap:
        """Each cell's `FireCellState`."""
        states = self.burnt * np.int8(FireCellState.BURNT)
        states[self.water >= self.config.virtual_fire.water] = FireCellState.WET
        states.flat[self.burning] = FireCellState.BURNING
        for spot in self.hot_spots.left():
            states.flat[self.grid.flat_cells(spot.point)] = FireCellState.BURNING
        return GridMap(states, CELL, self.grid.origin)

    def summary(self) -> dict[str, Any]:
        """A spot is out if nothing burns in its scar, and that scar has not left the plot."""
        joined = cv2.dilate(self.burnt.view(np.uint8), None)  # a fire steps over single cells
        scars = cv2.connectedComponents(joined)[1]
        edge = np.ones(self.grid.shape, bool)
        edge[1:-1, 1:-1] = False
        alive = {*scars.flat[self.burning].tolist(), *scars[edge & self.burnt].tolist()}
        out = [alive.isdisjoint(scars.flat[spot.cells(self.grid)].tolist()) for spot in self.spots]
        out += [smoulder.is_out for smoulder in self.hot_spots.smoulders]
        return {
            "extinguished": sum(out),
            "remaining": len(out) - sum(out),
            "hot_spots_left": [spot.at for spot in self.hot_spots.left()],
            "burnovers": self.burnovers,
            "least_gap_m": self.least_gap if math.isfinite(self.least_gap) else None,
            "returned": self._at_base_for > 0 or not self.time,
            "water_litres": self.water_used,
            "burnt_m2": int(self.burnt.sum()) * CELL**2,
        }

    def _draw_warm_things(self, image: Image, eye: NDArray, axes: NDArray, robot: complex) -> None:
        grid = self.grid
        for thing, kelvin in self.hot_spots.showing(self.time, robot):
            row, col = grid.in_cells(thing.point) * CELL
            ground = grid.elevation.flat[grid.flat_cells(thing.point)]
            offset = np.array([col, row, ground + BED / 2]) - eye
            seen = axes @ offset
            x, y, z = offset.tolist()
            is_ahead = seen[0] > max(CELL, abs(seen[1]) / 3)
            if is_ahead and _in_sight(grid.elevation, grid.solid, eye, x, y, z):
                draw_patch(image, self.config.camera, seen, z, thing.radius, kelvin)

    def _set_wind(self, toward: float, speed: float) -> None:
        config = self.config
        wind = Wind(speed=speed, toward=toward % 360)
        self.spread = Spread(
            self.grid, config.fuel, config.moisture, wind, config.virtual_fire.rate
        )

    def _ignite(self, cells: Indices) -> None:
        self.burnt.flat[cells] = True
        self._not_before.flat[cells] = np.inf
        burning = np.concatenate([self.burning, cells])
        young = self._lit_at.ravel()[burning] > self.time - BURN_TIME
        self.burning = burning[young | _has_fuel_beside(burning, self._not_before)]

    def _spray(self, robot: complex, seconds: float) -> None:
        sprayer = self.config.sprayer
        grid = self.grid
        aim = self._aim if seconds > 0 else None
        if aim != self._scattered_aim:  # each squirt has an error of its own
            self._scattered_aim = aim
            self._scatter = complex(*self._rng.normal(0, JET_SCATTER, 2))
        if aim is None or self.litres <= 0 or aim == robot:
            return
        litres = min(sprayer.flow * seconds, self.litres)
        self.litres -= litres
        self.water_used += litres

        throw = (aim - robot) * min(1, sprayer.reach / abs(aim - robot)) * (1 + self._scatter)
        flight = robot + throw * np.linspace(0, 1, 50)
        is_solid = grid.solid.flat[grid.flat_cells(flight)]
        landing = complex(flight[is_solid.argmax() if is_solid.any() else -1])
        self.hot_spots.wet(landing, litres, self.time)
        patch = grid.square(grid.flat_cells(landing))
        self.water.flat[patch] += litres / (len(patch) * CELL**2)

        dose = self.config.virtual_fire.water
        self._not_before.flat[patch[self.water.flat[patch] >= dose]] = np.inf
        self.burning = self.burning[self.water.flat[self.burning] < dose]

    def _score_distance(self, robot: complex) -> None:
        needed = standoff(self.spread.flame_height.ravel()[self.burning])
        gap = float((np.abs(self.grid.points(self.burning) - robot) - needed).min(initial=np.inf))
        self.least_gap = min(self.least_gap, gap)
        if gap < 0 and not self._is_too_close:
            self.burnovers += 1
        self._is_too_close = gap < 0


@allocating
def _has_fuel_beside(cells: NDArray, not_before: NDArray) -> NDArray:
    cols = not_before.shape[1]
    result = np.empty(len(cells), np.bool_)
    for index, cell in enumerate(cells):
        row, col = divmod(cell, cols)
        result[index] = not_before[max(row - 1, 0) : row + 2, max(col - 1, 0) : col + 2].min() == 0
    return result


@allocating
def _in_sight(
    elevation: NDArray, solid: NDArray, eye: NDArray, x: float, y: float, z: float
) -> bool:
    """Whether nothing stands between the eye and the point (x, y, z) from it."""
    steps = int(2 * math.hypot(x, y) / CELL)
    for step in range(1, steps - 1):
        part = step / steps
        row = int((eye[1] + part * y) / CELL)
        col = int((eye[0] + part * x) / CELL)
        inside = 0 <= row < solid.shape[0] and 0 <= col < solid.shape[1]
        if inside and (solid[row, col] or elevation[row, col] > eye[2] + part * z):
            return False
    return True


@allocating
def _render(
    image: NDArray,
    cells: NDArray,
    elevation: NDArray,
    solid: NDArray,
    eye: NDArray,
    axes: NDArray,
    focal: float,
    counts_per_kelvin: float,
) -> None:
    """A cell is a glowing slab. A pixel that it partly fills takes the mean of the radiances."""
    height, width = image.shape
    ground = 1 / math.expm1(PLANCK / GROUND_KELVIN)
    fire = 1 / math.expm1(PLANCK / FIRE_KELVIN)
    for cell in cells:
        row, col = divmod(cell, solid.shape[1])
        x = (col + 0.5) * CELL - eye[0]
        y = (row + 0.5) * CELL - eye[1]
        z = elevation[row, col] + BED / 2 - eye[2]
        depth = x * axes[0, 0] + y * axes[0, 1] + z * axes[0, 2]
        if depth < CELL:
            continue
        u = width / 2 - focal * (x * axes[1, 0] + y * axes[1, 1] + z * axes[1, 2]) / depth
        v = height / 2 - focal * (x * axes[2, 0] + y * axes[2, 1] + z * axes[2, 2]) / depth
        half_width = focal * CELL / depth / 2
        half_height = focal * (BED + CELL * abs(z) / math.sqrt(x * x + y * y + z * z)) / depth / 2
        if not (-half_width < u < width + half_width and -half_height < v < height + half_height):
            continue
        if not _in_sight(elevation, solid, eye, x, y, z + BED / 2):
            continue
        for line in range(max(int(v - half_height), 0), min(int(v + half_height) + 1, height)):
            down = min(line + 1, v + half_height) - max(line, v - half_height)
            for pixel in range(max(int(u - half_width), 0), min(int(u + half_width) + 1, width)):
                filled = down * (min(pixel + 1, u + half_width) - max(pixel, u - half_width))
                kelvin = FIRE_KELVIN
                if filled < 1:
                    kelvin = PLANCK / math.log1p(1 / (ground + filled * (fire - ground)))
                image[line, pixel] = max(image[line, pixel], round(counts_per_kelvin * kelvin))
