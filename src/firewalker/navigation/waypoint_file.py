"""Waypoints from a CSV file, on the map or in latitude and longitude."""

import csv
import math
import re
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from firewalker.csv_files import read_table_text
from firewalker.errors import BadInput
from firewalker.file_types import FileType, expecting
from firewalker.navigation.patrol import Waypoint
from firewalker.navigation.status import Goal
from firewalker.world.georeference import NO_GEOREFERENCE, WGS84, load_georeference
from firewalker.world.survey_table import METRES, Column, Row, read_numbers, split_rows, to_number

MAX_BYTES = 5_000_000
MAX_TITLE_LINES = 20
_TITLES = {
    "x": "x",
    "y": "y",
    "easting": "east|easting|utme|utmx",
    "northing": "north|northing|utmn|utmy",
    "longitude": "lon|long|lng|longitude",
    "latitude": "lat|latitude",
    "yaw": "yaw|theta",
    "heading": "heading|bearing",
    "name": "name|label|id|waypoint",
}
"""What each column may be called, in lower case and without its unit."""
_PAIRS = (("x", "y"), ("longitude", "latitude"), ("easting", "northing"))
"""The columns that give a position, the best first."""
_RADIANS = {"rad": 1.0, "radians": 1.0, "deg": math.pi / 180, "degrees": math.pi / 180}

_REMARK = r"(?i)#(\s|$)|(total|sum|mean|average)s?:?$"
"""A first cell that marks a comment, or a spreadsheet's total."""

Columns = dict[str, Column]


def read_waypoints(path: str | Path, map_path: str = "") -> list[Waypoint]:
    """The file's rows in order. Positions on the Earth are placed by the map file `map_path`."""
    path = Path(path).expanduser()
    with expecting("waypoints in CSV", path, [FileType.UTF16]):
        try:
            text = read_table_text(path, MAX_BYTES, "the waypoints")
            return _waypoints(*_read_table(text.split("\n")), map_path)
        except OSError as error:
            raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
        except (BadInput, csv.Error) as error:
            raise BadInput(f"{path}: {str(error).rstrip('.')}.") from None


def _read_table(lines: list[str]) -> tuple[Columns, list[Row]]:
    """The table begins at its header, or at a first line of X,Y or X,Y,YAW."""
    may_lack_header = True
    for index, line in enumerate(lines[:MAX_TITLE_LINES]):
        for delimiter in ";\t|, ":
            titles = next(split_rows([line.lstrip("# ")], delimiter, 0)).cells
            start = index + 1
            is_numbers = len(titles) in (2, 3) and not np.isnan(list(map(to_number, titles))).any()
            if is_numbers and may_lack_header and not line.startswith("#"):
                titles = ["x", "y", "yaw"]
                start = index
            columns = _columns(titles)
            if any(columns.keys() >= set(pair) for pair in _PAIRS):
                return columns, _rows(lines, start, delimiter, titles)
        # Numbers under a header that was not understood may mean anything.
        may_lack_header &= line.startswith("#") or not line.strip()
    raise BadInput("no header names its columns; begin it with x,y or with latitude,longitude")


def _rows(lines: list[str], start: int, delimiter: str, titles: list[str]) -> list[Row]:
    rows = []
    for row in split_rows(lines[start:], delimiter, start):
        if not any(row.cells) or re.match(_REMARK, row.cells[0]) or row.cells == titles:
            continue
        if any(row.cells[len(titles) :]):
            raise BadInput(
                f"line {row.line} has more values than there are columns; with decimal commas, "
                "separate the columns by semicolons"
            )
        rows.append(row)
    if not rows:
        raise BadInput("there are no waypoints under its header; add a line for each")
    return rows


def _columns(titles: list[str]) -> Columns:
    columns: Columns = {}
    for position, title in enumerate(titles):
        words = re.findall(r"[a-z0-9]+", title.lower().replace("°", " deg"))
        unit = words.pop() if len(words) > 1 and words[-1] in METRES | _RADIANS else None
        for name, pattern in _TITLES.items():
            if not re.fullmatch(pattern, "".join(words)):
                continue
            if name in columns and name != "name":
                raise BadInput(f"two columns give {name}; remove one")
            columns.setdefault(name, Column(position, title, name, unit, is_girth=False))
    return columns


def _waypoints(columns: Columns, rows: list[Row], map_path: str) -> list[Waypoint]:
    if "heading" in columns and "yaw" not in columns:
        raise BadInput(
            f"{columns['heading'].title!r} may be by the compass; give it as yaw or yaw_deg, "
            "anticlockwise from the map's +x"
        )
    points = _points(columns, rows, map_path).tolist()
    waypoints = []
    for row, point in zip(rows, points, strict=True):
        yaw = _yaw(row, columns["yaw"]) if "yaw" in columns else None
        name = row.cell(columns["name"].position) if "name" in columns else ""
        waypoints.append(Waypoint(Goal(point, yaw), name))
    return waypoints


def _points(columns: Columns, rows: list[Row], map_path: str) -> NDArray[np.complex128]:
    pair = next(pair for pair in _PAIRS if columns.keys() >= set(pair))
    east, north = (read_numbers(rows, columns[name]) for name in pair)
    if pair == ("x", "y"):
        x_scale, y_scale = (METRES.get(columns[name].unit or "m", 1.0) for name in pair)
        return np.asarray(east * x_scale + 1j * north * y_scale, complex)
    if not map_path:
        raise BadInput(f"{pair[0]} and {pair[1]} need the map's file to place them; give --map")
    georeference = load_georeference(map_path)
    if georeference is None:
        raise BadInput(f"its positions are on the Earth, but {NO_GEOREFERENCE}")
    return georeference.to_map(east, north, WGS84 if "latitude" in pair else georeference.crs)


def _yaw(row: Row, column: Column) -> float | None:
    """In radians; an empty cell keeps the robot's heading."""
    if not row.cell(column.position):
        return None
    yaw = float(read_numbers([row], column)[0]) * _RADIANS.get(column.unit or "rad", 1.0)
    if abs(yaw) > math.tau + 0.01:
        raise BadInput(
            f"the yaw on line {row.line} is more than a whole turn; give it in radians, or call "
            "the column yaw_deg"
        )
    return yaw
