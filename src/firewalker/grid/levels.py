"""Nav2's cost levels, as on the `costmap` topic, and the one table that decodes them.

0 is free, 1 to 98 are graded, 100 is an obstacle and −1 is unknown. 99 lies within the robot's
radius of either of those, or of the map's border.
"""

import numpy as np

MAX_GRADED = 98
MARGIN = 99
OBSTACLE = 100

UNIT = 32
"""A cell costs 1 + level / UNIT. So costs are whole numbers of 1 / UNIT, and sums are exact."""

COST_OF_LEVEL = np.full(256, np.inf, np.float32)
"""Indexed by a level; −1 reads the last entry."""
COST_OF_LEVEL[:MARGIN] = 1 + np.arange(MARGIN) / UNIT
COST_OF_LEVEL.flags.writeable = False
