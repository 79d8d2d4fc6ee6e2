"""One run of one planner on one map, and what is measured of it."""

import hashlib
import inspect
import json
import time
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from firewalker import learning
from firewalker.errors import BadInput, FirewalkerError
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import Cell
from firewalker.learning.curve import LearningCurve
from firewalker.options import read_yaml
from firewalker.planners.check import check_path
from firewalker.planners.dqn import shipped_weights
from firewalker.planners.learned import LearningPlanner, Training
from firewalker.planners.registry import make_planner, planner_class
from firewalker.resources import find, shipped

CONVERGENCE_RULE = (
    "A learner has converged at the first check from which its greedy path is a cheapest one at "
    "every later check."
)
SAME_COST = 1e-9


@dataclass(frozen=True)
class Method:
    """A planner with its options."""

    label: str
    planner: str
    options: dict[str, Any] = field(default_factory=dict)

    @classmethod
    def named(cls, name: str, **overrides: Any) -> "Method":
        """From a planner's name, the name of shipped settings, or a YAML file of settings."""
        label = name
        planner = name
        options = {}
        source = None
        if name in shipped("learner") or Path(name).suffix in (".yaml", ".yml"):
            source = find("learner", name)
            label = source.stem
            options = read_yaml(source)
            if "planner" not in options:
                raise BadInput(f"{source}: 'planner' is missing; add a line such as planner: dqn.")
            planner = str(options.pop("planner"))
        selected = planner_class(planner).select(options)
        if selected is not planner_class(planner):
            planner = selected.name
        accepted = selected.options_class
        options |= {key: value for key, value in overrides.items() if key in accepted.model_fields}
        accepted.parse(options, source)
        return cls(label, planner, options)


@dataclass(frozen=True, eq=False)
class Problem:
    """A map with a start and a goal that connect."""

    name: str
    costmap: Costmap
    start: Cell
    goal: Cell


@dataclass(frozen=True)
class TrialResult:
    """What a trial gave. Only the planners that learn fill the fields from `episodes` on."""

    seconds: float
    best_cost: float
    cost: float | None = None
    """None where the planner failed."""
    error: str = ""
    cells: list[list[int]] = field(default_factory=list)
    episodes: int | None = None
    steps: int | None = None
    episodes_to_converge: int | None = None
    steps_to_converge: int | None = None
    curve: list[list[float]] = field(default_factory=list)
    """The mean (return, steps) of the episodes in each bin of `BIN_EDGES`."""
    path_q: list[list[float]] = field(default_factory=list)
    """The Q-values at each cell of the path but the last."""

    @property
    def excess_cost(self) -> float | None:
        """As a share of the cheapest path's cost."""
        if self.cost is None:
            return None
        return self.cost / self.best_cost - 1 if self.cost > self.best_cost + SAME_COST else 0.0


@dataclass(frozen=True, eq=False)
class Trial:
    """All that a worker needs; it reads no map and writes no file."""

    method: Method
    problem: Problem
    seed: int
    """Added to the seed in the method's options."""

    def key(self) -> str:
        """Changes with anything that would change the outcome, the planner's source included."""
        method = self.method
        problem = self.problem
        costmap = problem.costmap
        facts = (method.planner, method.options, self.seed, problem.start, problem.goal)
        place = (costmap.shape, costmap.resolution)
        digest = hashlib.sha256(json.dumps((facts, place), sort_keys=True, default=str).encode())
        for array in (costmap.levels, *costmap.layers.values()):
            digest.update(np.ascontiguousarray(array).tobytes())
        digest.update(_source_digest(method.planner))
        with suppress(OSError):  # the planner reports a file that it cannot read
            digest.update(Path(method.options.get("policy_file") or "").read_bytes())
        return digest.hexdigest()[:24]

    def run(self) -> TrialResult:
        """Train if the planner learns, then plan; a planner's failure is part of the result."""
        method = self.method
        problem = self.problem
        request = (problem.costmap, problem.start, problem.goal)
        options = method.options | {"seed": int(method.options.get("seed", 0)) + self.seed}
        _warm_up(method.planner)
        planner = make_planner(method.planner, **options)
        best = make_planner(connectivity=planner.options.connectivity).plan(*request).cost
        found: dict[str, Any] = {}
        seconds = None
        began = time.perf_counter()
        try:
            if isinstance(planner, LearningPlanner) and not planner.options.policy_file:
                found, seconds = _watch(planner.keep(*request), problem.start, best)
                if seconds < 1:  # watching would outweigh the work, so time it again unwatched
                    planner = make_planner(method.planner, **options)
                    seconds = None
                began = time.perf_counter()
            path = planner.plan(*request)
            found |= {"cost": path.cost, "cells": path.cells.tolist()}
        except FirewalkerError as error:
            found["error"] = str(error)
        return TrialResult(seconds or time.perf_counter() - began, best, **found)


@cache
def _source_digest(planner: str) -> bytes:
    folders = {Path(inspect.getfile(code)).parent for code in (planner_class(planner), learning)}
    files = sorted(file for folder in folders for file in folder.rglob("*.py"))
    files += [Path(__file__), shipped_weights()]
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


@cache
def _warm_up(planner: str) -> None:
    """Load the planner's libraries and kernels, so that no run is timed with them."""
    with suppress(FirewalkerError):
        make_planner(planner).plan(Costmap(np.zeros((2, 2), np.int8)), (0, 0), (1, 1))


def _watch(training: Training, start: Cell, best: float) -> tuple[dict[str, Any], float]:
    """Train to the end, judging the greedy path each time the steps have grown by 1%."""
    learner = training.learner
    curve = LearningCurve()
    converged: tuple[int | None, int | None] = (None, None)
    seconds = 0.0
    done = False
    cells = training.walk(start)
    while not done:
        began = time.perf_counter()
        log = learner.advance(max(learner.steps // 100, 16))
        done = learner.done() == 1
        seconds += time.perf_counter() - began
        curve.add(log, learner.episodes)
        cells = training.walk(start)
        if not len(cells) or check_path(training.costmap, cells).cost > best + SAME_COST:
            converged = (None, None)
        elif converged[0] is None:
            converged = (learner.episodes, learner.steps)
    states = training.world.states
    return {
        "episodes": learner.episodes,
        "steps": learner.steps,
        "episodes_to_converge": converged[0],
        "steps_to_converge": converged[1],
        "curve": curve.means.round(6).tolist(),
        "path_q": learner.q_from(int(states[start]))[states[tuple(cells[:-1].T)]].tolist(),
    }, seconds
