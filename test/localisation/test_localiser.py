"""The localiser on scans that are worked out here in closed form, with odometry that slips."""

from dataclasses import replace

import numpy as np
import pytest
from scan_worlds import CORRIDOR, HALL, WALLS, Room, Walk, Wood

import firewalker as fw
from firewalker.localisation.status import LocaliserState
from firewalker.transform import Transform


@pytest.mark.parametrize("world", [Wood(1), Wood(2), HALL], ids=["wood", "another", "hall"])
def test_it_tracks_legs_that_slip_by_a_quarter_with_an_honest_covariance(world):
    walk = Walk(world, (10, 8, 0))
    assert walk.run(30, speed=0.3, turning=0.2) is LocaliserState.TRACKING
    errors = np.array(walk.errors)
    assert np.sqrt(np.mean(abs(errors) ** 2)) < 0.02
    on_each_axis = abs(np.column_stack([errors.real, errors.imag]))
    assert np.mean(on_each_axis < 2 * np.array(walk.std_devs)) > 0.85
    assert np.median(walk.std_devs) < 0.02
    assert abs((walk.localiser.status.correction @ walk.odometry).xy - walk.truth.xy) < 0.04


@pytest.mark.parametrize("world", [Wood(1), HALL], ids=["wood", "hall"])
@pytest.mark.parametrize("told", [(10.7, 8.7, 0.35), (1, 1, 3)], ids=["roughly", "nothing"])
def test_it_finds_itself_from_a_wrong_start(world, told):
    walk = Walk(world, (10, 8, 0), told)
    assert walk.run(1) is LocaliserState.TRACKING
    assert walk.is_right()


@pytest.mark.parametrize("world", [Wood(1), HALL], ids=["wood", "hall"])
def test_it_finds_itself_after_being_carried(world):
    walk = Walk(world, (8.5, 8, 0))
    walk.run(1)
    walk.truth = Transform.planar(13, 10.5, 2)
    assert walk.run(2) is LocaliserState.TRACKING
    assert walk.is_right()


def test_it_says_that_it_is_lost_on_the_map_of_another_wood():
    walk = Walk(Wood(1), (10, 8, 0), grid=Wood(2).grid)
    assert walk.run(2) is LocaliserState.SEARCHING
    assert walk.run(9) is LocaliserState.LOST
    assert walk.localiser.status.std_dev > 5


def test_it_does_not_guess_between_the_two_ends_of_a_symmetric_room():
    walk = Walk(Room(*WALLS), (7, 7, 0), told=(10, 9, 1))
    assert walk.run(2) is LocaliserState.SEARCHING
    walk.localiser.tell(Transform.planar(7.5, 7.5, 0.2))
    assert walk.run(1) is LocaliserState.TRACKING
    assert walk.is_right()


def test_along_a_corridor_it_knows_what_it_cannot_know():
    walk = Walk(CORRIDOR, (8.5, 10, 0))
    walk.run(10, speed=0.3, slip=0.08)
    along, across = walk.std_devs[-1]
    assert abs(walk.errors[-1].real) < 2 * along
    assert along > 0.1 > 0.02 > across


def test_it_copes_with_trunks_that_are_gone_and_trunks_that_are_new():
    wood = Wood(3)
    occupancy = wood.grid.occupancy.copy()
    occupancy[:, :140] = 0
    wood.centres, wood.radii = wood.centres[6:], wood.radii[6:]
    walk = Walk(wood, (10, 8, 0), grid=replace(wood.grid, occupancy=occupancy))
    assert walk.run(20, speed=0.3, turning=0.2) is LocaliserState.TRACKING
    assert max(map(abs, walk.errors)) < 0.06


def test_with_an_empty_map_it_reckons_and_its_uncertainty_grows_with_the_way():
    walk = Walk(Wood(1), (10, 8, 0), grid=fw.GridMap(np.zeros((400, 400), np.int8), 0.05))
    assert walk.run(10, speed=0.3, slip=0.1) is LocaliserState.DEAD_RECKONING
    assert abs(walk.errors[-1]) == pytest.approx(0.3, abs=0.01)
    assert walk.localiser.status.std_dev == pytest.approx(0.33, rel=0.15)


def test_odometry_that_is_reset_does_not_move_the_pose():
    walk = Walk(HALL, (8, 8, 0))
    walk.run(8, speed=0.3)
    walk.odometry = Transform()
    assert walk.run(0.1) is LocaliserState.TRACKING
    assert walk.is_right()
