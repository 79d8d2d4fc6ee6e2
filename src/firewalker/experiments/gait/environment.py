"""The walking task as a Gymnasium environment. Importing this module registers it."""

from pathlib import Path
from typing import Any

import gymnasium
import numpy as np
from numpy.typing import NDArray

from firewalker.errors import BadInput
from firewalker.experiments.gait.task import WalkingTask
from firewalker.hexapod.learned.observer import FEATURES, MAX_FEATURE
from firewalker.hexapod.learned.tripod import ACTIONS, MAX_ACTION
from firewalker.hexapod.model import Hexapod

ENV_ID = "firewalker/Walking-v0"


class WalkingEnv(gymnasium.Env):
    """A hexapod in MuJoCo, which has to follow a changing velocity over random ground.

    Actions: for each of six legs, four numbers from −1 to 1. Three move the foot outward,
    counter-clockwise and up from where a plain tripod gait would put it. The fourth votes on
    how fast that gait's clock runs. They are a `GaitPolicy`'s actions over `MAX_ACTION`.

    Observations: for each leg, the features of `Observer`, which a real robot can measure.

    Rewards: 2.5 for each step of 20 ms, less the weighted `BODY_COSTS` and the legs' mean
    `LEG_COSTS`, and less 20 for a fall. The info holds each cost unweighted.

    Ending: terminated by a fall; truncated after 6 to 9 s, or at the edge of the course.
    """

    def __init__(self, robot: str | Path = "firewalker") -> None:
        """`robot` is a shipped robot's name, or any robot's file."""
        self._hexapod = Hexapod.load(robot)
        self._task: WalkingTask | None = None
        self.action_space = gymnasium.spaces.Box(-1.0, 1.0, (6, ACTIONS))
        self.observation_space = gymnasium.spaces.Box(-MAX_FEATURE, MAX_FEATURE, (6, FEATURES))

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray[np.float32], dict[str, Any]]:
        """Stand on a new course."""
        super().reset(seed=seed)
        self.close()
        self._task = WalkingTask(self._hexapod, 1, self.np_random)
        return self._task.observe()[0], {}

    def step(self, action: NDArray) -> tuple[NDArray[np.float32], float, bool, bool, dict]:
        """Run one control period."""
        task = self._task
        if task is None:
            raise gymnasium.error.ResetNeeded("Call reset before step.")
        actions = np.asarray(action, float)
        if actions.shape != (6, ACTIONS) or not np.isfinite(actions).all():
            raise BadInput(f"An action is 6 × {ACTIONS} finite numbers.")
        rewards, has_fallen, is_cut_short = task.step(MAX_ACTION * actions[None])
        info = {name: float(cost[0]) for name, cost in task.costs.items()}
        observation = task.observe()[0]
        return observation, float(rewards.mean()), bool(has_fallen[0]), bool(is_cut_short[0]), info

    def close(self) -> None:
        """End the physics' thread."""
        if self._task:
            self._task.close()
        self._task = None


gymnasium.register(ENV_ID, entry_point=f"{__name__}:WalkingEnv")
