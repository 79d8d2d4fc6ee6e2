"""What following a given map and building one have in common."""

import math
from abc import ABC, abstractmethod

from firewalker.hexapod.model import Hexapod
from firewalker.localisation.map_features import MAX_TRUNK_DIAMETER
from firewalker.localisation.odometry_noise import OdometryError, OdometryNoise
from firewalker.localisation.scan_features import ScanFeatures, scan_features
from firewalker.localisation.smoother import Matrix, largest_std_dev
from firewalker.localisation.status import LocaliserState, LocaliserStatus
from firewalker.sensors.placed_scan import PlacedScan
from firewalker.transform import Transform

LOST_AFTER = 10.0
"""Seconds of searching."""
OUT_OF_SIGHT_AFTER = 1.0
"""Seconds without a match after which the pose is by dead reckoning."""
MAX_SPEED = 3.0
"""M/s. Odometry that moves faster has been reset."""

_REASONS = {
    LocaliserState.WAITING: "Waiting for the localiser's first scan.",
    LocaliserState.TRACKING: "The scans fit the map.",
    LocaliserState.DEAD_RECKONING: "Nothing on the map is in sight; going by the legs.",
    LocaliserState.SEARCHING: "The scans do not fit the map here; searching for the pose.",
    LocaliserState.LOST: (
        "The robot is lost: no one place on the map fits its scans. Tell it where it is on "
        "initialpose, or drive it by hand to a place with more in sight."
    ),
}


class Estimator(ABC):
    """Give it each deskewed scan in `odom`; then read `pose` and `status`.

    told a pose ─► TRACKING ◄─────► DEAD_RECKONING
                    │    ▲            (nothing on the map is in sight)
     the scans stop │    │ one pose fits
            fitting ▼    │ clearly best
                   SEARCHING ── 10 s ──► LOST, in which the search goes on
    """

    def __init__(self, hexapod: Hexapod) -> None:
        self._hexapod = hexapod
        self._noise = OdometryNoise()
        self._odometry = Transform()
        self._odometry_height = 0.0
        self._time = -math.inf
        self._usual_seconds = 0.1
        """Between scans. The stamps of some recordings come in bursts."""
        self._matched_at = -math.inf
        self._searching_since: float | None = None

    @property
    @abstractmethod
    def pose(self) -> Transform:
        """The robot's planar pose on the map, at the latest scan."""

    @property
    @abstractmethod
    def covariance(self) -> Matrix:
        """Of (x, y, yaw) on the map, in metres and radians."""

    @property
    def correction(self) -> Transform:
        """The planar pose of `odom` on the map."""
        return self.pose @ self._odometry.inverse()

    @property
    def height_correction(self) -> float:
        """The height of `odom` on the map, in metres."""
        base_height = self._base_height()
        return 0.0 if base_height is None else base_height - self._odometry_height

    @property
    def state(self) -> LocaliserState:
        """See the diagram above."""
        if not self._has_started():
            return LocaliserState.WAITING
        if self._searching_since is not None:
            is_lost = self._time - self._searching_since > LOST_AFTER
            return LocaliserState.LOST if is_lost else LocaliserState.SEARCHING
        if self._time - self._matched_at > OUT_OF_SIGHT_AFTER:
            return LocaliserState.DEAD_RECKONING
        return LocaliserState.TRACKING

    @property
    def status(self) -> LocaliserStatus:
        """For `localiser_status`."""
        state = self.state
        if state is LocaliserState.WAITING:
            return LocaliserStatus(state, _REASONS[state])
        correction = self.correction
        std_dev = largest_std_dev(self.covariance)
        return LocaliserStatus(
            state=state,
            reason=_REASONS[state],
            time=self._time,
            std_dev=std_dev,
            local_std_dev=self._local_std_dev(std_dev),
            odom_x=correction.position[0],
            odom_y=correction.position[1],
            odom_z=self.height_correction,
            odom_yaw=correction.yaw,
        )

    @abstractmethod
    def tell(self, odom_origin: Transform, has_walked: bool = False) -> None:
        """Start again from a rough pose, given as the place of `odom` on the map.

        If the robot `has_walked` since that was true, the odometry's own error is added.
        """

    def on_scan(self, placed: PlacedScan, stated: OdometryError) -> None:
        """Take a scan in `odom`, and the errors that the odometry states for itself."""
        seen = scan_features(placed, self._hexapod, self._widest_trunk())
        step = self._advance(placed)
        self._noise.on_odometry(step, stated)
        self._update(seen, step, stated)

    @abstractmethod
    def _update(self, seen: ScanFeatures, step: Transform, stated: OdometryError) -> None:
        """Take a scan at the end of the odometry's `step`."""

    @abstractmethod
    def _has_started(self) -> bool: ...

    @abstractmethod
    def _base_height(self) -> float | None:
        """Metres. Leg odometry is flat, so the height of `base_link` comes from the map."""

    def _widest_trunk(self) -> float:
        return MAX_TRUNK_DIAMETER

    def _local_std_dev(self, std_dev: float) -> float:
        return std_dev

    def _advance(self, placed: PlacedScan) -> Transform:
        """The odometry's planar step since the last scan."""
        odometry = placed.base.flattened()
        step = self._odometry.inverse() @ odometry
        seconds = placed.scan.end_time - self._time
        self._usual_seconds += (
            min(abs(seconds), 10 * self._usual_seconds) - self._usual_seconds
        ) / 10
        self._odometry = odometry
        self._odometry_height = placed.base.position[2]
        self._time = placed.scan.end_time
        if abs(step.xy) > MAX_SPEED * max(seconds, self._usual_seconds):
            self._noise.on_jump()
            return Transform()
        return step
