"""MuJoCo, in this process."""

import math
import threading
from collections.abc import Sequence
from typing import Any

import mujoco
import numpy as np

from firewalker.bodies.base import Readings
from firewalker.bodies.mujoco.fire import draw_fire
from firewalker.bodies.simulator import (
    PHYSICS_PERIOD,
    PHYSICS_STEPS,
    POST_HEIGHT,
    POST_RADIUS,
    Scene,
    Simulator,
)
from firewalker.grid.geometry import GridMap
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.robot import JOINTS, LEGS, Lidar
from firewalker.hexapod.urdf import ROTOR_INERTIA, joint_name, servo_gains, urdf_tree
from firewalker.markup import add, to_text
from firewalker.sensors.depth import DEPTH_RATE
from firewalker.sensors.lidar_model import DIRECTIONS, SCAN_RATE, make_scan
from firewalker.sensors.scan import Scan
from firewalker.transform import Transform
from firewalker.world.shapes import COLOURS, Box, Cylinder, Shape
from firewalker.world.world import World

_GEOM = mujoco.mjtGeom
_ROBOT_GROUP = 1
_WORLD_GROUP = 2
_SEEN_BY_LIDAR = (np.arange(6) == _WORLD_GROUP).astype(np.uint8)
_TICKS_PER_SCAN = round(1 / SCAN_RATE / CONTROL_PERIOD)
_TICKS_PER_DEPTH = round(1 / DEPTH_RATE / CONTROL_PERIOD)


class MuJoCo(Simulator):
    """The robot comes from its URDF; obstacles are MuJoCo's own primitives."""

    name = "mujoco"

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        spec = _robot_spec(scene)
        _add_ground(spec, scene.world)
        solids = [(shape, _add_obstacle(spec.worldbody, shape)) for shape in scene.world.obstacles]
        for centre in scene.post_centres([]):
            post = spec.worldbody.add_body(mocap=True, pos=centre)
            top = (0.0, 0.0, POST_HEIGHT / 2)
            bottom = (0.0, 0.0, -POST_HEIGHT / 2)
            _add_obstacle(post, Cylinder(bottom, top, POST_RADIUS, "log"))
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        # These are views, which cost more to make than to read.
        self._base_pose = self.data.qpos[:7]
        self._base_velocity = self.data.qvel[:6]
        self._angles = self.data.qpos[7:].reshape(6, 3)
        self._set_points = self.data.ctrl.reshape(6, 3)

        self._obstacles = set(np.flatnonzero(self.model.geom_group == _WORLD_GROUP).tolist())
        self._obstacles.remove(self.model.geom("ground").id)
        self._obstacles -= {geom.id for shape, geom in solids if shape.kind == "debris"}
        self._feet = [self.model.geom(f"{leg}_foot").id for leg in LEGS]
        self._ticks = 0
        spawn = scene.spawn_pose()
        self._base_pose[:] = *spawn.position, spawn.rotation[3], *spawn.rotation[:3]
        self._angles[:] = self._set_points[:] = scene.hexapod.angles_at_rest()
        mujoco.mj_forward(self.model, self.data)
        others = set(threading.enumerate())
        self._viewer = self._open_window() if scene.window else None
        self._drawing = set(threading.enumerate()) - others if scene.window else set()

    def read(self) -> Readings:
        """The true state. With ideal sensors it holds a scan at each tenth of a second."""
        x, y, z, qw, qx, qy, qz = self._base_pose.tolist()
        vx, vy, vz, wx, wy, wz = self._base_velocity.tolist()
        pose = Transform((x, y, z), (qx, qy, qz, qw))
        time = self._ticks * CONTROL_PERIOD
        angles = self._angles.copy()
        scan = None
        if self._ticks % _TICKS_PER_SCAN == 0 and self.scene.lidar and not self.scene.is_realistic:
            scan = self._scan(self.scene.lidar, pose, time)
        return Readings(time, angles, pose, pose.unrotate((vx, vy, vz)), (wx, wy, wz), scan)

    def move(self, angles: Floats) -> None:
        """Each foot has the friction of the cover that it is over as the period starts."""
        model = self.model
        data = self.data
        if self.scene.world.cover_friction:
            x, y, _ = data.geom_xpos[self._feet].T
            model.geom_friction[self._feet, 0] = self.scene.world.friction(x, y)
        self._set_points[:] = angles
        mujoco.mj_step(model, data, PHYSICS_STEPS)
        self._ticks += 1
        if not self._obstacles.isdisjoint(data.contact.geom.ravel().tolist()):
            self.touched_at = self._ticks * CONTROL_PERIOD
        if self._viewer is not None:
            self._viewer.sync()

    def feet_in_contact(self) -> list[bool]:
        """For each leg, whether its foot touches anything."""
        touching = set(self.data.contact.geom.ravel().tolist())
        return [foot in touching for foot in self._feet]

    def place_posts(self, posts: Sequence[complex]) -> None:
        """Move the posts, which are mocap bodies."""
        self.data.mocap_pos[:] = np.reshape(self.scene.post_centres(posts), (-1, 3))

    def show_fire(self, picture: GridMap) -> None:
        """In the window, if there is one."""
        if self._viewer is not None:
            with self._viewer.lock():
                here = complex(*self.data.qpos[:2])
                draw_fire(self._viewer.user_scn, picture, self.scene.world, here)

    def close(self) -> None:
        """Close the window."""
        if self._viewer is not None:
            self._viewer.close()
        for thread in self._drawing:  # left drawing while Python ends, it crashes the process
            thread.join(3)

    def cast_rays(self, lidar: Transform, directions: Floats) -> Floats:
        """The rays meet the world, and pass through the robot."""
        assert self.scene.lidar is not None
        return self._cast(lidar, directions, self.scene.lidar.max_range)

    def take_depth(self) -> tuple[float, Floats] | None:
        """All of a frame's rays are cast at one instant."""
        depth = self.scene.depth
        if depth is None or self._ticks % _TICKS_PER_DEPTH:
            return None
        truth = self.read()
        sensor = truth.pose @ depth.mount
        directions = Transform(rotation=sensor.rotation).apply(depth.directions)
        return truth.time, self._cast(sensor, directions, depth.max_range)

    def _cast(self, sensor: Transform, directions: Floats, max_range: float) -> Floats:
        count = len(directions)
        ranges = np.empty(count)
        mujoco.mj_multiRay(
            m=self.model,
            d=self.data,
            pnt=np.array(sensor.position),
            vec=directions.ravel(),
            geomgroup=_SEEN_BY_LIDAR,
            flg_static=True,
            bodyexclude=-1,
            geomid=np.empty(count, np.int32),
            dist=ranges,
            normal=None,
            nray=count,
            cutoff=max_range,
        )
        ranges[ranges < 0] = np.inf
        return ranges

    def _scan(self, lidar: Lidar, pose: Transform, time: float) -> Scan:
        """An ideal scan, all of whose rays are cast at one instant."""
        sensor = pose @ lidar.mount
        directions = Transform(rotation=sensor.rotation).apply(DIRECTIONS)
        return make_scan(time, self.cast_rays(sensor, directions), lidar.max_range)

    def _open_window(self) -> Any:
        from mujoco import viewer

        window = viewer.launch_passive(
            self.model, self.data, show_left_ui=False, show_right_ui=False
        )
        window.cam.type = mujoco.mjtCamera.mjCAMERA_TRACKING
        window.cam.trackbodyid = self.model.body("base_link").id
        window.cam.distance = 2.0
        return window


def _robot_spec(scene: Scene) -> Any:
    robot = scene.hexapod.robot
    urdf = urdf_tree(robot, solid_legs=scene.is_realistic)
    add(add(urdf, "mujoco"), "compiler", discardvisual=str(not scene.window).lower())
    spec = mujoco.MjSpec.from_string(to_text(urdf))
    spec.option.timestep = PHYSICS_PERIOD
    spec.option.integrator = mujoco.mjtIntegrator.mjINT_IMPLICITFAST
    # Nothing that has an actuator sleeps; this only spares recomputing where each tree stands.
    spec.option.enableflags |= mujoco.mjtEnableBit.mjENBL_SLEEP
    spec.body("base_link").add_freejoint()
    for geom in spec.geoms:
        # The robot meets the world but not itself, and its own friction decides each contact.
        geom.conaffinity = 0
        geom.priority = 1
        geom.group = _ROBOT_GROUP
    for leg in LEGS:
        solids = [geom for geom in spec.body(f"{leg}_tibia").geoms if geom.contype]
        solids[-1].name = f"{leg}_foot"
    for joint in map(joint_name, JOINTS):
        spec.joint(joint).armature = ROTOR_INERTIA * robot.servo.torque
        servo = spec.add_actuator(target=joint, trntype=mujoco.mjtTrn.mjTRN_JOINT)
        servo.set_to_position(kp=servo_gains(robot)[0])
    return spec


def _add_ground(spec: Any, world: World) -> None:
    spec.worldbody.add_light(type=mujoco.mjtLightType.mjLIGHT_DIRECTIONAL, dir=(0.3, 0.2, -1))
    ground = world.ground
    if ground is None:
        _add_solid(spec.worldbody, "ground", name="ground", type=_GEOM.mjGEOM_PLANE, size=(0, 0, 1))
        return
    # MuJoCo scales the heights to run from 0 to the size given.
    low = float(ground.heights.min())
    high = float(ground.heights.max())
    spec.add_hfield(
        name="ground",
        nrow=ground.shape[0],
        ncol=ground.shape[1],
        size=(ground.size[0] / 2, ground.size[1] / 2, max(high - low, 1e-6), 1.0),
        userdata=ground.heights.ravel(),
    )
    x, y, yaw = ground.centre
    geom = _add_solid(spec.worldbody, "ground", name="ground", type=_GEOM.mjGEOM_HFIELD)
    geom.hfieldname = "ground"
    geom.pos = (x, y, low)
    geom.quat = _about_z(yaw)


def _add_obstacle(body: Any, shape: Shape) -> Any:
    if isinstance(shape, Box):
        geom = _add_solid(body, shape.kind, type=_GEOM.mjGEOM_BOX, size=np.divide(shape.size, 2))
        geom.pos = shape.centre
        geom.quat = _about_z(shape.yaw)
    elif isinstance(shape, Cylinder):
        geom = _add_solid(body, shape.kind, type=_GEOM.mjGEOM_CYLINDER, size=(shape.radius, 0, 0))
        geom.fromto = (*shape.start, *shape.end)
    else:
        geom = _add_solid(body, shape.kind, type=_GEOM.mjGEOM_SPHERE, size=(shape.radius, 0, 0))
        geom.pos = shape.centre
    return geom


def _add_solid(body: Any, kind: str, **geometry: Any) -> Any:
    return body.add_geom(rgba=(*COLOURS[kind], 1), contype=0, group=_WORLD_GROUP, **geometry)


def _about_z(yaw: float) -> tuple[float, float, float, float]:
    return math.cos(yaw / 2), 0.0, 0.0, math.sin(yaw / 2)
