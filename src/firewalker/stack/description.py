"""Which nodes start, and with what: one description for `launch/` and for `firewalker sim`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, ClassVar, Final, NamedTuple, Self

from pydantic import Field, model_validator

from firewalker.bodies.simulator import choose_simulator
from firewalker.errors import BadInput
from firewalker.hexapod.robot import LocomotionName, Robot
from firewalker.navigation.patrol import MAX_LAPS
from firewalker.options import Position
from firewalker.resources import share
from firewalker.stack.parameter_file import read_parameters
from firewalker.stack.settings import (
    NEEDS_A_LOCALISER,
    NODES,
    BodySettings,
    FindingsSetting,
    GaitControllerSettings,
    GridStateSettings,
    MapPublisherSettings,
    PlannerSettings,
    RecorderSettings,
    ViewerSettings,
)

PLANNING_NODES = ("map_publisher", "grid_state", "planner")
START_UP_TIMEOUT = 300.0
"""Seconds; the first run compiles kernels, and a large world takes a while to build."""
DERIVED = ("yaml_filename", "publish_clock", "servos", "render_thermal", "draw_images")
"""Node parameters that follow from other options of the stack."""
MOTION: Final = "smooth"
"""For a mission and for mapping: straight legs keep the sensors on the way ahead."""
CLASSIC_ONLY = ("gait", "footwork", "levelling")
"""Giving any of these chooses the classic locomotion."""
_HARDWARE = ("servos", "port", "emulate", "own_gait")


def demo_defaults() -> dict[str, Any]:
    """The paper's job: a DQN is trained, and finds the way across a 10×10 map that is new to it."""
    paper = str(share() / "maps" / "paper.txt")
    return {
        "map": paper,
        "start": "0.5,9.5",
        "goal": "9.5,0.5",
        "planner": "dqn",
        "from_scratch": True,
        "picture": "firewalker-demo.png",
    }


class NodeSpec(NamedTuple):
    """One node to start."""

    name: str
    parameters: dict[str, Any]


class Stack(
    MapPublisherSettings,
    GridStateSettings,
    PlannerSettings,
    GaitControllerSettings,
    BodySettings,
    ViewerSettings,
    RecorderSettings,
    FindingsSetting,
):
    """Every node's parameters, each of which goes to the nodes that have it, and a few more."""

    unused: ClassVar[tuple[str, ...]] = (*DERIVED, "port", "emulate", "own_gait")
    """The fields that a user of this kind of stack is not offered."""
    is_simulated: ClassVar[bool] = True

    map: str = ""
    """A map_server YAML, a text grid, a MovingAI map or random:SIZE:DENSITY:SEED."""
    goal: Position | None = None
    """Walk there, report and end; without a goal, wait for goals."""
    waypoints: str = ""
    """Walk to each waypoint of this CSV file in turn, report and end."""
    laps: int = Field(1, ge=1, le=MAX_LAPS)
    """How many times to go round the waypoints."""
    picture: str = ""
    """Draw the planned and the walked path into this file."""
    view: bool = False
    """Serve a live 3D page, from which the robot can also be commanded."""
    virtual_fire: bool = True
    """With a mission, burn its fires virtually."""
    namespace: str = Field("", pattern=r"^(/?[A-Za-z_]\w*)(/[A-Za-z_]\w*)*$|^$")
    """The namespace of every node and topic."""
    use_sim_time: bool = True
    """Run in simulated time; otherwise the simulator keeps to the wall clock."""
    slam: bool = False
    """Leave `map` and map → odom to your SLAM; `map` then only builds the simulated world."""
    params_file: str = ""
    """A ROS parameter file, such as config/params.yaml; other options override it."""

    @classmethod
    def gather(cls, given: Mapping[str, Any], defaults: Mapping[str, Any] | None = None) -> Self:
        """`given` over the parameter file that it names, over `defaults`."""
        file = given.get("params_file")
        namespace = str(given.get("namespace", ""))
        from_file = read_parameters(Path(file).expanduser(), cls, namespace) if file else {}
        values = {**(defaults or {}), **from_file, **given}
        stack = cls.parse(values)
        if stack._needs_mapping():
            values = {"mapping": True} | values
            stack = cls.parse(values)
        stack._check_pose_options()
        if cls.is_simulated:
            for name in _HARDWARE:
                if getattr(stack, name):
                    raise BadInput(
                        f"'{name}' is for a real robot; leave it out, or use 'robot run'."
                    )
            if stack.mission:
                values = {"motion": MOTION} | values
                stack = cls.parse(values)
        if stack.mission and (cls.is_simulated or stack.emulate) and "initial_pose" not in values:
            stack = cls.parse({"start": stack.load_mission().base} | values)
        return stack.replace(yaml_filename=stack.map) if stack.map else stack

    @model_validator(mode="before")
    @classmethod
    def _walk_into_the_unknown(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {"allow_unknown": True, "motion": MOTION} | given if given.get("mapping") else given

    def _has_map(self) -> bool:
        mission = self.load_mission() if self.mission else None
        return bool(self.map or self.yaml_filename or (mission and (mission.map or mission.forest)))

    def _needs_mapping(self) -> bool:
        """A simulated robot with neither a map nor a world is on an empty floor, and knows it."""
        if self.slam or self._has_map():
            return False
        is_real = not (self.is_simulated or self.emulate)
        return bool(self.world) or (is_real and self.chosen_pose_source == "lidar")

    def _check_pose_options(self) -> None:
        if self.pose_source == "lidar" and not self.lidar:
            raise BadInput("pose_source 'lidar' needs the lidar; leave out one of the two options.")
        is_exact = self.is_simulated and self.sensors == "ideal"
        if self.mission and self.chosen_pose_source == "odom" and not is_exact:
            raise BadInput(NEEDS_A_LOCALISER)
        if self.mapping and (self.slam or self._has_map()):
            raise BadInput(
                "'mapping' builds a new map; leave out 'map' and 'slam', or use 'world'."
            )
        has_lidar = self.expected_sensors["require_scan"] or self.require_scan
        if self.mapping and not (has_lidar and self.chosen_pose_source == "lidar"):
            raise BadInput(
                "With no map the robot must build one, which needs its lidar and pose_source at "
                "auto; or else give it 'map', or use 'slam'."
            )

    @property
    def top_speed(self) -> float:
        """Nobody watches a headless run with a goal, so by default it goes as fast as it can."""
        watched = self.has_window or self.view
        has_job = self.goal or self.waypoints
        hurried = has_job and not watched and "speed" not in self.model_fields_set
        return 0.0 if hurried else self.speed

    @property
    def expected_sensors(self) -> dict[str, bool]:
        """Which sensors the robot waits for and walks by, unless it is told otherwise."""
        robot = self.hexapod.robot
        has_imu = self.is_simulated or robot.imu is not None
        uses_depth = self.mapping and robot.depth is not None and not self.own_gait
        return {
            "require_depth": uses_depth,
            "face_travel": uses_depth,
            "require_scan": self.lidar and robot.lidar is not None,
            "require_imu": has_imu and not self.own_gait,
        }

    @property
    def chosen_pose_source(self) -> str:
        """What `auto` comes to. With ideal sensors `odom` is the truth, and needs no localiser."""
        if self.pose_source != "auto":
            return self.pose_source
        if self.slam or self.mapping:
            return "tf" if self.slam else "lidar"
        given = self.model_dump(include=self.model_fields_set & {"require_scan"})
        has_scans = (self.expected_sensors | given)["require_scan"]
        is_ideal = self.is_simulated and self.sensors == "ideal"
        return "lidar" if has_scans and not is_ideal else "odom"

    def fitted(self) -> Self:
        """With the defaults that follow from the robot and its locomotion."""
        return GaitControllerSettings.fitted(GridStateSettings.fitted(self))

    def locomotion_of(self, robot: Robot) -> LocomotionName:
        """What `auto` comes to: the robot's file decides, unless another option does."""
        if self.locomotion != "auto":
            return self.locomotion
        if self.own_gait or self.model_fields_set.intersection(CLASSIC_ONLY):
            return "classic"
        return "learned" if self.is_simulated and self.gait_policy else robot.locomotion

    @property
    def optional_nodes(self) -> dict[str, bool]:
        """The nodes that start only when asked for, and whether they were."""
        fire = bool(self.mission)
        for_fire = {"fire_mission": fire, "virtual_fire": fire and self.virtual_fire}
        return {"viewer": self.view, "recorder": bool(self.record)} | for_fire

    def nodes(self, names: tuple[str, ...] = tuple(NODES)) -> list[NodeSpec]:
        """The nodes among `names` that this stack needs."""
        values = self.model_dump(mode="json", exclude_unset=True)
        values |= {"speed": self.top_speed, "publish_clock": self.use_sim_time}
        if "body" in names:
            values = self.expected_sensors | values
            values["pose_source"] = self.chosen_pose_source
            values["locomotion"] = self.locomotion_of(self.hexapod.robot)
        elif self.slam or self.mapping:
            values["pose_source"] = self.chosen_pose_source
        if self.slam:
            values.setdefault("allow_unknown", True)
        simulated = "body" in names and not self.servos and self.optional_nodes["virtual_fire"]
        in_gazebo = simulated and choose_simulator(self.simulator) == "gazebo"
        if in_gazebo and not self.load_mission().has_faint_heat:
            values |= {"render_thermal": True, "draw_images": False}
        values.setdefault("open_browser", self.has_window)
        specs = []
        for name in names:
            is_unused = name == "localiser" and values.get("pose_source") != "lidar"
            if is_unused or not self.optional_nodes.get(name, True):
                continue
            parameters = {k: v for k, v in values.items() if k in NODES[name].model_fields}
            # The other nodes stamp with the odometry's time, which spares them the fast clock.
            if name == "gait_controller":
                parameters["use_sim_time"] = self.use_sim_time
            if not (name == "map_publisher" and (self.slam or self.mapping)):
                specs.append(NodeSpec(name, parameters))
        return specs


class RobotStack(Stack):
    """The same nodes on a real robot, or on an emulation of its servos."""

    unused = (*DERIVED, "simulator", "posts", "goal", "waypoints", "laps", "picture")
    is_simulated = False

    use_sim_time: bool = False
    """Run in simulated time, which only emulated servos can, and by default do."""
    virtual_fire: bool = False
    """With a mission, rehearse it against a virtual fire, in place of a thermal camera."""
    remote_planner: bool = False
    """Start no planner; 'firewalker node planner' runs on another host."""

    @model_validator(mode="before")
    @classmethod
    def _keep_the_emulators_time(cls, given: dict[str, Any]) -> dict[str, Any]:
        return {"use_sim_time": given.get("emulate", False), "servos": True} | given

    @property
    def optional_nodes(self) -> dict[str, bool]:
        """Those too that may run on another host, or be the robot's own."""
        elsewhere = {"planner": not self.remote_planner, "body": not self.own_gait}
        return super().optional_nodes | elsewhere

    def nodes(self, names: tuple[str, ...] = tuple(NODES)) -> list[NodeSpec]:
        """The nodes among `names` that this stack needs; raises for servos that cannot be."""
        if self.use_sim_time and not self.emulate:
            raise BadInput("Real servos keep real time; leave 'use_sim_time' out.")
        if self.own_gait and (self.emulate or self.port):
            raise BadInput("With 'own_gait' no servos are driven; leave 'emulate' and 'port' out.")
        if not self.own_gait:
            self.wiring(ours=False)
        return super().nodes(names)


REMAPPINGS = (("/clock", "clock"),)
"""Each simulated robot has a clock of its own, in its namespace."""
