"""The MovingAI benchmark formats: .map grids, with 1 m cells, and .scen queries."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from firewalker.errors import BadInput
from firewalker.grid.geometry import FREE, OCCUPIED, Cell, GridMap
from firewalker.grid.limits import check_size

_PASSABLE = ".GS"  # ground and swamp
_BLOCKED = "@OTW"  # out of bounds, trees and water


@dataclass(frozen=True)
class Scenario:
    """One query, with the length in cells of its shortest 8-connected path."""

    map_file: Path
    start: Cell
    goal: Cell
    length: float


def read_movingai(path: Path) -> GridMap:
    """The grid in a .map file."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        stripped = enumerate(map(str.strip, file), 1)
        lines = ((number, text) for number, text in stripped if text)
        header = {}
        for _, text in lines:
            key, *values = text.lower().split()
            if key not in ("type", "height", "width"):
                break
            header[key] = "".join(values)
        try:
            height = int(header["height"])
            width = int(header["width"])
        except (KeyError, ValueError):
            raise BadInput(
                f"{path} must begin with the lines 'height N', 'width N' and 'map'."
            ) from None
        check_size(height, width, path)

        rows = []
        for number, text in lines:
            if len(text) != width or text.strip(_PASSABLE + _BLOCKED):
                raise BadInput(
                    f"{path}, line {number} must hold {width} cells, as 'width' says, "
                    f"each one of {_PASSABLE + _BLOCKED}."
                )
            rows.append(text)
    if len(rows) != height:
        raise BadInput(f"{path} has {len(rows)} rows but 'height' says {height}; correct either.")

    occupancy_of = np.full(128, OCCUPIED, np.int8)
    occupancy_of[list(_PASSABLE.encode())] = FREE
    letters = np.frombuffer("".join(reversed(rows)).encode(), np.uint8)
    return GridMap(occupancy_of[letters].reshape(height, width))


def load_scenarios(path: str | Path) -> list[Scenario]:
    """The queries in a .scen file. Their maps are taken to lie beside it."""
    path = Path(path)
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
    scenarios = []
    for number, line in enumerate(text.splitlines(), 1):
        if not line.strip() or line.lower().startswith("version"):
            continue
        try:
            _, rest = line.split(maxsplit=1)
            name, *numbers, length = rest.replace("\\", "/").rsplit(maxsplit=7)
            _, height, start_x, start_y, goal_x, goal_y = map(int, numbers)
            start = (height - 1 - start_y, start_x)
            goal = (height - 1 - goal_y, goal_x)
            scenarios.append(Scenario(path.parent / Path(name).name, start, goal, float(length)))
        except ValueError:
            raise BadInput(
                f"{path}, line {number} must hold a bucket, a map, its width and height, "
                "the start's x and y, the goal's x and y, and a length."
            ) from None
    return scenarios
