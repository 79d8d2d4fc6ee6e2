"""The text of a tree survey: its header, its rows and its numbers, as people really save them."""

import csv
import math
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.errors import BadInput

MAX_TITLE_LINES = 100

_PLACE = "utm|pos|position|coord|local|plot|tree|stem|adj"
NAMES = {
    "x": rf"({_PLACE})?(x|e|east|easting)(utm|pos|coord\w*)?|[gp]x",
    "y": rf"({_PLACE})?(y|n|north|northing)(utm|pos|coord\w*)?|[gp]y",
    "diameter": r"(tree|stem|trunk)?(dbh|bhd|dap|dhp|d|d13|d130|dia|diam|diameter"
    r"|diameteratbreastheight|(?P<girth>gbh|girth|circumference))",
}
"""What each column may be called, in lower case and without its unit or punctuation."""
METRES = {"mm": 0.001, "cm": 0.01, "dm": 0.1, "m": 1.0, "in": 0.0254, "ft": 0.3048}
METRES |= {"inch": 0.0254, "inches": 0.0254, "feet": 0.3048, "metres": 1.0, "meters": 1.0}
_WHITESPACE = " "
"""As a delimiter, any run of spaces and tabs."""


class Row(NamedTuple):
    """One line under the header."""

    line: int
    """Its number in the file, from 1."""
    cells: list[str]

    def cell(self, position: int) -> str:
        """Empty where the row ends early."""
        return self.cells[position] if position < len(self.cells) else ""


class Column(NamedTuple):
    """A column that holds a position or a diameter."""

    position: int
    title: str
    name: str
    """The title in lower case, without its unit or punctuation."""
    unit: str | None
    """A key of `METRES`, if the file states one."""
    is_girth: bool


def read_table(text: str) -> tuple[list[str], list[Row]]:
    """The first line that names all three columns, with its units, and the rows of stems."""
    header, rows, delimiter = _split(text.split("\n"))
    header = _with_units(header, rows)
    rows = [row for row in rows if not _is_remark(row.cells)]
    if not rows:
        raise BadInput("there are no stems under its header; add a line for each")
    for row in rows:
        if any(row.cells[len(header) :]):
            advice = "give each column a name"
            if delimiter == ",":
                advice = "with decimal commas, separate the columns by semicolons"
            elif delimiter == _WHITESPACE:
                advice = "put a value that holds a space in quotation marks"
            raise BadInput(f"line {row.line} has more values than the header has names; {advice}")
    return header, rows


def columns_for(header: list[str], name: str) -> list[Column]:
    """The columns whose titles mean one of `NAMES`."""
    found = []
    for position, title in enumerate(header):
        words = re.findall(r"[a-z0-9]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title).lower())
        unit = words.pop() if len(words) > 1 and words[-1] in METRES else None
        if unit and words[-1] == "in":  # "DBH in cm"
            words.pop()
        match = re.fullmatch(NAMES[name], "".join(words))
        if match:
            is_girth = bool(match.groupdict().get("girth"))
            found.append(Column(position, title, match[0], unit, is_girth))
    # A lone D, E or N may be something else, such as a count, so any other title wins over it.
    return [column for column in found if column.title.lower() not in ("d", "e", "n")] or found


def read_numbers(rows: list[Row], column: Column) -> NDArray[np.float64]:
    """A column's numbers, in its own unit. A missing or doubtful one is refused with its line."""
    texts = [row.cell(column.position) for row in rows]
    numbers = np.array([to_number(text) for text in texts])
    decimal_marks = {mark for text in texts for mark in re.findall(r"([.,])\d*$", text)}
    for row, text, number in zip(rows, texts, numbers.tolist(), strict=True):
        if math.isnan(number):
            problem = "; write a plain number there, or remove the line"
        elif len(decimal_marks) > 1 and re.fullmatch(r"-?[1-9]\d{0,2}[.,]\d{3}", text):
            problem = (
                ", in a column with both points and commas; use one decimal mark and no "
                "thousands separator"
            )
        else:
            continue
        shown = repr(text) if text else "empty"
        raise BadInput(f"{column.title!r} on line {row.line} is {shown}{problem}")
    return numbers


def to_number(text: str) -> float:
    """NaN unless `text` is a finite number, with a decimal point or comma."""
    text = re.sub(r"(?<=\d)[\s'](?=\d{3})", "", text).replace("−", "-")
    if "," in text and "." in text:  # whichever comes first groups the thousands
        text = text.replace(min(",.", key=text.index), "")
    try:
        number = float(text.replace(",", "."))
    except ValueError:
        return math.nan
    return number if math.isfinite(number) else math.nan


def _split(lines: list[str]) -> tuple[list[str], list[Row], str]:
    """The header, every row under it, and their delimiter."""
    for number, line in enumerate(lines[:MAX_TITLE_LINES], 1):
        tables = (_table(line, lines[number:], each, number) for each in f",;\t|{_WHITESPACE}")
        for header, rows, delimiter in filter(None, tables):
            if delimiter == "\t" and not _is_regular(header, rows):
                lined_up = _table(line, lines[number:], _WHITESPACE, number)
                if lined_up and _is_regular(lined_up[0], lined_up[1]):
                    return lined_up
            return header, rows, delimiter

    opening = lines[:MAX_TITLE_LINES]
    if re.search(r"(?i)(?<![a-z])lat(itude)?(?![a-z])|decimalLatitude", " ".join(opening)):
        raise BadInput("its positions are latitude and longitude; export them in metres, as UTM")
    named = max(map(_named_in, opening), key=len)
    missing = ", ".join(name for name in NAMES if name not in named) or ", ".join(NAMES)
    if re.search(r"\b(individualID|stemDistance)\b", lines[0]):
        raise BadInput(
            f"it is a NEON table with no column for {missing}; join vst_apparentindividual to the "
            "positions that geoNEON's getLocTOS computes from vst_mappingandtagging"
        )
    raise BadInput(
        f"no header names a column for {missing}; put a line such as x_m,y_m,dbh_cm above the stems"
    )


def _table(
    first: str, rest: list[str], delimiter: str, lines_before: int
) -> tuple[list[str], list[Row], str] | None:
    """None unless the line `first` is a header with this delimiter."""
    header = next(split_rows([first.lstrip("#")], delimiter, 0)).cells
    if not all(columns_for(header, name) for name in NAMES):
        return None
    return header, list(split_rows(rest, delimiter, lines_before)), delimiter


def _is_regular(header: list[str], rows: list[Row]) -> bool:
    """Whether each stem has one cell for each title, and a number in the three that matter."""
    positions = [columns_for(header, name)[0].position for name in NAMES]
    stems = [row.cells for row in rows if not _is_remark(row.cells)]
    return all(
        len(cells) == len(header) and all(_is_number(cells[at]) for at in positions)
        for cells in stems
    )


def _named_in(line: str) -> list[str]:
    return [name for name in NAMES if columns_for(re.split(r"[,;\t|]", line), name)]


def split_rows(lines: list[str], delimiter: str, lines_before: int) -> Iterator[Row]:
    """The cells of each line, numbered on from `lines_before`. A space means any white space."""
    if delimiter == _WHITESPACE:
        lines = [" ".join(line.split()) for line in lines]
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=delimiter, skipinitialspace=True)
    for cells in reader:
        line = lines_before + reader.line_num
        if len(lines) > 1 and any("\n" in cell and _hides_a_row(cell, delimiter) for cell in cells):
            raise BadInput(f"a quotation mark above line {line} is never closed; remove it")
        yield Row(line, [cell.strip() for cell in cells])


def _hides_a_row(cell: str, delimiter: str) -> bool:
    """Whether a quoted cell runs on over a line of numbers, which would lose those stems."""
    later_lines = cell.split("\n")[1:]
    return any(sum(map(_is_number, line.split(delimiter))) >= len(NAMES) for line in later_lines)


def _with_units(header: list[str], rows: list[Row]) -> list[str]:
    """The header, joined with a row of units under it."""
    first = next((row for row in rows if any(row.cells)), Row(0, []))
    header = list(header)
    for name in NAMES:
        for column in columns_for(header, name):
            unit = first.cell(column.position).strip("()[]").lower()
            if unit not in METRES or unit == column.unit:
                continue
            if column.unit:
                raise BadInput(
                    f"line {first.line} gives {column.title!r} a second unit; remove one"
                )
            header[column.position] += f" {unit}"
    return header


def _is_remark(cells: list[str]) -> bool:
    """An empty row, a comment, a note, a total or a header said again. A row that may be a damaged
    stem, such as one that starts with #N/A, is none, since skipping it would hide a tree.
    """
    if cells and re.match(r"(?i)#(\s|$)|(total|sum|mean|average)s?:?$", cells[0]):
        return True
    with_digits = (cell for cell in cells if re.search(r"\d", cell))
    first = next(with_digits, None)
    if first is None:
        return True
    if next(with_digits, None) is not None or _is_number(first):
        return False
    # A stem that was typed with another delimiter is one cell with all its numbers.
    return sum(map(_is_number, re.split(r"[\s,;|]+", first))) < len(NAMES)


def _is_number(text: str) -> bool:
    return not math.isnan(to_number(text))
