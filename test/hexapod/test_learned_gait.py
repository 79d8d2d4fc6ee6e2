"""The learned gait's kinematics, its hand-overs and its file, without any physics."""

import json
from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest
import safetensors.numpy
from scipy.spatial.distance import cdist

from firewalker.errors import BadInput
from firewalker.hexapod.classic_locomotion import ClassicLocomotion
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.learned.locomotion import LearnedLocomotion
from firewalker.hexapod.learned.observer import (
    MIRRORED_ORDER,
    MIRRORED_SIGNS,
    Measurements,
    Observer,
)
from firewalker.hexapod.learned.policy import GaitPolicy, shipped_gait
from firewalker.hexapod.learned.tripod import ClockedTripod
from firewalker.hexapod.learned.workspace import Workspace
from firewalker.hexapod.locomotion import STILL, LocomotionOptions, Velocity
from firewalker.hexapod.locomotion_choice import make_locomotion
from firewalker.hexapod.model import Hexapod
from firewalker.resources import find
from firewalker.sensors.proprioception import Proprioception
from firewalker.stack.description import RobotStack, Stack
from firewalker.transform import ZERO, Transform

HEXAPOD = Hexapod.load()
ROBOTS = ("firewalker", "phantomx", "jethexa", "pikit")
SHIPPED = shipped_gait(HEXAPOD.robot)
LEARNED = LocomotionOptions(locomotion="learned")
FORWARD = Velocity(0.3 + 0j)


def started_tripod(hexapod, robots):
    gait = ClockedTripod(hexapod, robots)
    gait.start(np.arange(robots), np.tile(hexapod.angles_at_rest(), (robots, 1, 1)))
    return gait


def points_along_legs(legs, angles):
    """As [leg, point, axis], along the femur and the tibia."""
    way = legs.outward * np.exp(1j * angles[:, 0])
    thigh = legs.femur * np.exp(1j * angles[:, 1])
    foot_xy, foot_z = legs.forward(angles)
    xy = [legs.hips + way * legs.coxa, legs.hips + way * (legs.coxa + thigh.real), foot_xy]
    z = [np.zeros(6), thigh.imag, foot_z]
    joints = np.stack([np.real(xy), np.imag(xy), z], axis=-1)
    return np.linspace(joints[:-1], joints[1:], 12).reshape(-1, 6, 3).swapaxes(0, 1)


@pytest.mark.parametrize("name", ROBOTS)
def test_no_actions_can_make_two_legs_meet_or_a_joint_exceed_its_limits(name):
    hexapod = Hexapod.load(name)
    random = np.random.default_rng(0)
    gait = started_tripod(hexapod, 8)
    for _ in range(8):
        actions = random.choice([-9.0, 9.0], (8, 6, 4))
        linear, lean = random.normal(0, 0.3, (2, 8, 2)).view(complex)[..., 0]
        angular = random.normal(0, 1, 8)
        for _ in range(20):
            before = gait.angles
            angles = gait.step(linear, angular, actions, lean)
            assert abs(angles - before).max() <= hexapod.robot.servo.speed * CONTROL_PERIOD + 1e-9
            assert np.array_equal(angles, hexapod.legs.clip(angles))
            for one_robot in angles:
                legs = points_along_legs(hexapod.legs, one_robot)
                gap = min(cdist(first, second).min() for first, second in combinations(legs, 2))
                assert gap > 2.8 * hexapod.robot.leg.foot_radius  # the width of a knee


def test_the_batched_inverse_undoes_forward_kinematics():
    workspace = Workspace(HEXAPOD)
    angles = HEXAPOD.angles_at_rest() + np.random.default_rng(0).uniform(-0.3, 0.3, (20, 6, 3))
    assert workspace.inverse(*workspace.forward(angles)) == pytest.approx(angles)


def test_foot_forces_balance_the_loads_by_virtual_work():
    workspace = Workspace(HEXAPOD)
    random = np.random.default_rng(0)
    angles = HEXAPOD.angles_at_rest() + random.uniform(-0.3, 0.3, (5, 6, 3))
    loads = random.normal(size=angles.shape)
    push, support = workspace.forces(angles, loads)
    xy, z = workspace.forward(angles)
    for joint, nudge in enumerate(1e-7 * np.eye(3)):
        moved_xy, moved_z = workspace.forward(angles + nudge)
        work = (push.conj() * (moved_xy - xy)).real + support * (moved_z - z)
        assert work / 1e-7 == pytest.approx(-loads[..., joint], abs=1e-4)


def test_a_bus_that_cannot_read_the_joints_shows_the_policy_nothing_of_them():
    hexapod = Hexapod.load("phantomx")
    assert not hexapod.robot.measures_joints
    seen = []
    for seed in range(2):
        observer = Observer(hexapod, started_tripod(hexapod, 1))
        angles, loads = np.random.default_rng(seed).normal(size=(2, 1, 6, 3))
        measured = Measurements(angles, loads, np.zeros(1, complex), np.zeros((1, 3)))
        seen.append(observer.observe(observer.usable(measured)))
    assert np.array_equal(*seen)


def test_a_mirrored_robot_sees_mirrored_features_and_the_shipped_gait_acts_likewise():
    random = np.random.default_rng(0)
    opposite = [3, 4, 5, 0, 1, 2]
    gait = started_tripod(HEXAPOD, 2)
    gait._swinging_tripod[1] = 1
    observer = Observer(HEXAPOD, gait)
    policy = GaitPolicy.load(SHIPPED, HEXAPOD.robot)

    def with_mirror(joints):
        return np.array([joints, joints[opposite] * (-1, 1, 1)])

    lean = np.array([0.1 + 0.05j, 0.1 - 0.05j])
    rates = random.normal(size=3) * np.array([(1, 1, 1), (-1, 1, -1)])
    for _ in range(10):
        angles = with_mirror(gait.angles[0] + random.normal(0, 0.02, (6, 3)))
        loads = with_mirror(random.normal(0, 0.3, (6, 3)))
        features = observer.observe(Measurements(angles, loads, lean, rates))
        actions = policy.act(features)
        gait.step(3 * lean, np.array([0.3, -0.3]), actions, lean)
    mirrored = features[0, opposite][:, MIRRORED_ORDER] * MIRRORED_SIGNS
    assert features[1] == pytest.approx(mirrored, abs=1e-3)
    assert actions[1] == pytest.approx(actions[0, opposite] * (1, -1, 1, 1), abs=1e-3)


class Legs:
    """Servos that do exactly as they are told, under a level IMU."""

    def __init__(self):
        self.locomotion = make_locomotion(HEXAPOD, LEARNED)
        self.angles = HEXAPOD.angles_at_rest(HEXAPOD.sit_height)
        self.locomotion.configure(LEARNED)
        self.locomotion.take_over(self.angles)
        self.run(STILL, 3)

    def run(self, wanted, seconds, settling=False, **senses):
        history = []
        for _ in range(round(seconds / CONTROL_PERIOD)):
            sensed = Proprioception(self.angles, np.zeros((6, 3)), None, Transform(), ZERO)
            angles = self.locomotion.step(wanted, sensed._replace(**senses), settling)
            assert abs(angles - self.angles).max() <= 8 * CONTROL_PERIOD + 1e-9
            self.angles = angles
            history.append(angles)
        return np.array(history)


def test_it_stands_up_walks_holds_still_and_sits():
    legs = Legs()
    assert legs.locomotion.state.ready and legs.locomotion.policy_has_legs
    assert legs.angles == pytest.approx(HEXAPOD.angles_at_rest())
    assert np.ptp(legs.run(FORWARD, 1), axis=0).max() > 0.5
    legs.run(STILL, 2.5)
    assert not legs.locomotion.state.stepping
    assert np.ptp(legs.run(STILL, 1), axis=0).max() == 0

    legs.run(FORWARD, 1)
    legs.locomotion.configure(LEARNED.replace(sit=True))
    legs.run(FORWARD, 8)
    assert not legs.locomotion.state.ready
    assert legs.angles == pytest.approx(HEXAPOD.angles_at_rest(HEXAPOD.sit_height), abs=0.06)


@pytest.mark.parametrize(("pitch", "steps_back"), [(-0.6, True), (0.6, False), (-0.3, False)])
def test_rearing_up_it_retraces_its_steps_and_reports_the_place(pitch, steps_back):
    legs = Legs()
    forwards = legs.run(FORWARD, 2)
    later = [legs.run(FORWARD, CONTROL_PERIOD, attitude=Transform.from_rpy(ZERO, 0, pitch, 0))[0]]
    assert legs.locomotion.state.ready != steps_back
    if steps_back:
        while not legs.locomotion.state.ready:
            later += list(legs.run(FORWARD, CONTROL_PERIOD))
        assert np.array_equal(later, forwards[-2 : -2 - len(later) : -1]) and len(later) > 20
        assert legs.locomotion.state.edge == pytest.approx(0.25)


def test_settling_shifts_the_body_without_a_step():
    legs = Legs()
    before, height = HEXAPOD.legs.forward(legs.angles)
    xy, z = HEXAPOD.legs.forward(legs.run(Velocity(0.02j), 1, settling=True))
    assert abs(z - height).max() < 1e-9
    assert xy[-1] - before == pytest.approx(np.full(6, -0.02j), abs=1e-4)


@pytest.mark.parametrize("choice", [{"gait": "wave"}, {"footwork": "careful"}])
def test_choosing_a_gait_or_a_footwork_hands_the_legs_to_the_classic_gait_and_back(choice):
    legs = Legs()
    legs.run(FORWARD, 1)
    legs.locomotion.configure(LEARNED.replace(**choice))
    legs.run(FORWARD, 4)
    state = legs.locomotion.state
    assert not legs.locomotion.policy_has_legs
    assert state.ready and state.stepping and state.top_speed < 0.2

    legs.locomotion.configure(LEARNED)
    legs.run(FORWARD, 3)
    assert legs.locomotion.policy_has_legs and legs.locomotion.state.stepping


@pytest.mark.parametrize(
    "fault", [{"loads": None}, {"attitude": None}, {"angles": np.full((6, 3), np.nan)}]
)
def test_the_policy_does_not_walk_without_its_senses(fault):
    legs = Legs()
    legs.run(FORWARD, 1)
    legs.run(FORWARD, 0.1, **fault)
    assert legs.locomotion.state.ready
    assert np.isfinite(legs.run(FORWARD, 1.5, **fault)).all()
    assert not legs.locomotion.policy_has_legs


@pytest.mark.parametrize(
    ("kind", "options", "expected"),
    [
        (Stack, {}, "classic"),
        (Stack, {"gait_policy": str(SHIPPED)}, "learned"),
        (Stack, {"robot": "phantomx"}, "classic"),
        (Stack, {"gait": "tripod"}, "classic"),
        (Stack, {"footwork": "careful"}, "classic"),
        (Stack, {"locomotion": "classic"}, "classic"),
        (RobotStack, {"emulate": True}, "classic"),
        (RobotStack, {"emulate": True, "locomotion": "learned"}, "learned"),
    ],
)
def test_what_auto_comes_to_is_told_to_every_node(kind, options, expected):
    stack = kind.gather(options)
    told = {spec.name: spec.parameters.get("locomotion") for spec in stack.nodes()}
    assert told["gait_controller"] == told["grid_state"] == expected
    walker = {"learned": LearnedLocomotion, "classic": ClassicLocomotion}[expected]
    assert type(make_locomotion(stack.hexapod, stack)) is walker
    assert stack.fitted().max_roughness == stack.hexapod.robot.ground[expected].max_roughness


def test_the_robots_file_can_make_auto_the_policy_on_real_servos(tmp_path):
    file = tmp_path / "mine.yaml"
    file.write_text(find("robot", "firewalker").read_text() + "locomotion: learned\n")
    assert type(make_locomotion(Hexapod.load(file), LocomotionOptions())) is LearnedLocomotion
    assert type(make_locomotion(HEXAPOD, LocomotionOptions())) is ClassicLocomotion


@pytest.mark.parametrize("option", [{"gait_policy": str(SHIPPED)}, {"feel_edges": True}])
def test_the_classic_gait_refuses_the_policys_options(option):
    with pytest.raises(BadInput, match="needs locomotion 'learned'"):
        make_locomotion(HEXAPOD, LocomotionOptions(**option))


def test_another_robot_is_refused_and_a_recalibrated_one_is_not():
    phantomx = Hexapod.load("phantomx")
    with pytest.raises(BadInput, match="No learned gait is shipped for phantomx"):
        make_locomotion(phantomx, LEARNED)
    with pytest.raises(BadInput, match="another robot"):
        make_locomotion(phantomx, LEARNED.replace(gait_policy=str(SHIPPED)))
    robot = HEXAPOD.robot
    with pytest.raises(BadInput, match="differs in 'bus';"):
        GaitPolicy.load(SHIPPED, robot.replace(bus=robot.bus.replace(baud=115200)))
    mine = robot.replace(name="mine", bus=robot.bus.replace(calibrated=True, port="/dev/ttyUSB1"))
    assert GaitPolicy.load(SHIPPED, mine).header.robot_name == "firewalker"


def test_the_shipped_gait_is_finished():
    assert GaitPolicy.load(SHIPPED, HEXAPOD.robot).header.finished


def test_a_damaged_foreign_or_newer_file_is_refused(tmp_path):
    whole = SHIPPED.read_bytes()
    policy = GaitPolicy.load(SHIPPED, HEXAPOD.robot)
    diverged = replace(policy, arrays=policy.arrays | {"actor.4.bias": np.full(4, np.nan)})
    newer = {"firewalker_gait": json.dumps({"format_version": 2})}
    file = tmp_path / "gait.safetensors"
    for content, reason in (
        (whole[:-100], "cut off"),
        (whole[:-1] + bytes([whole[-1] ^ 1]), "damaged"),
        (diverged.encode(), "damaged"),
        (safetensors.numpy.save({"x": np.zeros(1)}), "no learned gait"),
        (safetensors.numpy.save({"x": np.zeros(1)}, newer), "format version 2"),
    ):
        file.write_bytes(content)
        with pytest.raises(BadInput, match=reason):
            GaitPolicy.load(file, HEXAPOD.robot)
