"""What the planners that learn share: train or load a policy for a goal, then follow it."""

from abc import abstractmethod
from dataclasses import dataclass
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
from firewalker.learning.world import GridWorld
from firewalker.planners.base import Planner
from firewalker.planners.check import check_path
from firewalker.planners.options import PlannerOptions
from firewalker.planners.q_sweep import QSweep


class LearnerOptions(Settings, PlannerOptions):
    """A planner's options and a learner's settings, in one flat list."""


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

    def walk(self, start: Cell) -> NDArray[np.intp]:
        """The cells that the policy takes from `start`; none if it never arrives."""
        state = int(self.world.states[start])
        return self.world.cells[greedy_walk(self.learner.q_from(state), self.world.rules, state)]

    def is_optimal(self) -> bool:
        """Whether the policy takes a cheapest path from every cell, or from its one start."""
        connectivity = self.planner.options.connectivity
        goal = self.world.goal
        if self.start is None:
            true = GridWorld.build(self.costmap.cost, goal, Rewards(), connectivity).rules
            return settled_share(self.learner.q_from(None), *true[:3]) == 1
        cells = self.walk(self.start)
        best = QSweep(connectivity=connectivity).plan(self.costmap, self.start, goal)
        return len(cells) > 0 and check_path(self.costmap, cells).cost <= best.cost + TIE

    def policy(self, costmap_options: dict[str, Any] | None = None) -> Policy:
        """The present state, ready to save."""
        options = self.planner.options
        header = Header(
            planner=self.planner.name,
            settings=options.model_dump(exclude={"planner", "policy_file"}),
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
        self._in_use = Lock()
        self._saved = None
        if file := self.options.policy_file:
            self._saved = self.read(Path(file))
            if not self._saved.header.finished:
                raise BadInput(
                    f"The training of {file} was interrupted; "
                    "finish it with 'firewalker train --resume'."
                )

    @abstractmethod
    def make_learner(self, world: GridWorld, start: int | None) -> Learner:
        """An untrained learner."""

    def read(self, file: Path) -> Policy:
        """The policy in a file, if it is for this planner and its moves."""
        policy = Policy.load(file)
        if (planner := policy.header.planner) != self.name:
            raise BadInput(f"{file} is a policy for {planner}, not {self.name}; choose {planner}.")
        theirs = policy.header.settings.get("connectivity")
        ours = self.options.connectivity
        if theirs != ours:
            raise BadInput(f"{file} was trained with connectivity {theirs}, not {ours}; use that.")
        return policy

    def begin(self, costmap: Costmap, start: Cell | None, goal: Cell) -> Training:
        """An untrained learner for a goal; `start` matters only without random starts."""
        if costmap.blocked[goal]:
            raise GoalBlocked("The robot does not fit at the goal; move it to free ground.")
        size = np.count_nonzero(costmap.regions == costmap.regions[goal])
        if size > self.max_cells:
            raise BadInput(
                f"{self.name} learns on at most {self.max_cells:,} connected cells and this map "
                f"has {size:,}; raise cell_size, or plan with q_sweep."
            )
        if size == 1:
            raise BadInput("No other cell connects to the goal; move it, or lower robot_radius.")
        if self.options.random_starts:
            start = None
        elif start is None or start == goal or not costmap.connects(start, goal):
            raise BadInput("Without random starts, give a start that has a way to the goal.")
        world = GridWorld.build(costmap.cost, goal, self.options, self.options.connectivity)
        learner = self.make_learner(world, None if start is None else int(world.states[start]))
        return Training(self, costmap, start, world, learner)

    def resume(self, policy: Policy, file: object, costmap: Costmap, goal: Cell) -> Training:
        """The training that a policy holds, if it belongs to this costmap and goal."""
        if difference := policy.difference(costmap, goal):
            raise BadInput(f"{file} was trained for {difference}; match that, or train it again.")
        training = self.begin(costmap, policy.header.start, goal)
        shapes = {name: array.shape for name, array in training.learner.arrays().items()}
        if shapes != {name: array.shape for name, array in policy.arrays.items()}:
            raise BadInput(f"{file} is damaged: its tensors do not fit its settings; train again.")
        training.learner.restore(policy.arrays)
        return training

    def keep(self, costmap: Costmap, start: Cell, goal: Cell) -> Training:
        """The training that answers this request: the latest one if it serves, or a new one."""
        if self.kept is None or not self.kept.serves(costmap, start, goal):
            self.kept = self._fresh(costmap, start, goal)
        return self.kept

    def find_path(self, costmap: Costmap, start: Cell, goal: Cell, job: Job) -> NDArray[np.intp]:
        while not self._in_use.acquire(timeout=0.05):  # another thread's request is under way
            job.check()
        try:
            training = self.keep(costmap, start, goal)
            if self._saved is None:
                training.learner.train(job)
            cells = training.walk(start)
        finally:
            self._in_use.release()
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
