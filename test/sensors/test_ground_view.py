"""Depth frames that are found here by marching each ray over a ground given as a formula."""

from types import SimpleNamespace

import numpy as np
import pytest

import firewalker as fw
from firewalker.decoding import read_cloud
from firewalker.errors import BadInput
from firewalker.grid.costmap import CostmapOptions
from firewalker.localisation.odometry_noise import OdometryError
from firewalker.localisation.pose_estimate import PoseEstimate
from firewalker.navigation.obstacle_layer import ObstacleLayer
from firewalker.navigation.status import StopCause
from firewalker.sensors.ground_view import HAZARD
from firewalker.stack.settings import DepthSettings
from firewalker.transform import Transform

SETTINGS = DepthSettings(max_step=0.07)
SENSOR = SETTINGS.hexapod.robot.depth
BASE = Transform((0.0, 0.0, SETTINGS.hexapod.robot.stance.height))


def view_of(height, is_water=lambda x: x < 0):
    sensor = BASE @ SENSOR.mount
    steps = np.arange(0.005, 3, 0.005)
    rays = Transform(rotation=sensor.rotation).apply(SENSOR.directions)
    x, y, z = np.moveaxis(sensor.position + rays[:, None] * steps[:, None], -1, 0)
    is_below = z < height(x, y)
    ranges = np.where(is_below.any(axis=1), steps[is_below.argmax(axis=1)], np.inf)
    ranges[is_water(x[np.arange(len(x)), is_below.argmax(axis=1)])] = np.inf
    cloud = SENSOR.cloud(0.0, ranges, np.random.default_rng(0))
    return SETTINGS.ground_filter.view(cloud, SENSOR.mount, BASE)


def hazards_ahead(view):
    points = view.points[view.kinds == HAZARD]
    return points.real[abs(points.imag) < 0.15]


@pytest.mark.parametrize("gradient", [0, 0.4, -0.3, 0.35j])
def test_a_slope_is_no_hazard_and_its_heights_are_right(gradient):
    view = view_of(lambda x, y: gradient.real * x + gradient.imag * y)
    assert not (view.kinds == HAZARD).any()
    truth = (view.points * np.conj(gradient)).real
    assert np.median(abs(view.heights + BASE.position[2] - truth)) < 0.01


def test_a_log_is_a_hazard_and_a_stick_is_none():
    def lying(thickness):
        return view_of(lambda x, y: np.where(abs(x - 1.05) < 0.05, thickness, 0))

    found = hazards_ahead(lying(0.12))
    assert len(found) and found.min() > 0.95 and found.max() < 1.15
    assert not len(hazards_ahead(lying(0.04)))


def test_a_pit_is_a_hazard_from_its_near_rim_though_that_is_hidden():
    found = hazards_ahead(view_of(lambda x, y: np.where(abs(x - 1.0) < 0.3, -0.2, 0)))
    assert found.min() == pytest.approx(0.72, abs=0.08)
    assert found.max() < 1.35


def test_ground_that_ends_with_no_return_beyond_is_an_edge():
    found = hazards_ahead(view_of(lambda x, y: np.where(x > 0.6, -50, 0)))
    assert found.min() == pytest.approx(0.67, abs=0.08)


def test_a_strip_of_water_that_gives_no_return_is_a_hazard():
    found = hazards_ahead(view_of(lambda x, y: 0 * x, lambda x: abs(x - 0.8) < 0.2))
    assert (found.min(), found.max()) == pytest.approx((0.65, 1.0), abs=0.1)


def test_the_costmap_takes_hazards_and_stops_the_robot_for_a_silent_sensor():
    layer = ObstacleLayer(SETTINGS.hexapod, require_depth=True)
    floor = fw.GridMap(np.zeros((120, 120), np.int8), 0.05, (-3, -3, 0))
    layer.rebuild(floor, CostmapOptions())
    estimate = PoseEstimate(Transform(), 1, is_corrected=False)
    estimate.on_odometry(0, BASE, OdometryError())
    assert layer.status.stop_cause is StopCause.STARTING

    def is_blocked():
        return layer.costmap.blocked.flat[layer.costmap.flat_cells(0.85 + 0j)]

    log = view_of(lambda x, y: np.where(abs(x - 1.05) < 0.05, 0.15, 0))
    layer.on_ground([log], estimate)
    assert not is_blocked()
    layer.on_ground([log], estimate)
    layer.rebuild(floor, CostmapOptions())
    layer.clear()
    assert is_blocked()
    layer.on_ground([view_of(lambda x, y: 0 * x)] * 6, estimate)
    assert (is_blocked(), layer.status.stop_cause) == (False, StopCause.NONE)
    estimate.on_odometry(2, BASE, OdometryError())
    layer.on_ground([], estimate)
    assert layer.status.stop_cause is StopCause.SILENT_INPUT


def test_a_cameras_cloud_is_read_with_its_padding_and_its_codes_for_no_return():
    table = np.zeros((2, 3, 8), ">f4")
    table[:, :2, 1:4] = [[(1, 2, 3), (np.nan,) * 3], [(0, 0, 0), (4, 5, 6)]]
    fields = [SimpleNamespace(name=n, offset=4 + 4 * i, datatype=7) for i, n in enumerate("xyz")]
    stamp = SimpleNamespace(stamp=SimpleNamespace(sec=3, nanosec=0))
    layout = {"height": 2, "width": 2, "point_step": 32, "row_step": 96, "is_bigendian": True}
    message = SimpleNamespace(header=stamp, fields=fields, data=table.tobytes(), **layout)
    assert read_cloud(message).points.tolist() == [[1, 2, 3], [4, 5, 6]]
    message.data = message.data[:100]
    with pytest.raises(BadInput, match="too little data"):
        read_cloud(message)
