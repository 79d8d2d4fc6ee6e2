"""Writes a scene as Gazebo's files: an SDF world, the robot's URDF and meshes."""

import math
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import Element

import numpy as np

from firewalker.bodies.gazebo.fire import add_camera, add_tiles
from firewalker.bodies.gazebo.friction import set_mask, split_feet, split_ground
from firewalker.bodies.simulator import (
    PHYSICS_PERIOD,
    POST_HEIGHT,
    POST_RADIUS,
    Scene,
)
from firewalker.hexapod.robot import JOINTS, Lidar
from firewalker.hexapod.urdf import ROTOR_INERTIA, joint_name, servo_gains, urdf_tree
from firewalker.markup import add, fill, to_text
from firewalker.sensors.depth import DEPTH_RATE, MIN_DEPTH, DepthSensor
from firewalker.sensors.lidar_model import LAST_RAY, MIN_RANGE, RAYS, SCAN_RATE
from firewalker.world.ground import Ground
from firewalker.world.mesh import Mesh, ground_mesh, shapes_mesh
from firewalker.world.shapes import COLOURS

ROBOT = "robot"
SENSED_SPACING = 0.4
"""Metres between the samples of a ground that only sensors look at."""
SENSED_DROP = 0.08
"""Metres by which that ground is lowered at most, so that it stays below the true one."""


def write_world(scene: Scene, folder: Path, topics: str) -> Path:
    """The path of the world file. Its commands, scans and contacts go below `topics`."""
    sdf = Element("sdf", version="1.9")
    world = add(sdf, "world", name=topics.strip("/").replace("/", "_"))
    physics = add(world, "physics", name="stepped", type="dart")
    fill(physics, max_step_size=PHYSICS_PERIOD, real_time_factor=0)
    fill(add(physics, "dart"), collision_detector="ode")
    fill(add(world, "gz:policies"), include_server_config_plugins="false")
    sdf.set("xmlns:gz", "http://gazebosim.org/schema")
    fill(add(_plugin(world, "physics", "Physics"), "contacts"), include_entity_names="false")
    _plugin(world, "contact", "Contact")
    if scene.thermal:
        add_tiles(world)
    if scene.lidar or scene.thermal or scene.depth:
        fill(_plugin(world, "sensors", "Sensors"), render_engine="ogre2")
    if scene.window:
        _plugin(world, "scene-broadcaster", "SceneBroadcaster")
        _add_daylight(world)

    _add_ground(world, scene, folder)
    _add_obstacles(world, scene, folder, topics)
    spawn = scene.spawn_pose()
    urdf = folder / "robot.urdf"
    urdf.write_text(to_text(_robot(scene, topics)))
    include = add(world, "include")
    fill(include, uri=urdf, name=ROBOT)
    add(include, "pose", (*spawn.position, *spawn.rotation), rotation_format="quat_xyzw")
    path = folder / "world.sdf"
    path.write_text(to_text(sdf))
    return path


def _plugin(parent: Element, library: str, name: str) -> Element:
    return add(
        parent, "plugin", filename=f"gz-sim-{library}-system", name=f"gz::sim::systems::{name}"
    )


def _add_daylight(world: Element) -> None:
    fill(add(world, "scene"), ambient=(0.6, 0.6, 0.6), background=(0.72, 0.84, 0.95), grid="false")
    sun = add(world, "light", name="sun", type="directional")
    fill(sun, cast_shadows="true", diffuse=(0.9, 0.88, 0.8, 1), direction=(0.4, 0.5, -1))


def _static_link(world: Element, name: str, pose: tuple[float, ...] = (0, 0, 0)) -> Element:
    model = fill(add(world, "model", name=name), static="true", pose=(*pose, 0, 0, 0))
    return add(model, "link", name="link")


def _add_geometry(link: Element, role: str, name: str, shape: str, **size: object) -> Element:
    """`role` is collision or visual."""
    element = add(link, role, name=f"{name}_{role}")
    fill(add(add(element, "geometry"), shape), **size)
    return element


def _add_visual(link: Element, kind: str, shape: str, **size: object) -> None:
    visual = _add_geometry(link, "visual", kind, shape, **size)
    fill(add(visual, "material"), ambient=(*COLOURS[kind], 1), diffuse=(*COLOURS[kind], 1))


def _add_solid(link: Element, kind: str, shape: str, **size: object) -> None:
    _add_geometry(link, "collision", kind, shape, **size)
    _add_visual(link, kind, shape, **size)


def _saved(mesh: Mesh, folder: Path, name: str) -> Path:
    path = folder / f"{name}.obj"
    mesh.write_obj(path)
    return path


def _add_ground(world: Element, scene: Scene, folder: Path) -> None:
    ground = scene.world.ground
    if ground is None and scene.world.cover_friction:
        grid = scene.world.grid
        ground = Ground.around(
            replace(grid, layers={"elevation": np.zeros(grid.shape, np.float32)})
        )
    if ground is None:
        _add_floor(world, scene)
        return
    link = _static_link(world, "ground")
    mesh = ground_mesh(ground)
    for mask, part in split_ground(mesh, scene.world):
        name = f"ground_{mask}"
        set_mask(
            _add_geometry(link, "collision", name, "mesh", uri=_saved(part, folder, name)), mask
        )
    # Without a GPU the sensors' time goes to the ground's triangles, but a depth sensor needs all.
    if not (scene.window or scene.depth):
        mesh = ground_mesh(ground.coarsened(SENSED_SPACING, SENSED_DROP))
    _add_visual(link, "ground", "mesh", uri=_saved(mesh, folder, "ground"))


def _add_floor(world: Element, scene: Scene) -> None:
    grid = scene.world.grid
    centre = grid.to_world(grid.shape[0] // 2, grid.shape[1] // 2)
    side = math.hypot(*grid.shape) * grid.resolution + 40
    link = _static_link(world, "ground", (*centre, 0))
    _add_solid(link, "ground", "plane", normal=(0, 0, 1), size=(side, side))


def _add_obstacles(world: Element, scene: Scene, folder: Path, topics: str) -> None:
    # One mesh for each kind: as separate models, a thousand trees run sixty times slower.
    links = []
    for kind in sorted({shape.kind for shape in scene.world.obstacles}):
        links.append((kind, _static_link(world, kind)))
        mesh = shapes_mesh(shape for shape in scene.world.obstacles if shape.kind == kind)
        _add_solid(links[-1][1], kind, "mesh", uri=_saved(mesh, folder, kind))
    for index, centre in enumerate(scene.post_centres([])):
        links.append(("log", _static_link(world, f"post_{index}", centre)))
        _add_solid(links[-1][1], "log", "cylinder", radius=POST_RADIUS, length=POST_HEIGHT)
    for kind, link in links:
        if kind == "debris":
            continue
        sensor = add(link, "sensor", name="touch", type="contact")
        fill(add(sensor, "contact"), collision=f"{kind}_collision", topic=f"{topics}/contacts")


def _robot(scene: Scene, topics: str) -> Element:
    robot = scene.hexapod.robot
    urdf = urdf_tree(robot, solid_legs=scene.is_realistic)
    if not scene.window:  # unseen, they would still be moved at every step
        for link in urdf.iter("link"):
            link[:] = [element for element in link if element.tag != "visual"]
    _add_rotors(urdf, ROTOR_INERTIA * robot.servo.torque)
    if scene.world.cover_friction:
        split_feet(urdf, scene.world)
    extras = add(urdf, "gazebo")
    standing = scene.hexapod.angles_at_rest().ravel().tolist()
    for index, (joint, angle) in enumerate(zip(JOINTS, standing, strict=True)):
        fill(
            _plugin(extras, "joint-position-controller", "JointPositionController"),
            joint_name=joint_name(joint),
            use_actuator_msg="true",
            actuator_number=index,
            topic=f"{topics}/actuators",
            initial_position=angle,
            p_gain=servo_gains(robot)[0],
            i_gain=0,
            d_gain=0,  # the joint's own damping is integrated implicitly; this would chatter
            cmd_max=robot.servo.torque,
            cmd_min=-robot.servo.torque,
        )
    if scene.lidar:
        _add_lidar(add(urdf, "gazebo", reference="base_link"), scene.lidar, topics)
    if scene.depth:
        _add_depth_sensor(add(urdf, "gazebo", reference="base_link"), scene.depth, topics)
    if scene.thermal:
        add_camera(add(urdf, "gazebo", reference="base_link"), scene.thermal, f"{topics}/thermal")
    return urdf


def _add_rotors(urdf: Element, rotor: float) -> None:
    """URDF has no armature, so each link takes its servo's rotor as a flywheel.

    DART applies a joint's damping to the servo's torque but not to the ground's push. On a link
    without this inertia that leaves the servo a third of its strength, and the robot sags.
    """
    for name in JOINTS:
        inertia = urdf.find(f"link[@name='{name}']/inertial/inertia")
        assert inertia is not None
        axis = "izz" if name.endswith("coxa") else "iyy"
        for key in ("ixx", "iyy", "izz"):
            inertia.set(
                key, f"{float(inertia.attrib[key]) + rotor / (1 if key == axis else 2):.9g}"
            )


def _add_lidar(link: Element, lidar: Lidar, topics: str) -> None:
    sensor = add(link, "sensor", name="lidar", type="gpu_lidar")
    pose = (*lidar.position, *lidar.rpy)
    fill(sensor, pose=pose, topic=f"{topics}/scan", update_rate=SCAN_RATE, always_on="true")
    rays = add(sensor, "lidar")
    fan = add(add(rays, "scan"), "horizontal")
    fill(fan, samples=RAYS, min_angle=-LAST_RAY, max_angle=LAST_RAY)
    fill(add(rays, "range"), min=MIN_RANGE, max=lidar.max_range)


def _add_depth_sensor(link: Element, depth: DepthSensor, topics: str) -> None:
    """A lidar with several rows, whose rays are spaced by angle as those of `directions` are."""
    sensor = add(link, "sensor", name="depth", type="gpu_lidar")
    pose = (*depth.position, 0, depth.pitch, 0)
    fill(sensor, pose=pose, topic=f"{topics}/depth", update_rate=DEPTH_RATE, always_on="true")
    rays = add(sensor, "lidar")
    fans = add(rays, "scan")
    for axis, samples, angle in (
        ("horizontal", depth.columns, depth.width),
        ("vertical", depth.rows, depth.height),
    ):
        fill(add(fans, axis), samples=samples, min_angle=-angle / 2, max_angle=angle / 2)
    fill(add(rays, "range"), min=MIN_DEPTH, max=depth.max_range)
