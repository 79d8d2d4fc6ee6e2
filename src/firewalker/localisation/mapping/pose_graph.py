"""The graph of keyframes and landmarks, solved incrementally by gtsam's iSAM2."""

from dataclasses import dataclass, field

import gtsam
import numpy as np
from gtsam.symbol_shorthand import L, X

from firewalker.localisation.mapping.trunk_tracks import Sighting
from firewalker.localisation.smoother import (
    Matrix,
    from_pose2,
    propagated,
    sighting_factor,
    solver_settings,
    to_pose2,
)
from firewalker.transform import Transform

ORIGIN_STD_DEV = (1e-3, 1e-3, 1e-4)
"""Metres, metres and radians. The first pose defines the map's frame."""
LOOP_OUTLIER = 3.0
"""Standard deviations beyond which a loop closure by walls counts for less and less."""


@dataclass
class _Node:
    """A keyframe, with its step from the one before and the numbers of its factors."""

    step: Transform
    noise: Matrix
    factors: list[int] = field(default_factory=list)
    landmarks: set[int] = field(default_factory=set)


class PoseGraph:
    """Changes take effect at `solve`. Covariances of poses are in the pose's own frame."""

    def __init__(self, origin: Transform) -> None:
        self.keyframes = [0]
        """Their numbers, from the oldest to the newest."""
        self.poses = np.array([(*origin.position[:2], origin.yaw)])
        """Each keyframe's (x, y, yaw), in that order."""
        self.sightings: dict[int, dict[int, tuple[Sighting, int]]] = {}
        """By landmark and keyframe: what was seen, and its factor's number."""
        self.centres = np.empty(0, complex)
        """Each landmark's place, in the order of `sightings`."""
        settings = solver_settings()
        # Neighbours are known to a millimetre and distant places to metres, which defeats Cholesky.
        settings.setFactorization("QR")
        settings.relinearizeSkip = 1
        settings.setRelinearizeThreshold(0.02)
        self._isam = gtsam.ISAM2(settings)
        self._nodes = {0: _Node(Transform(), np.zeros((3, 3)))}
        self._next_landmark = 0
        self._head = origin
        self._begin_changes()
        self._values.insert(X(0), to_pose2(origin))
        noise = gtsam.noiseModel.Diagonal.Sigmas(np.array(ORIGIN_STD_DEV))
        self._add(gtsam.PriorFactorPose2(X(0), to_pose2(origin), noise), 0)
        self.solve()

    @property
    def head(self) -> Transform:
        """The newest keyframe's pose."""
        return self._head

    def pose(self, keyframe: int) -> Transform:
        """A keyframe's pose on the map."""
        return from_pose2(self._isam.calculateEstimatePose2(X(keyframe)))

    def head_covariance(self) -> Matrix:
        """Of the newest keyframe's pose."""
        return self._isam.marginalCovariance(X(self.keyframes[-1]))

    def relative_covariance(self, keyframe: int) -> Matrix:
        """Of the newest keyframe's pose, as seen from another keyframe."""
        keys = [X(keyframe), X(self.keyframes[-1])]
        joint = self._isam.jointMarginalCovariance(keys).fullMatrix()
        adjoint = to_pose2(self.head.inverse() @ self.pose(keyframe)).AdjointMap()
        jacobian = np.hstack([-adjoint, np.eye(3)])
        return jacobian @ joint @ jacobian.T

    def joint_covariance(self, landmarks: list[int]) -> Matrix:
        """Of the landmarks' (x, y) on the map, in the order given."""
        return self._isam.jointMarginalCovariance([L(each) for each in landmarks]).fullMatrix()

    def add_keyframe(self, step: Transform, noise: Matrix) -> int:
        """Append one that lies `step` from the newest, and give its number."""
        before = self.keyframes[-1]
        keyframe = before + 1
        self.keyframes.append(keyframe)
        self._nodes[keyframe] = _Node(step, noise)
        self._head = self._head @ step
        self._values.insert(X(keyframe), to_pose2(self._head))
        self._add_step(before, keyframe)
        return keyframe

    def add_sighting(self, landmark: int | None, sighting: Sighting) -> int:
        """Add what the newest keyframe saw of a landmark, or of a new one; gives its number."""
        if landmark is None:
            landmark = self._next_landmark
            self._next_landmark += 1
            self.sightings[landmark] = {}
            centre = self._head.moved_points(sighting.centre)
            self._values.insert(L(landmark), np.array([centre.real, centre.imag]))
        self._add_sighting(self.keyframes[-1], landmark, sighting)
        return landmark

    def add_loop(self, keyframe: int, relative: Transform, information: Matrix) -> None:
        """Add a measurement of the newest keyframe's pose in an older one's frame."""
        head = self.keyframes[-1]
        gaussian = gtsam.noiseModel.Gaussian.Information(information)
        kernel = gtsam.noiseModel.mEstimator.Huber.Create(LOOP_OUTLIER)
        noise = gtsam.noiseModel.Robust.Create(kernel, gaussian)
        self._add(gtsam.BetweenFactorPose2(X(keyframe), X(head), to_pose2(relative), noise), head)

    def merge(self, duplicate: int, original: int) -> None:
        """Give all the sightings of one landmark to another, which is the same trunk."""
        for keyframe, (sighting, factor) in self.sightings.pop(duplicate).items():
            node = self._nodes[keyframe]
            node.landmarks.remove(duplicate)
            node.factors.remove(factor)
            self._removed.append(factor)
            self._add_sighting(keyframe, original, sighting)

    def seen_from_head(self) -> list[int]:
        """The landmarks that the newest keyframe saw."""
        return list(self._nodes[self.keyframes[-1]].landmarks)

    def fewest_sightings(self, keyframe: int) -> list[int]:
        """For each landmark that a keyframe saw, how many keyframes have seen it, fewest first."""
        return sorted(len(self.sightings[each]) for each in self._nodes[keyframe].landmarks)

    def drop_previous(self) -> None:
        """Forget the keyframe before the newest. Their two steps become one."""
        dropped = self.keyframes.pop(-2)
        node = self._nodes.pop(dropped)
        head = self._nodes[self.keyframes[-1]]
        for landmark in node.landmarks:
            del self.sightings[landmark][dropped]
        self._removed += [*node.factors, head.factors.pop(0)]
        head.noise = propagated(node.noise, head.step) + head.noise
        head.step = node.step @ head.step
        self._add_step(self.keyframes[-2], self.keyframes[-1])

    def solve(self, iterations: int = 1) -> None:
        """Bring the estimates up to date. A large correction needs several `iterations`."""
        result = self._isam.update(self._factors, self._values, self._removed)
        numbers = result.getNewFactorsIndices()
        for number, (keyframe, landmark) in zip(numbers, self._owners, strict=True):
            self._nodes[keyframe].factors.append(number)
            if landmark is not None:
                sighting, _ = self.sightings[landmark][keyframe]
                self.sightings[landmark][keyframe] = (sighting, number)
        self._begin_changes()
        for _ in range(iterations - 1):
            self._isam.update()
        estimate = self._isam.calculateEstimate()
        self.poses = gtsam.utilities.extractPose2(estimate)
        self.centres = gtsam.utilities.extractPoint2(estimate).reshape(-1, 2) @ (1, 1j)
        self._head = Transform.planar(*self.poses[-1].tolist())

    def _begin_changes(self) -> None:
        self._factors = gtsam.NonlinearFactorGraph()
        self._values = gtsam.Values()
        self._owners: list[tuple[int, int | None]] = []
        self._removed: list[int] = []

    def _add(
        self, factor: gtsam.NonlinearFactor, keyframe: int, landmark: int | None = None
    ) -> None:
        self._factors.add(factor)
        self._owners.append((keyframe, landmark))

    def _add_step(self, before: int, keyframe: int) -> None:
        node = self._nodes[keyframe]
        noise = gtsam.noiseModel.Gaussian.Covariance(node.noise)
        factor = gtsam.BetweenFactorPose2(X(before), X(keyframe), to_pose2(node.step), noise)
        self._add(factor, keyframe)

    def _add_sighting(self, keyframe: int, landmark: int, sighting: Sighting) -> None:
        if keyframe in self.sightings[landmark]:
            return
        self.sightings[landmark][keyframe] = (sighting, -1)
        self._nodes[keyframe].landmarks.add(landmark)
        factor = sighting_factor(X(keyframe), L(landmark), *sighting[:3])
        self._add(factor, keyframe, landmark)
