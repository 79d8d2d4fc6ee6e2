import math

import numpy as np
import pytest
from grid_oracle import costmaps, rngs
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from firewalker import Costmap, GridMap
from firewalker.errors import BadInput, OutsideMap
from firewalker.grid import state_matrix as states
from firewalker.grid.costmap import CostmapOptions

BARE = {"robot_radius": 0, "inflation_radius": 0}


def scattered(rng, shape=(23, 31), share=0.02):
    return np.where(rng.random(shape) < share, 100, 0).astype(np.int8)


def gaps(occupancy, points):
    """Cells from each (row, col) point to the nearest obstacle's square, by brute force."""
    corners = np.argwhere(occupancy == 100)
    nearest = np.clip(points[..., None, :], corners, corners + 1)
    return np.linalg.norm(nearest - points[..., None, :], axis=-1).min(axis=-1, initial=np.inf)


def room(occupancy, points):
    """The same, with unknown cells and a ring round the map as obstacles."""
    return gaps(np.pad(100 * (occupancy != 0), 1, constant_values=100), points + 1)


@given(rngs)
def test_levels_follow_the_distance_to_obstacles_unknown_cells_and_the_border(rng):
    occupancy, resolution = scattered(rng), rng.uniform(0.03, 0.3)
    occupancy[rng.random(occupancy.shape) < 0.01] = -1
    radius, inflation, scaling = rng.uniform(0, [0.6, 2.0, 10.0])
    options = {
        "robot_radius": radius,
        "inflation_radius": inflation,
        "cost_scaling_factor": scaling,
    }
    levels = Costmap.from_map(GridMap(occupancy, resolution), **options).levels

    gap = resolution * room(occupancy, np.moveaxis(np.indices(occupancy.shape), 0, -1) + 0.5)
    nav2 = np.floor(252 * np.exp(-scaling * (gap - radius)))
    graded = np.where(nav2 > 0, 1 + 97 * (nav2 - 1) // 251, 0)
    expected = np.select([gap == 0, gap <= radius, gap < inflation], [occupancy, 99, graded])
    np.testing.assert_array_equal(levels, expected)


@pytest.mark.parametrize("resolution", [0.1, float(np.float32(0.1))])
def test_touching_counts_as_too_close_whatever_the_rounding(resolution):
    grid = GridMap(np.tile(np.int8([100, *[0] * 12]), (11, 1)), resolution)
    levels = Costmap.from_map(grid, robot_radius=0.25, inflation_radius=0.45).levels
    assert levels[5, :7].tolist() == [100, 99, 99, 99, 72, 0, 0]


@given(rngs)
def test_a_window_gives_the_levels_of_the_whole(rng):
    occupancy, options = scattered(rng, (60, 60)), CostmapOptions(inflation_radius=0.8)
    reach = options.reach(0.1)
    window = options.levels(occupancy[10 - reach : 30 + reach, 20 - reach : 40 + reach], 0.1)
    whole = options.levels(occupancy, 0.1)
    np.testing.assert_array_equal(window[reach:-reach, reach:-reach], whole[10:30, 20:40])


@given(rngs)
def test_clearance_is_exact_on_and_off_a_turned_map(rng):
    occupancy = scattered(rng)
    costmap = Costmap(occupancy, 0.2, (1.0, -2.0, rng.uniform(-3, 3)))
    point, within = rng.uniform(-5, 35, 2), rng.choice([0.3, 1.5, np.inf])
    x, y = costmap.centres(point - 0.5)
    expected = min(within, 0.2 * gaps(occupancy, point))
    assert costmap.clearance(x, y, within) == pytest.approx(expected, abs=1e-9)


def test_unknown_cells_and_probabilities():
    grid = GridMap(np.array([[0, -1, 32, 64, 65, 100]], np.int8))
    strict, bold = (Costmap.from_map(grid, allow_unknown=allow, **BARE) for allow in (False, True))
    assert strict.levels.tolist() == [[0, -1, 32, 64, 100, 100]]
    assert strict.cost.tolist() == [[1, math.inf, 2, 3, math.inf, math.inf]]
    assert bold.levels.tolist() == [[0, 0, 32, 64, 100, 100]]


def test_allowed_unknown_cells_keep_an_obstacles_margin():
    grid = GridMap(np.tile(np.int8([100, -1, -1, -1]), (3, 1)), 0.5)
    assert Costmap.from_map(grid, allow_unknown=True).levels[1].tolist() == [100, 99, 0, 99]


@given(rngs)
def test_room_is_exact(rng):
    occupancy = scattered(rng)
    occupancy[rng.random(occupancy.shape) < 0.02] = -1
    costmap = Costmap(occupancy, 0.2, (1.0, -2.0, rng.uniform(-3, 3)))
    point = rng.uniform(-1, 24, 2)
    expected = 0.2 * room(occupancy, point)
    assert costmap.room(*costmap.centres(point - 0.5), np.inf) == pytest.approx(expected, abs=1e-9)


def test_a_known_strip_through_unknown_ground_is_no_way():
    occupancy = np.zeros((40, 80), np.int8)
    occupancy[:20, 30:50] = occupancy[21:, 30:50] = -1
    costmap = Costmap.from_map(GridMap(occupancy, 0.05))
    assert not costmap.blocked[20, [15, 65]].any()
    assert not costmap.connects((20, 15), (20, 65))


def test_the_border_cells_of_a_one_metre_grid_stay_free():
    assert not Costmap.from_map(GridMap(np.zeros((3, 3), np.int8))).levels.any()


def test_a_costmap_never_changes():
    levels = np.zeros((2, 2), np.int8)
    costmap = Costmap(levels)
    levels[0, 0] = 100
    assert not costmap.levels.any()
    for array in (costmap.levels, costmap.cost):
        with pytest.raises(ValueError, match="read-only"):
            array[0, 0] = 5


@given(rngs, st.sampled_from([0.1, 0.12, 0.33, 0.5]))
def test_coarse_cells_are_obstacles_just_where_they_overlap_one(rng, cell_size):
    occupancy = scattered(rng, share=0.01)
    costmap = Costmap.from_map(GridMap(occupancy, 0.05), cell_size=cell_size, **BARE)
    expected = np.zeros(costmap.shape, bool)
    for inset in ((0.01, 0.01), (0.01, 0.99), (0.99, 0.01), (0.99, 0.99)):
        expected[*((np.argwhere(occupancy) + inset) * 0.05 // cell_size).astype(int).T] = True
    assert costmap.resolution == cell_size
    np.testing.assert_array_equal(costmap.levels == 100, expected)


def test_coarse_cells_keep_unknown_ground_and_average_the_layers():
    occupancy = np.array([[0, -1, 100, -1, 0, 0, 0], [0, 0, 0, 0, 0, 0, 0]], np.int8)
    grid = GridMap(occupancy, layers={"heat": np.arange(14, dtype=np.float32).reshape(2, 7)})
    costmap = Costmap.from_map(grid, cell_size=2, **BARE)
    assert costmap.levels.tolist() == [[-1, 100, 0, 0]]
    assert costmap.layers["heat"].tolist() == [[4, 6, 8, 9.5]]
    assert Costmap.from_map(grid, cell_size=0.5).resolution == 1


def test_a_coarse_cell_whose_centre_is_off_the_map_is_unknown():
    costmap = Costmap.from_map(GridMap(np.zeros((3, 4), np.int8)), cell_size=3)
    assert costmap.levels.tolist() == [[0, -1]]


def test_steep_ground_is_an_obstacle():
    ramp = np.tile(np.arange(40, dtype=np.float32) * 0.1 * math.tan(math.radians(30)), (40, 1))
    grid = GridMap(np.zeros((40, 40), np.int8), 0.1, layers={"elevation": ramp})
    assert Costmap.from_map(grid, max_slope=25).levels[20, 20] == 100
    assert Costmap.from_map(grid, max_slope=35).levels[20, 20] == 0


@given(costmaps)
def test_regions_are_scipys(costmap):
    expected, count = ndimage.label(np.isfinite(costmap.cost))
    pairs = np.unique([costmap.regions[expected > 0], expected[expected > 0]], axis=1)
    assert len(pairs.T) == len(set(pairs[0])) == count
    np.testing.assert_array_equal(costmap.regions > 0, expected > 0)
    for cell in list(np.ndindex(costmap.shape))[::7]:
        assert costmap.connects((0, 0), cell) == (expected[0, 0] == expected[cell])


def test_cells_and_points():
    half = Costmap(np.zeros((20, 20)), 0.5)
    assert (half.to_cell(0.6, 0.6), half.to_world(1, 1)) == ((1, 1), (0.75, 0.75))
    turned = Costmap(np.zeros((3, 3)), 1.0, (0, 0, math.pi / 2))
    assert turned.to_world(0, 2) == pytest.approx((-0.5, 2.5))
    assert all(turned.to_cell(*turned.to_world(*cell)) == cell for cell in np.ndindex(3, 3))
    for point in ((10.0, 5), (-0.01, 5), (500, 500), (math.nan, 0)):
        with pytest.raises(OutsideMap):
            half.to_cell(*point)


def test_bad_values_are_named():
    with pytest.raises(BadInput, match="'robot_radius' is -1"):
        Costmap.from_map(GridMap(np.zeros((1, 1), np.int8)), robot_radius=-1)
    with pytest.raises(BadInput, match="no cells"):
        Costmap(np.zeros((0, 3)))
    with pytest.raises(BadInput, match="resolution"):
        Costmap([[0]], 0.0)


def test_the_state_matrix_has_five_distinct_states():
    blocked, visited = np.array([[1, 0, 0, 0, 0]], bool), np.array([[0, 1, 1, 0, 0]], bool)
    matrix = states.state_matrix(blocked, (0, 2), (0, 3), visited)
    expected = [states.OBSTACLE, states.VISITED, states.ROBOT, states.GOAL, states.EMPTY]
    assert (matrix.dtype, matrix[0].tolist(), len(set(expected))) == (np.float32, expected, 5)


def test_an_absurd_reach_is_refused():
    grid = GridMap(np.zeros((1, 2000), np.int8), 0.01)
    with pytest.raises(BadInput, match="limit of 1,000"):
        Costmap.from_map(grid, inflation_radius=50, cost_scaling_factor=0)
