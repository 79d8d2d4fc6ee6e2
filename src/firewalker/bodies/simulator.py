"""What the two simulators have in common."""

import math
from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Literal

import numpy as np
from numpy.typing import NDArray

from firewalker.bodies.base import Body
from firewalker.errors import BadInput
from firewalker.grid.geometry import GridMap, Pose
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.robot import Lidar
from firewalker.navigation.route import Route
from firewalker.sensors.depth import DepthSensor
from firewalker.transform import Transform, Vector
from firewalker.world.shapes import Cylinder
from firewalker.world.world import World

if TYPE_CHECKING:
    from firewalker.sensors.thermal import Camera, Image

SimulatorName = Literal["auto", "gazebo", "mujoco"]
SensorsName = Literal["realistic", "ideal"]

PHYSICS_STEPS = 3
"""In each control period."""
PHYSICS_PERIOD = CONTROL_PERIOD / PHYSICS_STEPS
POST_RADIUS = 0.15
POST_HEIGHT = 0.8
"""The size in metres of the movable obstacles, which are on no map."""


@dataclass(frozen=True)
class Scene:
    """What to simulate."""

    world: World
    hexapod: Hexapod
    start: Pose
    with_lidar: bool = True
    window: bool = False
    posts: int = 0
    """How many movable obstacles there can be."""
    thermal: "Camera | None" = None
    """A thermal camera, for a simulator that can render one."""
    sensors: SensorsName = "ideal"
    """Realistic ones come with solid legs, and with a lidar that `cast_rays` serves."""
    seed: int = 0
    """Of the sensors' errors."""
    with_depth: bool = False

    @property
    def is_realistic(self) -> bool:
        """Whether the robot has a real one's imperfections."""
        return self.sensors == "realistic"

    @property
    def lidar(self) -> Lidar | None:
        """The one to simulate, if any."""
        return self.hexapod.robot.lidar if self.with_lidar else None

    @property
    def depth(self) -> DepthSensor | None:
        """The one to simulate, if any."""
        return self.hexapod.robot.depth if self.with_depth else None

    def spawn_pose(self) -> Transform:
        """Standing on the ground at the start, with no foot below it or inside debris."""
        x, y, yaw = self.start
        feet = complex(x, y) + self.hexapod.home * np.exp(1j * yaw)
        heights = self.world.height(feet.real, feet.imag)
        plane = np.column_stack([self.hexapod.home.real, self.hexapod.home.imag, np.ones(6)])
        fit = np.linalg.lstsq(plane, heights, rcond=None)[0]
        forward, left, height = fit.tolist()
        height += float((heights - plane @ fit).max()) + self._debris_height(complex(x, y))
        ground = (x, y, height + 0.001)
        lying = Transform.from_rpy(ground, math.atan(left), -math.atan(forward), yaw)
        return lying @ Transform((0.0, 0.0, self.hexapod.robot.stance.height))

    def _debris_height(self, place: complex) -> float:
        """Metres by which the highest debris under a robot at `place` rises above the ground."""
        highest = 0.0
        for shape in self.world.obstacles:
            if shape.kind == "debris" and isinstance(shape, Cylinder):
                x, y, z = np.linspace(shape.start, shape.end, 20).T
                is_under = abs(x + 1j * y - place) < self.hexapod.body_radius + shape.radius
                if is_under.any():
                    tops = z + shape.radius - self.world.height(x, y)
                    highest = max(highest, float(tops[is_under].max()))
        return highest

    def post_centres(self, posts: Sequence[complex]) -> list[Vector]:
        """Where all the posts are; those not in use wait high above the world."""
        if len(posts) > self.posts:
            raise BadInput(
                f"The simulator has {self.posts} posts, not {len(posts)}; raise 'posts'."
            )
        used = [
            (post.real, post.imag, float(self.world.height(post.real, post.imag)) + 0.3)
            for post in posts
        ]
        return used + [(float(index), 0.0, 5000.0) for index in range(len(used), self.posts)]


class Simulator(Body):
    """A body whose readings are the truth. Only its feet move it."""

    def __init__(self, scene: Scene) -> None:
        self.scene = scene
        self.touched_at = -math.inf
        """When the robot last touched an obstacle, by the physics engine's contacts."""
        self.interrupted: Callable[[], bool] = lambda: False
        """Whether to leave a step that the window has paused."""
        self.thermal: tuple[float, Image] | None = None
        """The thermal camera's latest image, with its time."""

    @abstractmethod
    def cast_rays(self, lidar: Transform, directions: NDArray[np.float64]) -> NDArray[np.float64]:
        """Metres from `lidar` along each of (n, 3) `directions` in the world; +inf for a miss."""

    @abstractmethod
    def take_depth(self) -> tuple[float, NDArray[np.float64]] | None:
        """The time of a new frame of the depth sensor, and the true metres along each ray."""

    @abstractmethod
    def show_fire(self, picture: GridMap) -> None:
        """Draw a fire whose cells are `Ground` values."""

    def show_route(self, route: Route | None) -> None:
        """Draw the plan and its goal, if this simulator's window can."""

    @abstractmethod
    def place_posts(self, posts: Sequence[complex]) -> None:
        """Stand movable obstacles at these points, and remove the others."""


def choose_simulator(name: SimulatorName) -> Literal["gazebo", "mujoco"]:
    """`auto` is Gazebo where it is installed. Raises `BadInput` for one that is not."""
    installed = {"gazebo": gazebo_release() is not None, "mujoco": find_spec("mujoco") is not None}
    chosen: Literal["gazebo", "mujoco"] = "gazebo" if installed["gazebo"] else "mujoco"
    chosen = chosen if name == "auto" else name
    if not installed[chosen]:
        remedy = "use ./run, which brings it" if chosen == "gazebo" else "pip install mujoco"
        raise BadInput(f"The simulator {chosen} is not installed for this Python; {remedy}.")
    return chosen


def gazebo_release() -> tuple[str, str, str] | None:
    """The names of Gazebo's sim, transport and msgs modules: Jetty's, Ionic's or Harmonic's."""
    if find_spec("gz"):
        for sim, transport, msgs in (("", "", ""), ("9", "14", "11"), ("8", "13", "10")):
            names = f"gz.sim{sim}", f"gz.transport{transport}", f"gz.msgs{msgs}"
            if all(map(find_spec, names)):
                return names
    return None


def make_simulator(name: SimulatorName, scene: Scene) -> Simulator:
    """Import and start a simulator."""
    chosen = choose_simulator(name)
    class_name = {"gazebo": "Gazebo", "mujoco": "MuJoCo"}[chosen]
    return getattr(import_module(f"firewalker.bodies.{chosen}.simulator"), class_name)(scene)
