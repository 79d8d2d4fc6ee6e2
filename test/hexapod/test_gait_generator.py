"""Properties of any walk, judged from the joint angles alone by forward kinematics."""

import cmath
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import ConvexHull

from firewalker.hexapod.gait_generator import GaitGenerator
from firewalker.hexapod.gaits import CONTROL_PERIOD, FOOTWORK, GAITS, GaitMode
from firewalker.hexapod.locomotion import STILL, Velocity
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.roughness_estimator import RoughnessEstimator

ROBOTS = [Hexapod.load(name) for name in ("firewalker", "phantomx", "jethexa")]
PACES = st.builds(GaitMode, st.sampled_from(list(GAITS)), st.sampled_from(list(FOOTWORK)))
VELOCITIES = st.builds(Velocity, st.complex_numbers(max_magnitude=0.6), st.floats(-2, 2))
ORDERS = st.lists(st.tuples(VELOCITIES, PACES, st.integers(1, 70)), min_size=1, max_size=4)


def standing(hexapod, pace=None):
    walker = GaitGenerator(hexapod, hexapod.angles_at_rest(), pace or GaitMode())
    run(walker, STILL, 3)
    return walker


def run(walker, velocity, ticks, lean=0j):
    return [walker.step(velocity, lean) for _ in range(ticks)]


def centre_of_mass(hexapod, angles):
    """Seen from above, with each link's mass at its middle."""
    legs, robot = hexapod.legs, hexapod.robot
    way = legs.outward * np.exp(1j * angles[:, 0])
    hip = legs.hips + way * legs.coxa
    joints = [
        legs.hips,
        hip,
        hip + way * legs.femur * np.cos(angles[:, 1]),
        legs.forward(angles)[0],
    ]
    middles = [(a + b).sum() / 2 for a, b in pairwise(joints)]
    return sum(link.mass * at for link, at in zip(robot.links, middles, strict=True)) / robot.mass


@settings(max_examples=60)
@given(st.sampled_from(ROBOTS), ORDERS)
def test_any_orders_give_a_lawful_stable_and_smooth_walk(hexapod, orders):
    legs, walker = hexapod.legs, standing(hexapod, orders[0][1])
    for velocity, walker.wanted_mode, ticks in orders:
        for _ in range(ticks):
            before, was = walker.angles, walker.velocity
            angles = walker.step(velocity)
            assert np.all((legs.lower <= angles) & (angles <= legs.upper))
            assert abs(angles - before).max() <= hexapod.robot.servo.speed * CONTROL_PERIOD + 1e-9
            assert abs(walker.velocity.linear - was.linear) < 0.25 * walker.top_speed

            (xy, z), (last_xy, last_z) = legs.forward(angles), legs.forward(before)
            assert abs(xy).max() + hexapod.robot.leg.foot_radius < hexapod.radius - 0.01
            down = z < 1e-6 + z.min()
            support = xy[down] - centre_of_mass(hexapod, angles)
            assert (
                ConvexHull(np.column_stack([support.real, support.imag])).equations[:, 2].max()
                < -0.02
            )

            # Planted feet do not slip: they move exactly against the body.
            linear, angular = walker.velocity.times(CONTROL_PERIOD)
            stayed = down & (last_z < 1e-6 + last_z.min())
            expected = (last_xy - linear) * cmath.rect(1, -angular)
            assert abs(xy - expected)[stayed].max() < 1e-6


def test_careful_steps_are_over_8_cm_high_under_raised_hips():
    hexapod = Hexapod.load()
    walker = standing(hexapod, GaitMode(footwork="careful"))
    _, z = hexapod.legs.forward(np.array(run(walker, Velocity(0.1), 100)))
    assert np.ptp(z[-40:]) > 0.08 and z.min() < -0.14


@pytest.mark.parametrize("gait", GAITS)
@pytest.mark.parametrize("hexapod", ROBOTS)
def test_each_gait_keeps_its_top_speed_and_its_duty_factor(hexapod, gait):
    walker, wanted = standing(hexapod, GaitMode(gait)), Velocity(cmath.rect(9, 1))
    cycle = hexapod.swing_ticks(GaitMode(gait)) * GAITS[gait].swings_per_cycle
    run(walker, wanted, 3 * cycle)
    _, z = hexapod.legs.forward(np.array(run(walker, wanted, cycle)))
    assert walker.velocity.linear == pytest.approx(cmath.rect(hexapod.top_speed(GaitMode(gait)), 1))
    down = z < 1e-6 - hexapod.stand_height
    assert down.mean() == pytest.approx(GAITS[gait].duty_factor + 1 / cycle)
    assert down.sum(axis=1).min() == {"tripod": 3, "ripple": 4, "wave": 5}[gait]


def test_too_much_is_scaled_down_as_a_whole_and_then_a_little_works():
    walker = standing(ROBOTS[0])
    run(walker, Velocity(3 + 4j, 10), 100)
    assert walker.scaled_to < 0.05
    assert walker.velocity == pytest.approx(Velocity(3 + 4j, 10).times(walker.scaled_to), rel=0.05)
    run(walker, Velocity(0.05j), 100)
    assert (walker.scaled_to, walker.velocity) == (1, Velocity(0.05j))


@pytest.mark.parametrize("hexapod", ROBOTS)
def test_it_stands_up_gently_from_any_pose_and_sits_down_after_a_walk(hexapod):
    found = hexapod.angles_at_rest(hexapod.sit_height) + np.random.default_rng(0).normal(
        0, 0.15, (6, 3)
    )
    walker = GaitGenerator(hexapod, found, GaitMode())
    angles = [hexapod.legs.clip(found), *run(walker, STILL, 250)]
    assert abs(np.diff(angles, axis=0)).max() < 1.001 * CONTROL_PERIOD
    assert walker.ready
    run(walker, Velocity(0.1), 37)
    walker.wants_to_sit = True
    _, z = hexapod.legs.forward(run(walker, Velocity(0.1), 250)[-1])
    assert z == pytest.approx(np.full(6, -hexapod.sit_height), abs=2e-3)


@pytest.mark.parametrize("slope", [0.1j, -0.12 + 0.05j, 0.4])
def test_it_levels_its_body_as_far_as_its_legs_allow(slope):
    hexapod, walker = ROBOTS[0], standing(ROBOTS[0])
    for _ in range(250):
        xy, z = hexapod.legs.forward(walker.angles)
        rise = np.linalg.lstsq(np.column_stack([xy.real, xy.imag, np.ones(6)]), z, rcond=None)[0]
        lean = slope - complex(*rise[:2])
        walker.step(STILL, lean)
    assert abs(lean) == pytest.approx(max(abs(slope) - hexapod.max_levelling, 0), abs=0.01)


def test_a_small_correction_needs_no_step():
    walker = standing(ROBOTS[0])
    walker.keeps_feet = True
    _, z = ROBOTS[0].legs.forward(np.array(run(walker, Velocity(0.02), 50)))
    assert np.ptp(z) < 1e-9
    _, z = ROBOTS[0].legs.forward(np.array(run(walker, Velocity(0.1), 100)))
    assert np.ptp(z) > 0.04


@pytest.mark.parametrize(
    ("slope", "jolt", "footwork"),
    [(0.4, 0.003, "brisk"), (0, 0.04, "brisk"), (0.26, 0.04, "careful")],
)
def test_only_bumps_on_a_slope_call_for_careful_steps(slope, jolt, footwork):
    footing = RoughnessEstimator()
    footing.update_standing(slope)
    for tick in range(300):
        footing.update_walking(slope + cmath.rect(jolt, tick / 3))
    assert footing.footwork == footwork
