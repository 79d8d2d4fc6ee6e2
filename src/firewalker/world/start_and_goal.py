"""A start and a goal on opposite sides of a plot."""

import numpy as np

from firewalker.grid.costmap import Costmap

EDGE_M = 0.75
"""How far inside the map's edge the two ends are sought."""

Position = tuple[float, float]


def start_and_goal(costmap: Costmap) -> tuple[Position, Position] | None:
    """Two connected points near the middles of a map's west and east edges, or of its south and
    north edges if those lie farther apart. None where there is no ground to walk on.
    """
    region = costmap.largest_region()
    area = np.count_nonzero(region)
    if area < 2:
        return None
    # Ends in the open leave the robot room to stand up and to turn.
    roomy = region & (costmap.levels == 0)
    rows, cols = np.nonzero(roomy if roomy.sum() > area / 10 else region)

    middle = (np.array(costmap.shape) - 1) / 2
    axis = np.eye(2)[int(costmap.shape[1] >= costmap.shape[0])]
    reach = axis * (middle - EDGE_M / costmap.resolution)
    ends = []
    for row, col in (middle - reach, middle + reach):
        nearest = np.argmin((rows - row) ** 2 + (cols - col) ** 2)
        x, y = costmap.to_world(rows[nearest], cols[nearest])
        ends.append((round(x, 3), round(y, 3)))
    return ends[0], ends[1]
