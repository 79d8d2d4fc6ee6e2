"""How far a step of the odometry may be wrong."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.transform import Transform

DEFAULT_SLIP = 0.1
"""The error as a share of the distance, for odometry that states none."""
MIN_SLIP = 0.02
SLIP_BASELINE = 1.0
"""Metres of walking over which the slip is measured against the map."""
SLIP_MEMORY = 0.7
"""The weight of the earlier measurements of it, against the latest."""
SLIP_SAFETY = 1.3
"""The ground ahead may be worse than the ground behind."""
PINNED_DOWN = 0.03
"""Metres of standard deviation within which a pose can measure the slip."""
MIN_STEP_NOISE = 2e-4
"""Metres and radians, which keep a standing robot's graph well conditioned."""
JITTER = 0.2
"""A single step's error as a share of it. The body sways, so this mostly cancels over a stride."""
YAW_JITTER = 0.001
"""Radians, likewise."""
MIN_VEER = 0.002
"""Radians for each metre, and for each radian turned."""


class OdometryError(NamedTuple):
    """The standard deviations that the odometry states for its own pose; 0 where it states none."""

    position: float = 0.0
    """Metres."""
    yaw: float = 0.0
    """Radians."""


class OdometryNoise:
    """Feet slip alike at every step, so errors add up and do not average out.

    The slip is the odometry's own estimate until it has been measured against the map.
    """

    def __init__(self) -> None:
        self._stated = OdometryError()
        self._stated_slip = DEFAULT_SLIP
        self._stated_veer = 0.0
        self._slip_squared: float | None = None
        self._fix: tuple[Transform, Transform] | None = None

    @property
    def stated_veer(self) -> float:
        """Radians by which the stated error of the heading has grown in the latest step."""
        return self._stated_veer

    def on_odometry(self, step: Transform, stated: OdometryError) -> None:
        """Take a step, and the errors that the odometry states at its end."""
        growth = stated.position - self._stated.position
        distance = abs(step.xy)
        if growth > 0 and distance > 0.005 and self._stated.position:
            self._stated_slip = min(growth / distance, 1.0)
        self._stated_veer = max(stated.yaw - self._stated.yaw, 0.0) if self._stated.yaw else 0.0
        self._stated = stated

    def on_fix(self, odometry: Transform, pose: Transform) -> None:
        """Take a `pose` on the map that the scan has pinned down, and that in `odom` just then."""
        odometry_then, pose_then = self._fix or (odometry, pose)
        by_legs = (odometry_then.inverse() @ odometry).xy
        if abs(by_legs) >= SLIP_BASELINE:
            by_map = (pose_then.inverse() @ pose).xy
            latest = abs(by_map / by_legs - 1) ** 2
            earlier = latest if self._slip_squared is None else self._slip_squared
            self._slip_squared = SLIP_MEMORY * earlier + (1 - SLIP_MEMORY) * latest
            self._fix = None
        self._fix = self._fix or (odometry, pose)

    def on_jump(self) -> None:
        """The pose has jumped, which was no slip."""
        self._fix = None

    def drift(self, step: Transform, covariance: NDArray[np.float64]) -> NDArray[np.float64]:
        """The step's covariance that makes each standard deviation so far grow by its slip."""
        distance = abs(step.xy)
        slip = self._slip * distance + MIN_SLIP * abs(step.yaw) / 4
        veer = max(self._stated_veer, MIN_VEER * (distance + abs(step.yaw)))
        if self._slip_squared is None and self._stated.position:
            veer = 0.0  # the stated slip holds what the heading adds
        variances, axes = np.linalg.eigh(covariance[:2, :2])
        noise = MIN_STEP_NOISE**2 * np.eye(3)
        noise[:2, :2] += (axes * (2 * np.sqrt(variances) * slip + slip**2)) @ axes.T
        noise[2, 2] += 2 * math.sqrt(covariance[2, 2]) * veer + veer**2
        return noise

    def jitter(self, step: Transform) -> NDArray[np.float64]:
        """What is added to `drift` for a step at whose end a scan is matched."""
        distance = abs(step.xy)
        position = JITTER * distance + 5 * MIN_STEP_NOISE
        yaw = YAW_JITTER + JITTER / 5 * abs(step.yaw)
        return np.diag(np.square([position, position, yaw]))

    @property
    def _slip(self) -> float:
        if self._slip_squared is None:
            return self._stated_slip
        return max(SLIP_SAFETY * math.sqrt(self._slip_squared), MIN_SLIP)
