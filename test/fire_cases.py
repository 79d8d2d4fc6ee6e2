"""Small plots and missions for the tests of the fire package."""

import numpy as np

from firewalker.experiments.rehearsal import PointRobot
from firewalker.fire.blaze import Blaze
from firewalker.fire.brief import Brief
from firewalker.fire.lookout import Lookout
from firewalker.fire.mission import Mission
from firewalker.fire.plot import Plot
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import GridMap
from firewalker.hexapod.model import Hexapod

HEXAPOD = Hexapod.load()
CALM = {"speed": 0.3, "toward": 0}


def floor(side=16.0, origin=(0.0, 0.0, 0.0)):
    return GridMap(np.zeros((round(side * 10),) * 2, np.int8), 0.1, origin)


def brief(**changes):
    return Brief.parse(
        {"base": (2, 2), "wind": CALM, "fuel": "FM8", "fires": [(8, 8)], "search_radius": 0}
        | changes
    )


def cast(brief, grid=None, tank=0.6):
    """The arguments of `rehearse`."""
    grid = grid or floor()
    plot = Plot.from_map(grid)
    robot = PointRobot(brief, plot, Costmap.from_map(grid), HEXAPOD)
    return Mission(Lookout(brief, plot, HEXAPOD), tank), Blaze(brief, plot, tank), robot
