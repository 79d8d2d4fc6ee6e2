"""Tables as CSV files, in which text stays text when a spreadsheet opens them."""

import csv
from collections.abc import Iterable
from io import StringIO
from pathlib import Path
from typing import Any

from firewalker.errors import BadInput

_FORMULA_STARTS = ("=", "+", "-", "@")


def encode_csv(header: Iterable[str], rows: Iterable[Iterable[Any]]) -> bytes:
    """UTF-8. Text that a spreadsheet would run as a formula gets an apostrophe before it."""
    content = StringIO()
    writer = csv.writer(content)
    for row in (header, *rows):
        writer.writerow(map(_as_text, row))
    return content.getvalue().encode("utf-8", "replace")


def read_table_text(path: Path, max_bytes: int, wanted: str) -> str:
    """A table's text. `wanted` is what to keep of one that is too large, as "the waypoints".

    Bytes that are not UTF-8 are replaced, so a name in another encoding spoils no number.
    """
    if path.stat().st_size > max_bytes:
        raise BadInput(f"it is over {max_bytes // 10**6} MB; save {wanted} alone")
    text = path.read_text("utf-8-sig", errors="replace")
    if "\0" in text:
        raise BadInput("it is UTF-16, or no text at all; save it as CSV in UTF-8")
    return text


def _as_text(value: Any) -> Any:
    if isinstance(value, str) and value.lstrip().startswith(_FORMULA_STARTS):
        return f"'{value}"
    return value
