"""Takes needless turns out of a cheapest 4-connected path, for use inside kernels.

Of the many cheapest paths a search sees only some, and a legged robot pays for every turn.
"""

from numba import uintp
from numpy.typing import NDArray

from firewalker.grid.levels import MARGIN
from firewalker.kernels import inlined

_BLOCKED = 1 << 40


@inlined
def _levels_along(levels: NDArray, first: int, last: int, cols: int) -> int:
    """The sum over a row or a column of a flat costmap, from after `first` to `last`."""
    step = 1 if abs(last - first) < cols else cols
    step, total = step if last > first else -step, 0
    while first != last:
        first += step
        if not 0 <= levels[uintp(first)] < MARGIN:
            return _BLOCKED
        total += levels[uintp(first)]
    return total


@inlined
def _can_mirror(levels: NDArray, first: int, corner: int, last: int, cols: int) -> bool:
    """Whether going round the rectangle's opposite corner costs no more."""
    opposite = first + last - corner
    new = _levels_along(levels, first, opposite, cols) + _levels_along(levels, opposite, last, cols)
    if new == 0 or new >= _BLOCKED:
        return new == 0
    old = _levels_along(levels, first, corner, cols) + _levels_along(levels, corner, last, cols)
    return new <= old


@inlined
def straighten(levels: NDArray, cols: int, corners: NDArray, count: int) -> int:
    """Rewrite the first `count` corners, which index a flat costmap; returns how many remain.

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
            first, second, third = corners[kept - 3], corners[kept - 2], corners[kept - 1]
            if _can_mirror(levels, first, second, third, cols):
                kept -= 1 if kept == 3 else 2
                corners[kept - 1] = first + third - second
            elif _can_mirror(levels, second, third, corner, cols):
                kept -= 1
                corners[kept - 1] = second + corner - third
            else:
                break
        corners[kept] = corner
        kept += 1
    return kept
