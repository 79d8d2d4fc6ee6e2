"""What a stuck robot does: back off, then try a way round the place that held it."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from firewalker.grid.levels import MARGIN, MAX_GRADED
from firewalker.navigation.route import Route
from firewalker.navigation.router import PlanningContext
from firewalker.transform import Transform

BACK_OFF_DISTANCES = (0.3, 0.2, 0.1, 0.0)
"""Metres; the first that is clear is taken."""
UNSEEN_OBSTACLE_RADIUS = 0.15
"""Metres; the size that an unseen obstacle is taken to have."""


def back_off(context: PlanningContext, route: Route, pose: Transform) -> tuple[Route, complex]:
    """A short route back the way that the robot came, and the place that seems to hold it."""
    here = pose.xy
    ahead = route.point_at(route.locate(here) + 0.1) - here
    forward = ahead / abs(ahead) if ahead else 0j
    for distance in BACK_OFF_DISTANCES:
        way_back = Route([here, here - forward * distance], pose.yaw)
        if not way_back.is_blocked(context.costmap):
            break
    return way_back, here + forward * context.robot_radius


def avoiding(context: PlanningContext, stuck_at: Sequence[complex]) -> PlanningContext:
    """The ground near each place made costly, but not blocked: it may be the only way."""
    if not stuck_at:
        return context
    costmap = context.costmap
    near = np.zeros(costmap.shape, np.uint8)
    radius = round((context.robot_radius + UNSEEN_OBSTACLE_RADIUS) / costmap.resolution)
    for place in stuck_at:
        row, col = costmap.in_cells(place)
        cv2.circle(near, (int(col), int(row)), radius, 1, cv2.FILLED)
    costly = near.view(bool) & (costmap.levels.view(np.uint8) < MARGIN)
    levels = np.where(costly, np.int8(MAX_GRADED), costmap.levels)
    return replace(context, costmap=replace(costmap, levels=levels))
