"""The robot's pose on the map, as every node but the localiser works it out."""

from firewalker.localisation.odometry_noise import OdometryError
from firewalker.localisation.status import LocaliserState, LocaliserStatus
from firewalker.sensors.pose_history import PoseHistory
from firewalker.transform import Transform


class PoseEstimate:
    """The latest odometry, placed on the map by the localiser's correction or by a told pose.

    So the pose is as fresh and as smooth as the odometry, whenever the corrections come.
    """

    def __init__(self, odom_origin: Transform, history: int, is_corrected: bool) -> None:
        """If it `is_corrected` by a localiser, there is no pose before the first correction."""
        self.odometry = PoseHistory(history)
        """Poses in `odom`."""
        self.odometry_error = OdometryError()
        self.correction = odom_origin
        """Where `odom` lies on the map."""
        self.localiser: LocaliserStatus | None = None
        """The latest status that held a correction."""
        self.has_tilt = True
        """Whether the poses hold the true roll and pitch; some odometry is planar."""
        self._is_corrected = is_corrected
        self._error_when_told: float | None = None

    @property
    def pose(self) -> Transform | None:
        """The latest pose of `base_link` on the map."""
        return self.correction @ self.odometry.latest if self.has_pose else None

    @property
    def has_pose(self) -> bool:
        """Whether all that the pose needs has come."""
        return bool(self.odometry) and (self.localiser is not None or not self._is_corrected)

    @property
    def is_contradicted(self) -> bool:
        """Whether the localiser has found that the scans do not fit the pose."""
        state = self.localiser and self.localiser.state
        return state in (LocaliserState.SEARCHING, LocaliserState.LOST)

    @property
    def std_dev(self) -> float:
        """Metres, against the map near by: the localiser's, or what the odometry has gained."""
        if self.localiser:
            return self.localiser.local_std_dev
        return max(self.odometry_error.position - (self._error_when_told or 0.0), 0.0)

    @property
    def correction_age(self) -> float:
        """The seconds of odometry that the localiser has still to use."""
        return self.odometry.latest_time - self.localiser.time if self.localiser else 0.0

    def at(self, time: float) -> Transform | None:
        """The pose on the map at a recent time, in seconds."""
        return self.correction @ self.odometry.at(time) if self.has_pose else None

    def on_odometry(self, time: float, pose: Transform, error: OdometryError) -> None:
        """Take a pose in `odom`, and the errors that the odometry states for it."""
        self.odometry.add(time, pose)
        self.odometry_error = error
        if self._error_when_told is None or error.position < self._error_when_told:
            self._error_when_told = error.position

    def on_localiser(self, status: LocaliserStatus) -> None:
        """Take the localiser's correction, if it has one."""
        if status.state is not LocaliserState.WAITING:
            self.localiser = status
            self.correction = status.correction

    def tell(self, odom_origin: Transform) -> None:
        """Place `odom` on the map, until the localiser corrects that."""
        self.correction = odom_origin
        self._error_when_told = self.odometry_error.position if self.odometry else None
