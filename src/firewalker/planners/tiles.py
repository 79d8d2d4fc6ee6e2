"""The costmap cut into tiles of 8 × 8 cells, and the Bellman backups within and between tiles.

A cell's value is `SOURCE` less the cost of the best way found to it, in whole units of 1 / UNIT.
So 0 means not reached, and fresh memory needs no filling. A row of a tile is one register, which
backs up eight cells at once with no branch. Columns are backed up as the rows of the transpose.

Cells are counted from the corner of a border of blocked tiles, so no step needs a bounds check.
"""

from numba import uintp
from numba.cpython.unsafe.tuple import tuple_setitem
from numpy.typing import NDArray

from firewalker.grid.levels import MAX_GRADED, UNIT
from firewalker.kernels import inlined, kernel
from firewalker.planners.lanes import (
    WIDTH,
    Block,
    Lanes,
    any_lane,
    lane_numbers,
    load,
    maximum,
    repeat,
    store,
    transpose,
)

SOURCE = 0x7FFF_FF00

AREA = WIDTH * WIDTH
LAST_ROW = AREA - WIDTH
LEVELS_PER_TILE = 2 * AREA
"""The rows, then the columns. A blocked cell's level is negative."""
VALUES_PER_TILE = AREA + 2 * WIDTH
"""The rows, then copies of the left and the right column for the neighbours to read."""
LEFT_COLUMN, RIGHT_COLUMN = AREA, AREA + WIDTH


@kernel
def cut_into_tiles(bordered: NDArray, levels: NDArray, tiles_across: int) -> None:
    """Fill `levels` from a flat costmap that has a border and a whole number of tiles."""
    cols, block = tiles_across * WIDTH, repeat(lane_numbers())
    for tile_row in range(len(bordered) // (cols * WIDTH)):
        for tile_col in range(tiles_across):
            for row in range(WIDTH):
                cells = load(bordered, (tile_row * WIDTH + row) * cols + tile_col * WIDTH)
                block = tuple_setitem(block, row, cells | (cells > MAX_GRADED))
            first, columns = (
                (tile_row * tiles_across + tile_col) * LEVELS_PER_TILE,
                transpose(block),
            )
            for row in range(WIDTH):
                store(levels, first + row * WIDTH, block[row])
                store(levels, first + AREA + row * WIDTH, columns[row])


@inlined
def value_index(row: int, col: int, tiles_across: int) -> int:
    """Where a cell's value is kept."""
    tile = (row >> 3) * tiles_across + (col >> 3)
    return uintp(tile * VALUES_PER_TILE + (row & 7) * WIDTH + (col & 7))


@inlined
def entry_costs(levels: NDArray, index: int) -> Lanes:
    """The mask keeps a passable level, and turns a negative one into more than any value."""
    return (load(levels, index) & (SOURCE | 0x7F)) + UNIT


@inlined
def _back_up_rows(
    block: Block, levels: NDArray, first: int, below: Lanes, above: Lanes
) -> tuple[Block, bool]:
    """Carry values up the block from the row `below`, and down it from the row `above`."""
    old, raised = block, below & 0
    for row in range(WIDTH):
        below = maximum(old[row], below - entry_costs(levels, first + row * WIDTH))
        block = tuple_setitem(block, row, below)
    for row in range(WIDTH - 1, -1, -1):
        above = maximum(old[row], above - entry_costs(levels, first + row * WIDTH))
        block = tuple_setitem(block, row, maximum(block[row], above))
        raised = raised | (block[row] > old[row])
    return block, any_lane(raised)


@inlined
def settle(values: NDArray, levels: NDArray, tile: int, tiles_across: int) -> None:
    """Back up a tile from its neighbours' edges, by rows and columns in turn, until it is still."""
    own, block = tile * VALUES_PER_TILE, repeat(lane_numbers())
    for row in range(WIDTH):
        block = tuple_setitem(block, row, load(values, own + row * WIDTH))
    below = load(values, own - tiles_across * VALUES_PER_TILE + LAST_ROW)
    above = load(values, own + tiles_across * VALUES_PER_TILE)
    left = load(values, own - VALUES_PER_TILE + RIGHT_COLUMN)
    right = load(values, own + VALUES_PER_TILE + LEFT_COLUMN)

    first = tile * LEVELS_PER_TILE
    block, raised = _back_up_rows(block, levels, first, below, above)[0], True
    while raised:
        columns = _back_up_rows(transpose(block), levels, first + AREA, left, right)[0]
        store(values, own + LEFT_COLUMN, columns[0])
        store(values, own + RIGHT_COLUMN, columns[WIDTH - 1])
        block, raised = _back_up_rows(transpose(columns), levels, first, below, above)
    for row in range(WIDTH):
        store(values, own + row * WIDTH, block[row])
