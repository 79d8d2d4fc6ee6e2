from dataclasses import replace
from itertools import pairwise
from threading import Event
from unittest import mock

import numpy as np
import pytest
from scipy.sparse import coo_array
from scipy.sparse.csgraph import dijkstra

import firewalker as fw
from firewalker.errors import BadInput, Cancelled, NoPath
from firewalker.experiments.terrain.rollouts import random_plot
from firewalker.hexapod.model import Hexapod
from firewalker.job import Job
from firewalker.learning.world import STEPS
from firewalker.navigation.router import PlanningContext, Router, RouterOptions
from firewalker.navigation.status import Goal
from firewalker.planners.slip import action_costs
from firewalker.transform import Transform

each_connectivity = pytest.mark.parametrize("moves", [4, 8])


def mossy_bank():
    """6 m square, rising 16° along x, with wet moss across the middle of the straight way up."""
    y, x = np.indices((60, 60), np.float32) * np.float32(0.1)
    cover = np.float32(2) * ((abs(x - 3) < 1.5) & (abs(y - 3) < 0.8))
    layers = {"elevation": 0.287 * x, "cover": cover}
    return fw.Costmap(np.zeros((60, 60), np.int8), 0.1, layers=layers)


def hilly_map(seed):
    occupancy = fw.load_map(f"random:24:0.25:{seed}").occupancy
    return fw.Costmap(
        occupancy, 0.1, layers=random_plot(seed, size=(2.4, 2.4), resolution=0.1).grid.layers
    )


def is_allowed(costmap, cell, step):
    row, col = np.add(cell, step)
    inside = 0 <= row < costmap.shape[0] and 0 <= col < costmap.shape[1]
    return inside and not costmap.blocked[np.ix_((cell[0], row), (cell[1], col))].any()


@each_connectivity
def test_without_terrain_it_gives_a_cheapest_path(moves):
    ours, astar = (fw.make_planner(name, connectivity=moves) for name in ("terrain_q", "astar"))
    bare = fw.Costmap(fw.load_map("random:32:0.25:3").occupancy)
    level = replace(bare, layers={"elevation": np.full(bare.shape, 5, np.float32)})
    for costmap in (bare, level):
        assert ours.plan(costmap, (31, 0), (0, 31)).cost == astar.plan(bare, (31, 0), (0, 31)).cost


@each_connectivity
@pytest.mark.parametrize("seed", range(3))
def test_its_path_is_as_cheap_as_scipys_on_the_same_costs(moves, seed):
    costmap, planner = hilly_map(seed), fw.make_planner("terrain_q", connectivity=moves)
    costs = planner.move_costs(costmap)
    edges = {
        (row * 24 + col, (row + step[0]) * 24 + col + step[1]): float(costs[row, col, move])
        for row, col in np.ndindex(24, 24)
        for move, step in enumerate(STEPS[:moves])
        if is_allowed(costmap, (row, col), step)
    }
    graph = coo_array((list(edges.values()), np.array(list(edges)).T), (576, 576)).tocsr()
    nodes = planner.plan(costmap, (23, 0), (0, 23)).cells @ (24, 1)
    cost = sum(edges[edge] for edge in pairwise(nodes))
    assert cost == pytest.approx(dijkstra(graph, indices=23 * 24)[23])


@each_connectivity
def test_slip_gives_what_plain_value_iteration_does(moves):
    rng, goal = np.random.default_rng(moves), (0, 7)
    costmap = fw.Costmap(fw.load_map("random:8:0.15:2").occupancy)
    costs = rng.uniform(1, 4, (8, 8, moves)).astype(np.float32)
    slip = rng.uniform(-0.4, 0.4, costs.shape).astype(np.float32)
    outcomes = []
    for row, col, move in np.ndindex(costs.shape):
        up, right = STEPS[move]
        if is_allowed(costmap, (row, col), (up, right)) and costmap.connects((row, col), goal):
            ahead, side = (
                (row + up, col + right),
                np.array((right, -up)) * (1 if slip[row, col, move] > 0 else -1),
            )
            slips = ahead != goal and is_allowed(costmap, ahead, side)
            outcomes.append(((row, col, move), ahead, tuple(ahead + side * slips)))
    expected, values = np.full(costs.shape, np.inf), np.zeros((8, 8))
    for _ in range(100):
        for at, ahead, aside in outcomes:
            expected[at] = (
                costs[at] + values[ahead] + abs(slip[at]) * (values[aside] - values[ahead])
            )
        expected[goal] = 0
        values = expected.min(axis=2)
    assert action_costs(costmap, costs, slip, goal) == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("motion", ["moves", "smooth"])
def test_routes_go_round_moss_on_a_slope_and_no_corner_is_cut_across_it(motion):
    costmap = mossy_bank()

    def metres_of_moss(planner):
        options, start = (
            RouterOptions(planner=planner, motion=motion),
            Transform.planar(0.55, 3.05, 0),
        )
        route = Router().route(options, PlanningContext(costmap), start, Goal(5.45 + 3.05j), Job())
        points = route.samples(0.05)
        cells = costmap.in_cells(np.column_stack([points.real, points.imag])).astype(int)
        return route.length * np.mean(costmap.layers["cover"][*cells.T] > 0)

    assert metres_of_moss("astar") > 2.7
    assert metres_of_moss("terrain_q") < 0.3  # a corner of the patch may be grazed


def test_q_values_are_minus_the_seconds_to_the_goal():
    planner, floor = fw.make_planner("terrain_q"), np.zeros((3, 11), np.int8)
    floor[1] = 100
    q, pace = planner.q_table(fw.Costmap(floor, 0.5), (0, 10)), planner.network.level_pace
    assert q[0, 0] == pytest.approx([-np.inf, -np.inf, -5 * pace, -np.inf])
    assert np.isnan(q[1:]).all()


def test_new_lidar_marks_are_heeded_without_running_the_network_again():
    planner, costmap = fw.make_planner("terrain_q"), mossy_bank()
    with mock.patch.object(planner, "assess", wraps=planner.assess) as assess:
        levels = costmap.levels.copy()
        levels[tuple(planner.plan(costmap, (30, 5), (30, 54)).cells[30])] = 100
        assert not levels[
            *planner.plan(replace(costmap, levels=levels), (30, 5), (30, 54)).cells.T
        ].any()
        assert assess.call_count == 1
        planner.plan(mossy_bank(), (30, 5), (30, 54))
        assert assess.call_count == 2


def test_refusals():
    planner, costmap, cancel = fw.make_planner("terrain_q"), mossy_bank(), Event()
    with pytest.raises(Cancelled):
        planner.plan(costmap, (30, 5), (30, 54), cancel, lambda _: cancel.set())
    levels = costmap.levels.copy()
    levels[:, 30] = 100
    with pytest.raises(NoPath):
        planner.plan(replace(costmap, levels=levels), (30, 5), (30, 54))
    huge = np.zeros((3001, 3000), np.int8)
    with pytest.raises(BadInput, match="cell_size"):
        planner.plan(fw.Costmap(huge, layers={"cover": huge + 1}), (0, 0), (1, 1))
    another = PlanningContext(costmap, robot=Hexapod.load("phantomx").robot)
    with pytest.raises(BadInput, match="belongs to the robot firewalker"):
        Router().route(
            RouterOptions(planner="terrain_q"), another, Transform(), Goal(1 + 1j), Job()
        )


def test_every_goal_on_the_movingai_maps_is_reached_over_terrain(data):
    planner, rng = fw.make_planner("terrain_q"), np.random.default_rng(0)
    layers = random_plot(3, size=(51.2, 51.2), resolution=0.1).grid.layers
    for name in ("maze512-8-0", "8room_000"):
        costmap = fw.Costmap(
            fw.load_map(data / f"movingai/{name}.map").occupancy, 0.1, layers=dict(layers)
        )
        for start, goal in rng.choice(np.argwhere(~costmap.blocked), (5, 2)):
            assert (planner.plan(costmap, start, goal).cells[-1] == goal).all()
