"""Small plots and missions for the tests of the fire package."""

import numpy as np

from firewalker.fire.config import MissionConfig
from firewalker.fire.mission.mission import Mission
from firewalker.fire.model.grid import FireGrid
from firewalker.fire.safety.risk import RiskAssessor
from firewalker.fire.simulator import FireSimulator
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import GridMap
from firewalker.hexapod.model import Hexapod
from firewalker.stack.in_process_mission import PointRobot

HEXAPOD = Hexapod.load()
CALM = {"speed": 0.3, "toward": 0}


def floor(side=16.0, origin=(0.0, 0.0, 0.0)):
    return GridMap(np.zeros((round(side * 10),) * 2, np.int8), 0.1, origin)


def config(**changes):
    return MissionConfig.parse(
        {"base": (2, 2), "wind": CALM, "fuel": "FM8", "fires": [(8, 8)], "search_radius": 0}
        | changes
    )


def mission_parts(config, grid=None, tank=0.6):
    """The arguments of `run_mission`."""
    grid = grid or floor()
    plot = FireGrid.from_map(grid)
    robot = PointRobot(config, plot, Costmap.from_map(grid), HEXAPOD)
    return (
        Mission(RiskAssessor(config, plot, HEXAPOD), tank),
        FireSimulator(config, plot, tank),
        robot,
    )
