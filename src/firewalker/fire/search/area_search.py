"""What a search knows, and which job comes next."""

import math
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firewalker.fire.config import Search
from firewalker.fire.model.behaviour import BURNT
from firewalker.fire.model.forecast import nearest_approach
from firewalker.fire.model.thermal import Sighting, detect
from firewalker.fire.safety.risk import RiskAssessor
from firewalker.fire.search.coverage import Coverage
from firewalker.fire.search.findings import (
    CLOSE_RANGE,
    SECOND_PLACE_DISTANCE,
    Findings,
    Stage,
    Track,
)
from firewalker.fire.search.ground_tracker import GroundTracker
from firewalker.fire.search.tour import TourPlanner
from firewalker.fire.search.warm_spots import (
    DriftEstimator,
    WarmSpot,
    find_warm_spots,
    ground_level,
)
from firewalker.grid.costmap import Costmap
from firewalker.grid.levels import MARGIN
from firewalker.grid.resampling import resample
from firewalker.navigation.escape_times import EscapeTimes
from firewalker.sensors.thermal import Image
from firewalker.transform import Transform
from firewalker.world.fire_cells import GROUND_KELVIN

MAX_SPOT_WIDTH = 0.35
"""Metres. In fuel that can burn, wider heat is taken for flames."""
FIRE_GAP = 0.7
"""Metres from a fire within which any heat is a part of it."""
AREA_MARGIN = 0.5
"""Metres outside the area within which a hot spot is still taken on."""
MIN_STAND_DISTANCE = 1.0
"""Metres from a hot spot."""
MAX_TRIES = 3
"""Places from which a warm spot is sought, before it is given up."""
VIEW_SPACING = 0.5
"""Metres between the views that are kept while the map is being built."""
STAY_SECONDS = 20.0
"""For which a place must be safe, to be worth the walk."""


class JobKind(StrEnum):
    """What the robot is to do at a place."""

    LOOK_ROUND = "search"
    WET = "inspect"
    """Look at a warm spot from close by, and wet it if it is hot."""
    OBSERVE = "observe"
    """Look at one that the jet cannot reach."""
    CHECK = "check"


@dataclass(frozen=True)
class Job:
    """A place to go to, and why."""

    kind: JobKind
    stand: complex
    track: Track | None = None


class AreaSearch:
    """Takes the images and the costmaps, and chooses the jobs. It outlives a stop."""

    def __init__(
        self, risk: RiskAssessor, options: Search, area: Any, ground: GroundTracker
    ) -> None:
        """`area` is a shapely geometry on the map."""
        eye_height = ground.stance_height + risk.config.camera.position[2]
        self.ground = ground
        self.options = options
        self.area = area
        self.coverage = Coverage(risk.grid, area, options.range)
        self.findings = Findings(options.celsius, options.litres)
        self.planner = TourPlanner(self.coverage, eye_height, risk.config.home, risk.speed)
        self.is_complete = False
        """Whether no job is left that more time would let the robot do."""
        self._risk = risk
        self._grid = risk.grid
        self._drift = DriftEstimator(risk.config.camera)
        self._views: dict[tuple[int, int, int], Transform] = {}
        self._seen_before = self.coverage.sides
        self._with_margin = area.buffer(AREA_MARGIN)

    def take_hot_spots(self, image: Image, pose: Transform, now: float) -> Image:
        """Note the hot spots in an image, and give it without them: what is left is flames."""
        import shapely

        config = self._risk.config
        spots = find_warm_spots(image, config.camera, self._grid, pose, self.options.celsius)
        small = [spot for spot in spots if not self._may_be_flames(spot)]
        drift = self._drift.update(image, now)
        placed = [
            spot._replace(celsius=spot.celsius - drift)
            for spot in small
            if not spot.is_cut_off
            and spot.distance <= self.options.range + 1
            and shapely.contains_xy(self._with_margin, spot.point.real, spot.point.imag)
        ]
        self.findings.on_sightings(placed, now)
        self._risk.keep_off(self.findings.to_avoid())
        if config.fuel == BURNT:
            return np.minimum(image, ground_level(image))
        flames = image.copy()
        for spot in small:
            flames[spot.pixels] = 0 if spot.is_cut_off else ground_level(image)
        return flames

    def on_sighting(self, sighting: Sighting, pose: Transform) -> None:
        """Take the cells that an image showed."""
        self._cover(sighting, pose)
        if self.ground.is_growing:
            if not self._views:
                self._seen_before = self.coverage.sides.copy()
            key = (
                round(pose.xy.real / VIEW_SPACING),
                round(pose.xy.imag / VIEW_SPACING),
                round(2 * pose.yaw),
            )
            self._views[key] = pose

    def _cover(self, sighting: Sighting, pose: Transform) -> None:
        self.coverage.add(
            np.concatenate([sighting.cold, sighting.hot, sighting.uncertain]), pose.xy
        )

    def _review_coverage(self) -> None:
        """Go through the views again, since obstacles that were mapped later had hidden ground."""
        camera = self._risk.config.camera
        cold = np.full((camera.height, camera.width), camera.counts(GROUND_KELVIN), np.uint16)
        self.coverage.sides[:] = self._seen_before
        for pose in self._views.values():
            self._cover(detect(cold, camera, self._grid, self.ground.on_the_ground(pose)), pose)

    def choose(self, escape_times: EscapeTimes, position: complex, now: float) -> Job | None:
        """The next job, or None if nothing more can be done safely and in time.

        A warm spot waits until no planned stop is nearer to it than the robot is.
        """
        costmap = escape_times.costmap
        walk_times = self._safe_walk_times(escape_times, position, now)
        stop = self._next_stop(position, walk_times, costmap)
        if stop is None and self._views:
            self._review_coverage()
            stop = self._next_stop(position, walk_times, costmap)

        jobs = []
        waiting = []
        for track in self.findings.pending():
            job = self._job_at(track, walk_times)
            if job is None:
                waiting.append(track)
            elif stop is None or self._is_due(track, position, now):
                walk = float(walk_times.flat[self._grid.flat_cells(job.stand)])
                jobs.append((max(walk, self.check_time(track) - now), job))
        self.is_complete = False
        if jobs:
            return min(jobs, key=lambda each: each[0])[1]
        if stop is not None:
            return Job(JobKind.LOOK_ROUND, stop)
        if self._risk.is_short_of_time(now):
            region = costmap.regions.flat[costmap.flat_cells(self._risk.config.home)]
            is_connected = self._on_grid((costmap.regions == region).view(np.uint8), costmap)
            walk_times = np.where(is_connected, 0.0, np.inf)
        self._conclude(waiting, position, walk_times, costmap)
        return None

    def _conclude(
        self, waiting: list[Track], position: complex, walk_times: NDArray, costmap: Costmap
    ) -> None:
        """Nothing can be done now. `walk_times` are finite wherever more time would lead."""
        for track in waiting:
            if self._job_at(track, walk_times) is None:
                track.stage = Stage.GIVEN_UP if track.litres else Stage.OUT_OF_REACH
        has_stops = self._next_stop(position, walk_times, costmap) is not None
        self.is_complete = not (has_stops or self.findings.pending())

    def _safe_walk_times(self, escape_times: EscapeTimes, position: complex, now: float) -> NDArray:
        """Seconds to each cell at which the robot could stay a while, and inf for the others."""
        costmap = escape_times.costmap
        seconds = self._on_grid(1 + escape_times.walk_times(position, now), costmap)
        cells = np.flatnonzero(np.isfinite(seconds) & (seconds > 0))
        spare = escape_times.leave_by(self._grid.points(cells)) - now - seconds.flat[cells]
        cells = cells[spare >= STAY_SECONDS]
        walk_times = np.full(seconds.shape, np.inf, np.float32)
        walk_times.flat[cells] = seconds.flat[cells]
        return walk_times

    def _next_stop(
        self, position: complex, walk_times: NDArray, costmap: Costmap
    ) -> complex | None:
        room = self._on_grid(MARGIN - costmap.levels, costmap)
        return self.planner.next_stop(position, room * np.isfinite(walk_times))

    def check_time(self, track: Track) -> float:
        """From when a look at a wetted spot shows whether it has rekindled."""
        return track.wetted_at + self.options.check_after if track.stage is Stage.WETTED else 0.0

    def _is_due(self, track: Track, position: complex, now: float) -> bool:
        nearest_stop = np.abs(self.planner.stops - track.point).min()
        return now >= self.check_time(track) and abs(position - track.point) <= nearest_stop + 1

    def _job_at(self, track: Track, walk_times: NDArray) -> Job | None:
        """None if there is no safe place left from which to see it."""
        if len(track.tried) >= MAX_TRIES:
            return None
        if track.stage is Stage.WETTED and track.stand is not None:
            is_safe = np.isfinite(walk_times.flat[self._grid.flat_cells(track.stand)])
            if is_safe and not track.tried:
                return Job(JobKind.CHECK, track.stand, track)
        cell = self._grid.flat_cells(track.point)
        least = nearest_approach(float(self._risk.belief.spread.flame_height.flat[cell]))
        most = min(self._risk.config.sprayer.reach, CLOSE_RANGE) - 0.2
        least = min(max(least, MIN_STAND_DISTANCE), most - 0.1)
        stand = self._stand(track, walk_times, least, most)
        if stand is not None:
            return Job(JobKind.CHECK if track.stage is Stage.WETTED else JobKind.WET, stand, track)
        stand = self._stand(track, walk_times, most, self.options.range)
        return None if stand is None or track.litres else Job(JobKind.OBSERVE, stand, track)

    def _stand(
        self, track: Track, walk_times: NDArray, least: float, most: float
    ) -> complex | None:
        """The best place between two distances from a spot, on a side that it is known to show."""
        grid = self._grid
        cells = grid.disc(track.point, most)
        cells = cells[np.isfinite(walk_times.flat[cells])]
        points = grid.points(cells)
        offsets = points - track.point
        distances = np.abs(offsets)
        shown_to = np.array(track.eyes) - track.point
        middle = np.angle((shown_to / np.abs(shown_to)).sum())
        turns = np.abs(np.angle(offsets[:, None] / shown_to)).min(axis=1)
        avoided = np.array(track.tried + track.eyes * (not track.is_confirmed), complex)
        is_new = (np.abs(points[:, None] - avoided) > SECOND_PLACE_DISTANCE + 0.1).all(axis=1)
        usable = is_new & (distances >= least) & (turns < math.radians(60))
        # A spot beside a trunk may be placed just inside it, so the line ends short of the spot.
        ends = track.point + offsets / np.maximum(distances, 1e-6) * 0.15
        costs = walk_times.flat[cells] + 15 * distances + 40 * turns
        costs += 10 * np.abs(np.angle(offsets * np.exp(-1j * middle)))
        for index in np.flatnonzero(usable)[np.argsort(costs[usable])]:
            beside = 0.1j * offsets[index] / distances[index] * np.array([-1, 0, 1])
            if grid.clear_lines(points[index] + beside, ends[index : index + 1], math.inf).all():
                return complex(points[index])
        return None

    def _may_be_flames(self, spot: WarmSpot) -> bool:
        if self._risk.config.fuel == BURNT:
            return False
        is_at_a_fire = self._risk.belief.hot.flat[self._grid.disc(spot.point, FIRE_GAP)].any()
        return bool(is_at_a_fire) or spot.width > MAX_SPOT_WIDTH

    def _on_grid(self, values: NDArray, costmap: Costmap) -> NDArray:
        """A costmap's values on the fire's cells; 0 beyond it."""
        values = values.view(np.uint8) if values.dtype == np.int8 else values
        return resample(values, costmap, self._grid, extend=False)
