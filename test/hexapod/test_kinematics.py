"""Against MuJoCo's forward kinematics of the exported URDF."""

import mujoco
import numpy as np
import pytest

from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.posture import Posture, planted, resting_posture
from firewalker.hexapod.robot import LEGS
from firewalker.hexapod.urdf import segments, urdf_tree
from firewalker.markup import to_text

ROBOTS = [Hexapod.load(name) for name in ("firewalker", "phantomx", "jethexa")]


@pytest.mark.parametrize("hexapod", ROBOTS)
def test_forward_kinematics_and_link_poses_match_the_urdf(hexapod):
    model = mujoco.MjModel.from_xml_string(to_text(urdf_tree(hexapod.robot)))
    data, legs, rng = mujoco.MjData(model), hexapod.legs, np.random.default_rng(0)
    for angles in rng.uniform(legs.lower, legs.upper, (20, 6, 3)):
        data.qpos[:] = angles.ravel()
        mujoco.mj_kinematics(model, data)
        tibias = [data.body(f"{leg}_tibia") for leg in LEGS]
        feet = np.array([body.xpos - legs.tibia * body.xmat[2::3] for body in tibias])
        xy, z = legs.forward(angles)
        assert np.column_stack([xy.real, xy.imag, z]) == pytest.approx(feet, abs=1e-7)
        links = zip(segments(hexapod.robot)[1:4], angles[0], strict=True)
        coxa, femur, tibia = (link.pose(angle) for link, angle in links)
        assert (coxa @ femur @ tibia).position == pytest.approx(tibias[0].xpos, abs=1e-7)


@pytest.mark.parametrize("hexapod", ROBOTS)
def test_inverse_undoes_forward(hexapod):
    legs = hexapod.legs
    for angles in np.random.default_rng(1).uniform(-0.4, 0.7, (50, 6, 3)):
        assert legs.inverse(*legs.forward(angles)) == pytest.approx(angles, abs=1e-9)


def test_a_point_out_of_reach_gives_finite_angles_within_the_limits():
    legs = ROBOTS[0].legs
    for xy, z in ((legs.hips * 50, np.full(6, 9.0)), (legs.hips, np.zeros(6))):
        angles = legs.inverse(xy, z)
        assert np.all((legs.lower <= angles) & (angles <= legs.upper))
        assert not legs.reaches(xy, z)


@pytest.mark.parametrize("raised", [[], [0, 2, 4], [1, 3], [5]])
def test_the_posture_is_found_from_the_planted_feet_and_the_rest_come_down(raised):
    hexapod, posture, lift = ROBOTS[0], Posture(0.11, 0.08 - 0.05j), np.zeros(6)
    lift[raised] = 0.02
    angles = hexapod.legs.inverse(*posture.to_body(hexapod.home, lift))
    assert resting_posture(*hexapod.legs.forward(angles)) == pytest.approx(posture)
    down = hexapod.legs.inverse(*posture.to_body(hexapod.home, np.zeros(6)))
    assert planted(hexapod.legs, angles) == pytest.approx(down)
