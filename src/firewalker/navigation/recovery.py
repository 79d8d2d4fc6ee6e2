"""What a robot does that is stuck or at an edge: back off, then try a way round the place."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np

from firewalker.grid.levels import MARGIN, MAX_GRADED, OBSTACLE
from firewalker.navigation.route import Route
from firewalker.navigation.router import PlanningContext
from firewalker.transform import Transform

BACK_OFF_DISTANCES = (0.3, 0.2, 0.1, 0.0)
"""Metres; the first that is clear is taken."""
UNSEEN_OBSTACLE_RADIUS = 0.15
"""Metres; the size that an unseen obstacle is taken to have."""
EDGE_RADIUS = 0.25
"""Metres; the same for a hole that one foot has felt."""
EDGE_SHYNESS = 0.2
"""Metres beyond its margin that are costly, since the edge may well go on."""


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


def beyond_edge(pose: Transform, foot: complex) -> complex:
    """The middle of the ground to bar, where a `foot` has found none. It leaves the robot room."""
    outward = (foot - pose.xy) / abs(foot - pose.xy)
    return foot + outward * EDGE_RADIUS * 0.6


def avoiding(
    context: PlanningContext, stuck_at: Sequence[complex], edges: Sequence[complex] = ()
) -> PlanningContext:
    """With obstacles beyond the `edges`, and with costly ground where the robot was stuck.

    That ground is not blocked, since it may be the only way.
    """
    if not (stuck_at or edges):
        return context
    costmap = context.costmap
    levels = costmap.levels.view(np.uint8)
    radius = context.robot_radius
    for places, reach, level in (
        (stuck_at, radius + UNSEEN_OBSTACLE_RADIUS, MAX_GRADED),
        (edges, radius + EDGE_RADIUS + EDGE_SHYNESS, MAX_GRADED),
        (edges, radius + EDGE_RADIUS, MARGIN),
        (edges, EDGE_RADIUS, OBSTACLE),
    ):
        near = np.zeros(costmap.shape, np.uint8)
        for place in places:
            row, col = costmap.in_cells(place)
            cells = round(reach / costmap.resolution)
            cv2.circle(near, (int(col), int(row)), cells, level, cv2.FILLED)
        levels = np.maximum(levels, near)
    return replace(context, costmap=replace(costmap, levels=levels.view(np.int8)))
