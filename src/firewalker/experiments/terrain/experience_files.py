"""Experience on disk: rollouts in the simulator, and recordings of a robot at work."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from firewalker.errors import BadInput
from firewalker.experiments.terrain.rollouts import random_plot
from firewalker.experiments.terrain.transitions import TransitionRecorder
from firewalker.grid.geometry import GridMap
from firewalker.job import Job, Progress
from firewalker.learning.policy_file import NO_MAP, Header, Policy
from firewalker.learning.terrain.experience import MOVE, Rollout
from firewalker.learning.terrain.network import check_robot
from firewalker.learning.terrain.patches import has_terrain

EXPERIENCE = "terrain_q experience"
_GATHER = "gather it again with 'firewalker terrain --experience NEW_FILE'"


def save_rollouts(path: Path, rollouts: Sequence[Rollout], robot: Mapping[str, Any]) -> None:
    """Write the moves made on `random_plot` 0, 1, 2...; the plots are made again on loading."""
    moves = np.concatenate([rollout.moves for rollout in rollouts])
    arrays = {name: moves[name].copy() for name in MOVE.names or ()}
    arrays["counts"] = np.array([len(rollout.moves) for rollout in rollouts])
    arrays["marks"] = np.array([_fingerprint(rollout.grid) for rollout in rollouts])
    header = Header(planner=EXPERIENCE, settings={"robot": robot})
    Policy(header, NO_MAP, arrays).save(path)


def load_rollouts(path: Path, robot: Mapping[str, Any], job: Job | None = None) -> list[Rollout]:
    """Raises `BadInput` for a damaged file, another robot's, or one whose plots have changed."""
    try:
        saved = Policy.load(path)
    except BadInput as error:
        raise BadInput(f"{str(error).rpartition('; ')[0] or error}; {_GATHER}.") from None
    if saved.header.planner != EXPERIENCE or {*saved.arrays} != {
        *(MOVE.names or ()),
        "counts",
        "marks",
    }:
        raise BadInput(f"{path} holds no experience; {_GATHER}.")
    check_robot(saved.header.settings.get("robot", {}), robot, path)
    counts = saved.arrays["counts"]
    rollouts = []
    moves = np.empty(counts.sum(), MOVE)
    for name in MOVE.names or ():
        moves[name] = saved.arrays[name]
    for seed, part in enumerate(np.split(moves, counts.cumsum()[:-1])):
        rollouts.append(Rollout(random_plot(seed).grid, part))
        if not np.allclose(_fingerprint(rollouts[-1].grid), saved.arrays["marks"][seed], 0, 1e-3):
            raise BadInput(f"{path} comes from plots that this version does not make; {_GATHER}.")
        (job or Job()).report(Progress(seed / len(counts)))
    return rollouts


def _fingerprint(grid: GridMap) -> list[float]:
    """Tells one plot from another, whatever the processor's rounding."""
    return [float(layer[::37, ::37].mean()) for layer in grid.layers.values()]


def recorded_rollout(path: Path, robot: Mapping[str, Any], job: Job | None = None) -> Rollout:
    """The moves in an MCAP recording, on the last map in it."""
    from firewalker.recording.reader import Recording
    from firewalker.recording.trajectory import Trajectory

    recording = Recording(path, job)
    if recording.robot:
        try:
            recorded = dict(json.loads(recording.robot))
        except (TypeError, ValueError):
            raise BadInput(f"{path} has a damaged robot description; record again.") from None
        check_robot(recorded, robot, path)
    trajectory = Trajectory.of(recording)
    transitions = TransitionRecorder()
    floor = recording["map"].at(np.inf)
    if floor:
        found = {name: recording[name].at(np.inf) for name in ("elevation", "cover")}
        layers = {k: v for k, v in found.items() if v is not None and v.shape == floor.shape}
        grid = GridMap(floor.levels, floor.resolution, floor.origin, layers)
    if not floor or not has_terrain(grid):
        raise BadInput(
            f"{path} holds no map with terrain; record a walk on a map that has an 'elevation' or "
            "a 'cover' layer."
        )

    # Each reading of the timeline makes a new object, and the recorder knows a route by identity.
    plans = list(recording["plan"])
    stamps = [arrival for arrival, _ in plans]
    for arrival, status in recording["nav_status"]:
        index = trajectory.index(arrival)
        plan = int(np.searchsorted(stamps, arrival, "right"))
        route = plans[plan - 1][1] if plan else None
        transitions.note(trajectory.seconds[index], trajectory.places[index], route, status)
    moves = transitions.moves()
    on_map = grid.holds(grid.cells_under(np.column_stack([moves["x"], moves["y"]])))
    return Rollout(grid, moves[on_map & (moves["seconds"] > 0)])
