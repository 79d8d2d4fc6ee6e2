"""Makes a mission from its file, for the node and for the stack in one process."""

from firewalker.fire.config import MissionConfig
from firewalker.fire.mission.mission import Mission, tank_litres
from firewalker.fire.model.grid import FireGrid
from firewalker.fire.safety.risk import TRIPOD, RiskAssessor
from firewalker.fire.search.area_search import AreaSearch
from firewalker.fire.search.ground_tracker import GroundTracker
from firewalker.grid.geometry import GridMap
from firewalker.hexapod.gaits import GaitMode
from firewalker.hexapod.model import Hexapod

AREA_SURROUNDINGS = 3.0
"""Metres around a search area that the mission follows, on a map that is being built."""


def make_mission(
    config: MissionConfig,
    ground: GridMap,
    hexapod: Hexapod,
    gait_mode: GaitMode = TRIPOD,
    epoch: float = 0.0,
    is_growing: bool = False,
) -> Mission:
    """`ground` is the map, which `is_growing` if the robot builds it as it goes.

    `epoch` is the mission's start, in seconds on the robot's clock.
    """
    tank = tank_litres(hexapod)
    grid = FireGrid.from_map(ground)
    if config.search is None:
        return Mission(RiskAssessor(config, grid, hexapod, gait_mode, epoch), tank)
    area = config.load_area()
    grid = grid.covering(area.buffer(AREA_SURROUNDINGS if is_growing else 0).bounds)
    risk = RiskAssessor(config, grid, hexapod, gait_mode, epoch)
    tracker = GroundTracker(grid, hexapod.robot.stance.height, is_growing)
    return Mission(risk, tank, AreaSearch(risk, config.search, area, tracker))
