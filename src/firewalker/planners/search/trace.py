"""Reads a path off the tiles' values, and takes needless turns out of it.

Of the many cheapest paths a search sees only some, and a legged robot pays for every turn. A corner
is an index into `bordered`, the flat costmap with its border, whose rows are `cols` long.
"""

from numba import uintp
from numpy.typing import NDArray

from firewalker.grid.levels import MARGIN, UNIT
from firewalker.kernels import inlined
from firewalker.planners.search.simd import WIDTH
from firewalker.planners.search.tiles import SOURCE, step_length, value_index

_BLOCKED = 1 << 40


@inlined
def trace(
    bordered: NDArray,
    values: NDArray,
    tiles_across: int,
    target: tuple[int, int],
    diagonals: bool | None,
    from_goal: bool,
    corners: NDArray,
    cells: NDArray,
) -> int:
    """Write the path into `cells`, from the start to the goal; returns its length."""
    row, col = target
    cols = tiles_across * WIDTH
    value = values[value_index(row, col, tiles_across)]
    corners[0] = row * cols + col
    count = 1
    up = 0
    right = 1
    while value != SOURCE:
        cell = row * cols + col
        is_diagonal = up * right != 0
        onward = values[value_index(row + up, col + right, tiles_across)]
        entered = cell + up * cols + right if diagonals is not None and from_goal else cell
        cost = step_length(is_diagonal, diagonals) * (UNIT + bordered[uintp(entered)])
        cuts = is_diagonal and not can_move_diagonally(bordered, cell, up * cols, right)
        if onward and onward == value + cost and not cuts:
            row += up
            col += right
            value = onward
            continue
        if corners[count - 1] != cell:
            corners[count] = cell
            count += 1
        if diagonals is None:
            up, right = right, -up
        else:
            up, right = _sign(up + right), _sign(right - up)
    corners[count] = row * cols + col
    count += 1
    if diagonals is None:
        count = _straighten(bordered, cols, corners, count)
    return _join(corners, count, cols, from_goal, cells)


@inlined
def can_move_diagonally(bordered: NDArray, cell: int, up: int, right: int) -> bool:
    """Whether a diagonal step, by two changes of index, ends on and passes by passable cells."""
    return (
        _passable(bordered, cell + up)
        & _passable(bordered, cell + right)
        & _passable(bordered, cell + up + right)
    )


@inlined
def _passable(bordered: NDArray, cell: int) -> bool:
    return uintp(bordered[uintp(cell)]) < uintp(MARGIN)


@inlined
def _sign(number: int) -> int:
    return (number > 0) - (number < 0)


@inlined
def _levels_along(bordered: NDArray, first: int, last: int, cols: int) -> int:
    """The sum over a row or a column, from after `first` to `last`."""
    step = 1 if abs(last - first) < cols else cols
    step = step if last > first else -step
    total = 0
    while first != last:
        first += step
        if not _passable(bordered, first):
            return _BLOCKED
        total += bordered[uintp(first)]
    return total


@inlined
def _can_mirror(bordered: NDArray, first: int, corner: int, last: int, cols: int) -> bool:
    """Whether going round the rectangle's opposite corner costs no more."""
    opposite = first + last - corner
    new = _levels_along(bordered, first, opposite, cols) + _levels_along(
        bordered, opposite, last, cols
    )
    if new == 0 or new >= _BLOCKED:
        return new == 0
    old = _levels_along(bordered, first, corner, cols) + _levels_along(bordered, corner, last, cols)
    return new <= old


@inlined
def _straighten(bordered: NDArray, cols: int, corners: NDArray, count: int) -> int:
    """Rewrite the first `count` corners of a 4-connected path; returns how many remain.

    Three legs in a row make a Z. Mirroring either of its corners joins the two parallel legs, and
    joins the middle one to the leg beyond.
    """
    kept = 0
    for index in range(count):
        corner = corners[index]
        if kept >= 2:
            was_across = abs(corners[kept - 1] - corners[kept - 2]) < cols
            kept -= was_across == (abs(corner - corners[kept - 1]) < cols)
        while kept >= 3:
            first = corners[kept - 3]
            second = corners[kept - 2]
            third = corners[kept - 1]
            if _can_mirror(bordered, first, second, third, cols):
                kept -= 1 if kept == 3 else 2
                corners[kept - 1] = first + third - second
            elif _can_mirror(bordered, second, third, corner, cols):
                kept -= 1
                corners[kept - 1] = second + corner - third
            else:
                break
        corners[kept] = corner
        kept += 1
    return kept


@inlined
def _join(corners: NDArray, count: int, cols: int, in_order: bool, cells: NDArray) -> int:
    """Write out each (row, col) along the corners, without the border; returns how many."""
    row = 0
    col = 0
    length = 0
    for index in range(count):
        corner = corners[index if in_order else count - 1 - index]
        to_row = corner // cols - WIDTH
        to_col = corner % cols - WIDTH
        if index == 0:
            row = to_row
            col = to_col
        up = _sign(to_row - row)
        right = _sign(to_col - col)
        while row != to_row or col != to_col:
            cells[uintp(length), 0] = row
            cells[uintp(length), 1] = col
            row += up
            col += right
            length += 1
    cells[length, 0] = row
    cells[length, 1] = col
    return length + 1
