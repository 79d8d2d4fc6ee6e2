"""What the policy is told: one row of numbers for each leg, in that leg's own frame."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.kinematics import Floats, Points
from firewalker.hexapod.learned.tripod import ClockedTripod, Rows
from firewalker.hexapod.learned.workspace import neighbours
from firewalker.hexapod.model import Hexapod
from firewalker.sensors.imu import GRAVITY

FEATURES = 57
MAX_FEATURE = 5.0
"""Features are scaled to about ±1, and clipped to this."""
FORCE_SMOOTHING = 0.2
VELOCITY_SMOOTHING = 0.25
"""The share of a change that is followed in a period."""
CONTACT_FORCE = 0.3
"""The share of a tripod leg's load above which a foot is taken to stand on something."""

MIRRORED_ORDER = np.r_[:42, 46:41:-1, 51:46:-1, 56:51:-1]
MIRRORED_SIGNS = np.concatenate(
    [
        [1, -1] * 6,  # the foot's vectors
        [1, 1] * 2,  # the phase
        [1, -1, 1, -1, -1, 1, 1, -1, 1, -1],  # the body's vectors; rocking is a rotation
        [1] * 7 + [-1, -1],  # the scalars, which end in two yaw rates
        [1, -1, 1, 1, -1, 1, 1],  # the offsets and the actions
        [1] * 15,  # the other legs, which come in the opposite order
    ]
)
"""What the opposite leg of a mirrored robot sees: `features[MIRRORED_ORDER] * MIRRORED_SIGNS`."""

_OTHER_LEGS = np.array([neighbours(places) for places in range(1, 6)]).T


class Measurements(NamedTuple):
    """What some robots' servos and IMUs have read. The first axis counts robots."""

    angles: Floats
    """Radians, as [robot, leg, joint]."""
    loads: Floats
    """N·m, likewise."""
    lean: Points
    """x + iy of the upward unit vector in `base_link`."""
    angular_rate: Floats
    """Rad/s in `base_link`, as [robot, axis]."""


class Observer:
    """Keeps the little history that the features need.

    It ignores what the robot's file says that the robot cannot measure in every period.
    """

    def __init__(self, hexapod: Hexapod, gait: ClockedTripod) -> None:
        self._gait = gait
        self._measures_joints = hexapod.robot.measures_joints
        self._has_imu = hexapod.robot.imu is not None
        self._leg_load = hexapod.robot.mass * GRAVITY / 3
        robots = len(gait.progress)
        self.xy = np.zeros((robots, 6), complex)
        self.z = np.zeros((robots, 6))
        """The feet as they were last measured, as in `Workspace`."""
        self.support = np.zeros((robots, 6))
        """The upward force on each, as a share of a tripod leg's load."""
        self._mean_support = np.zeros((robots, 6))
        self._mean_push = np.zeros((robots, 6), complex)
        self._contact_z = np.zeros((robots, 6))
        self._velocity = np.zeros(robots, complex)

    def start(self, rows: Rows) -> None:
        """Forget the past of robots whose gait has just been started."""
        self.xy[rows], self.z[rows] = self._gait.workspace.forward(self._gait.angles[rows])
        self._contact_z[rows] = self.z[rows]
        for state in (self.support, self._mean_support, self._mean_push, self._velocity):
            state[rows] = 0

    def usable(self, measured: Measurements) -> Measurements:
        """With the joint goals for unmeasured angles, and zeros for anything else unmeasured."""
        if not self._measures_joints:
            measured = measured._replace(angles=self._gait.angles, loads=0 * measured.loads)
        if not self._has_imu:
            rates = 0 * measured.angular_rate
            measured = measured._replace(lean=0 * measured.lean, angular_rate=rates)
        return measured

    def observe(self, measured: Measurements) -> NDArray[np.float32]:
        """The features, as [robot, leg, feature], of `usable` measurements. Call once a period."""
        gait = self._gait
        xy, z = gait.workspace.forward(measured.angles)
        goal_xy, goal_z = gait.workspace.forward(gait.angles)
        push, support = gait.workspace.forces(measured.angles, measured.loads / self._leg_load)
        xy_speed = (xy - self.xy) / (CONTROL_PERIOD * gait.top_speed)
        z_speed = (z - self.z) / (CONTROL_PERIOD * gait.top_speed)
        last_support = self.support
        self._remember(xy, z, push, support, xy_speed)

        per_length = 5 / gait.leg_length
        height = (z + gait.height) * per_length
        contact_height = (self._contact_z + gait.height) * per_length
        phase = np.pi * (gait.progress[:, None] + ~gait.is_swinging)
        rocking = measured.angular_rate[:, 0] + 1j * measured.angular_rate[:, 1]
        of_body = (
            4 * measured.lean,
            4 * gait.lean,
            rocking,
            gait.linear / gait.top_speed,
            self._velocity,
        )
        vectors = [
            (xy - gait.home) * per_length,
            xy_speed / 2,
            (goal_xy - xy) * 3 * per_length,
            push,
            2 * self._mean_push,
            (gait.feet - gait.home) * per_length,
            np.exp(1j * phase),
            np.exp(2j * phase),
            *(vector[:, None] * gait.to_leg for vector in of_body),
        ]
        scalars = [
            height,
            z_speed / 2,
            (goal_z - z) * 3 * per_length,
            support,
            last_support,
            self._mean_support,
            contact_height,
            *np.broadcast_arrays(measured.angular_rate[:, 2:], gait.angular[:, None], z)[:2],
        ]
        features = [
            np.stack(vectors, axis=-1).view(float),
            np.stack(scalars, axis=-1),
            gait.offsets * 1.5 * per_length,
            gait.actions / 2,
            height[:, _OTHER_LEGS],
            support[:, _OTHER_LEGS],
            contact_height[:, _OTHER_LEGS],
        ]
        return np.concatenate(features, axis=-1, dtype=np.float32).clip(-MAX_FEATURE, MAX_FEATURE)

    def _remember(
        self, xy: Points, z: Floats, push: Points, support: Floats, xy_speed: Points
    ) -> None:
        """The body's velocity is estimated as the opposite of its loaded feet's."""
        gait = self._gait
        self.xy = xy
        self.z = z
        self.support = support
        self._mean_support += FORCE_SMOOTHING * (support - self._mean_support)
        self._mean_push += FORCE_SMOOTHING * (push - self._mean_push)
        self._contact_z = np.where(support > CONTACT_FORCE, z, self._contact_z)
        weights = np.maximum(support, 0) + 0.05 * ~gait.is_swinging
        velocity = -(weights * xy_speed / gait.to_leg).sum(axis=1) / weights.sum(axis=1)
        self._velocity += VELOCITY_SMOOTHING * (velocity - self._velocity)
