"""Policy files: safetensors, with a JSON header. Reading one runs no code and needs no torch."""

import json
import re
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy
from numpy.typing import NDArray

from firewalker.errors import BadInput
from firewalker.file_types import identify
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import Cell
from firewalker.grid.levels import OBSTACLE
from firewalker.learning.migration import from_version_1
from firewalker.options import Options
from firewalker.outputs import Kind, Output, opening_of

FORMAT_VERSION = 2
NO_MAP = np.empty((0, 0), np.int8)
"""The levels of a policy that serves every map."""
_KEY = "firewalker_policy"
_RETRAIN = "make a new one with 'firewalker train'"
_OTHER_CONTENTS = {"terrain_q": "a terrain network", "terrain_q experience": "a file of experience"}
"""What else is kept in this format, by the `planner` in its header."""


class Header(Options):
    """What a policy was trained for, and how."""

    planner: str
    settings: dict[str, Any]
    """Every option of the planner."""
    goal: tuple[int, int] | None = None
    """None for a policy that serves every goal."""
    start: tuple[int, int] | None = None
    """Where episodes began, if not at random."""
    costmap_options: dict[str, Any] | None = None
    finished: bool = True
    """False if training was interrupted."""


@dataclass(frozen=True, eq=False)
class Policy:
    """A learner's whole state, with the costmap that it belongs to, if any."""

    header: Header
    levels: NDArray[np.int8]
    arrays: Mapping[str, NDArray]
    written_by: str = ""
    """The planner that its file names, which a migration may have changed in the header."""

    def check_planner(self, file: object, planner: str) -> None:
        """Raise `BadInput` unless the policy, which came from `file`, is for this planner."""
        theirs = self.header.planner
        if theirs != planner:
            raise BadInput(f"{file} is a policy for {theirs}, not {planner}; choose {theirs}.")

    def check_finished(self, file: object) -> None:
        """Raise `BadInput` if its training was interrupted."""
        if not self.header.finished:
            raise BadInput(
                f"The training of {file} was interrupted; "
                "finish it with 'firewalker train --resume'."
            )

    def check_tensors(self, file: object, expected: Mapping[str, NDArray]) -> None:
        """Raise `BadInput` unless it has an array of the name and shape of each `expected` one."""
        for name, array in expected.items():
            if name not in self.arrays or self.arrays[name].shape != array.shape:
                raise BadInput(
                    f"{file} is damaged: its tensors do not fit its settings; train again."
                )

    def difference(self, costmap: Costmap, goal: Cell) -> str | None:
        """What keeps this policy from belonging to a costmap and a goal, if anything."""
        ours = self.levels
        theirs = costmap.levels
        if ours.shape != theirs.shape:
            sizes = ("{1}×{0}".format(*levels.shape) for levels in (ours, theirs))
            return "another map or cell_size ({} cells, not {})".format(*sizes)
        moved = np.count_nonzero((ours == OBSTACLE) != (theirs == OBSTACLE))
        if moved:
            return f"another map (the obstacles differ in {moved} of its cells)"
        if not np.array_equal(ours, theirs):
            used = (self.header.costmap_options or {}).items()
            named = ", ".join(f"{name} {value}" for name, value in used)
            return f"other costmap settings or unknown ground ({named or 'the costs differ'})"
        if self.header.goal and self.header.goal != tuple(goal):
            places = (costmap.to_world(*cell) for cell in (self.header.goal, goal))
            return "another goal ({}, not {})".format(*(f"{x:g},{y:g}" for x, y in places))
        return None

    def encode(self) -> bytes:
        """The content of its file."""
        tensors = {"levels": self.levels, **self.arrays}
        about = {"format_version": FORMAT_VERSION, "crc32": _checksum(tensors)}
        metadata = {_KEY: json.dumps(about | self.header.model_dump())}
        return safetensors.numpy.save(tensors, metadata)

    def save(self, path: Path) -> None:
        """Write the file, whole or not at all."""
        policy_output(path, self.header.planner).write(self.encode())

    @classmethod
    def load(cls, path: Path) -> "Policy":
        """Read a file; raises `BadInput` for one that is damaged, foreign or too new."""
        if not path.is_file():
            raise BadInput(f"There is no policy file {path}; {_RETRAIN}.")
        try:
            with safetensors.safe_open(path, "numpy") as file:
                version, about = _about(path, file.metadata() or {})
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except safetensors.SafetensorError as error:
            raise BadInput(f"{path} {_why_unreadable(path)}; {_RETRAIN}.") from error
        except OSError as error:
            raise BadInput(f"Cannot read {path}: {error}.") from error
        if about.pop("crc32", None) != _checksum(tensors) or "levels" not in tensors:
            raise BadInput(f"{path} is damaged, as its checksum is wrong; {_RETRAIN}.")
        levels = tensors.pop("levels")
        header = Header.parse(about, path)
        if version == FORMAT_VERSION:
            return cls(header, levels, tensors, header.planner)
        try:
            about, arrays = from_version_1(header.model_dump(), tensors)
        except (KeyError, TypeError, ValueError):
            raise BadInput(f"{path} is damaged, as its settings do not fit; {_RETRAIN}.") from None
        return cls(Header.parse(about, path), levels, arrays, header.planner)


def policy_output(path: Path, planner: str = "") -> Output:
    """A file that may replace only its like: a learner's policy, terrain weights or experience."""
    contents = _OTHER_CONTENTS.get(planner, "a policy")

    def recognises(file: Path) -> bool:
        # The header is searched as text, so that a file that was cut off can be replaced too.
        found = re.search(rb'%b.*?\\"planner\\": \\"([^\\]*)' % _KEY.encode(), opening_of(file))
        return found is not None and contents == _OTHER_CONTENTS.get(found[1].decode(), "a policy")

    return Output(path, Kind(contents, recognises))


def _about(path: Path, metadata: Mapping[str, str]) -> tuple[int, dict[str, Any]]:
    try:
        about = dict(json.loads(metadata[_KEY]))
        version = int(about.pop("format_version"))
    except (KeyError, TypeError, ValueError):
        raise BadInput(f"{path} holds tensors, but no firewalker policy; {_RETRAIN}.") from None
    if version > FORMAT_VERSION:
        raise BadInput(
            f"{path} has format version {version}, newer than the {FORMAT_VERSION} that this "
            "firewalker reads; upgrade firewalker."
        )
    return version, about


def _why_unreadable(path: Path) -> str:
    with path.open("rb") as file:
        opening = file.read(9)  # the length of the header, then its first brace
    if opening[8:] in (b"{", b""):
        return "is cut off or damaged"
    found = identify(path)
    return f"is {f'{found.words}, ' if found else ''}not a safetensors policy file"


def _checksum(tensors: Mapping[str, NDArray]) -> int:
    checksum = 0
    for name in sorted(tensors):
        checksum = zlib.crc32(tensors[name].tobytes(), checksum)
    return checksum
