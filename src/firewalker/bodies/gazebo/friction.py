"""The ground cover's friction, which Gazebo's physics cannot take from a mesh.

So the ground is cut into one mesh for each friction, and each foot gets one sphere for each, with
that friction. Collision masks let a sphere meet only its own part of the ground.
"""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

import numpy as np

from firewalker.errors import BadInput
from firewalker.hexapod.robot import LEGS
from firewalker.markup import add, fill
from firewalker.world.mesh import Mesh
from firewalker.world.world import World

MASK_BITS = 8
"""The bits of the mask that every other shape has by default."""


def split_ground(mesh: Mesh, world: World) -> Iterator[tuple[int, Mesh]]:
    """The triangles that lie under each friction, with the collision mask for them."""
    if not world.cover_friction:
        yield 2**MASK_BITS - 1, mesh
        return
    x, y, _ = mesh.vertices[mesh.faces].mean(axis=1).T
    face_frictions = world.friction(x, y)
    for friction, mask in _masks(world).items():
        used, faces = np.unique(mesh.faces[face_frictions == friction], return_inverse=True)
        if len(used):
            yield mask, Mesh(mesh.vertices[used], mesh.normals[used], faces.reshape(-1, 3))


def split_feet(urdf: Element, world: World) -> None:
    """Replace each foot by its spheres, on links of their own, as URDF sets friction by link."""
    for leg in LEGS:
        tibia = urdf.findall(f"link[@name='{leg}_tibia']")[0]
        foot = tibia.findall("collision")[-1]
        tibia.remove(foot)
        for friction, mask in _masks(world).items():
            name = f"{leg}_foot_{mask}"
            add(urdf, "link", name=name).append(foot)
            joint = add(urdf, "joint", name=f"{name}_joint", type="fixed")
            add(joint, "parent", link=f"{leg}_tibia")
            add(joint, "child", link=name)
            extension = fill(add(urdf, "gazebo", reference=name), mu1=friction, mu2=friction)
            set_mask(add(extension, "collision"), mask)


def set_mask(collision: Element, mask: int) -> None:
    """Two shapes meet only if their masks share a bit."""
    fill(add(add(collision, "surface"), "contact"), collide_bitmask=mask)


def _masks(world: World) -> dict[float, int]:
    frictions = sorted(set(world.cover_friction))
    if len(frictions) > MASK_BITS:
        raise BadInput(
            f"Gazebo can take {MASK_BITS} values of 'cover_friction', not {len(frictions)}; "
            "merge some, or use MuJoCo."
        )
    return {friction: 1 << bit for bit, friction in enumerate(frictions)}
