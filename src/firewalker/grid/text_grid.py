"""Grids as people type them or spreadsheets export them, top row first, with 1 m cells."""

from pathlib import Path

import numpy as np

from firewalker.errors import BadInput
from firewalker.grid.geometry import FREE, OCCUPIED, GridMap
from firewalker.grid.limits import check_size

_BLANKS = " \t\n,;\"'[]\u00a0"
_DROP_BLANKS = str.maketrans("", "", _BLANKS)
_AS_DIGITS = str.maketrans(".#", "01")
_AS_COMMAS = str.maketrans(";\t", ",,", ' "')
_AS_SPACES = str.maketrans(_BLANKS, " " * len(_BLANKS))


def read_text_grid(path: Path) -> GridMap:
    """Cells are 0 and 1, or . and #, with or without separators."""
    rows: list[str] = []
    file_size = path.stat().st_size
    indents = set()
    with path.open(encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            where = f"{path}, line {number}"
            if ";" in line:  # then a comma is a decimal mark
                line = line.replace(",", ".")
            row = _digits(line, where)
            if not row:
                continue
            # A spreadsheet's blank cell must not shift its row, but whole columns may be blank.
            fields = line.translate(_AS_COMMAS).rstrip(",\n")
            indents.add(len(fields) - len(fields.lstrip(",")))
            if len(indents) > 1 or ",," in fields.lstrip(","):
                raise BadInput(f"{where} has an empty cell; write 0 for free or 1 for an obstacle.")
            if rows and len(row) != len(rows[0]):
                raise BadInput(
                    f"{where} has {len(row)} cells but the first row has {len(rows[0])}; "
                    "make all rows equally long."
                )
            if not rows:  # there is no header, but the first row tells how many will follow
                check_size(max(1, file_size // (len(line) + 1)), len(row), path)
            rows.append(row)
    check_size(len(rows), len(rows) and len(rows[0]), path)
    digits = np.frombuffer("".join(reversed(rows)).encode(), np.uint8).reshape(len(rows), -1)
    return GridMap(np.where(digits == ord("1"), np.int8(OCCUPIED), np.int8(FREE)))


def _digits(line: str, where: str) -> str:
    """One row as a string of 0 and 1."""
    cells = line.translate(_DROP_BLANKS)
    if not cells.strip(".#"):
        return cells.translate(_AS_DIGITS)
    line = line.strip(_BLANKS)
    if not cells.strip("01") and (line == cells or "00" not in line.replace("1", "0")):
        return cells  # written without separators, or with one after every digit
    words = line.translate(_AS_SPACES).split()
    digits = {word: _digit(word, where) for word in dict.fromkeys(words)}
    return "".join(map(digits.__getitem__, words))


def _digit(word: str, where: str) -> str:
    """A cell written at length, such as 1.000e+00 from numpy.savetxt."""
    try:
        return {0.0: "0", 1.0: "1"}[float(word)]
    except (ValueError, KeyError):
        raise BadInput(
            f"{where} holds {word[:20]!r}; write 0 or . for a free cell and 1 or # for an obstacle."
        ) from None
