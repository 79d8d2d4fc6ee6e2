"""The estimator: a factor graph of the latest poses and the trunks in sight, solved by gtsam.

Each trunk is a variable, with the map as its prior. So an error on the map counts once, however
many scans see that trunk, and the covariance stays honest.
"""

import cmath
import math
from typing import Any

import gtsam
import numpy as np
from gtsam.symbol_shorthand import L, X
from numpy.typing import NDArray

from firewalker.grid.geometry import rotation
from firewalker.localisation.scan_fit import ScanFit
from firewalker.localisation.trunk_matching import KnownTrunks, TrunkMatches
from firewalker.transform import Transform

LANDMARK_LIFETIME = 30
"""Updates for which a trunk stays in the graph after it was last seen."""
HUBER_THRESHOLD = 1.5
"""Standard deviations beyond which a measurement's pull grows no more."""

Matrix = NDArray[np.float64]

_HUBER = gtsam.noiseModel.mEstimator.Huber.Create(HUBER_THRESHOLD)


class Smoother:
    """Covariances are of (x, y, yaw) in the robot's own frame, in metres and radians."""

    def __init__(self, pose: Transform, covariance: Matrix) -> None:
        self.pose = pose
        self.covariance = covariance
        self.least_trunk_std_dev = math.inf
        """Metres: the most that the map has been trusted in this graph."""
        self._smoother = gtsam.IncrementalFixedLagSmoother(0.5, solver_settings())
        self._expiries: dict[int, int] = {}
        self._updates = 0
        factors = gtsam.NonlinearFactorGraph()
        noise = gtsam.noiseModel.Gaussian.Covariance(covariance)
        factors.add(gtsam.PriorFactorPose2(X(0), to_pose2(pose), noise))
        values = gtsam.Values()
        values.insert(X(0), to_pose2(pose))
        self._smoother.update(factors, values, {X(0): 0})

    def predict(self, step: Transform, noise: Matrix) -> tuple[Transform, Matrix]:
        """The pose and its covariance after a `step` whose covariance is `noise`."""
        return self.pose @ step, propagated(self.covariance, step) + noise

    def update(
        self, step: Transform, noise: Matrix, fit: ScanFit | None, known: KnownTrunks
    ) -> None:
        """Take a step of the odometry, and the scan at its end if that is to be trusted."""
        self._updates += 1
        key = X(self._updates)
        factors = gtsam.NonlinearFactorGraph()
        values = gtsam.Values()
        values.insert(key, to_pose2(self.pose @ step))
        step_noise = gtsam.noiseModel.Gaussian.Covariance(noise)
        factors.add(gtsam.BetweenFactorPose2(X(self._updates - 1), key, to_pose2(step), step_noise))

        if fit is not None:
            self._add_landmarks(factors, values, fit.trunks, known)
            self._add_sightings(factors, key, fit.trunks)
            if fit.walls.information.any():
                information = fit.walls.information + 1e-6 * np.eye(3)
                wall_noise = gtsam.noiseModel.Gaussian.Information(information)
                factors.add(gtsam.PriorFactorPose2(key, to_pose2(fit.walls.pose), wall_noise))

        # The smoother marginalises whatever is not stamped anew.
        now = self._updates
        self._expiries = {each: end for each, end in self._expiries.items() if end > now}
        kept = [key, *map(L, self._expiries)]
        self._smoother.update(factors, values, dict.fromkeys(kept, now))
        self.pose = from_pose2(self._smoother.calculateEstimatePose2(key))
        self.covariance = self._smoother.marginalCovariance(key)

    def _add_landmarks(
        self,
        factors: gtsam.NonlinearFactorGraph,
        values: gtsam.Values,
        trunks: TrunkMatches,
        known: KnownTrunks,
    ) -> None:
        noise = gtsam.noiseModel.Isotropic.Sigma(2, known.trunk_std_dev)
        for landmark in trunks.landmarks.tolist():
            if landmark not in self._expiries:
                centre = np.array([known.trunks[landmark].real, known.trunks[landmark].imag])
                self.least_trunk_std_dev = min(self.least_trunk_std_dev, known.trunk_std_dev)
                values.insert(L(landmark), centre)
                factors.add(gtsam.PriorFactorPoint2(L(landmark), centre, noise))
            self._expiries[landmark] = self._updates + LANDMARK_LIFETIME

    def _add_sightings(
        self, factors: gtsam.NonlinearFactorGraph, key: int, trunks: TrunkMatches
    ) -> None:
        columns = (column.tolist() for column in trunks[:4])
        for landmark, centre, along, across in zip(*columns, strict=True):
            factors.add(sighting_factor(key, L(landmark), centre, along, across))


def sighting_factor(pose: int, landmark: int, centre: complex, along: float, across: float) -> Any:
    """Between two keys: a trunk at `centre`, with so many metres of error along and across."""
    distance, bearing = cmath.polar(centre)
    noise = gtsam.noiseModel.Diagonal.Sigmas(np.array([across / distance, along]))
    robust = gtsam.noiseModel.Robust.Create(_HUBER, noise)
    return gtsam.BearingRangeFactor2D(pose, landmark, gtsam.Rot2(bearing), distance, robust)


def propagated(covariance: Matrix, step: Transform) -> Matrix:
    """A pose's covariance, as it is in the robot's frame after an exact `step`."""
    adjoint = to_pose2(step).inverse().AdjointMap()
    return adjoint @ covariance @ adjoint.T


def in_map_axes(covariance: Matrix, pose: Transform) -> Matrix:
    """A covariance in the frame of `pose`, along the map's axes."""
    to_map = np.eye(3)
    to_map[:2, :2] = rotation(pose.yaw)
    return to_map @ covariance @ to_map.T


def largest_std_dev(covariance: Matrix) -> float:
    """Metres, along the longer axis of the position's ellipse."""
    (xx, xy), (_, yy) = covariance[:2, :2].tolist()
    return math.sqrt((xx + yy) / 2 + math.hypot((xx - yy) / 2, xy))


def solver_settings() -> gtsam.ISAM2Params:
    """For a graph from which factors are removed."""
    settings = gtsam.ISAM2Params()
    settings.findUnusedFactorSlots = True  # or memory grows with every scan
    return settings


def to_pose2(pose: Transform) -> gtsam.Pose2:
    """A planar pose, as gtsam takes it."""
    return gtsam.Pose2(pose.position[0], pose.position[1], pose.yaw)


def from_pose2(pose: gtsam.Pose2) -> Transform:
    """One of gtsam's poses, as ours."""
    return Transform.planar(pose.x(), pose.y(), pose.theta())
