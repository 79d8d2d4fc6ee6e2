import mujoco
import numpy as np
import pytest

from firewalker.bodies.guard import BodyState
from firewalker.bodies.mujoco.fire import draw_fire
from firewalker.bodies.pump import Pump
from firewalker.grid.geometry import GridMap
from firewalker.world.fire_cells import FireCellState
from firewalker.world.world import World


def test_one_order_runs_the_pump_for_half_a_second():
    pump = Pump()
    assert not pump.step(BodyState.ACTIVE)
    pump.command(True)
    assert [pump.step(BodyState.ACTIVE) for _ in range(40)] == [True] * 25 + [False] * 15


@pytest.mark.parametrize(
    "trouble",
    [(BodyState.E_STOP,), (BodyState.DISARMED,), (BodyState.HOLDING,), (BodyState.ACTIVE, True)],
)
def test_a_stop_turns_it_off_until_a_new_order(trouble):
    pump = Pump()
    pump.command(True)
    assert [pump.step(*trouble), pump.step(BodyState.ACTIVE)] == [False, False]


def test_mujocos_window_shows_the_flames_before_the_scar():
    picture = GridMap(np.full((20, 20), FireCellState.BURNT, np.int8), 0.1, (1.0, 2.0, 0.0))
    picture.occupancy[3, 7] = FireCellState.BURNING
    scene = mujoco.MjvScene(mujoco.MjModel.from_xml_string("<mujoco/>"), 50)
    draw_fire(scene, picture, World(picture, ()), 0j)
    assert scene.ngeom == 50
    assert [geom.emission for geom in scene.geoms[:2]] == [1, 0]
    assert scene.geoms[0].pos == pytest.approx([1.75, 2.35, 0])
