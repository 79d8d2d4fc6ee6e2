"""The paper's state matrix for a robot that is really walking."""

from contextlib import suppress

import cv2
import numpy as np
from numpy.typing import NDArray

from firewalker.errors import OutsideMap
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import Cell
from firewalker.grid.state_matrix import state_matrix
from firewalker.navigation.status import NavStatus
from firewalker.transform import Transform


class VisitedCells:
    """Keeps the cells that the robot has visited on its way to the current goal."""

    def __init__(self) -> None:
        self.nav_status = NavStatus()
        self._episode: tuple[object, ...] = ()
        self._costmap: Costmap | None = None
        self._robot: Cell | None = None
        self._visited = np.zeros((0, 0), np.uint8)

    def update(self, costmap: Costmap, pose: Transform | None) -> bool:
        """Whether the matrix has changed."""
        episode = (self.nav_status.goal_id, costmap.shape, costmap.resolution, costmap.origin)
        robot = pose and _cell(costmap, *pose.position[:2])
        changed = (episode, costmap, robot) != (self._episode, self._costmap, self._robot)
        if episode != self._episode:
            self._visited = np.zeros(costmap.shape, np.uint8)
        elif robot and self._robot:
            cv2.line(self._visited, self._robot[::-1], robot[::-1], 1, lineType=cv2.LINE_4)
        self._episode = episode
        self._costmap = costmap
        self._robot = robot
        return changed

    def matrix(self) -> NDArray[np.float32]:
        """As of the last `update`."""
        costmap = self._costmap
        assert costmap is not None
        status = self.nav_status
        goal = _cell(costmap, status.goal_x, status.goal_y) if status.goal else None
        return state_matrix(costmap.blocked, self._robot, goal, self._visited.view(bool))


def _cell(costmap: Costmap, x: float, y: float) -> Cell | None:
    with suppress(OutsideMap):
        return costmap.to_cell(x, y)
    return None
