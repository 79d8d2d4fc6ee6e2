"""The way out for a robot that stands closer to an obstacle than its radius."""

from collections import deque
from collections.abc import Iterator
from functools import cache, partial

from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import MOVE_STEPS, Cell
from firewalker.grid.levels import MARGIN

LONGEST_WAY_OUT_M = 2.0


def longest_way_out(costmap: Costmap) -> int:
    """In steps; coarse cells still get a few."""
    return max(4, round(LONGEST_WAY_OUT_M / costmap.resolution))


def cell_clearance(costmap: Costmap, cell: Cell) -> float:
    """The `room` in metres at a cell's centre, rounded so that equal distances compare equal."""
    within = longest_way_out(costmap) * costmap.resolution
    return round(costmap.room(*costmap.to_world(*cell), within), 6)


def ways_out(costmap: Costmap, start: Cell) -> Iterator[list[Cell]]:
    """Walks from `start` to a passable cell that never lose clearance, the shortest first."""
    clearance = cache(partial(cell_clearance, costmap))
    rows, cols = costmap.shape
    ways = deque([[start]])
    seen = {start}
    while ways and len(ways[0]) <= longest_way_out(costmap):
        way = ways.popleft()
        here = way[-1]
        neighbours = [
            (row, col)
            for row, col in (MOVE_STEPS + here).tolist()
            if 0 <= row < rows and 0 <= col < cols and 0 <= costmap.levels[row, col] <= MARGIN
        ]
        for cell in sorted(neighbours, key=clearance, reverse=True):
            if cell in seen:
                continue
            if costmap.levels[cell] < MARGIN:
                seen.add(cell)
                yield [*way, cell]
            elif clearance(cell) >= clearance(here):
                seen.add(cell)
                ways.append([*way, cell])
