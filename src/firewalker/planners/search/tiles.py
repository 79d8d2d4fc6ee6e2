"""The costmap cut into tiles of 8 × 8 cells, and the Bellman backups within and between tiles.

A cell's value is `SOURCE` less the cost of the best way found to it, as a whole number. So 0
means not reached, and fresh memory needs no filling. A row of a tile is one register, which
backs up eight cells at once with no branch. Columns are backed up as the rows of the transpose.

Cells are counted from the corner of a border of blocked tiles, so no step needs a bounds check.
`diagonals` is True or None, because numba then compiles each case without the other.
"""

from numba import uintp
from numpy.typing import NDArray

from firewalker.grid.levels import MAX_GRADED, UNIT
from firewalker.kernels import inlined, kernel, with_item
from firewalker.planners.search.simd import (
    WIDTH,
    Block,
    Lanes,
    any_lane,
    best_neighbour,
    lane_numbers,
    load,
    maximum,
    repeat,
    store,
    transpose,
)

SOURCE = 0x7FFF_FF00
STRAIGHT = 2378
DIAGONAL = 3363
"""Step lengths where there are diagonals: their ratio is √2 to five parts in 100 million."""

AREA = WIDTH * WIDTH
LAST_ROW = AREA - WIDTH
LEVELS_PER_TILE = 2 * AREA
"""The rows, then the columns. A blocked cell's level is −1."""
VALUES_PER_TILE = AREA + 2 * WIDTH
"""The rows, then copies of the left and the right column, which the neighbours raise."""
LEFT_COLUMN = AREA
RIGHT_COLUMN = AREA + WIDTH


@kernel
def cut_into_tiles(bordered: NDArray, levels: NDArray, tiles_across: int) -> None:
    """Fill `levels` from a flat costmap that has a border and a whole number of tiles."""
    cols = tiles_across * WIDTH
    block = repeat(lane_numbers())
    for tile_row in range(len(bordered) // (cols * WIDTH)):
        for tile_col in range(tiles_across):
            for row in range(WIDTH):
                cells = load(bordered, (tile_row * WIDTH + row) * cols + tile_col * WIDTH)
                block = with_item(block, row, maximum(cells, -1) | (cells > MAX_GRADED))
            first = (tile_row * tiles_across + tile_col) * LEVELS_PER_TILE
            columns = transpose(block)
            for row in range(WIDTH):
                store(levels, first + row * WIDTH, block[row])
                store(levels, first + AREA + row * WIDTH, columns[row])


@inlined
def value_index(row: int, col: int, tiles_across: int) -> int:
    """Where a cell's value is kept."""
    tile = (row >> 3) * tiles_across + (col >> 3)
    return uintp(tile * VALUES_PER_TILE + (row & 7) * WIDTH + (col & 7))


@inlined
def step_length(is_diagonal: bool, diagonals: bool | None) -> int:
    """A step lowers a value by this times (UNIT + the level of the cell that the robot enters)."""
    if diagonals is None:
        return 2 if is_diagonal else 1
    return DIAGONAL if is_diagonal else STRAIGHT


@inlined
def carry(
    values: Lanes, here: Lanes, there: Lanes, diagonals: bool | None, from_goal: bool
) -> Lanes:
    """What the values of a row of levels `here` offer to the next row, of levels `there`."""
    if diagonals is None:
        # A path and its reverse then differ in cost by their ends alone, so `from_goal` is moot.
        # The mask keeps a passable level, and turns −1 into more than any value.
        return values - ((there & (SOURCE | 0x7F)) + UNIT)
    # Spreading from the goal, the robot's steps run against ours, so it enters the cell we leave.
    leave = (here + UNIT) & -int(from_goal)
    enter = (there + UNIT) & int(from_goal) - 1
    # Masking before and after the sideways shift asks for both cells beside a diagonal step.
    diagonal = best_neighbour((values - leave * DIAGONAL) & (there > -1)) & (here > -1)
    return maximum(values - (leave + enter) * STRAIGHT, diagonal - enter * DIAGONAL) & (there > -1)


@inlined
def _back_up(
    block: Block, edges: Block, levels: NDArray, first: int, diagonals: bool | None, from_goal: bool
) -> tuple[Block, bool]:
    """Carry values through a block both ways, from its two `edges`; also, whether any rose."""
    old = block
    raised = block[0] & 0
    block = with_item(block, 0, maximum(block[0], edges[0]))
    block = with_item(block, WIDTH - 1, maximum(block[WIDTH - 1], edges[1]))
    merged = block
    rising = block[0]
    falling = block[WIDTH - 1]
    for row in range(1, WIDTH):
        here = load(levels, first + (row - 1) * WIDTH)
        there = load(levels, first + row * WIDTH)
        rising = maximum(merged[row], carry(rising, here, there, diagonals, from_goal))
        block = with_item(block, row, rising)
    for row in range(WIDTH - 2, -1, -1):
        here = load(levels, first + (row + 1) * WIDTH)
        there = load(levels, first + row * WIDTH)
        falling = maximum(merged[row], carry(falling, here, there, diagonals, from_goal))
        block = with_item(block, row, maximum(block[row], falling))
    for row in range(WIDTH):
        raised = raised | (block[row] > old[row])
    return block, any_lane(raised)


@inlined
def settle(
    values: NDArray, levels: NDArray, tile: int, diagonals: bool | None, from_goal: bool
) -> None:
    """Back up a tile by its rows and its columns in turn, until no value rises."""
    own = tile * VALUES_PER_TILE
    block = repeat(lane_numbers())
    for row in range(WIDTH):
        block = with_item(block, row, load(values, own + row * WIDTH))
    turn = 0
    while True:
        by_columns = turn & 1
        low, high = (LEFT_COLUMN, RIGHT_COLUMN) if by_columns else (0, LAST_ROW)
        edges = load(values, own + low), load(values, own + high)
        first = tile * LEVELS_PER_TILE + by_columns * AREA
        block, raised = _back_up(block, edges, levels, first, diagonals, from_goal)
        store(values, own + low, block[0])
        store(values, own + high, block[WIDTH - 1])
        if not by_columns:
            for row in range(1, WIDTH - 1):
                store(values, own + row * WIDTH, block[row])
        if turn and not raised:
            return
        block = transpose(block)
        turn += 1
