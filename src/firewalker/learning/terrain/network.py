"""The network behind `terrain_q`: one 3×3 convolution that turns with the move, then two 1×1.

Running it needs only NumPy, so that a plan never waits for torch to load.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from firewalker.errors import BadInput
from firewalker.job import Job, Progress
from firewalker.learning.policy_file import NO_MAP, Header, Policy
from firewalker.learning.terrain.patches import INPUTS, TAPS, Terrain, taps_at
from firewalker.options import Options
from firewalker.resources import share

PLANNER = "terrain_q"
WIDTH = 32
SHAPES = {
    "weight_0": (INPUTS, WIDTH),
    "bias_0": (WIDTH,),
    "weight_1": (WIDTH, WIDTH),
    "bias_1": (WIDTH,),
    "weight_2": (WIDTH, 2),
    "bias_2": (2,),
    "fastest": (1,),
}
LOG_DELAY_RANGE = (-20.0, 7.0)
"""Keeps each cost finite on ground unlike any in training."""
_CELLS_PER_BATCH = 2048  # the activations then stay in the cache
_BEARS_ON_WALKING = ("chassis", "leg", "mounts", "servo", "stance", "tank")
_RETRAIN = "make a new one with 'firewalker terrain'"

Floats = NDArray[np.float32]


class TrainingOptions(Options):
    """How the network learns."""

    method: Literal["td", "supervised"] = "td"
    """`td` learns from the error in Q; `supervised` fits each move's time and slip directly."""
    updates: int = Field(4000, ge=1)
    """Steps of the optimiser."""
    batch_size: int = Field(512, ge=1)
    """Moves in each step."""
    learning_rate: float = Field(0.01, gt=0, le=1)
    """At first; it falls to 0 along a cosine."""
    weight_decay: float = Field(0.02, ge=0)
    """AdamW's."""
    seed: int = Field(0, ge=0)
    """The same seed and experience give the same network."""


def shipped_weights() -> Path:
    """The network trained for the default robot."""
    return share() / "config" / "terrain" / "firewalker.safetensors"


def _part(robot: Mapping[str, Any], key: str) -> Any:
    """Of the servos only their strength counts, since rollouts simulate ideal ones."""
    part = robot.get(key)
    if key == "servo" and isinstance(part, Mapping):
        return part.get("torque"), part.get("speed")
    return part


def check_robot(ours: Mapping[str, Any], theirs: Mapping[str, Any], source: object) -> None:
    """Refuse what was learned by the robot `ours` unless `theirs` is built alike."""
    differing = [key for key in _BEARS_ON_WALKING if _part(ours, key) != _part(theirs, key)]
    if differing:
        raise BadInput(
            f"{source} belongs to the robot {ours.get('name')}, and yours differs from it in "
            f"{', '.join(differing)}; train for yours with 'firewalker terrain --robot FILE'."
        )


@dataclass(frozen=True, eq=False)
class TerrainNetwork:
    """Gives a move's pace, in seconds for each metre with falls counted in, and its slip, in
    metres to the left for each metre."""

    weights: Mapping[str, Floats]
    robot: Mapping[str, Any]
    """The description of the robot that it learned from, as JSON values."""
    moves: int = 0
    """How many moves it has learned from."""

    def predict(self, patches: Floats, quarter_turns: int = 1) -> tuple[Floats, Floats]:
        """Pace and slip as [patch, turn], for the patches' direction and each quarter turn left."""
        weights = self.weights
        by_tap = weights["weight_0"].reshape(len(TAPS), -1)
        # Turning a move only changes which tap is which, so one patch serves four moves.
        turned = [by_tap[taps_at(TAPS / 1j**turn)] for turn in range(quarter_turns)]
        first = np.hstack([each.reshape(INPUTS, WIDTH) for each in turned])
        values = (patches.reshape(-1, INPUTS) @ first).reshape(-1, WIDTH)
        for layer in (1, 2):
            values += weights[f"bias_{layer - 1}"]
            values = np.maximum(values, 0, out=values) @ weights[f"weight_{layer}"]
        log_delay, slip = (values[:, i] + weights["bias_2"][i] for i in (0, 1))
        # A search is drawn to any cost that errs low, so no ground may beat the best pace seen.
        pace = weights["fastest"] + np.exp(log_delay.clip(*LOG_DELAY_RANGE))
        return pace.reshape(-1, quarter_turns), slip.reshape(-1, quarter_turns)

    @property
    def level_pace(self) -> float:
        """Seconds for each metre of firm, level floor."""
        return self.predict(np.zeros(INPUTS, np.float32))[0].item()

    def predict_map(
        self, terrain: Terrain, connectivity: int, job: Job | None = None, stride: int = 1
    ) -> tuple[Floats, Floats]:
        """Pace and slip as [row, col, move] at every `stride`th cell, with the moves of `STEPS`."""
        lattice = np.mgrid[: terrain.shape[0] : stride, : terrain.shape[1] : stride]
        cells = lattice.reshape(2, -1).T
        job = job or Job()
        tables = np.empty((2, len(cells), connectivity), np.float32)
        for first in range(0, len(cells), _CELLS_PER_BATCH):
            part = slice(first, first + _CELLS_PER_BATCH)
            for move in range(0, connectivity, 4):
                # `STEPS` run clockwise to "down", and on from "up and left" to "down and left".
                patches = terrain.patches(cells[part], -np.pi / 2 - move * np.pi / 16)
                for table, values in zip(tables, self.predict(patches, 4), strict=True):
                    table[part, move : move + 4] = values[:, ::-1]
            job.report(Progress(first / len(cells)))
        pace, slip = tables.reshape(2, *lattice.shape[1:], connectivity)
        return pace, slip

    def save(self, path: Path) -> None:
        """Write a policy file that is tied to no map or goal."""
        settings = {"robot": self.robot, "moves": self.moves, "connectivity": 4}
        header = Header(planner=PLANNER, settings=settings)
        Policy(header, NO_MAP, self.weights).save(path)

    @classmethod
    def load(cls, path: Path) -> Self:
        """Raises `BadInput` for a file that is damaged or holds anything else."""
        try:
            policy = Policy.load(path)
        except BadInput as error:
            raise BadInput(str(error).replace("firewalker train", "firewalker terrain")) from None
        header = policy.header
        weights = policy.arrays
        if header.planner != PLANNER:
            raise BadInput(f"{path} is a policy for {header.planner}, not {PLANNER}; {_RETRAIN}.")
        robot = header.settings.get("robot")
        moves = header.settings.get("moves")
        if not (
            {name: values.shape for name, values in weights.items()} == SHAPES
            and all(np.isfinite(values).all() for values in weights.values())
            and isinstance(robot, dict)
            and isinstance(moves, int)
        ):
            raise BadInput(
                f"{path} holds no terrain network that this version can run; {_RETRAIN}."
            )
        return cls(weights, robot, moves)
