"""How one goal ended."""

import math
from dataclasses import dataclass, field
from typing import Any

from firewalker.grid.costmap import Costmap
from firewalker.navigation.route import Route
from firewalker.navigation.status import GoalState, NavStatus, Plan
from firewalker.transform import wrapped

CLOSE_ENOUGH = 0.1
"""Metres; a robot that is truly further from its goal has not arrived, whatever it believes."""


@dataclass
class Outcome:
    """The navigator's last status, and the simulator's score where there is one."""

    goal: tuple[float, ...] = ()
    status: NavStatus = field(default_factory=NavStatus)
    tolerance: float = 0.0
    """Metres; the gait controller's, where that is looser than `CLOSE_ENOUGH`."""
    pose_error: float = 0.0
    """Metres by which the robot thinks that its pose may be wrong: two standard deviations."""
    routes: list[Route] = field(default_factory=list)
    costmap: Costmap | None = None
    score: dict[str, Any] | None = None
    """`Score.summary`"""

    def note(self, plan: Plan) -> None:
        """Keep a plan's route, if it has one."""
        if plan.route is not None:
            self.routes.append(plan.route)

    def figures(self) -> dict[str, Any]:
        """Plain numbers and words, for `--json`."""
        status = self.status
        figures: dict[str, Any] = {
            "arrived": status.state is GoalState.ARRIVED,
            "planner": status.planner,
            "replans": status.replans,
            "recoveries": status.recoveries,
        }
        if figures["arrived"]:
            figures["pose_uncertainty_m"] = self.pose_error
        if self.score:
            x, y, yaw = self.score["pose"]
            figures |= {key: value for key, value in self.score.items() if key != "trail"}
            figures["final_error_m"] = math.dist((x, y), self.goal[:2])
            figures["arrived"] &= figures["final_error_m"] <= max(CLOSE_ENOUGH, self.tolerance)
            if len(self.goal) == 3:
                figures["final_yaw_error_deg"] = math.degrees(abs(wrapped(yaw - self.goal[2])))
        return figures
