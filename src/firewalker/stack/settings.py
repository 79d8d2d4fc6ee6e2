"""Each node's parameters. This module needs no ROS."""

import os
import sys
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from firewalker.bodies.servos.bus import wiring_of
from firewalker.bodies.simulator import Scene, SensorsName, SimulatorName
from firewalker.errors import BadInput
from firewalker.grid.costmap import Costmap, CostmapOptions
from firewalker.grid.files import load_map
from firewalker.grid.geometry import GridMap
from firewalker.hexapod.gaits import FootworkName, GaitName
from firewalker.hexapod.locomotion import LocomotionSetting
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.robot import Wiring
from firewalker.navigation.control.gait_controller import ControllerOptions
from firewalker.navigation.router import RouterOptions
from firewalker.options import Options, Position
from firewalker.outputs import NEW_FILE, Output
from firewalker.sensors.ground_view import GroundFilter
from firewalker.world.world import World, load_world

if TYPE_CHECKING:
    from firewalker.fire.config import MissionConfig

EMPTY_FLOOR = GridMap(np.zeros((400, 400), np.int8), 0.05, (-10.025, -10.025, 0.0))
"""20 m square, with a cell's centre at the origin."""
LEARNED_MAX_TILT = 0.8
"""Radians. The learned gait rears up to climb, and was trained to keep within this."""


class RobotSetting(Options):
    """Which robot it is."""

    robot: str = "firewalker"
    """A robot's YAML file, or the name of a shipped one, such as phantomx."""

    @cached_property
    def hexapod(self) -> Hexapod:
        """The robot's model."""
        return Hexapod.load(self.robot)


class BusSettings(RobotSetting):
    """How the servos are reached."""

    port: str = ""
    """The servos' serial adapter, in place of the one in the robot's file."""
    emulate: bool = False
    """Drive emulated servos, which move a robot in MuJoCo."""

    def wiring(self, ours: bool = True) -> Wiring:
        """The robot's servo bus; unless it must be `ours`, it may be ros2_control's."""
        wiring = wiring_of(self.hexapod.robot, ours or self.emulate)
        if self.port and (self.emulate or not wiring.bus_kind.is_serial):
            raise BadInput("'port' is only for real servos on a serial adapter; leave it out.")
        changes = {
            "port": self.port or wiring.port,
            "calibrated": wiring.calibrated or self.emulate,
        }
        return wiring.model_copy(update=changes)


class FrameSetting(Options):
    """The frame that the nodes work in."""

    global_frame: str = "map"
    """The map's frame."""


class MissionSetting(Options):
    """Which mission there is, if any."""

    mission: str = ""
    """A fire mission's YAML file, or the shipped one: spot_fires."""

    def load_mission(self) -> "MissionConfig":
        """The mission's file, or the shipped one."""
        from firewalker.fire.config import SHIPPED, MissionConfig  # it loads numba

        return MissionConfig.load(self.mission or SHIPPED)


class MapSetting(MissionSetting):
    """Which map the robot is given."""

    yaml_filename: str = ""
    """A map_server YAML or any other map; without one, the mission's ground or an empty floor."""

    def load_map(self) -> GridMap:
        """The map, with its layers."""
        return load_map(self.yaml_filename) if self.yaml_filename else self.load_world().grid

    def load_world(self) -> World:
        """The map, with the solid things that it stands for."""
        if self.yaml_filename:
            return load_world(self.yaml_filename)
        mission = self.load_mission() if self.mission else None
        if mission and (mission.map or mission.forest):
            return mission.load_world()
        return World(EMPTY_FLOOR, ())


class PoseSettings(FrameSetting, RobotSetting):
    """Where a node takes the robot's pose from."""

    pose_source: Literal["auto", "lidar", "odom", "tf"] = "auto"
    """lidar is our `localiser`, odom dead reckoning, and tf your own; auto is lidar if it can."""
    initial_pose: Position = (0.0, 0.0, 0.0)
    """Where the robot is told that it starts, and so where the origin of `odom` lies."""
    robot_base_frame: str = "base_link"
    """The robot's frame."""
    mapping: bool = False
    """Have `localiser` build the map. A stack does so when it has a `world` but no `map`."""


class DepthSettings(PoseSettings):
    """How a depth sensor's points are read."""

    max_step: float = Field(0.07, ge=0.02, le=1)
    """Metres. What a depth sensor sees rise or drop by more is an obstacle."""

    def ground_filter_of(self, hexapod: Hexapod) -> GroundFilter:
        """With these settings, for a robot."""
        robot = hexapod.robot
        ground_filter = GroundFilter(hexapod.radius, robot.stance.height, self.max_step)
        if robot.depth is None:
            return ground_filter
        four_rows = 4.5 * robot.depth.height / robot.depth.rows
        return ground_filter._replace(half_width=robot.depth.width / 2, max_silence=four_rows)

    @cached_property
    def ground_filter(self) -> GroundFilter:
        """For this robot."""
        return self.ground_filter_of(self.hexapod)


class MapPublisherSettings(MapSetting, FrameSetting):
    """The node `map_publisher`."""


class GridStateSettings(CostmapOptions, LocomotionSetting, DepthSettings):
    """The node `grid_state`."""

    require_depth: bool = False
    """Walk toward no goal until a depth sensor's points have come."""

    def fitted(self) -> Self:
        """With the robot's own radius and limits of the ground, unless they were given."""
        robot = self.hexapod.robot
        own = robot.ground_limits(self.locomotion_of(robot)).model_dump()
        own["robot_radius"] = self.hexapod.radius
        return self.replace(**{name: own[name] for name in own.keys() - self.model_fields_set})

    def costmap_of(self, grid: GridMap) -> Costmap:
        """As the node would make it, before the lidar has seen anything."""
        options = self.fitted().model_dump(include=set(CostmapOptions.model_fields))
        return Costmap.from_map(grid, **options)


class LocaliserSettings(DepthSettings):
    """The node `localiser`."""

    own_gait: bool = False
    """The robot walks by itself, so its `joint_states` tell nothing of the ground."""


class PlannerSettings(RouterOptions, PoseSettings):
    """The node `planner`."""


class GaitControllerSettings(ControllerOptions, PoseSettings):
    """The node `gait_controller`."""

    enable_stamped_cmd_vel: bool = False
    """`cmd_vel` is a TwistStamped, as Nav2 sends from Kilted on."""
    own_gait: bool = False
    """The robot walks by itself: send it a Twist on `base_cmd_vel`, and no joint commands."""

    def fitted(self) -> Self:
        """With the tilt that its locomotion needs, unless one was given."""
        is_learned = self.locomotion_of(self.hexapod.robot) == "learned"
        if is_learned and "max_tilt" not in self.model_fields_set:
            return self.replace(max_tilt=LEARNED_MAX_TILT)
        return self


class BodySettings(MapSetting, PoseSettings, BusSettings):
    """The node `body`."""

    world: str = ""
    """The map that the simulator builds, where that is not the one that the robot is given."""
    servos: bool = False
    """Drive the servo bus in the robot's file, and not a simulator."""
    simulator: SimulatorName = "auto"
    """gazebo or mujoco; auto is Gazebo where it is installed."""
    start: Position = (0.0, 0.0, 0.0)
    """Where the robot truly starts; by default, at `initial_pose`."""
    sensors: SensorsName = "realistic"
    """Simulate a real robot's sensors and servos; with ideal ones, `odom` is the true pose."""
    sensor_seed: int = Field(0, ge=0)
    """The seed of the simulated sensors' errors."""
    headless: bool = False
    """Open no window, even where there is a screen."""
    speed: float = Field(1.0, ge=0)
    """Times real time while the robot follows a plan; 0 is as fast as it can go."""
    lidar: bool = True
    """Simulate the lidar; on a real robot, wait for its scans."""
    posts: int = Field(0, ge=0, le=100)
    """How many movable obstacles the topic `posts` can place."""
    render_thermal: bool = False
    """Have Gazebo render the thermal camera of `mission`."""
    publish_clock: bool = True
    """Keep simulated time on `clock`, in step with the gait controller."""

    @model_validator(mode="before")
    @classmethod
    def _start_where_it_is_told(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {"start": given["initial_pose"]} | given if "initial_pose" in given else given

    def load_true_world(self) -> World:
        """What the simulator builds."""
        return load_world(self.world) if self.world else self.load_world()

    @property
    def odom_start(self) -> tuple[float, ...]:
        """The robot's first pose in `odom`, which `initial_pose` places on the map.

        Without that, `odom` lies on the map's origin and the robot is told its true start.
        """
        if "initial_pose" in self.model_fields_set:
            return 0.0, 0.0, 0.0
        return (*self.start, 0.0)[:3]

    @property
    def has_window(self) -> bool:
        """Whether the simulator opens one."""
        screen = (
            sys.platform != "linux"
            or os.environ.get("DISPLAY")
            or os.environ.get("WAYLAND_DISPLAY")
        )
        return bool(screen) and not self.headless

    def scene(self, world: World) -> Scene:
        """What to simulate in `world`."""
        x, y, yaw = (*self.start, 0.0)[:3]
        scene = Scene(world, self.hexapod, (x, y, yaw), self.lidar, self.has_window, self.posts)
        scene = replace(scene, sensors=self.sensors, seed=self.sensor_seed)
        scene = replace(scene, with_depth=self.mapping or bool(self.world))
        return replace(scene, thermal=self.load_mission().camera) if self.render_thermal else scene


class ViewerSettings(MapSetting, PoseSettings):
    """The node `viewer`."""

    view_host: str = Field("127.0.0.1", min_length=1)
    """Where the page listens. Off loopback, it needs the secret in the printed address."""
    view_port: int = Field(8080, ge=0, le=65535)
    """The page's port, or the next that is free."""
    open_browser: bool = False
    """Open the page in a browser; a stack does so wherever it would open a window."""
    maps_folder: str = Field("firewalker-maps", min_length=1)
    """Where the page saves maps, each in a folder named by the time."""


class RecorderSettings(PoseSettings):
    """The node `recorder`."""

    record: str = ""
    """Record the run in this new MCAP file."""

    def recording_output(self) -> Output:
        """The file to write, which never replaces an earlier one."""
        if not self.record:
            raise BadInput("'record' must name a file, such as run.mcap.")
        return Output(Path(self.record).expanduser(), NEW_FILE)


class FindingsSetting(Options):
    """Where a mission's results go."""

    findings: str = ""
    """Save a mission's findings in this folder, and go on with a search left unfinished there."""


class FireSettings(MapSetting, FindingsSetting, PoseSettings):
    """What the two nodes of a fire mission share."""


class FireMissionSettings(FireSettings):
    """The node `fire_mission`, which times its walks by the gait."""

    search_area: str = ""
    """Corners as 'X,Y X,Y X,Y': the next mission searches them, in place of its file's area."""
    sensors: SensorsName = BodySettings.model_fields["sensors"]  # type: ignore[assignment]
    gait: GaitName = ControllerOptions.model_fields["gait"]  # type: ignore[assignment]
    footwork: FootworkName | Literal["auto"] = ControllerOptions.model_fields["footwork"]  # type: ignore[assignment]


class VirtualFireSettings(FireSettings):
    """The node `virtual_fire`."""

    world: str = BodySettings.model_fields["world"]  # type: ignore[assignment]
    draw_images: bool = True
    """Publish the thermal images; false leaves them to Gazebo's camera."""


NODES: dict[str, type[Options]] = {
    "map_publisher": MapPublisherSettings,
    "localiser": LocaliserSettings,
    "grid_state": GridStateSettings,
    "planner": PlannerSettings,
    "gait_controller": GaitControllerSettings,
    "body": BodySettings,
    "fire_mission": FireMissionSettings,
    "virtual_fire": VirtualFireSettings,
    "viewer": ViewerSettings,
    "recorder": RecorderSettings,
}

ROS_OWN = ("use_sim_time", "start_type_description_service", "qos_overrides")
"""The parameters that every ROS node has."""
NEEDS_A_LOCALISER = (
    "A mission needs a localiser, since odometry alone drifts by metres and would misplace the "
    "fire; give the robot a lidar and leave pose_source at auto, or use your own with tf."
)
FIXED_AT_START = {
    "robot",
    "global_frame",
    "pose_source",
    "initial_pose",
    "robot_base_frame",
    "mapping",
    "require_depth",
    "enable_stamped_cmd_vel",
    "own_gait",
    "locomotion",
    "gait_policy",
    "feel_edges",
}
"""Parameters that no running node lets change."""
