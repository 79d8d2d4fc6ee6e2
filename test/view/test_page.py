import math
from unittest import mock

import numpy as np
import pytest
from browser import bare_client, until

import firewalker as fw
from firewalker.grid.geometry import GridMap
from firewalker.hexapod.model import Hexapod
from firewalker.navigation.status import GoalState, NavStatus
from firewalker.transform import Transform
from firewalker.view.live.camera import FOLLOW, ViewCamera
from firewalker.view.live.page import Page
from firewalker.view.live.server import Server
from firewalker.view.snapshot import Snapshot
from firewalker.world.world import World


@pytest.fixture
def server():
    server = Server("127.0.0.1", 0)
    yield server
    server.stop()


def test_the_chart_grows_while_a_learner_trains(server):
    page, snapshot = Page(server, Hexapod.load("firewalker"), mock.Mock()), Snapshot()
    with bare_client(server.address):
        until(lambda: page.browser_count, 5)
        for count in (1, 2, 3):
            snapshot.update_status(
                NavStatus(GoalState.PLANNING, episodes=10 * count, mean_return=-1 / count)
            )
            page.show(snapshot)
            assert page._chart.data[0].tolist() == [10, 20, 30][:count]
            assert page._chart.visible == (count > 1)


def test_a_click_lands_on_the_slope_of_a_turned_map_while_following(server):
    heights = np.tile(0.3 * (np.arange(20, dtype=np.float32) + 0.5), (20, 1))  # 0.3 y
    grid = GridMap(np.zeros((20, 20), np.int8), 1.0, (0, 0, math.pi / 2), {"elevation": heights})
    snapshot = Snapshot(World.from_map(grid), fw.Costmap(grid.occupancy, 1.0, grid.origin))
    snapshot.pose, camera = Transform.planar(-5, 5), ViewCamera(server)
    camera.update(snapshot, FOLLOW)
    eye, target = np.array([0, -2, 3]), np.array([-2, 4, 1.2])  # from the robot's feet
    assert camera.ground_under(snapshot, eye, target - eye) == pytest.approx(-7 + 9j, abs=0.005)
    assert camera.ground_under(snapshot, eye, (0, 0, 1)) is None
