"""Gazebo's server, run in this process and stepped one control period at a time."""

import os
import signal
import time
from collections import deque
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from uuid import uuid4

import numpy as np

from firewalker.bodies.base import Readings
from firewalker.bodies.gazebo.fire import Tiles
from firewalker.bodies.gazebo.outline import Outline
from firewalker.bodies.gazebo.window import Window
from firewalker.bodies.gazebo.world_file import ROBOT, write_world
from firewalker.bodies.simulator import PHYSICS_STEPS, Scene, Simulator, gazebo_release
from firewalker.errors import FirewalkerError
from firewalker.grid.geometry import GridMap
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.robot import JOINTS
from firewalker.hexapod.urdf import joint_name
from firewalker.navigation.route import Route
from firewalker.sensors.lidar_model import make_scan
from firewalker.sensors.scan import Scan
from firewalker.transform import Transform, Vector

START_UP_TIMEOUT = 60.0
"""Seconds for the renderer to start."""
POSES_KEPT = 25
"""Control periods by which a rendered scan may be late."""


class Gazebo(Simulator):
    """Position controllers drive the joints; everything else is read from the server's state."""

    name = "gazebo"

    def __init__(self, scene: Scene) -> None:
        super().__init__(scene)
        os.environ.setdefault("GZ_IP", "127.0.0.1")
        os.environ.setdefault("GZ_PARTITION", f"firewalker-{uuid4().hex[:8]}")
        sim, transport, msgs = gazebo_release() or ("gz.sim", "gz.transport", "gz.msgs")
        self._math = import_module(
            {"gz.sim8": "gz.math7", "gz.sim9": "gz.math8"}.get(sim, "gz.math")
        )
        # The first node starts two seconds of discovery, for which the server would wait.
        self._node = import_module(transport).Node()
        self._sim = import_module(sim)

        self._folder = TemporaryDirectory(prefix="firewalker-")
        topics = f"/firewalker/{uuid4().hex[:8]}"
        self._scans: deque[Scan] = deque(maxlen=1)
        self._depth_frames: deque[tuple[float, Floats]] = deque(maxlen=1)
        self._poses: deque[tuple[float, Transform]] = deque(maxlen=POSES_KEPT)
        self._outline: Outline | None = None
        self._to_move: dict[str, Vector] = {}
        self._tiles = Tiles(scene.world)
        self._readings: Readings | None = None
        self._link: Any = None
        self._last_step = 0

        handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
        self._fixture = self._sim.TestFixture(
            str(write_world(scene, Path(self._folder.name), topics))
        )
        self._fixture.on_pre_update(self._before_step)
        self._fixture.on_post_update(self._after_step)
        self._fixture.finalize()
        self._server = self._fixture.server()
        for number, handler in handlers.items():  # Gazebo takes them, then stops stepping
            signal.signal(number, handler)

        self._command = import_module(f"{msgs}.actuators_pb2").Actuators()
        self._actuators = self._node.advertise(f"{topics}/actuators", type(self._command))
        contacts = import_module(f"{msgs}.contacts_pb2").Contacts
        self._node.subscribe(contacts, f"{topics}/contacts", self._on_contacts)
        image = import_module(f"{msgs}.image_pb2").Image
        self._node.subscribe(image, f"{topics}/thermal", self._on_image)
        scan = import_module(f"{msgs}.laserscan_pb2").LaserScan
        self._node.subscribe(scan, f"{topics}/scan", self._on_scan)
        self._node.subscribe(scan, f"{topics}/depth", self._on_depth)
        self._window = (
            Window(scene, Path(self._folder.name), self._node, msgs) if scene.window else None
        )
        self._warm_up()

    def read(self) -> Readings:
        """The true state, with any scan that the renderer has finished in the latest period."""
        assert self._readings is not None
        return self._readings

    def move(self, angles: Floats) -> None:
        """Run the server for one control period."""
        self._command.position[:] = angles.ravel().tolist()
        self._actuators.publish(self._command)
        self._last_step += PHYSICS_STEPS
        self._readings = None
        self._server.run(True, PHYSICS_STEPS, False)
        if self._readings is None:
            raise FirewalkerError("Gazebo has stopped stepping; see its messages above.")
        self._poses.append((self._readings.time, self._readings.pose))
        if self._window:
            self._window.markers.show_robot(self._readings.pose.xy)
        scan = self._readings.scan
        if scan and self.scene.lidar and self.scene.is_realistic:
            _, pose = min(self._poses, key=lambda timed: abs(timed[0] - scan.time))
            self._outline = Outline(scan, pose @ self.scene.lidar.mount)

    def cast_rays(self, lidar: Transform, directions: Floats) -> Floats:
        """Against what the latest rendered scan met."""
        assert self._outline is not None
        return self._outline.cast_rays(lidar, directions)

    def take_depth(self) -> tuple[float, Floats] | None:
        """The frame that the renderer has finished since the last call, if any."""
        return self._depth_frames.pop() if self._depth_frames else None

    def place_posts(self, posts: Sequence[complex]) -> None:
        """They move at the next step."""
        self._to_move |= {f"post_{n}": at for n, at in enumerate(self.scene.post_centres(posts))}

    def show_fire(self, picture: GridMap) -> None:
        """As hot tiles, where there is a thermal camera to see them."""
        if self.scene.thermal:
            moves = self._tiles.moves(picture, self.read().pose.xy)
            self._to_move |= {f"fire_{n}": at for n, at in moves.items()}

    def show_route(self, route: Route | None) -> None:
        """As markers in the window."""
        if self._window:
            self._window.markers.show_route(route)

    def close(self) -> None:
        """End the window and the server."""
        if self._window:
            self._window.close()
        self._folder.cleanup()
        self._node = self._server = self._fixture = None  # the fixture holds us through callbacks

    def _warm_up(self) -> None:
        """Stand until the lidar and the window have started, which takes seconds."""
        standing = self.scene.hexapod.angles_at_rest()
        began = time.monotonic()
        self.move(standing)
        while self.scene.lidar and self.read().scan is None:
            if time.monotonic() - began > START_UP_TIMEOUT:
                raise FirewalkerError("Gazebo's lidar needs OpenGL and gives no scan; turn it off.")
            self.move(standing)
        while self._window and self._window.is_opening():
            if time.monotonic() - began > START_UP_TIMEOUT:
                break
            self.move(standing)
            time.sleep(CONTROL_PERIOD)

    def _before_step(self, info: Any, ecm: Any) -> None:
        if info.paused and self.interrupted():
            raise KeyboardInterrupt  # nothing else ends a paused `run`
        if self._link is None:
            self._find_parts(ecm)
        while self._to_move:
            name, centre = self._to_move.popitem()
            model = self._sim.Model(self._world.model_by_name(ecm, name))
            model.set_world_pose_cmd(ecm, self._math.Pose3d(*centre, 0, 0, 0))

    def _find_parts(self, ecm: Any) -> None:
        sim = self._sim
        world = self._world = sim.World(sim.world_entity(ecm))
        robot = sim.Model(world.model_by_name(ecm, ROBOT))
        self._joints = [sim.Joint(robot.joint_by_name(ecm, joint_name(name))) for name in JOINTS]
        standing = self.scene.hexapod.angles_at_rest().ravel().tolist()
        for joint, angle in zip(self._joints, standing, strict=True):
            joint.enable_position_check(ecm, True)
            joint.reset_position(ecm, [angle])
        self._link = sim.Link(robot.link_by_name(ecm, "base_link"))
        self._link.enable_velocity_checks(ecm, True)

    def _after_step(self, info: Any, ecm: Any) -> None:
        if info.iterations != self._last_step:
            return
        placed = self._link.world_pose(ecm)
        turn = placed.rot()
        pose = Transform(_vector(placed.pos()), (*_vector(turn), turn.w()))
        self._readings = Readings(
            info.iterations // PHYSICS_STEPS * CONTROL_PERIOD,
            np.array([joint.position(ecm)[0] for joint in self._joints]).reshape(6, 3),
            pose,
            pose.unrotate(_vector(self._link.world_linear_velocity(ecm))),
            pose.unrotate(_vector(self._link.world_angular_velocity(ecm))),
            self._scans.pop() if self._scans else None,
        )

    def _on_contacts(self, message: Any) -> None:
        if message.contact:  # only obstacles have sensors, and only the robot can meet one
            self.touched_at = _seconds(message.header.stamp)

    def _on_image(self, message: Any) -> None:
        pixels = np.frombuffer(message.data, np.uint16).reshape(message.height, message.width)
        assert self.scene.thermal
        counts = np.rint(pixels * (0.01 / self.scene.thermal.kelvin_per_count))  # from 0.01 K
        self.thermal = _seconds(message.header.stamp), counts.astype(np.uint16)

    def _on_depth(self, message: Any) -> None:
        self._depth_frames.append((_seconds(message.header.stamp), np.array(message.ranges)))

    def _on_scan(self, message: Any) -> None:
        self._scans.append(
            make_scan(_seconds(message.header.stamp), message.ranges, message.range_max)
        )


def _vector(value: Any) -> Vector:
    return value.x(), value.y(), value.z()


def _seconds(stamp: Any) -> float:
    return stamp.sec + stamp.nsec / 1e9
