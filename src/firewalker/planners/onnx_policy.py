"""The planner `onnx`: a policy that any library has trained on the Gymnasium environment."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firewalker.errors import BadInput, PlannerFailed
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import MOVE_NAMES, Cell
from firewalker.job import Job
from firewalker.optional import require_extra
from firewalker.planners.base import Planner

_INPUT_TYPES = {
    "tensor(float)": np.float32,
    "tensor(double)": np.float64,
    "tensor(float16)": np.float16,
    "tensor(uint8)": np.uint8,
    "tensor(int32)": np.int32,
    "tensor(int64)": np.int64,
}
_OBSERVATION_OF_RANK = {1: "position", 2: "matrix", 4: "image"}


def is_onnx(file: str | Path) -> bool:
    """Whether a policy file is an ONNX model, by its name."""
    return Path(file).suffix.lower() == ".onnx"


class OnnxPolicy(Planner):
    """Plays one episode of the environment on the costmap; the cells on the way are the path.

    The model's one input is a batch of one observation. Its first output is the action, or a score
    for each of the four. Loading an ONNX file runs none of its author's code.
    """

    name = "onnx"

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._file = Path(self.options.policy_file).expanduser()
        if not (is_onnx(self._file) and self._file.is_file()):
            raise BadInput(
                f"The planner {self.name} needs an .onnx file as its policy_file, and "
                f"'{self.options.policy_file}' is none; export your policy as one."
            )
        self._session = _open(self._file)
        inputs = self._session.get_inputs()
        if len(inputs) != 1 or inputs[0].type not in _INPUT_TYPES:
            raise BadInput(f"{self._file} must have one input, of numbers: the observation.")
        self._input = inputs[0]
        self._observation = self._kind_of_observation()

    def find_path(self, costmap: Costmap, start: Cell, goal: Cell, job: Job) -> list[Cell]:
        """The policy's walk, without its bumps and any loops."""
        from firewalker.learning.environment import GridWorldEnv

        environment = GridWorldEnv(costmap, start, goal, observation=self._observation)
        observation, _ = environment.reset()
        self._check_shape(np.shape(observation), costmap)
        cells = [start]
        # The policy has no memory, so it would repeat for ever what follows a known observation.
        # Visited marks only grow, so their count and the robot's cell identify an observation.
        known = set()
        while environment.cell != goal:
            job.check()
            identity = (environment.cell, np.count_nonzero(observation))
            if identity in known:
                raise PlannerFailed(
                    f"The policy in {self._file} goes in a circle and never reaches the goal; "
                    "train it for this map and goal, or plan with q_sweep."
                )
            known.add(identity)
            observation, *_ = environment.step(self._action(observation))
            if environment.cell in cells:
                del cells[cells.index(environment.cell) :]
            cells.append(environment.cell)
        return cells

    def _kind_of_observation(self) -> str:
        """The input's name, if it is that of an observation; or else the usual one of its rank."""
        from firewalker.learning.environment import OBSERVATIONS

        if self._input.name in OBSERVATIONS:
            return self._input.name
        if len(self._input.shape) not in _OBSERVATION_OF_RANK:
            raise BadInput(
                f"The input of {self._file} has the shape {self._input.shape}, which is no batch "
                f"of observations; export it with one of {', '.join(OBSERVATIONS)}."
            )
        return _OBSERVATION_OF_RANK[len(self._input.shape)]

    def _check_shape(self, observation_shape: tuple[int, ...], costmap: Costmap) -> None:
        ours = [1, *observation_shape]
        theirs = self._input.shape
        fits = len(ours) == len(theirs) and all(
            size == wanted or not isinstance(wanted, int)  # a name stands for any size
            for size, wanted in zip(ours, theirs, strict=True)
        )
        if not fits:
            rows, cols = costmap.shape
            raise BadInput(
                f"{self._file} takes the shape {theirs}, but the observation '{self._observation}' "
                f"of this {cols}×{rows} costmap has {ours}; train it on a map of that size."
            )

    def _action(self, observation: NDArray) -> int:
        batch = np.asarray([observation], _INPUT_TYPES[self._input.type])
        try:
            output = np.ravel(self._session.run(None, {self._input.name: batch})[0])
        except Exception as error:  # onnxruntime's errors have no base of their own
            raise PlannerFailed(f"{self._file} cannot run on this costmap: {error}") from error
        if output.size == len(MOVE_NAMES) and not np.isnan(output).any():
            return int(output.argmax())
        if output.size == 1 and output.dtype.kind in "iu" and 0 <= output[0] < len(MOVE_NAMES):
            return int(output[0])
        raise PlannerFailed(
            f"The first output of {self._file} is {output[:8]}; export it to give an action "
            "from 0 to 3, or a score for each."
        )


def _open(file: Path) -> Any:
    require_extra("An ONNX policy", "onnxruntime", extra="onnx")
    import onnxruntime

    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1  # more would take cores from the robot
    settings.log_severity_level = 4  # its errors are raised as well
    try:
        return onnxruntime.InferenceSession(file, settings, ["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors have no base of their own
        raise BadInput(
            f"{file} is no ONNX model that can run ({error}); export it again."
        ) from error
