"""Gazebo's window, as a second process whose camera follows the robot."""

import cmath
import os
import subprocess
from importlib import import_module
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from firewalker import processes
from firewalker.bodies.gazebo.markers import Markers
from firewalker.bodies.gazebo.world_file import ROBOT
from firewalker.bodies.simulator import Scene
from firewalker.markup import add, fill, to_text

CAMERA_OFFSET = (0.6, -1.1, 1.5)
"""Metres from the robot, in its own frame."""


class Window:
    """Closing it leaves the simulation running."""

    def __init__(self, scene: Scene, folder: Path, node: Any, msgs: str) -> None:
        """`node` is a Gazebo transport node, and `msgs` the name of its messages' module."""
        config = folder / "gui.config"
        config.write_text("".join(map(to_text, _layout(scene))))
        env = dict(os.environ)
        if env.pop("_ROS_WHEELS_BOOTSTRAP_COMPLETE", None):  # their libraries are for Python only
            del env["LD_LIBRARY_PATH"]
        command = ["gz", "sim", "-g", "--gui-config", str(config)]
        errors = subprocess.DEVNULL if scene.thermal else None  # it warns of each hot tile
        self._process = processes.start(command, env, stdout=subprocess.DEVNULL, stderr=errors)

        kind = import_module(f"{msgs}.cameratrack_pb2").CameraTrack
        self._follow = kind(track_mode=kind.FOLLOW, follow_pgain=0.2)
        self._follow.follow_target.name = ROBOT
        offset = self._follow.follow_offset
        offset.x, offset.y, offset.z = CAMERA_OFFSET
        self._camera = node.advertise("/gui/track", kind)
        self._confirmations = 0
        node.subscribe(kind, "/gui/currently_tracked", self._on_tracked)
        self.markers = Markers(scene.world, node, msgs)

    def is_opening(self) -> bool:
        """Whether it is alive but not yet following the robot, which this asks it again to do."""
        if self._confirmations >= 3 or self._process.poll() is not None:
            return False
        if not self._confirmations:
            self._camera.publish(self._follow)
        return True

    def _on_tracked(self, message: Any) -> None:
        # Until the robot has been drawn, the camera accepts the request and then drops it.
        following = message.follow_target.name == ROBOT
        self._confirmations = self._confirmations + 1 if following else 0

    def close(self) -> None:
        """End the window's process."""
        self.markers.close()
        processes.stop([self._process], timeout=1.0)


def _layout(scene: Scene) -> Element:
    root = Element("gui")
    fill(add(root, "window"), width=1200, height=800, dialog_on_exit="false")
    x, y, z = (scene.spawn_pose().flattened().apply([CAMERA_OFFSET])[0]).tolist()
    z += scene.spawn_pose().position[2]
    yaw = cmath.phase(complex(*scene.start[:2]) - complex(x, y))
    view = _panel(root, "MinimalScene", state="docked")
    fill(view, engine="ogre2", scene="scene", camera_pose=(x, y, z, 0, 0.9, yaw))
    for name in ("GzSceneManager", "InteractiveViewControl", "CameraTracking", "MarkerManager"):
        _panel(root, name, width=1.0, height=1.0)
    control = _panel(root, "WorldControl", width=72.0, height=72.0, z=1.0)
    fill(control, play_pause="true", step="false", start_paused="false", use_event="true")
    return root


def _panel(root: Element, name: str, state: str = "floating", **sizes: float) -> Element:
    plugin = add(root, "plugin", filename=name, name=name)
    frame = add(plugin, "gz-gui")
    add(frame, "property", "false", key="showTitleBar", type="bool")
    add(frame, "property", state, key="state", type="string")
    for key, value in sizes.items():
        add(frame, "property", value, key=key, type="double")
    return plugin
