"""Tree surveys: tables with a position and a trunk diameter for each stem.

ForestGEO's and NEON's tables are read as they are published. They list a stem once for each
census, and go on listing it after it has gone.
"""

import csv
import math
import re
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from firewalker.csv_files import read_table_text
from firewalker.errors import BadInput
from firewalker.file_types import FileType, expecting
from firewalker.world.survey_table import (
    METRES,
    NAMES,
    Column,
    Row,
    columns_for,
    read_numbers,
    read_table,
    to_number,
)

MAX_BYTES = 200_000_000
MAX_DIAMETER_M = 4.0
MAX_USUAL_DIAMETER_M = 2.0
"""A thicker trunk is believed only in a stated unit."""
MAX_BASAL_SHARE = 0.05
"""Of the ground that trunks may cover: 500 m² a hectare, where most forests have under 60."""

_FORESTGEO_POSITIONS = ("gx", "gy", "px", "py")
_NEON_POSITIONS = ("adjeasting", "adjnorthing")
_FORESTGEO_LEAST_MM = 10
"""ForestGEO measures the stems from this diameter on."""
_NOT_MEASURED = ("", "na", "nan", "null", "\\n", "-9", "-99", "-999", "-9999")
_STEM_KEYS = ("individualid", "treeid", "stemid", "tempstemid")
_CENSUS_KEYS = ("plotcensusnumber", "censusid", "eventid", "date")
"""The titles that identify a stem, and those that put its measurements in order."""
_UNIT_ADVICE = "put its unit in the header, as in dbh_m, dbh_cm or dbh_mm, or give --dbh-unit"


def read_survey(
    path: str | Path, dbh_unit: str | None = None, on_note: Callable[[str], object] = lambda _: None
) -> NDArray[np.float64]:
    """(n, 3): x, y and diameter of each stem in metres. A sapling's diameter is 0.

    `dbh_unit` is a key of `METRES`, for a file that states none. `on_note` gets a sentence for
    each thing that was assumed or left out.
    """
    path = Path(path).expanduser()
    with expecting("a survey in CSV", path, [FileType.UTF16]):
        try:
            text = read_table_text(path, MAX_BYTES, "one plot's stems")
            return _stems(*read_table(text), dbh_unit, on_note)
        except OSError as error:
            raise BadInput(f"Cannot read {path}: {error.strerror}.") from error
        except (BadInput, csv.Error) as error:
            raise BadInput(f"{path}: {error}.") from None


def _stems(
    header: list[str], rows: list[Row], dbh_unit: str | None, on_note: Callable[[str], object]
) -> NDArray[np.float64]:
    x, y, dbh = (_only_column(header, name) for name in NAMES)
    if x.name in (*_FORESTGEO_POSITIONS, *_NEON_POSITIONS) or dbh.title == "stemDiameter":
        rows = _latest_census(header, rows, on_note)
        rows = _measured(rows, (x, y, dbh), on_note)
    positions = np.column_stack(
        [read_numbers(rows, column) * METRES[column.unit or "m"] for column in (x, y)]
    )
    if len(rows) > 2 and np.ptp(positions, axis=0).max() < 0.1:
        raise BadInput(
            "all its stems lie within 0.1 of each other, as they would in degrees; export the "
            "positions in metres, as UTM"
        )

    numbers = read_numbers(rows, dbh) / (math.pi if dbh.is_girth else 1)
    if dbh_unit and dbh.unit and METRES[dbh_unit] != METRES[dbh.unit]:
        raise BadInput(f"{dbh.title!r} is in {dbh.unit}, not {dbh_unit}; leave out --dbh-unit")
    stated = dbh.unit or dbh_unit
    unit = stated or (_forestgeo_unit(numbers, dbh) if x.name in _FORESTGEO_POSITIONS else "cm")
    diameters = numbers * METRES[unit]
    _check_range(diameters, rows, dbh)
    if not stated:
        if dbh.title != "stemDiameter":  # which NEON defines as centimetres
            _check_assumed_unit(diameters, positions, dbh, unit)
        on_note(
            f"{dbh.title!r} states no unit and was read in {unit}, so the thickest trunk is "
            f"{100 * diameters.max():.3g} cm; --dbh-unit sets another."
        )
    return np.column_stack([positions, diameters])


def _only_column(header: list[str], name: str) -> Column:
    found = columns_for(header, name)
    # Beside a stem's own position, a published table may hold that of its plot.
    published = [each for each in found if each.name in (*_FORESTGEO_POSITIONS, *_NEON_POSITIONS)]
    column, *others = published or found
    if others:
        raise BadInput(
            f"both {column.title!r} and {others[0].title!r} could be the {name}; remove one"
        )
    return column


def _latest_census(
    header: list[str], rows: list[Row], on_note: Callable[[str], object]
) -> list[Row]:
    """For each stem, only the rows of the last census that lists it."""
    titles = [re.sub(r"\.x$|[\W_]", "", title.lower()) for title in header]  # R's merge adds the .x
    identifiers = [titles.index(key) for key in _STEM_KEYS if key in titles]
    census = next((titles.index(key) for key in _CENSUS_KEYS if key in titles), None)
    if census is None or not identifiers:
        return rows

    def stem_of(row: Row) -> object:
        names = tuple(row.cell(position) for position in identifiers)
        return row.line if names[0].lower() in _NOT_MEASURED else names

    stems = [stem_of(row) for row in rows]
    orders = [_census_order(row.cell(census)) for row in rows]
    latest: dict[object, float] = {}
    for stem, order in zip(stems, orders, strict=True):
        latest[stem] = max(order, latest.get(stem, order))
    kept = [
        row for row, stem, order in zip(rows, stems, orders, strict=True) if order == latest[stem]
    ]
    if len(kept) < len(rows):
        on_note(f"Earlier measurements of the same stems, left out: {len(rows) - len(kept):,}.")
    return kept


def _census_order(text: str) -> float:
    """A census's number, or the year of its date, which survives any format of dates."""
    number = to_number(text)
    if not math.isnan(number):
        return number
    year = re.search(r"(?<!\d)(19|20)\d\d(?!\d)", text)
    return float(year[0]) if year else -math.inf


def _measured(
    rows: list[Row], columns: tuple[Column, ...], on_note: Callable[[str], object]
) -> list[Row]:
    """The rows that have a position and a diameter; a stem that has gone has none."""
    kept = [
        row
        for row in rows
        if not any(row.cell(column.position).lower() in _NOT_MEASURED for column in columns)
    ]
    if not kept:
        raise BadInput("none of its stems has both a position and a diameter; give another census")
    if len(kept) < len(rows):
        first = min({row.line for row in rows} - {row.line for row in kept})
        on_note(
            f"Stems with no position or no diameter, left out: {len(rows) - len(kept):,} "
            f"(the first on line {first})."
        )
    return kept


def _forestgeo_unit(numbers: NDArray[np.float64], column: Column) -> str:
    """ForestGEO's standard is whole millimetres, but some of its sites publish centimetres."""
    measured = numbers[numbers > 0]
    if np.count_nonzero(measured < _FORESTGEO_LEAST_MM) > 0.05 * len(measured):
        return "cm"
    if (measured % 1 == 0).all() or measured.max() * METRES["cm"] > MAX_USUAL_DIAMETER_M:
        return "mm"
    raise BadInput(
        f"{column.title!r} may be in millimetres or in centimetres, as ForestGEO's sites use "
        f"both; {_UNIT_ADVICE}"
    )


def _check_range(diameters: NDArray[np.float64], rows: list[Row], column: Column) -> None:
    """Refuse a number that no tree has, which is in another unit or stands for 'missing'."""
    for index in np.flatnonzero((diameters < 0) | (diameters > MAX_DIAMETER_M))[:1]:
        raise BadInput(
            f"{column.title!r} on line {rows[index].line} makes a trunk {diameters[index]:g} m "
            f"thick; correct it, or if it is in millimetres {_UNIT_ADVICE}"
        )


def _check_assumed_unit(
    diameters: NDArray[np.float64], positions: NDArray[np.float64], column: Column, unit: str
) -> None:
    """Refuse centimetres that make an unlikely forest: they are probably metres or millimetres."""
    if unit != "cm":
        return
    area = np.prod(np.ptp(positions, axis=0) + 2)
    basal_area = math.pi / 4 * np.sum(diameters**2)
    is_crowded = len(diameters) >= 5 and basal_area > MAX_BASAL_SHARE * area
    thickest = diameters.max()
    if 0 < thickest < 0.02:
        likelier = "metres"
    elif thickest > MAX_USUAL_DIAMETER_M or np.median(diameters) > 1 or is_crowded:
        likelier = "millimetres"
    else:
        return
    raise BadInput(
        f"{column.title!r} seems to be in {likelier}, as centimetres would make trunks of up to "
        f"{thickest:g} m; {_UNIT_ADVICE}"
    )
