"""What the planners that learn share: train or load a policy for a goal, then follow it."""

from abc import abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from firewalker.errors import BadInput, GoalBlocked, PlannerFailed
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import Cell
from firewalker.job import Job
from firewalker.learning.greedy import TIE, greedy_walk, settled_share
from firewalker.learning.learner import Learner
from firewalker.learning.policy_file import Header, Policy
from firewalker.learning.settings import Rewards, Settings
from firewalker.learning.world import GridWorld, Rules
from firewalker.planners.base import Planner
from firewalker.planners.check import check_path
from firewalker.planners.options import PlannerOptions
from firewalker.planners.q_sweep import QSweep


class LearnerOptions(Settings, PlannerOptions):
    """A planner's options and a learner's settings, in one flat list."""

    not_stored: ClassVar[set[str]] = {"planner", "policy_file", "from_scratch"}
    """The options that say which policy to use, and are no part of one."""


class TrainingLock:
    """Lets one thread at a time train, while the others can still be cancelled."""

    def __init__(self) -> None:
        self._lock = Lock()

    @contextmanager
    def held(self, job: Job) -> Iterator[None]:
        """Wait for the lock, unless `job` is cancelled first."""
        while not self._lock.acquire(timeout=0.05):
            job.check()
        try:
            yield
        finally:
            self._lock.release()


def check_goal(costmap: Costmap, goal: Cell) -> None:
    """Raise unless the robot fits at the goal, and some other cell connects to it."""
    if costmap.blocked[goal]:
        raise GoalBlocked("The robot does not fit at the goal; move it to free ground.")
    if np.count_nonzero(costmap.regions == costmap.regions[goal]) == 1:
        raise BadInput("No other cell connects to the goal; move it, or lower robot_radius.")


@dataclass(frozen=True, eq=False)
class Training:
    """One learner on one costmap, toward one goal."""

    planner: "LearningPlanner"
    costmap: Costmap
    start: Cell | None
    """Where episodes begin, if not at random."""
    world: GridWorld
    learner: Learner

    def serves(self, costmap: Costmap, start: Cell, goal: Cell) -> bool:
        """Whether more training for this request would only repeat this one."""
        same_ends = goal == self.world.goal and self.start in (None, start)
        return same_ends and np.array_equal(costmap.levels, self.costmap.levels)

    @cached_property
    def cost_rules(self) -> Rules:
        """The world's rules under the default rewards, by which the best path is the cheapest."""
        options = self.planner.options
        default = Rewards()
        paying = ("move_reward", "bump_reward", "goal_reward")
        if all(getattr(options, name) == getattr(default, name) for name in paying):
            return self.world.rules
        world = GridWorld.build(self.costmap.cost, self.world.goal, default, options.connectivity)
        return world.rules

    def walk(self, start: Cell) -> NDArray[np.intp]:
        """The cells that the policy takes from `start`; none if it never arrives."""
        state = int(self.world.states[start])
        return self.world.cells[greedy_walk(self.learner.q_from(state), self.cost_rules, state)]

    def is_optimal(self) -> bool:
        """Whether the walk arrives by a cheapest path, from every cell or from its one start.

        The rewards that it was trained with have no part in the judgement.
        """
        if self.start is not None:
            return self._is_optimal_from(self.start)
        if self.learner.sees_history:
            starts = self.world.cells[~self.world.rules.ends].tolist()
            return all(self._is_optimal_from((row, col)) for row, col in starts)
        rules = self.cost_rules
        return settled_share(self.learner.q, rules.successor, rules.reward, rules.ends) == 1

    def _is_optimal_from(self, start: Cell) -> bool:
        cells = self.walk(start)
        exact = QSweep(connectivity=self.planner.options.connectivity)
        best = exact.plan(self.costmap, start, self.world.goal)
        return len(cells) > 0 and check_path(self.costmap, cells).cost <= best.cost + TIE

    def policy(self, costmap_options: dict[str, Any] | None = None) -> Policy:
        """The present state, ready to save."""
        options = self.planner.options
        header = Header(
            planner=self.planner.name,
            settings=options.model_dump(exclude=options.not_stored),
            goal=self.world.goal,
            start=self.start,
            costmap_options=costmap_options,
            finished=self.learner.done() == 1,
        )
        return Policy(header, self.costmap.levels, self.learner.arrays())


class LearningPlanner(Planner):
    """Keeps its latest policy, so a new start toward the same goal needs no more training."""

    policy_per_map = True
    max_cells: ClassVar[int]
    """The most cells connected to the goal that it takes on."""
    options: LearnerOptions

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.kept: Training | None = None
        """The latest training, which may still be under way."""
        self._training = TrainingLock()
        self._saved = None
        if self.options.policy_file:
            file = Path(self.options.policy_file).expanduser()
            self._saved = self.read(file)
            self._saved.check_finished(file)

    @abstractmethod
    def make_learner(self, world: GridWorld, start: int | None) -> Learner:
        """An untrained learner."""

    def read(self, file: Path) -> Policy:
        """The policy in a file, if it is for this planner and its moves."""
        policy = Policy.load(file)
        policy.check_planner(file, self.name)
        theirs = policy.header.settings.get("connectivity")
        ours = self.options.connectivity
        if theirs != ours:
            raise BadInput(f"{file} was trained with connectivity {theirs}, not {ours}; use that.")
        return policy

    def begin(self, costmap: Costmap, start: Cell | None, goal: Cell) -> Training:
        """An untrained learner for a goal; `start` matters only without random starts."""
        check_goal(costmap, goal)
        size = np.count_nonzero(costmap.regions == costmap.regions[goal])
        if size > self.max_cells:
            raise BadInput(
                f"{self.name} learns on at most {self.max_cells:,} connected cells and this map "
                f"has {size:,}; raise cell_size, or plan with dqn or q_sweep."
            )
        if self.options.random_starts:
            start = None
        elif start is None or start == goal or not costmap.connects(start, goal):
            raise BadInput("Without random starts, give a start that has a way to the goal.")
        world = GridWorld.build(costmap.cost, goal, self.options, self.options.connectivity)
        learner = self.make_learner(world, None if start is None else int(world.states[start]))
        return Training(self, costmap, start, world, learner)

    def resume(self, policy: Policy, file: object, costmap: Costmap, goal: Cell) -> Training:
        """The training that a policy holds, if it belongs to this costmap and goal."""
        difference = policy.difference(costmap, goal)
        if difference:
            raise BadInput(f"{file} was trained for {difference}; match that, or train it again.")
        training = self.begin(costmap, policy.header.start, goal)
        policy.check_tensors(file, training.learner.arrays())
        training.learner.restore(policy.arrays)
        return training

    def keep(self, costmap: Costmap, start: Cell, goal: Cell) -> Training:
        """The training that answers this request: the latest one if it serves, or a new one."""
        if self.kept is None or not self.kept.serves(costmap, start, goal):
            self.kept = self._fresh(costmap, start, goal)
        return self.kept

    def find_path(self, costmap: Costmap, start: Cell, goal: Cell, job: Job) -> NDArray[np.intp]:
        """The walk of the policy for this goal, which is trained first if it has to be."""
        with self._training.held(job):
            training = self.keep(costmap, start, goal)
            if self._saved is None:
                training.learner.train(job)
            cells = training.walk(start)
        if not len(cells):
            raise PlannerFailed(
                f"The policy of {self.name} goes in a circle and never reaches the goal; "
                "train it for longer, or plan with q_sweep."
            )
        return cells

    def q_table(
        self, costmap: Costmap, goal: Cell, *, job: Job | None = None
    ) -> NDArray[np.float32]:
        """The values of the latest training as they stand, if it is for this goal."""
        training = self.kept
        if not training or training.world.goal != goal or training.costmap.shape != costmap.shape:
            return super().q_table(costmap, goal)
        q = training.learner.q
        table = np.full((*costmap.shape, q.shape[1]), np.nan, np.float32)
        table[*training.world.cells.T] = q
        table[goal] = 0.0
        return table

    def _fresh(self, costmap: Costmap, start: Cell, goal: Cell) -> Training:
        if self._saved is None:
            return self.begin(costmap, start, goal)
        # The file says what was trained; where torch runs is this machine's matter.
        device = self.options.model_dump(include={"device"})
        as_trained = type(self)(**self._saved.header.settings | device)
        return as_trained.resume(self._saved, self.options.policy_file, costmap, goal)
