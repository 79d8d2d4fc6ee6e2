import math
from dataclasses import replace

import numpy as np
import pytest

import firewalker as fw
from firewalker.grid.costmap import CostmapOptions
from firewalker.hexapod.model import Hexapod
from firewalker.localisation.odometry_noise import OdometryError
from firewalker.localisation.pose_estimate import PoseEstimate
from firewalker.navigation.obstacle_detector import SCANS_TO_CONFIRM
from firewalker.navigation.obstacle_layer import CLEARING_SCANS, ObstacleLayer
from firewalker.navigation.status import StopCause
from firewalker.sensors.placed_scan import place
from firewalker.sensors.scan import Scan
from firewalker.transform import Transform

HEXAPOD = Hexapod.load()
FLOOR = fw.GridMap(np.zeros((61, 61), np.int8), 0.1, (-3.05, -3.05, 0.0))
STANDING = Transform((0.0, 0.0, 0.13))
ABOVE = Transform((0.0, 0.0, 0.135))


def layer_on(grid=FLOOR, **options):
    obstacle_layer = ObstacleLayer(HEXAPOD)
    obstacle_layer.rebuild(grid, CostmapOptions(**options))
    return obstacle_layer


def give(obstacle_layer, scan, base=STANDING, mount=ABOVE):
    estimate = PoseEstimate(Transform(), 1, is_corrected=False)
    estimate.on_odometry(0, base, OdometryError())
    obstacle_layer.update([place(scan, mount, estimate.odometry)], estimate)


def see(obstacle_layer, ranges, base=STANDING, mount=ABOVE, times=SCANS_TO_CONFIRM, limit=2.0):
    """Rays a quarter turn apart, from straight ahead; gives the obstacles' centres."""
    for _ in range(times):
        give(obstacle_layer, Scan(0, np.float32(ranges), 0.0, math.pi / 2, 0.1, limit), base, mount)
    costmap = obstacle_layer.costmap
    return costmap.centres(np.argwhere(costmap.levels == 100)).round(2).tolist()


@pytest.mark.parametrize(
    ("value", "after"),
    [
        (math.nan, []),
        (0.0, []),
        (0.05, [[1, 0]]),
        (-math.inf, [[1, 0]]),
        (2.5, []),
        (math.inf, []),
        (1.8, [[1.8, 0]]),
    ],
)
def test_a_range_marks_and_only_seeing_through_clears(value, after):
    obstacle_layer = layer_on()
    assert see(obstacle_layer, [value if value != 1.8 else math.nan]) == []
    assert see(obstacle_layer, [1.0]) == [[1, 0]]
    assert see(obstacle_layer, [value], times=max(CLEARING_SCANS, SCANS_TO_CONFIRM)) == after


@pytest.mark.parametrize(
    ("mount", "lands"),
    [
        (Transform((0.1, 0.2, 0.1)), [0.1, 1.2]),
        (Transform.from_rpy((0.0, 0.0, 0.1), 0, 0, math.pi), [0, -1]),
        (Transform.from_rpy((0.1, 0.0, 0.1), math.pi, 0, 0), [0.1, -1]),
    ],
)
def test_a_lidar_may_be_off_centre_backwards_or_upside_down(mount, lands):
    assert see(layer_on(), [math.nan, 1.0], mount=mount) == [lands]


def test_its_own_legs_and_the_ground_are_not_obstacles():
    assert see(layer_on(), [0.2, 0.28]) == []
    nose_down = Transform.from_rpy(STANDING.position, 0, 0.2, 0)
    assert see(layer_on(), [0.26 / math.sin(0.2)], nose_down) == []
    assert see(layer_on(), [0.6], nose_down) == [[0.6, 0]]
    hill = np.tile(np.arange(61, dtype=np.float32) * 0.02, (61, 1))
    assert see(layer_on(replace(FLOOR, layers={"elevation": hill})), [1.3, np.nan, 1.3]) == [
        [-1.3, 0]
    ]


def test_the_maps_own_obstacles_are_neither_erased_nor_thickened():
    occupancy = np.zeros((5, 5), np.int8)
    occupancy[2, 3] = 100
    obstacle_layer = layer_on(fw.GridMap(occupancy, 1.0, (-2.5, -2.5, 0.0)))
    assert (
        see(obstacle_layer, [0.47]) == see(obstacle_layer, [math.inf], times=9, limit=8) == [[1, 0]]
    )
    assert obstacle_layer.costmap is obstacle_layer.static


def test_a_ray_above_unknown_ground_does_not_make_it_walkable():
    obstacle_layer = layer_on(replace(FLOOR, occupancy=np.full((61, 61), -1, np.int8)))
    assert see(obstacle_layer, [1.0]) != []
    see(obstacle_layer, [math.inf], times=4)
    assert (obstacle_layer.costmap.levels == -1).all()


def test_updates_by_window_equal_inflating_the_whole_map():
    rng, obstacle_layer = np.random.default_rng(0), layer_on()
    for _ in range(60):
        base = Transform.from_rpy((*rng.uniform(-3, 3, 2), 0.13), 0, 0, rng.uniform(0, 6))
        see(obstacle_layer, rng.uniform(0.3, 2.3, 4), base)
        marked = replace(FLOOR, occupancy=(obstacle_layer.costmap.levels == 100) * np.int8(100))
        assert np.array_equal(obstacle_layer.costmap.levels, fw.Costmap.from_map(marked).levels)
    assert marked.occupancy.any()


def test_marks_keep_their_place_when_the_map_moves():
    obstacle_layer = layer_on()
    see(obstacle_layer, [1.0])
    obstacle_layer.rebuild(
        fw.GridMap(np.zeros((99, 99), np.int8), 0.05, (-1.025, -2.025, 0)), CostmapOptions()
    )
    assert see(obstacle_layer, [], times=0) == [[1, 0]]


@pytest.mark.parametrize(("size", "cells"), [(0.02, 1), (0.5, 25)])
def test_a_keepout_mask_of_any_resolution_is_barred(size, cells):
    obstacle_layer = ObstacleLayer(HEXAPOD)
    obstacle_layer.rebuild(
        FLOOR, CostmapOptions(), fw.GridMap(np.int8([[100]]), size, (0.95, 1.95, 0.0))
    )
    barred = see(obstacle_layer, [math.nan])
    assert (barred[0], len(barred)) == ([1, 2], cells)


def test_refused_settings_leave_it_working():
    obstacle_layer = layer_on()
    with pytest.raises(fw.FirewalkerError):
        obstacle_layer.rebuild(
            fw.GridMap(np.zeros((1200, 1200), np.int8), 0.005), CostmapOptions(robot_radius=9)
        )
    assert see(obstacle_layer, [1.0]) == [[1, 0]]


def ring(*things, fill=math.inf):
    """360 rays from straight ahead; each thing is its first ray and its ranges."""
    ranges = np.full(360, fill, np.float32)
    for first, values in things:
        ranges[np.arange(first, first + len(values)) % 360] = values
    return Scan(0, ranges, 0.0, math.tau / 360, 0.1, 8.0)


def wall(distance, degrees):
    return -degrees, distance / np.cos(np.radians(np.arange(-degrees, degrees + 1)))


def obstacles(obstacle_layer):
    return int(np.sum(obstacle_layer.costmap.levels == 100))


def test_rain_marks_nothing_and_a_post_is_marked_by_its_first_scan():
    rng, obstacle_layer = np.random.default_rng(0), layer_on()
    for _ in range(300):
        drops = [(ray, [rng.uniform(0.1, 8)]) for ray in np.flatnonzero(rng.random(360) < 0.01)]
        give(obstacle_layer, ring(*drops))
        assert obstacle_layer.costmap is obstacle_layer.static
    give(obstacle_layer, ring((-4, [2.0] * 9)))
    assert obstacles(obstacle_layer) >= 3


def test_a_wide_surface_is_taken_for_a_hillside_until_it_is_too_near_for_one():
    obstacle_layer = layer_on()
    for _ in range(10):
        give(obstacle_layer, ring(wall(1.5, 70)))
    assert obstacles(obstacle_layer) == 0
    for _ in range(SCANS_TO_CONFIRM):
        give(obstacle_layer, ring(wall(0.7, 70)))
    assert obstacles(obstacle_layer) > 30


def test_where_the_map_has_heights_a_wide_surface_is_marked_at_once():
    obstacle_layer = layer_on(replace(FLOOR, layers={"elevation": np.zeros((61, 61), "f4")}))
    give(obstacle_layer, ring(wall(1.5, 50)))
    assert obstacles(obstacle_layer) > 30


def test_a_mapped_trunk_seen_from_a_slightly_wrong_pose_is_not_marked_again():
    occupancy = FLOOR.occupancy.copy()
    occupancy[29:32, 50:52] = 100  # its near side is at x = 1.95
    obstacle_layer = layer_on(replace(FLOOR, occupancy=occupancy))
    for _ in range(10):
        give(obstacle_layer, ring((-3, [1.77] * 7)))
    assert obstacle_layer.costmap is obstacle_layer.static


@pytest.mark.parametrize("no_return", [math.inf, 0.0, math.nan, 9.0])
def test_no_return_clears_in_a_clearing_but_is_a_blind_lidar_in_a_room(no_return):
    room = np.pad(FLOOR.occupancy[1:-1, 1:-1], 1, constant_values=100)
    for grid, is_blind in ((FLOOR, False), (replace(FLOOR, occupancy=room), True)):
        obstacle_layer = layer_on(grid)
        give(obstacle_layer, ring((-4, [1.0] * 9), fill=no_return))
        for _ in range(6):
            give(obstacle_layer, ring(fill=no_return))
        assert (obstacle_layer.status.stop_cause is StopCause.BLIND) == is_blind
        assert (obstacle_layer.costmap.levels[30, 40] == 100) == is_blind


def test_an_uncertain_pose_widens_the_margin_until_it_is_certain_again():
    obstacle_layer = layer_on()
    see(obstacle_layer, [1.0])
    estimate = PoseEstimate(Transform(), 1, is_corrected=False)
    blocked = []
    for std_dev in (0.0, 0.03, 0.12, 0.0):
        estimate.on_odometry(0, STANDING, OdometryError(std_dev))
        obstacle_layer.update([], estimate)
        blocked.append(int(obstacle_layer.costmap.blocked[30, 10:-10].sum()))
    assert blocked == [7, 7, 11, 7]
