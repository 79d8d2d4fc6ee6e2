"""Tables as CSV files, in which text stays text when a spreadsheet opens them."""

import csv
from collections.abc import Iterable
from io import StringIO
from typing import Any

_FORMULA_STARTS = ("=", "+", "-", "@")


def encode_csv(header: Iterable[str], rows: Iterable[Iterable[Any]]) -> bytes:
    """UTF-8. Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    content = StringIO()
    writer = csv.writer(content)
    for row in (header, *rows):
        writer.writerow(map(_as_text, row))
    return content.getvalue().encode("utf-8", "replace")


def _as_text(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value
