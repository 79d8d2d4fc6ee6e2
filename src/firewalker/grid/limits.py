"""How large a map may be."""

from firewalker.errors import BadInput

MAX_CELLS = 12_000 * 12_000


def check_size(rows: int, cols: int, source: object) -> None:
    """Refuse a map from its stated size, before memory is spent on it."""
    if rows < 1 or cols < 1:
        raise BadInput(f"{source} has no cells; a map needs at least one row and one column.")
    if rows * cols > MAX_CELLS:
        raise BadInput(
            f"{source} has {cols:,} × {rows:,} cells, more than the limit of {MAX_CELLS:,}; "
            "crop it or save it at a coarser resolution."
        )
