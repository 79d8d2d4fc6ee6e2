import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

import firewalker as fw
from firewalker.job import Job
from firewalker.navigation.router import PlanningContext, Router, RouterOptions
from firewalker.navigation.status import Goal
from firewalker.transform import Transform

RADIUS = 0.32


def clearances(grid, points):
    """By brute force, to each obstacle's square."""
    offsets = abs(
        np.column_stack([points.real, points.imag])[:, None]
        - grid.centres(np.argwhere(grid.occupancy))
    )
    return np.linalg.norm(np.maximum(offsets - grid.resolution / 2, 0), axis=2).min(axis=1)


def route_on(grid, start, goal, **options):
    context = PlanningContext(fw.Costmap.from_map(grid), RADIUS)
    start = Transform.planar(start.real, start.imag)
    return Router().route(RouterOptions(**options), context, start, Goal(goal), Job())


@given(st.integers(0, 10_000), st.sampled_from([0.05, 0.25, 1.0]))
def test_routes_join_the_points_asked_for_and_keep_the_footprint_clear(seed, resolution):
    rng = np.random.default_rng(seed)
    size = round(6 / resolution)
    occupancy = np.zeros((size, size), np.int8)
    occupancy[*rng.integers(0, size, (2, 7))] = 100
    grid = fw.GridMap(occupancy, resolution)
    ends = rng.uniform(RADIUS, 6 - RADIUS, 4).view(complex)
    costmap = fw.Costmap.from_map(grid)
    assume(clearances(grid, ends).min() > RADIUS)
    assume(costmap.connects(*(grid.to_cell(end.real, end.imag) for end in ends)))
    moves, smooth = (route_on(grid, *ends, motion=motion) for motion in ("moves", "smooth"))
    for route in (moves, smooth):
        assert route.points[[0, -1]] == pytest.approx(ends)
        assert clearances(grid, route.samples(0.01)).min() > RADIUS - 0.025
        assert abs(route.points.view(float) - 3).max() < 3 - RADIUS + 0.025
        assert not route.is_blocked(costmap, radius=RADIUS)
    assert np.allclose((moves.directions[1:-1] ** 4).real, 1, atol=0.1)


def test_smooth_motion_goes_straight_across_open_ground():
    floor = fw.GridMap(np.zeros((50, 50), np.int8), 0.1)
    assert len(route_on(floor, 0.55 + 0.55j, 4.55 + 2.05j, motion="smooth").points) == 2
    assert route_on(floor, 0.55 + 0.55j, 4.55 + 2.05j).length == pytest.approx(5.5)


def test_a_robot_in_the_margin_leaves_it_without_losing_clearance():
    occupancy = np.zeros((60, 60), np.int8)
    occupancy[20:40, 30] = 100
    grid = fw.GridMap(occupancy, 0.05)
    route = route_on(grid, 1.29 + 1.51j, 2.5 + 1.5j)
    assert not route.is_blocked(fw.Costmap.from_map(grid))
    assert clearances(grid, route.samples(0.01)).min() == pytest.approx(0.21)


@pytest.mark.parametrize("motion", ["moves", "smooth"])
@pytest.mark.parametrize("start", [1.84 + 1.3j, 1.88 + 1.1j, 1.3 + 1.9j, 0.6 + 1.45j])
def test_a_robot_clear_of_an_obstacle_need_not_pass_the_centre_of_its_blocked_cell(start, motion):
    occupancy = np.zeros((8, 8), np.int8)
    occupancy[2, 2] = 100
    grid = fw.GridMap(occupancy, 0.5)
    route = route_on(grid, start, 3.25 + 3.25j, motion=motion)
    assert not route.is_blocked(fw.Costmap.from_map(grid), radius=RADIUS)
    assert clearances(grid, route.samples(0.01)).min() > RADIUS - 0.025
