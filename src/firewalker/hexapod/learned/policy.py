"""The learned gait's network, and its file: safetensors with a JSON header. It needs no torch."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from firewalker.errors import BadInput
from firewalker.hexapod.kinematics import Floats
from firewalker.hexapod.learned.observer import FEATURES
from firewalker.hexapod.learned.tripod import ACTIONS
from firewalker.hexapod.robot import Robot
from firewalker.options import Options
from firewalker.outputs import Kind, Output, opening_of
from firewalker.resources import share

FORMAT_VERSION = 1
"""Raise it with any change to the features, the actions or the tripod under them."""
LAYER_SIZES = (FEATURES, 96, 64, ACTIONS)
_KEY = "firewalker_gait"
_RETRAIN = "make one with 'firewalker gait train'"
_LAYERS = [f"actor.{2 * index}" for index in range(len(LAYER_SIZES) - 1)]
"""As torch names them, with a ReLU between each two."""


class CurvePoint(Options):
    """The means over a stretch of training."""

    steps: int
    """Control periods of experience so far."""
    reward: float
    """In one period."""
    falls_per_minute: float


class GaitHeader(Options):
    """What a gait was trained for, and how far."""

    robot_name: str
    robot: dict[str, Any]
    """As `walking_traits` gives it."""
    seed: int
    steps: int = 0
    """Control periods of experience."""
    finished: bool = False
    curve: tuple[CurvePoint, ...] = ()


def walking_traits(robot: Robot) -> dict[str, Any]:
    """All that a gait depends on. Calibrating the servos or moving the lidar changes none of it."""
    parts = {"chassis", "leg", "mounts", "servo", "stance", "tank"}
    senses = {"imu": robot.imu is not None, "bus": {"measures_joints": robot.measures_joints}}
    return robot.model_dump(mode="json", include=parts) | senses


@dataclass(frozen=True, eq=False)
class GaitPolicy:
    """One network for all six legs. Until it is finished, `arrays` hold the learner's state too."""

    header: GaitHeader
    arrays: Mapping[str, NDArray]

    def act(self, features: NDArray[np.float32]) -> Floats:
        """The actions for features, whose last axis they replace."""
        values = features
        for layer in _LAYERS:
            values = values @ self.arrays[f"{layer}.weight"].T + self.arrays[f"{layer}.bias"]
            if layer != _LAYERS[-1]:
                values = np.maximum(values, 0)
        return values.astype(float)

    def encode(self) -> bytes:
        """The content of its file."""
        arrays = dict(self.arrays)
        if self.header.finished:
            arrays = {name: arrays[name] for name in _shapes()}
        about = {"format_version": FORMAT_VERSION, "crc32": _checksum(arrays)}
        return safetensors.numpy.save(arrays, {_KEY: json.dumps(about | self.header.model_dump())})

    @classmethod
    def load(cls, path: Path, robot: Robot) -> Self:
        """Raises `BadInput` for a file that is damaged, of another version or another robot's."""
        if not path.is_file():
            raise BadInput(f"There is no learned gait {path} for {robot.name}; {_RETRAIN}.")
        try:
            with safetensors.safe_open(path, "numpy") as file:
                about = dict(json.loads((file.metadata() or {})[_KEY]))
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (safetensors.SafetensorError, KeyError, TypeError, ValueError):
            raise BadInput(f"{path} is no learned gait, or is cut off; {_RETRAIN}.") from None
        version = about.pop("format_version", None)
        if version != FORMAT_VERSION:
            raise BadInput(
                f"{path} has format version {version}, and this firewalker reads "
                f"{FORMAT_VERSION}; {_RETRAIN}."
            )
        is_whole = all(
            name in arrays and arrays[name].shape == shape and np.isfinite(arrays[name]).all()
            for name, shape in _shapes().items()
        )
        if about.pop("crc32", None) != _checksum(arrays) or not is_whole:
            raise BadInput(f"{path} is damaged; {_RETRAIN}.")
        header = GaitHeader.parse(about, path)
        traits = walking_traits(robot)
        differing = [f"'{key}'" for key, value in traits.items() if header.robot.get(key) != value]
        if differing:
            raise BadInput(
                f"{path} was trained for another robot ({header.robot_name}), which differs in "
                f"{', '.join(differing)}; {_RETRAIN}."
            )
        return cls(header, arrays)


def gait_output(path: Path) -> Output:
    """A file that may replace only another learned gait."""
    return Output(path, Kind("a learned gait", lambda file: _KEY.encode() in opening_of(file)))


def shipped_gait(robot: Robot) -> Path | None:
    """The shipped gait for a robot that is built like this one, whatever its name."""
    for path in sorted((share() / "config" / "gaits").glob("*.safetensors")):
        with safetensors.safe_open(path, "numpy") as file:
            if json.loads(file.metadata()[_KEY])["robot"] == walking_traits(robot):
                return path
    return None


def _shapes() -> dict[str, tuple[int, ...]]:
    shapes: dict[str, tuple[int, ...]] = {}
    for layer, (inputs, outputs) in zip(_LAYERS, pairwise(LAYER_SIZES), strict=True):
        shapes[f"{layer}.weight"] = (outputs, inputs)
        shapes[f"{layer}.bias"] = (outputs,)
    return shapes


def _checksum(arrays: Mapping[str, NDArray]) -> int:
    return zlib.crc32(b"".join(arrays[name].tobytes() for name in sorted(arrays)))
