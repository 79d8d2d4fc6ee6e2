"""Follows the robot's pose on a given map, from its odometry and its scans."""

import math

import numpy as np
from numpy.typing import NDArray

from firewalker.grid.geometry import GridMap
from firewalker.hexapod.model import Hexapod
from firewalker.localisation.correlative_search import Window
from firewalker.localisation.estimator import Estimator
from firewalker.localisation.map_features import MapFeatures
from firewalker.localisation.odometry_noise import PINNED_DOWN, OdometryError
from firewalker.localisation.pose_search import Candidate
from firewalker.localisation.relocalisation import Relocalisation, Verdict
from firewalker.localisation.scan_features import ScanFeatures
from firewalker.localisation.scan_fit import ScanFit, fit_scan
from firewalker.localisation.smoother import Smoother, in_map_axes, largest_std_dev
from firewalker.localisation.wall_matching import LEVER
from firewalker.transform import Transform

TOLD_STD_DEV = (0.01, 0.01, 0.003)
"""Metres, metres and radians: a told pose is taken as exact, unless the scans contradict it."""
FOUND_STD_DEV = (0.08, 0.08, 0.03)
"""The same for a pose from the search, before the first scan has been fused."""
UNMODELLED_STD_DEV = (0.001, 0.001, 0.0003)
"""The same for the errors that all scans share, such as that of the lidar's mount."""
TOLD_REACH = 1.5
"""Metres by which a told pose may be wrong, and still be a hint."""
TOLD_TURN = math.radians(30)
SLIP_REACH = 0.5
"""Metres, besides three standard deviations, by which the robot may have slid unnoticed."""
SLIP_TURN = math.radians(12)
WALL_ERROR_SHARE = 0.3
"""The share of the walls' error on the map that shifts the pose; opposite walls cancel the rest."""
WALL_ERROR_RATE = 0.1
"""The weight of each scan in the running mean of that error."""
MAX_OVERTRUST = 1.6
"""Times by which the map may prove worse than the graph has taken it to be."""
MIN_AGREEMENT = 0.4
"""A scan whose share of evidence for the pose is less does not fit."""
MISFITS_IN_A_ROW = 3
"""Scans that must fail to fit before the pose is in question."""


class Localiser(Estimator):
    """Give it the map, then each deskewed scan in `odom`; then read `pose` and `status`."""

    def __init__(self, hexapod: Hexapod, grid: GridMap, odom_origin: Transform) -> None:
        """`odom_origin` is where `odom` is told to lie on the map."""
        super().__init__(hexapod)
        self._known = MapFeatures(grid)
        self._wall_error = 0.0
        self.tell(odom_origin, has_walked=True)

    @property
    def pose(self) -> Transform:
        """The robot's planar pose on the map, at the latest scan."""
        return self._smoother.pose if self._smoother else self._odom_origin @ self._odometry

    @property
    def covariance(self) -> NDArray[np.float64]:
        """Of (x, y, yaw) on the map, in metres and radians."""
        if self._smoother is None or self._searching_since is not None:
            extent = max(self._known.grid.shape) * self._known.grid.resolution
            return np.diag(np.square([extent, extent, math.pi]))
        in_map = in_map_axes(self._smoother.covariance, self.pose)
        by_walls = WALL_ERROR_SHARE * self._wall_error * np.array([1, 1, 1 / LEVER])
        return in_map + np.diag(np.square(UNMODELLED_STD_DEV) + by_walls**2)

    def tell(self, odom_origin: Transform, has_walked: bool = False) -> None:
        """Start again from a rough pose."""
        self._odom_origin = odom_origin
        self._has_walked = has_walked
        self._smoother: Smoother | None = None
        self._relocalisation = Relocalisation()
        self._searching_since = None
        self._matched_at = -math.inf
        self._misfits = 0

    def set_map(self, grid: GridMap) -> None:
        """Take another map in the same frame."""
        self._known = MapFeatures(grid)
        self._relocalisation = Relocalisation()
        if self._smoother:
            self._smoother = Smoother(self._smoother.pose, self._smoother.covariance)

    def _has_started(self) -> bool:
        return self._smoother is not None

    def _update(self, seen: ScanFeatures, step: Transform, stated: OdometryError) -> None:
        if self._smoother is None:
            self._start(seen, stated)
        else:
            self._track(self._smoother, seen, step)

    def _start(self, seen: ScanFeatures, stated: OdometryError) -> None:
        told = self._odom_origin @ self._odometry
        std_devs = np.array(TOLD_STD_DEV)
        if self._has_walked and stated.position > 2 * TOLD_STD_DEV[0]:
            std_devs = np.maximum(std_devs, (stated.position, stated.position, stated.yaw))
        self._smoother = Smoother(told, np.diag(std_devs**2))
        self._relocalise(seen, self._smoother)

    def _track(self, smoother: Smoother, seen: ScanFeatures, step: Transform) -> None:
        drift = self._noise.drift(step, smoother.covariance)
        noise = drift + self._noise.jitter(step)
        predicted, covariance = smoother.predict(step, noise)
        yaw_std_dev = math.sqrt(covariance[2, 2])
        fit = fit_scan(seen, self._known, predicted, largest_std_dev(covariance), yaw_std_dev)

        fits = self._fits(fit) and self._searching_since is None
        if fits and (len(fit.trunks.landmarks) or fit.walls.information.any()):
            smoother.update(step, noise, fit, self._known)
            self._on_match(smoother, fit)
            self._adapt_to_map(smoother, fit)
        else:
            smoother.update(step, drift, None, self._known)
        self._misfits = 0 if fits else self._misfits + 1
        if self._misfits >= MISFITS_IN_A_ROW and self._relocalisation.is_due(self._time):
            self._relocalise(seen, smoother)

    def _fits(self, fit: ScanFit) -> bool:
        """Things that are on no map matter little while some of the map still fits closely."""
        contradicted = self._relocalisation.contradicted(fit)
        against = fit.unexplained + contradicted
        if against < 1:
            return True
        is_only_cluttered = contradicted < 1 and fit.support >= 1.5
        needed = MIN_AGREEMENT / 2 if is_only_cluttered else MIN_AGREEMENT
        return fit.support >= needed * (fit.support + against)

    def _on_match(self, smoother: Smoother, fit: ScanFit) -> None:
        self._matched_at = self._time
        self._relocalisation.on_match(fit)
        self._wall_error += WALL_ERROR_RATE * (fit.walls.map_error - self._wall_error)
        if largest_std_dev(smoother.covariance) < PINNED_DOWN:
            self._noise.on_fix(self._odometry, smoother.pose)

    def _adapt_to_map(self, smoother: Smoother, fit: ScanFit) -> None:
        """A graph that has trusted the map too much would stay too sure, so it starts again."""
        known = self._known
        known.adapt(fit.trunks.share_too_far)
        if known.trunk_std_dev > MAX_OVERTRUST * smoother.least_trunk_std_dev:
            self._restart(Candidate(smoother.pose, fit))

    def _restart(self, found: Candidate) -> Smoother:
        std_devs = np.array(FOUND_STD_DEV) + self._known.trunk_std_dev
        self._smoother = Smoother(found.pose, np.diag(std_devs**2))
        self._smoother.update(Transform(), 1e-6 * np.eye(3), found.fit, self._known)
        return self._smoother

    def _relocalise(self, seen: ScanFeatures, smoother: Smoother) -> None:
        is_told = self._matched_at == -math.inf
        reach = SLIP_REACH + 3 * largest_std_dev(smoother.covariance)
        turn = SLIP_TURN + 3 * math.sqrt(smoother.covariance[2, 2])
        hint = Window(smoother.pose, reach, min(turn, math.pi))
        if is_told:
            hint = Window(smoother.pose, max(reach, TOLD_REACH), max(hint.turn, TOLD_TURN))
        verdict, found = self._relocalisation.run(seen, self._known, hint, self._time, is_told)
        if found:
            self._noise.on_jump()
            self._on_match(self._restart(found), found.fit)
            self._searching_since = None
            self._misfits = 0
        elif verdict is Verdict.CONTRADICTED and self._searching_since is None:
            self._searching_since = self._time

    def _base_height(self) -> float | None:
        grid = self._known.grid
        elevation = grid.layers.get("elevation")
        if elevation is None:
            return None
        feet = self.pose.xy + self._hexapod.home
        ground = float(np.nan_to_num(elevation.flat[grid.flat_cells(feet)]).mean())
        return ground + self._hexapod.robot.stance.height
