"""The estimator: a factor graph of the latest poses and the trunks in sight, solved by gtsam.

Each trunk is a variable, with the map as its prior. So an error on the map counts once, however
many scans see that trunk, and the covariance stays honest.
"""

import cmath
import math

import gtsam
import numpy as np
from gtsam.symbol_shorthand import L, X
from numpy.typing import NDArray

from firewalker.localisation.map_features import MapFeatures
from firewalker.localisation.scan_fit import ScanFit
from firewalker.localisation.trunk_matching import TrunkMatches
from firewalker.transform import Transform

LANDMARK_LIFETIME = 30
"""Updates for which a trunk stays in the graph after it was last seen."""
HUBER_THRESHOLD = 1.5
"""Standard deviations beyond which a measurement's pull grows no more."""

Matrix = NDArray[np.float64]


class Smoother:
    """Covariances are of (x, y, yaw) in the robot's own frame, in metres and radians."""

    def __init__(self, pose: Transform, covariance: Matrix) -> None:
        self.pose = pose
        self.covariance = covariance
        self.least_trunk_std_dev = math.inf
        """Metres: the most that the map has been trusted in this graph."""
        self._smoother = gtsam.IncrementalFixedLagSmoother(0.5, _solver_settings())
        self._huber = gtsam.noiseModel.mEstimator.Huber.Create(HUBER_THRESHOLD)
        self._expiries: dict[int, int] = {}
        self._updates = 0
        factors = gtsam.NonlinearFactorGraph()
        noise = gtsam.noiseModel.Gaussian.Covariance(covariance)
        factors.add(gtsam.PriorFactorPose2(X(0), _pose2(pose), noise))
        values = gtsam.Values()
        values.insert(X(0), _pose2(pose))
        self._smoother.update(factors, values, {X(0): 0})

    def predict(self, step: Transform, noise: Matrix) -> tuple[Transform, Matrix]:
        """The pose and its covariance after a `step` whose covariance is `noise`."""
        adjoint = _pose2(step).inverse().AdjointMap()
        return self.pose @ step, adjoint @ self.covariance @ adjoint.T + noise

    def update(
        self, step: Transform, noise: Matrix, fit: ScanFit | None, known: MapFeatures
    ) -> None:
        """Take a step of the odometry, and the scan at its end if that is to be trusted."""
        self._updates += 1
        key = X(self._updates)
        factors = gtsam.NonlinearFactorGraph()
        values = gtsam.Values()
        values.insert(key, _pose2(self.pose @ step))
        step_noise = gtsam.noiseModel.Gaussian.Covariance(noise)
        factors.add(gtsam.BetweenFactorPose2(X(self._updates - 1), key, _pose2(step), step_noise))

        if fit is not None:
            self._add_landmarks(factors, values, fit.trunks, known)
            self._add_sightings(factors, key, fit.trunks)
            if fit.walls.information.any():
                information = fit.walls.information + 1e-6 * np.eye(3)
                wall_noise = gtsam.noiseModel.Gaussian.Information(information)
                factors.add(gtsam.PriorFactorPose2(key, _pose2(fit.walls.pose), wall_noise))

        # The smoother marginalises whatever is not stamped anew.
        now = self._updates
        self._expiries = {each: end for each, end in self._expiries.items() if end > now}
        kept = [key, *map(L, self._expiries)]
        self._smoother.update(factors, values, dict.fromkeys(kept, now))
        found = self._smoother.calculateEstimatePose2(key)
        self.pose = Transform.planar(found.x(), found.y(), found.theta())
        self.covariance = self._smoother.marginalCovariance(key)

    def _add_landmarks(
        self,
        factors: gtsam.NonlinearFactorGraph,
        values: gtsam.Values,
        trunks: TrunkMatches,
        known: MapFeatures,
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
            distance, bearing = cmath.polar(centre)
            noise = gtsam.noiseModel.Diagonal.Sigmas(np.array([across / distance, along]))
            robust = gtsam.noiseModel.Robust.Create(self._huber, noise)
            direction = gtsam.Rot2(bearing)
            factors.add(gtsam.BearingRangeFactor2D(key, L(landmark), direction, distance, robust))


def _solver_settings() -> gtsam.ISAM2Params:
    settings = gtsam.ISAM2Params()
    settings.findUnusedFactorSlots = True  # or memory grows with every scan
    return settings


def _pose2(pose: Transform) -> gtsam.Pose2:
    return gtsam.Pose2(pose.position[0], pose.position[1], pose.yaw)
