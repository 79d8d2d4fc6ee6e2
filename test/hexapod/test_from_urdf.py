"""URDFs in conventions other than ours, judged by MuJoCo's own reading of them."""

import math
import re
import struct
from xml.etree.ElementTree import SubElement

import mujoco
import pytest

from firewalker.cli.main import main
from firewalker.errors import BadInput
from firewalker.hexapod.from_urdf import import_urdf
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.urdf import urdf_tree
from firewalker.markup import to_text

LEG = """
<joint name="hip{n}" type="revolute"><parent link="body"/><child link="a{n}"/>
  <origin xyz="{x} {y} 0.02" rpy="3.14159265 0 {yaw}"/><axis xyz="0 0 1"/>
  <limit lower="-0.6" upper="0.8" effort="2.5" velocity="0.5"/></joint>
<joint name="lift{n}" type="revolute"><parent link="a{n}"/><child link="b{n}"/>
  <origin xyz="0.04 0 0.01" rpy="1.57079633 -0.3 0"/><axis xyz="0 0 -1"/>
  <limit lower="-1" upper="2" effort="2.5" velocity="0.5"/></joint>
<joint name="knee{n}" type="continuous"><parent link="b{n}"/><child link="c{n}"/>
  <origin xyz="0.064 0.048 0"/><axis xyz="0 0 1"/><limit effort="2.5" velocity="0.5"/></joint>
<link name="a{n}"/><link name="b{n}"/>
<link name="c{n}"><collision><geometry>
  <mesh filename="package://kit/meshes/shin.stl" scale="0.001 0.001 0.001"/>
</geometry></collision></link>"""


@pytest.fixture
def foreign(tmp_path):
    """It faces +y, its hips hang upside down, and only a mesh in millimetres shows the foot."""
    hips = [(side * 0.07, along * 0.1) for side in (-1, 1) for along in (-1, 0, 1)]
    legs = [LEG.format(n=n, x=x, y=y, yaw=math.atan2(y, x)) for n, (x, y) in enumerate(hips)]
    (tmp_path / "meshes").mkdir()
    triangle = struct.pack("<12fH", 0, 0, 1, 0, 0, 5, 0, 0, -5, 50, 120, 0, 0)
    (tmp_path / "meshes/shin.stl").write_bytes(bytes(80) + struct.pack("<I", 1) + triangle)
    (tmp_path / "urdf").mkdir()
    path = tmp_path / "urdf/kit.urdf"
    path.write_text(f'<robot name="3 kit"><link name="body"/>{"".join(legs)}</robot>')
    return path


def test_another_convention_is_measured_and_its_guesses_are_named(foreign, tmp_path):
    assert main(["robot", str(foreign), "--copy", str(tmp_path / "my.yaml")]) == 0
    robot = Hexapod.load(tmp_path / "my.yaml").robot
    coxa, femur, tibia = robot.links
    assert (coxa.length, femur.length, tibia.length + robot.leg.foot_radius) == (0.04, 0.08, 0.13)
    assert coxa.limits == (-0.8, 0.6)
    front = robot.mounts.left_front
    assert (front.x, front.y, front.yaw) == pytest.approx((0.1, 0.07, math.atan(0.7)), abs=1e-4)
    text = (tmp_path / "my.yaml").read_text()
    assert all(words in text for words in ("+y is taken", "masses are", "'servo.speed' is a"))
    assert robot.servo.torque == 2.5


def test_a_femurs_limit_is_the_same_knee_height_as_mujoco_finds(foreign):
    inertial = '<inertial><mass value="1"/><inertia ixx="1" iyy="1" izz="1" ixy="0" ixz="0" iyz="0"/></inertial>'  # noqa: E501
    text = re.sub(r"<collision>.*?</collision>", "", foreign.read_text(), flags=re.S)
    text = re.sub(r'(<link name="\w+")(/>|></link>)', rf"\1>{inertial}</link>", text)
    model = mujoco.MjModel.from_xml_string(text)
    data = mujoco.MjData(model)
    data.joint("lift0").qpos = 2
    mujoco.mj_kinematics(model, data)
    rise = data.body("c0").xpos[2] - data.body("b0").xpos[2]
    limits = import_urdf(foreign).hexapod.robot.leg.femur.limits
    assert 0.08 * math.sin(limits[1]) == pytest.approx(rise, abs=1e-4)


def test_our_own_export_comes_back_the_same(tmp_path):
    robot = Hexapod.load("freenove").robot
    tree = urdf_tree(robot)
    SubElement(tree, "link", name="head")
    neck = SubElement(tree, "joint", name="neck", type="continuous")
    SubElement(neck, "parent", link="base_link")
    SubElement(neck, "child", link="head")
    (tmp_path / "a.urdf").write_text(to_text(tree))
    imported = import_urdf(tmp_path / "a.urdf")
    found = imported.hexapod.robot
    assert (found.leg, found.mounts, found.mass) == (robot.leg, robot.mounts, robot.mass)
    assert "neck" in imported.notes[0]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ('"knee0" type="continuous"', '"knee0" type="fixed"', "has 1 of 2 and 5 of 3"),
        ('rpy="3.14159265 0', 'rpy="1.57 0', "hip0 does not turn about z"),
        ('0.048 0"/><axis xyz="0 0 1"', '0.048 0"/><axis xyz="1 0 0"', "knee0 is not parallel"),
        ("0.064 0.048 0", "0.08 0.06 0", "differ by 20 mm in femur"),
        ("0.064 0.048 0", "0.064 0.048 0.03", "30 mm beside"),
        ("shin.stl", "shin.dae", "add a fixed link at the foot"),
        ("0.064 0.048 0", "0,064 0 nan", "not 3 numbers"),
        ('<child link="a0"/>', '<child link="body"/>', "six limbs"),
        ("<link", '<xacro:leg xmlns:xacro="http://ros.org/wiki/xacro"/><link', "expand them"),
        ("</robot>", "", "not valid XML"),
        ('effort="2.5"', 'effort="0.1"', "in no stance can it walk: carrying"),
    ],
)
def test_what_does_not_fit_is_named(foreign, old, new, words):
    foreign.write_text(foreign.read_text().replace(old, new, 1))
    with pytest.raises(BadInput, match=words):
        import_urdf(foreign)
