"""The planner `dqn`."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from firewalker.errors import BadInput, PlannerFailed
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import Cell
from firewalker.job import Job
from firewalker.learning.policy_file import NO_MAP, Header, Policy
from firewalker.learning.settings import DQNSettings
from firewalker.learning.world import STEPS
from firewalker.planners.base import Planner
from firewalker.planners.learned import LearnerOptions, TrainingLock
from firewalker.planners.onnx_policy import OnnxPolicy, is_onnx
from firewalker.planners.options import PlannerOptions
from firewalker.planners.paper_dqn import PaperDQN, PaperDQNOptions
from firewalker.planners.registry import planner_class
from firewalker.planners.sweep import Sweep
from firewalker.resources import share

if TYPE_CHECKING:  # torch takes a second to load, and `select` may choose a table
    from firewalker.learning.random_maps import RecurrentLearner
    from firewalker.learning.recurrent_network import RecurrentNetwork, ValueMap

MAX_CELLS = 3_000 * 3_000
"""With diagonal moves, a map this large takes over half a gigabyte."""
QUICK_EPISODES = 35_000
"""For `from_scratch`, where a robot waits: enough for small maps, in about two seconds."""
TIE = 1e-5
"""Q-values closer than this differ by the network's rounding alone."""
_SAME_COST = 1e-6


class DQNOptions(DQNSettings, PlannerOptions):
    """The options of `dqn`."""


TRAINING_SETTINGS = DQNSettings.model_fields.keys() - {"planner", "seed", "device"}
DENSE_SETTINGS = PaperDQNOptions.model_fields.keys() - DQNOptions.model_fields.keys()


def shipped_weights() -> Path:
    """The network that `firewalker train --planner dqn` makes with its defaults."""
    return share() / "config" / "dqn" / "weights.safetensors"


class DQN(Planner):
    """One convolutional, recurrent Q-network for every map and goal; the path is its greedy walk.

    It loads `policy_file` or the shipped weights. With `from_scratch` or any setting of its
    training, it trains a new network at its first plan instead.
    """

    name = "dqn"
    options_class = DQNOptions
    options: DQNOptions

    @classmethod
    def select(cls, options: Mapping[str, Any]) -> type[Planner]:
        """The planner that a policy file is for; or `paper_dqn`, given one of its own settings."""
        file = options.get("policy_file")
        if not file:
            return PaperDQN if DENSE_SETTINGS & options.keys() else cls
        if is_onnx(file):
            return OnnxPolicy
        policy = Policy.load(Path(file).expanduser())
        if policy.written_by in (cls.name, PaperDQN.name):
            return planner_class(policy.header.planner)
        return cls

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.learner: RecurrentLearner | None = None
        """What trains the network, unless it came from a file."""
        self._training = TrainingLock()
        self._latest: tuple[Costmap, Cell, ValueMap] | None = None
        settings = sorted(TRAINING_SETTINGS & options.keys())
        file = self.options.policy_file
        if settings and file:
            raise BadInput(f"'{settings[0]}' would do nothing, as {file} is trained; leave it out.")
        if settings or (self.options.from_scratch and not file):
            from firewalker.learning import random_maps

            if "episodes" not in settings:
                self.options = self.options.replace(episodes=QUICK_EPISODES)
            self.learner = random_maps.RecurrentLearner(self.options)
            self.network = self.learner.network
        else:
            self.network = self._load(Path(file or shipped_weights()).expanduser())

    def find_path(self, costmap: Costmap, start: Cell, goal: Cell, job: Job) -> list[Cell]:
        """The network's greedy walk, which goes straight on where moves tie."""
        if self.learner is not None:
            with self._training.held(job):
                self.learner.train(job)
        latest = self._latest
        if latest is None or latest[0] is not costmap or latest[1] != goal:
            latest = self._latest = costmap, goal, self._value_map(costmap, goal, job)
        return _greedy_walk(latest[2], start, goal)

    def q_table(
        self, costmap: Costmap, goal: Cell, *, job: Job | None = None
    ) -> NDArray[np.float64]:
        """The network's Q[row, col, move], as it stands."""
        q = self._value_map(costmap, goal, job or Job()).q_table()
        q[np.isinf(q) | costmap.blocked[..., None]] = np.nan
        q[goal[0], goal[1]] = 0.0
        return q

    def is_optimal(self, costmap: Costmap, goal: Cell) -> bool:
        """Whether, from every cell with a path, each move that the walk may take is on a cheapest
        one. An exact search is the judge.
        """
        sweep = Sweep(costmap, self.options.connectivity)
        cost_to_go = sweep.cost_to_go(goal)
        has_path = np.isfinite(cost_to_go) & (cost_to_go > 0)
        is_best = sweep.action_costs(cost_to_go) <= cost_to_go[..., None] + _SAME_COST
        q = self.q_table(costmap, goal)[has_path]
        is_avoided = q < q.max(axis=1, keepdims=True) - TIE
        return bool((is_best[has_path] | is_avoided).all())

    def policy(self, costmap_options: dict[str, Any] | None = None) -> Policy:
        """The present state of its training, ready to save."""
        assert self.learner is not None, "its network came from a file"
        header = Header(
            planner=self.name,
            settings=self.options.model_dump(exclude=LearnerOptions.not_stored),
            costmap_options=costmap_options,
            finished=self.learner.done() == 1,
        )
        return Policy(header, NO_MAP, self.learner.arrays())

    def _load(self, file: Path) -> "RecurrentNetwork":
        from firewalker.learning import checkpoint, dqn, recurrent_network

        policy = Policy.load(file)
        policy.check_planner(file, self.name)
        policy.check_finished(file)
        network = recurrent_network.RecurrentNetwork()
        policy.check_tensors(file, checkpoint.weights_of(network))
        checkpoint.load_weights(network, policy.arrays)
        return network.to(dqn.usable_device(self.options.device))

    def _value_map(self, costmap: Costmap, goal: Cell, job: Job) -> "ValueMap":
        if costmap.levels.size > MAX_CELLS:
            raise BadInput(
                f"The map has {costmap.levels.size:,} cells, and {self.name} takes {MAX_CELLS:,} "
                "at most; set a larger cell_size."
            )
        return self.network.value_map(costmap.cost, goal, self.options.connectivity, job)


def _greedy_walk(value_map: "ValueMap", start: Cell, goal: Cell) -> list[Cell]:
    """V rises with each step, by far more than `TIE`, so the walk never goes in a circle."""
    steps = STEPS.tolist()
    cells = [start]
    move = 0
    while cells[-1] != goal:
        row, col = cells[-1]
        q = value_map.q_at(row, col)
        best = max(q)
        if best == -np.inf:
            raise PlannerFailed(
                "The network of dqn sees no way to the goal; train it for longer, "
                "or plan with q_sweep."
            )
        if q[move] < best - TIE:
            move = q.index(best)
        cells.append((row + steps[move][0], col + steps[move][1]))
    return cells
