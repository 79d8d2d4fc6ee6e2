"""Gazebo's window, as a second process whose camera follows the robot."""

import cmath
import os
import subprocess
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element

from firewalker import processes
from firewalker.bodies.gazebo_world import ROBOT
from firewalker.bodies.simulator import Scene
from firewalker.markup import add, fill, to_text

CAMERA_OFFSET = (0.5, -1.1, 1.0)
"""Metres from the robot, in its own frame."""


class Window:
    """Closing it leaves the simulation running."""

    def __init__(self, scene: Scene, folder: Path) -> None:
        config = folder / "gui.config"
        config.write_text("".join(map(to_text, _layout(scene))))
        env = dict(os.environ)
        if env.pop("_ROS_WHEELS_BOOTSTRAP_COMPLETE", None):  # their libraries are for Python only
            del env["LD_LIBRARY_PATH"]
        command = ["gz", "sim", "-g", "--gui-config", str(config)]
        self._process = processes.start(command, env, stdout=subprocess.DEVNULL)

    def is_opening(self, node: Any) -> bool:
        """Whether it is alive but has no camera yet."""
        return self._process.poll() is None and "/gui/camera/pose" not in node.topic_list()

    def close(self) -> None:
        processes.stop([self._process], patience=1.0)


def _layout(scene: Scene) -> Element:
    root = Element("gui")
    fill(add(root, "window"), width=1200, height=800, dialog_on_exit="false")
    x, y, z = (scene.spawn_pose().flattened().apply([CAMERA_OFFSET])[0]).tolist()
    z += scene.spawn_pose().position[2]
    yaw = cmath.phase(complex(*scene.start[:2]) - complex(x, y))
    view = _panel(root, "MinimalScene", state="docked")
    fill(view, engine="ogre2", scene="scene", camera_pose=(x, y, z, 0, 0.7, yaw))
    for name in ("GzSceneManager", "InteractiveViewControl"):
        _panel(root, name, width=1.0, height=1.0)
    tracking = _panel(root, "CameraTracking", width=1.0, height=1.0)
    fill(tracking, follow_target=ROBOT, follow_offset=CAMERA_OFFSET, follow_pgain=0.1)
    control = _panel(root, "WorldControl", width=121.0, height=72.0, z=1.0)
    fill(control, play_pause="true", start_paused="false", use_event="true")
    return root


def _panel(root: Element, name: str, state: str = "floating", **sizes: float) -> Element:
    plugin = add(root, "plugin", filename=name, name=name)
    frame = add(plugin, "gz-gui")
    add(frame, "property", "false", key="showTitleBar", type="bool")
    add(frame, "property", state, key="state", type="string")
    for key, value in sizes.items():
        add(frame, "property", value, key=key, type="double")
    return plugin
