"""Makes a mission from its file, for the node and for the stack in one process."""

from firewalker.fire.config import MissionConfig
from firewalker.fire.mission.mission import Mission, tank_litres
from firewalker.fire.model.grid import FireGrid
from firewalker.fire.safety.risk import TRIPOD, RiskAssessor
from firewalker.fire.search.area_search import AreaSearch
from firewalker.grid.geometry import GridMap
from firewalker.hexapod.gaits import GaitMode
from firewalker.hexapod.model import Hexapod

AREA_SURROUNDINGS = 3.0
"""Metres around a search area that the mission follows, where the map does not reach so far."""


def make_mission(
    config: MissionConfig,
    ground: GridMap,
    hexapod: Hexapod,
    gait_mode: GaitMode = TRIPOD,
    epoch: float = 0.0,
) -> Mission:
    """`ground` is the map so far, and `epoch` the start in seconds on the robot's clock."""
    tank = tank_litres(hexapod)
    grid = FireGrid.from_map(ground)
    if config.search is None:
        return Mission(RiskAssessor(config, grid, hexapod, gait_mode, epoch), tank)
    area = config.load_area()
    if (ground.occupancy < 0).any():  # it may yet grow
        grid = grid.covering(area.buffer(AREA_SURROUNDINGS).bounds)
    else:
        grid = grid.covering(area.bounds)
    risk = RiskAssessor(config, grid, hexapod, gait_mode, epoch)
    stance_height = hexapod.robot.stance.height
    has_heights = "elevation" in ground.layers
    return Mission(risk, tank, AreaSearch(risk, config.search, area, stance_height, has_heights))
