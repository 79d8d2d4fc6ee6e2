"""The mapper on scans that are worked out in closed form, with odometry that slips."""

import math

import numpy as np
import pytest
from scan_worlds import HALL, HEXAPOD, Walk, Wood

from firewalker.grid.growing import GrowingGrid
from firewalker.localisation.localiser import Localiser
from firewalker.localisation.mapping.heights import Footing, HeightMap
from firewalker.localisation.status import LocaliserState
from firewalker.transform import Transform


def mapping(world, start):
    walk = Walk(world, start, mapping=True)
    assert walk.run(1) is LocaliserState.WAITING
    walk.run(0.5)
    return walk


def at(grid, *points):
    return grid.occupancy.flat[grid.flat_cells(np.array(points))].tolist()


def test_it_maps_each_trunk_once_and_finds_itself_on_that_map_the_next_day():
    wood = Wood(1)
    walk = mapping(wood, (10, 8, 0))
    assert walk.run(32, speed=0.3, turning=0.2) is LocaliserState.TRACKING
    errors = np.array(walk.errors)
    assert abs(errors).max() < 0.06
    assert np.mean(abs(errors.real) < 2 * np.array(walk.std_devs)[:, 0]) > 0.85
    centres, radii = walk.localiser.trunks
    distances = abs(centres[:, None] - wood.centres)
    assert distances.min(axis=1).max() < 0.1
    assert len(set(distances.argmin(axis=1))) == len(centres)
    assert set(np.flatnonzero(abs(wood.centres - (10 + 9.5j)) < 4)) <= set(distances.argmin(axis=1))
    assert np.median(abs(radii - wood.radii[distances.argmin(axis=1)])) < 0.015

    next_day = Walk(wood, (10.5, 10, 2), told=(8, 7, 0), grid=walk.localiser.draw())
    assert isinstance(next_day.localiser, Localiser)
    assert next_day.run(5) is LocaliserState.TRACKING
    assert abs(next_day.errors[-1]) < 0.06


def test_it_maps_walls_and_leaves_what_is_behind_them_unknown():
    walk = mapping(HALL, (10, 8, 0))
    walk.run(32, speed=0.3, turning=0.2)
    assert abs(np.array(walk.errors)).max() < 0.05
    grid = walk.localiser.draw()
    assert at(grid, 6 + 7j, 14 + 12j, 12.5 + 6.7j, 6 + 12j, 10 + 4j) == [0, 0, -1, -1, -1]
    rows, cols = np.nonzero(grid.occupancy == 100)
    x, y = grid.centres(np.column_stack([rows, cols])).T
    on_south_wall = y[(x > 6) & (x < 11) & (y < 6)]
    assert len(on_south_wall) >= 100
    assert abs(on_south_wall - 5.2).max() < 0.06


def test_a_loop_closes_after_a_stretch_with_nothing_in_sight():
    wood = Wood(2)
    walk = mapping(wood, (10, 6, 0))
    walk.run(20, speed=0.3, turning=0.075, slip=0.05)
    centres = wood.centres
    wood.centres = centres + 1000
    assert walk.run(30, speed=0.3, turning=0.075, slip=0.05) is LocaliserState.DEAD_RECKONING
    assert abs(walk.errors[-1]) > 0.3
    wood.centres = centres
    walk.run(34, speed=0.3, turning=0.075, slip=0.05)
    assert abs(walk.errors[-1]) < 0.06
    found, _ = walk.localiser.trunks
    nearest = abs(found[:, None] - centres).argmin(axis=1)
    assert len(set(nearest)) == len(found)


@pytest.mark.parametrize("world", [Wood(1), HALL], ids=["wood", "hall"])
def test_a_third_lap_adds_no_keyframes(world):
    walk = mapping(world, (10, 8, 0))
    lap = math.tau / 0.3
    walk.run(2 * lap, speed=0.45, turning=0.3)
    before = len(walk.localiser.keyframes.graph.keyframes)
    walk.run(lap, speed=0.45, turning=0.3)
    assert len(walk.localiser.keyframes.graph.keyframes) <= before + 1
    assert walk.is_right()


def test_a_robot_that_is_carried_while_it_maps_searches_and_spoils_nothing():
    wood = Wood(1)
    walk = mapping(wood, (10, 8, 0))
    walk.run(32, speed=0.3, turning=0.2)
    walk.truth = Transform.planar(9, 11, 2.0)
    states = [walk.run(0.1) for _ in range(40)]
    assert LocaliserState.SEARCHING in states
    assert states[-1] is LocaliserState.TRACKING
    walk.run(10, speed=0.3, turning=0.2)
    assert abs(walk.errors[-1]) < 0.06
    assert abs(walk.localiser.trunks[0][:, None] - wood.centres).min(axis=1).max() < 0.1


def test_the_feet_measure_the_slope_and_the_heights_carry_it_past_their_edge():
    base = Transform.from_rpy((3, 4, 0.2), 0.0, -0.2, 1.0)
    footing = Footing.of(HEXAPOD, HEXAPOD.angles_at_rest(), base)
    assert footing.gradient == pytest.approx(math.tan(0.2))
    assert len(footing.feet) == 6

    heights = HeightMap(2 + 2j, 0.0)
    x, y = np.meshgrid(np.arange(1.025, 3, 0.05), np.arange(1.025, 3, 0.05))
    heights.add((x + 1j * y).ravel(), 0.3 * x.ravel(), np.ones(x.size), corrects=True)
    row = heights.smoothed((80, 80))[40]
    assert row[14:66] == pytest.approx(0.3 * (np.arange(14, 66) + 0.5) * 0.05, abs=0.025)
    assert np.isnan(row[0])


def test_a_growing_grid_keeps_each_value_in_its_place():
    grid = GrowingGrid(0.05, 1 + 1j, values=np.uint8)
    grid.layers["values"].flat[grid.flat_cells(1.23 + 2.34j)] = 7
    grid.grow_to([-9 + 30j, 5 - 0.1j])
    assert grid.holds(grid.cells_under(np.array([-9 + 30j, 5 - 0.1j]))).all()
    assert grid.centres(np.argwhere(grid.layers["values"])) == pytest.approx(
        np.array([[1.225, 2.325]])
    )
