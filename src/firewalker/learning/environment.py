"""The grid world as a Gymnasium environment. Importing this module registers it."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import gymnasium
import numpy as np

from firewalker.errors import BadInput, NoPath, UnknownName
from firewalker.grid.costmap import Costmap
from firewalker.grid.files import load_map
from firewalker.grid.geometry import MOVE_NAMES, Cell
from firewalker.learning.settings import PAPER_REWARDS, Rewards
from firewalker.learning.world import GridWorld, far_corners, paint, random_ends, step

ENV_ID = "firewalker/GridWorld-v0"
OBSERVATIONS = ("matrix", "matrix_unvisited", "position", "image")


class GridWorldEnv(gymnasium.Env):
    """A robot on a grid of obstacles, which has to reach a goal.

    Actions: 0 left, 1 up, 2 right, 3 down.

    Observations: "matrix" is the flattened state matrix (obstacle −1, visited −0.25, empty 0, goal
    0.5, robot 1), "matrix_unvisited" is the same without visited cells, and "position" is the
    number of the robot's cell, row × columns + column. "image" is uint8 [channel, row, col], with
    255 at the obstacles, at the robot and at the goal in one channel each; the first also shows
    graded ground, as twice its level.

    Rewards: the paper's, which are −0.05 for a move, −0.75 for a bump, −0.25 for entering a visited
    cell and 1 at the goal. `rewards` changes any field of `Rewards`. `reward_function(cell, action,
    next_cell, reward)` replaces what a step pays; the ending still goes by `rewards`.

    Ending: terminated at the goal; truncated when the return falls below −0.5 for each cell.

    `map` is a `Costmap`, or a map's name, whose bare grid is used. "random:SIZE:DENSITY", with no
    seed, draws a new map at each reset. `start` and `goal` are (row, col), by default the top left
    and the bottom right; with `random_starts` an episode begins at any cell, and with
    `random_goals` it has a new goal.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 8}  # noqa: RUF012

    def __init__(
        self,
        map: str | Path | Costmap = "random:10:0.25:0",
        start: Cell | None = None,
        goal: Cell | None = None,
        random_starts: bool = False,
        observation: str = "matrix",
        rewards: Mapping[str, float | None] | None = None,
        reward_function: Callable[[Cell, int, Cell, float], float] | None = None,
        render_mode: str | None = None,
        random_goals: bool = False,
    ) -> None:
        if observation not in OBSERVATIONS:
            raise UnknownName("observation", observation, OBSERVATIONS)
        self.render_mode = render_mode
        self._observation = observation
        self._rewards = Rewards.parse({**PAPER_REWARDS, **(rewards or {})}, "rewards")
        self._reward_function = reward_function
        self._random_starts = random_starts
        self._random_goals = random_goals
        draws = isinstance(map, str) and map.startswith("random:") and map.count(":") == 2
        if draws and (start or goal):
            raise BadInput("New maps run from corner to corner; leave out start and goal.")
        if random_goals and goal:
            raise BadInput("A goal would do nothing with random_goals; leave out one of the two.")
        self._family = map if draws else None
        self._costmap = _costmap_of(f"{map}:0" if draws else map)
        self._set_ends(start, goal)

        rows, cols = self._costmap.shape
        self.action_space = gymnasium.spaces.Discrete(len(MOVE_NAMES))
        if observation == "position":
            self.observation_space = gymnasium.spaces.Discrete(rows * cols)
        elif observation == "image":
            self.observation_space = gymnasium.spaces.Box(0, 255, (3, rows, cols), np.uint8)
        else:
            self.observation_space = gymnasium.spaces.Box(-1.0, 1.0, (rows * cols,), np.float32)

    def _set_ends(self, start: Cell | None, goal: Cell | None) -> None:
        costmap = self._costmap
        if start is None or goal is None:
            corners = far_corners(costmap)
            start = start or corners[0]
            goal = goal or corners[1]
        start = (start[0], start[1])
        goal = (goal[0], goal[1])
        for cell in (start, goal):
            if not costmap.holds(np.array(cell)) or costmap.blocked[cell]:
                raise BadInput(
                    f"({cell[0]}, {cell[1]}) is not a free cell of the map; choose another."
                )
        if start == goal or not costmap.connects(start, goal):
            raise NoPath("The start must differ from the goal and connect to it; move either.")
        self.world = GridWorld.build(costmap.cost, goal, self._rewards)
        self._start = start
        self._state = int(self.world.states[start])
        self._visits = np.zeros(len(self.world.cells), np.int64)
        self._return = 0.0
        self._image = np.zeros((3, *costmap.shape), np.uint8)
        self._image[0] = np.where(costmap.blocked, 255, 2 * costmap.levels.view(np.uint8))
        self._image[2, *goal] = 255

    def _draw_goal(self) -> None:
        """Any cell of the largest region; or with a fixed start, any other that connects to it."""
        if self._random_starts:
            self._set_ends(*random_ends(self._costmap, self.np_random))
            return
        others = np.delete(self.world.cells, self.world.states[self._start], axis=0)
        row, col = self.np_random.choice(others).tolist()
        self._set_ends(self._start, (row, col))

    @property
    def cell(self) -> Cell:
        """Where the robot is."""
        row, col = self.world.cells[self._state].tolist()
        return row, col

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        """Begin an episode, with whatever is random drawn anew."""
        super().reset(seed=seed)
        if self._family:
            self._costmap = _costmap_of(f"{self._family}:{self.np_random.integers(2**32)}")
            self._set_ends(None, None)
        if self._random_goals:
            self._draw_goal()
        self._state = int(self.world.states[self._start])
        self._return = 0.0
        if self._random_starts:
            self._state = int(self.np_random.choice(np.flatnonzero(~self.world.rules.ends)))
        self._visits[:] = 0
        return self._observe(), {"cell": self.cell}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        """Take one of the four moves."""
        action = int(action)
        if not 0 <= action < len(MOVE_NAMES):
            raise BadInput(f"The action {action} is no move; choose 0, 1, 2 or 3.")
        before = self.cell
        self._state, reward, arrived, lost = step(
            tuple(self.world.rules), self._visits, 1, self._state, action, self._return
        )
        self._return += reward
        if self._reward_function:
            reward = float(self._reward_function(before, action, self.cell, reward))
        return self._observe(), reward, arrived, lost, {"cell": self.cell, "is_success": arrived}

    def _observe(self) -> Any:
        if self._observation == "position":
            row, col = self.cell
            return np.int64(row * self.world.cost.shape[1] + col)
        if self._observation == "image":
            image = self._image.copy()
            image[1, *self.cell] = 255
            return image
        visited = self._visits == 1 if self._observation == "matrix" else None
        return self.world.matrix(self._state, visited).ravel()

    def render(self) -> Any:
        """The map in the paper's colours, as RGB."""
        if self.render_mode is None:
            return None
        matrix = self.world.matrix(self._state)[::-1]
        zoom = max(320 // max(matrix.shape), 1)
        return paint(matrix).repeat(zoom, 0).repeat(zoom, 1)


def _costmap_of(map: str | Path | Costmap) -> Costmap:
    if isinstance(map, Costmap):
        return map
    return Costmap.from_map(load_map(map), robot_radius=0, inflation_radius=0)


gymnasium.register(ENV_ID, entry_point=f"{__name__}:GridWorldEnv")
