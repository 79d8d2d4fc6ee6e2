"""Tree surveys: tables with a position and a trunk diameter for each stem."""

import csv
import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.errors import BadInput

MAX_BYTES = 20_000_000
MAX_TITLE_LINES = 100
MAX_DIAMETER_M = 4.0

NAMES = {
    "x": r"(utm|pos|position|coord|local|plot|tree|stem|g)?(x|e|east|easting)(utm|pos|coord\w*)?",
    "y": r"(utm|pos|position|coord|local|plot|tree|stem|g)?(y|n|north|northing)(utm|pos|coord\w*)?",
    "diameter": r"(tree|stem|trunk)?(dbh|bhd|dap|dhp|d|d13|d130|dia|diam|diameter"
    r"|diameteratbreastheight|(?P<girth>gbh|girth|circumference))",
}
"""What each column may be called, in lower case and without its unit or punctuation."""
METRES = {"mm": 0.001, "cm": 0.01, "dm": 0.1, "m": 1.0, "in": 0.0254, "ft": 0.3048}
METRES |= {"inch": 0.0254, "inches": 0.0254, "feet": 0.3048, "metres": 1.0, "meters": 1.0}
USUAL_UNITS = {"x": "m", "y": "m", "diameter": "cm"}

Row = tuple[int, list[str]]
"""A line's number and its cells"""


class Column(NamedTuple):
    position: int
    title: str
    metres: float
    """The length of one unit of the column's numbers."""
    unit: str | None


def read_survey(path: str | Path) -> NDArray[np.float64]:
    """(n, 3): x, y and diameter of each stem in metres. A sapling's diameter is 0."""
    path = Path(path)
    try:
        if path.stat().st_size > MAX_BYTES:
            raise BadInput(f"it is over {MAX_BYTES // 10**6} MB; save one plot's stems alone")
        # Only numbers and column names are read, so a species name in another encoding is harmless.
        text = path.read_text("utf-8-sig", errors="replace")
        if "\0" in text:
            raise BadInput("it is a workbook or UTF-16 text; save it as CSV in UTF-8")
        return _stems(*_table(text.split("\n")))
    except OSError as error:
        raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
    except (BadInput, csv.Error) as error:
        raise BadInput(f"{path}: {error}.") from None


def _table(lines: list[str]) -> tuple[list[str], list[Row]]:
    """The first line that names all three columns, and the rows under it."""
    for number, line in enumerate(lines[:MAX_TITLE_LINES]):
        for delimiter in ",;\t| ":
            _, header = next(_rows([line.lstrip("#")], delimiter, 0))
            if all(_columns(header, name) for name in NAMES):
                return header, list(_rows(lines[number + 1 :], delimiter, number + 1))
    if re.search(r"(?i)(?<![a-z])lat(itude)?(?![a-z])", " ".join(lines[:MAX_TITLE_LINES])):
        raise BadInput("its positions are latitude and longitude; export them in metres, as UTM")
    best = max(lines[:MAX_TITLE_LINES], key=lambda line: len(_named_in(line)))
    missing = ", ".join(name for name in NAMES if name not in _named_in(best)) or ", ".join(NAMES)
    raise BadInput(
        f"no header names a column for {missing}; put a line such as x_m,y_m,dbh_cm above the stems"
    )


def _named_in(line: str) -> list[str]:
    return [name for name in NAMES if _columns(re.split(r"[,;\t|]", line), name)]


def _rows(lines: list[str], delimiter: str, lines_before: int) -> Iterator[Row]:
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        if len(lines) > 1 and any(_is_row_in_disguise(cell, delimiter) for cell in cells):
            raise BadInput(
                f"a quotation mark above line {lines_before + reader.line_num} is never closed; "
                "remove it"
            )
        yield lines_before + reader.line_num, [cell.strip() for cell in cells]


def _is_row_in_disguise(cell: str, delimiter: str) -> bool:
    """Whether a quoted cell runs on over a line of numbers, which would lose those stems."""
    later_lines = cell.split("\n")[1:]
    return any(sum(map(_is_number, line.split(delimiter))) >= len(NAMES) for line in later_lines)


def _columns(header: list[str], name: str) -> list[Column]:
    """The columns whose titles mean `name`."""
    found = []
    for position, title in enumerate(header):
        words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title).lower())
        unit = words.pop() if len(words) > 1 and words[-1] in METRES else None
        if unit and words[-1] == "in":  # "DBH in cm"
            words.pop()
        if match := re.fullmatch(NAMES[name], "".join(words)):
            metres = METRES[unit or USUAL_UNITS[name]]
            metres /= math.pi if match.groupdict().get("girth") else 1
            found.append(Column(position, title, metres, unit))
    # A lone D, E or N may be something else, such as a count, so any other title wins over it.
    return [column for column in found if column.title.lower() not in ("d", "e", "n")] or found


def _stems(header: list[str], rows: list[Row]) -> NDArray[np.float64]:
    header = _with_units(header, rows)
    columns = []
    for name in NAMES:
        column, *others = _columns(header, name)
        if others:
            raise BadInput(
                f"both {column.title!r} and {others[0].title!r} could be the {name}; remove one"
            )
        columns.append(column)

    rows = [(line, cells) for line, cells in rows if not _is_remark(cells)]
    if not rows:
        raise BadInput("there are no stems under its header; add a line for each")
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise BadInput(
                f"line {line} has more values than the header has names; with decimal commas, "
                "separate the columns by semicolons"
            )
    stems = np.column_stack([_numbers(rows, column) * column.metres for column in columns])
    _check_units(stems, [line for line, _ in rows], columns[2])
    return stems


def _with_units(header: list[str], rows: list[Row]) -> list[str]:
    """The header, joined with a row of units under it."""
    line, cells = next((row for row in rows if any(row[1])), (0, []))
    header = list(header)
    for column in (column for name in NAMES for column in _columns(header, name)):
        unit = _cell(cells, column).strip("()[]").lower()
        if unit in METRES and unit != column.unit:
            if column.unit:
                raise BadInput(f"line {line} gives {column.title!r} a second unit; remove one")
            header[column.position] += f" {unit}"
    return header


def _cell(cells: list[str], column: Column) -> str:
    return cells[column.position] if column.position < len(cells) else ""


def _is_remark(cells: list[str]) -> bool:
    """An empty row, a comment, a note or a header said again. A row that may be a damaged stem,
    such as one that starts with #N/A, is none, since skipping it would hide a tree.
    """
    if cells and re.match(r"#(\s|$)", cells[0]):
        return True
    with_digits = [cell for cell in cells if re.search(r"\d", cell)]
    return len(with_digits) < 2 and not any(map(_is_number, with_digits))


def _is_number(text: str) -> bool:
    return not math.isnan(_number(text))


def _number(text: str) -> float:
    """NaN unless `text` is a finite number, with a decimal point or comma."""
    text = re.sub(r"(?<=\d)[\s'](?=\d{3})", "", text).replace("−", "-")
    if "," in text and "." in text:  # whichever comes first groups the thousands
        text = text.replace(min(",.", key=text.index), "")
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan


def _numbers(rows: list[Row], column: Column) -> NDArray[np.float64]:
    texts = [_cell(cells, column) for _, cells in rows]
    numbers = np.array([_number(text) for text in texts])
    decimal_marks = {mark for text in texts for mark in re.findall(r"([.,])\d*$", text)}
    for (line, _), text, number in zip(rows, texts, numbers, strict=True):
        where = f"{column.title!r} on line {line} is {repr(text) if text else 'empty'}"
        if math.isnan(number):
            raise BadInput(f"{where}; write a plain number there, or remove the line")
        if len(decimal_marks) > 1 and re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", text):
            raise BadInput(
                f"{where}, in a column with both points and commas; use one decimal mark and no "
                "thousands separator"
            )
    return numbers


def _check_units(stems: NDArray[np.float64], lines: list[int], column: Column) -> None:
    """Refuse numbers that no forest has, which are in another unit or stand for 'missing'."""
    diameters = stems[:, 2]
    for index in np.flatnonzero((diameters < 0) | (diameters > MAX_DIAMETER_M))[:1]:
        raise BadInput(
            f"{column.title!r} on line {lines[index]} makes a trunk {diameters[index]:g} m thick; "
            "correct it, or put the unit in the header, as in dbh_mm"
        )
    if not column.unit and (0 < diameters.max() < 0.02 or np.median(diameters) > 1):
        raise BadInput(
            f"{column.title!r} does not seem to be in centimetres; put its unit in the header, "
            "as in dbh_m or dbh_mm"
        )
    if len(stems) > 2 and np.ptp(stems[:, :2], axis=0).max() < 0.1:
        raise BadInput(
            "all its stems lie within 0.1 of each other, as they would in degrees; export the "
            "positions in metres, as UTM"
        )
