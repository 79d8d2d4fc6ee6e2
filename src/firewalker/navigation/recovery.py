"""What a stuck robot does: back off, then try a way round the place that held it."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from firewalker.grid.levels import MARGIN, MAX_GRADED
from firewalker.navigation.route import Route
from firewalker.navigation.router import PlanningContext
from firewalker.transform import Transform

BACK_OFF = (0.3, 0.2, 0.1, 0.0)
"""Metres; the first that is clear is taken."""
SNAG_RADIUS = 0.15
"""Metres; the size that an unseen obstacle is taken to have."""


def back_off(context: PlanningContext, route: Route, pose: Transform) -> tuple[Route, complex]:
    """A short route back the way that the robot came, and the place that seems to hold it."""
    here = pose.xy
    ahead = route.point_at(route.locate(here) + 0.1) - here
    forward = ahead / abs(ahead) if ahead else 0j
    for distance in BACK_OFF:
        retreat = Route([here, here - forward * distance], pose.yaw)
        if not retreat.is_blocked(context.costmap):
            break
    return retreat, here + forward * context.robot_radius


def avoiding(context: PlanningContext, snags: Sequence[complex]) -> PlanningContext:
    """The ground near each snag made dear, but not blocked: it may be the only way."""
    if not snags:
        return context
    costmap = context.costmap
    near = np.zeros(costmap.shape, np.uint8)
    radius = round((context.robot_radius + SNAG_RADIUS) / costmap.resolution)
    for snag in snags:
        row, col = costmap.in_cells((snag.real, snag.imag))
        cv2.circle(near, (int(col), int(row)), radius, 1, cv2.FILLED)
    dear = near.view(bool) & (costmap.levels.view(np.uint8) < MARGIN)
    levels = np.where(dear, np.int8(MAX_GRADED), costmap.levels)
    return replace(context, costmap=replace(costmap, levels=levels))
