"""The whole stack in MuJoCo, on ground that is steep, slippery, missing or on no map."""

import json
from dataclasses import replace

import numpy as np
import pytest

from firewalker.cli.main import main
from firewalker.experiments.gait.trials import SteeredByTruth, Trial
from firewalker.grid.geometry import GridMap
from firewalker.grid.terrain import untraversable
from firewalker.stack.description import Stack
from firewalker.stack.in_process import Simulation
from firewalker.world.shapes import Box, Cylinder, Sphere
from firewalker.world.world import World, load_world

FLOOR = GridMap(np.zeros((80, 80), np.int8), 0.05)
"""4 m square."""
WEST = (0.8, 2.0)
EAST = (3.2, 2.0)
LEARNED = {"locomotion": "learned"}


def stack(**options):
    return Stack.parse({"simulator": "mujoco", "headless": True, "start": WEST} | options)


def with_hole(depth, rows, cols):
    elevation = np.zeros(FLOOR.shape, np.float32)
    elevation[rows, cols] = -depth
    return World.from_map(replace(FLOOR, layers={"elevation": elevation}))


def walk(simulation, goal, seconds=60):
    with simulation:
        outcome = simulation.walk(goal, seconds)
    return outcome.figures() | {"trail": np.array(outcome.score["trail"])}


def test_it_goes_round_a_pit_that_the_map_shows_as_unknown():
    pit = np.s_[32:48, 34:46]
    occupancy = FLOOR.occupancy.copy()
    occupancy[pit] = -1
    told = replace(FLOOR, occupancy=occupancy)
    figures = walk(Simulation(stack(sensors="ideal"), with_hole(0.2, *pit), grid=told), EAST)
    assert figures["arrived"]
    beyond_pit = np.maximum(abs(figures["trail"] - 2) - (0.3, 0.4), 0)
    assert np.hypot(*beyond_pit.T).min() > 0.29


def test_a_route_along_the_border_keeps_the_legs_on_the_map():
    occupancy = FLOOR.occupancy.copy()
    occupancy[9:30, 38:42] = 100  # the gap below it fits the centre, and not the legs
    world = World.from_map(replace(FLOOR, occupancy=occupancy))
    figures = walk(SteeredByTruth(stack(start=(1.2, 0.4), lidar=False), world), (2.8, 0.4))
    assert figures["arrived"] and figures["trail"][:, 1].min() > 0.3


@pytest.mark.parametrize(
    ("thing", "locomotion"),
    [
        (Cylinder((2, 1.4, 0.05), (2, 2.6, 0.05), 0.05, "log"), "learned"),
        (Sphere((2, 2.1, 0), 0.1), "learned"),
        (Cylinder((2, 1.4, 0.08), (2, 2.6, 0.08), 0.08, "log"), "classic"),
        (Box((2, 2, 0.25), (0.2, 1.2, 0.5)), "classic"),
    ],
    ids=["10 cm log", "10 cm rock", "16 cm log", "too high to climb"],
)
def test_it_gets_over_or_round_what_no_lidar_has_seen(thing, locomotion):
    walker = stack(locomotion=locomotion, lidar=False)
    figures = walk(SteeredByTruth(walker, World(FLOOR, (thing,))), EAST, 90)
    assert figures["arrived"] and figures["falls"] == 0


def test_feeling_for_edges_it_stops_at_a_ditch_and_goes_round():
    ditch = with_hole(0.3, np.s_[30:50], np.s_[34:46])
    figures = walk(SteeredByTruth(stack(**LEARNED, lidar=False, feel_edges=True), ditch), EAST, 90)
    assert figures["arrived"] and figures["falls"] == 0 and figures["recoveries"] >= 1


def forest(options, folder, capfd):
    assert main(["forest", *options.split(), "--out", str(folder), "--json"]) == 0
    return json.loads(capfd.readouterr().out.splitlines()[-1])


@pytest.mark.parametrize(
    ("options", "walker"),
    [("--patches 0.3 --slope 15 --seed 3", LEARNED), ("--size 6,4", {"robot": "jethexa"})],
)
def test_the_crossing_that_forest_suggests_can_be_walked(options, walker, tmp_path, capfd):
    flags = [f"--{name}={value}" for name, value in walker.items()]
    plot = forest(" ".join([options, *flags]), tmp_path, capfd)
    world = load_world(plot["map"])
    simulation = SteeredByTruth(
        stack(start=plot["start"], lidar=False, **walker), world, world.grid
    )
    assert walk(simulation, plot["goal"], 200)["arrived"]


@pytest.mark.parametrize("ground", ["--roughness 0.014", "--roughness 0 --patches 1"])
def test_a_steep_slope_that_is_rough_or_slippery_is_not_called_walkable(ground, tmp_path, capfd):
    assert forest(f"--size 6,4 --slope 20 --hills 0 {ground}", tmp_path, capfd)["start"] is None


@pytest.mark.parametrize("trial", [Trial(15, 0.02, length=10), Trial(0, 0.035, length=10)])
def test_the_learned_gait_is_planned_over_ground_that_the_classic_one_is_kept_off(trial):
    grid = trial.world(seed=0).grid
    assert untraversable(grid, stack(**LEARNED).fitted()).mean() < 0.03
    assert untraversable(grid, stack(locomotion="classic").fitted()).mean() > 0.7
