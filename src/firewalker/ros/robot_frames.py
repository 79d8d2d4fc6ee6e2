"""Where each frame of the robot lies in its base frame."""

from firewalker.errors import FrameError
from firewalker.hexapod.robot import Robot
from firewalker.ros.tf import TransformTree
from firewalker.transform import Transform


class RobotFrames:
    """By tf, or else by the robot's file."""

    def __init__(self, tree: TransformTree, robot: Robot, base_frame: str) -> None:
        self._tree = tree
        self._base_frame = base_frame
        self._in_file = {
            "": Transform(),
            "base_link": Transform(),
            "base_footprint": Transform((0.0, 0.0, -robot.stance.height)),
        }
        if robot.lidar:
            self._in_file[robot.lidar.frame] = robot.lidar.mount
        if robot.depth:
            self._in_file[robot.depth.frame] = robot.depth.mount

    def find(self, frame: str) -> Transform | None:
        """The pose of `frame` on the robot; None if it is not known to be on it."""
        frame = frame.lstrip("/")
        if frame == self._base_frame:
            return Transform()
        try:
            return self._tree.lookup(self._base_frame, frame)
        except FrameError:
            return self._in_file.get(frame)

    def of_scan(self, frame: str) -> Transform:
        """The pose of a lidar; raises `FrameError` for an unknown frame."""
        return self._of_sensor(frame, "Scans", "lidar")

    def of_depth(self, frame: str) -> Transform:
        """The same for a depth sensor."""
        return self._of_sensor(frame, "Depth points", "depth")

    def _of_sensor(self, frame: str, messages: str, key: str) -> Transform:
        mount = self.find(frame) if frame else None
        if mount is None:
            raise FrameError(
                f"{messages} come in the unknown frame '{frame}'; publish its transform, "
                f"or name it as '{key}.frame' in the robot's file."
            )
        return mount
