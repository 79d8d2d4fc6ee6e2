import mujoco
import numpy as np
import pytest
from scipy.spatial import ConvexHull

from firewalker.world.forest import ForestOptions, make_forest
from firewalker.world.ground import Ground
from firewalker.world.mesh import ground_mesh, shapes_mesh
from firewalker.world.shapes import Box, Cylinder, Sphere

VOLUMES = {
    Box((1, 2, 3), (1, 2, 3), 0.7): 6,
    Cylinder((1, 1, 0), (1, 1, 4), 0.5): np.pi,
    Cylinder((0, 0, 0), (2, -1, 2), 1, "log"): 3 * np.pi,
    Sphere((5, 5, 1), 1): 4 / 3 * np.pi,
}
GROUND = Ground(np.random.default_rng(0).random((6, 9), np.float32), 0.5, (1.0, -2.0, 0.4))


def enclosed(mesh):
    return np.linalg.det(mesh.vertices[mesh.faces]).sum() / 6


@pytest.mark.parametrize("shape", VOLUMES)
def test_a_shape_is_closed_and_faces_outward(shape):
    mesh = shapes_mesh([shape])
    assert enclosed(mesh) == pytest.approx(ConvexHull(mesh.vertices).volume)
    assert enclosed(mesh) == pytest.approx(VOLUMES[shape], rel=0.11)
    first, second, third = np.moveaxis(mesh.vertices[mesh.faces], 1, 0)
    outward = np.cross(second - first, third - first)
    assert (np.einsum("fk,fvk->fv", outward, mesh.normals[mesh.faces]) > 0).all()
    assert np.linalg.norm(mesh.normals, axis=1) == pytest.approx(1)


def test_a_box_turns_counter_clockwise():
    corners = shapes_mesh([Box((0, 0, 0), (2, 0.001, 1), np.pi / 4)]).vertices
    assert corners[:, 0] == pytest.approx(corners[:, 1], abs=0.001)


def test_merging_keeps_every_shape():
    shapes = [*VOLUMES, *VOLUMES]
    assert enclosed(shapes_mesh(shapes)) == pytest.approx(
        sum(enclosed(shapes_mesh([shape])) for shape in shapes)
    )
    assert shapes_mesh([]).faces.shape == (0, 3)


def test_the_ground_mesh_is_the_surface_of_height():
    mesh = ground_mesh(GROUND)
    x, y, z = np.einsum("v,fvk->kf", [0.2, 0.3, 0.5], mesh.vertices[mesh.faces])
    assert GROUND.height(x, y) == pytest.approx(z)
    assert (mesh.normals[:, 2] > 0).all()


def test_mujoco_sees_the_same_ground_as_a_height_field_and_as_an_obj_file(tmp_path):
    ground_mesh(GROUND).write_obj(tmp_path / "ground.obj")
    (width, depth), (x, y, yaw) = GROUND.size, GROUND.centre
    model = mujoco.MjModel.from_xml_string(f"""
        <mujoco><compiler angle="radian"/>
          <asset>
            <hfield name="field" nrow="6" ncol="9" size="{width / 2} {depth / 2} 1 1"/>
            <mesh name="mesh" file="{tmp_path}/ground.obj" inertia="shell"/>
          </asset>
          <worldbody>
            <geom type="hfield" hfield="field" pos="{x} {y} 0" euler="0 0 {yaw}" group="0"/>
            <geom type="mesh" mesh="mesh" group="1"/>
          </worldbody>
        </mujoco>""")
    model.hfield_data[:] = GROUND.heights.ravel()
    state = mujoco.MjData(model)
    mujoco.mj_forward(model, state)
    for x, y in GROUND.centres(np.random.default_rng(1).random((30, 2)) * (5, 8)):
        for group in np.eye(6, dtype=np.uint8)[:2]:
            drop = mujoco.mj_ray(model, state, [x, y, 5], [0, 0, -1], group, True, -1, None)
            assert 5 - drop == pytest.approx(GROUND.height(x, y), abs=1e-3)


@pytest.mark.parametrize(("roughness", "fewer"), [(0.01, 15), (0.2, 1)])
def test_a_coarser_ground_lies_just_under_the_true_one(roughness, fewer):
    ground = make_forest(ForestOptions(size=(8, 8), slope=15, roughness=roughness)).ground
    coarse = ground.coarsened(0.4, 0.08)
    x, y = np.random.default_rng(0).uniform(0, 8, (2, 5000))
    gaps = ground.height(x, y) - coarse.height(x, y)
    assert gaps.min() > -1e-5 and gaps.mean() < 0.08
    assert ground.heights.size // coarse.heights.size == fewer
