"""Finds the files that ship with the package: `config/`, `maps/` and `launch/`."""

from functools import cache
from pathlib import Path

from firewalker.errors import FirewalkerError


@cache
def share() -> Path:
    """The checkout, or the share/firewalker folder that pip or colcon installed."""
    for parent in Path(__file__).resolve().parents:
        for folder in (parent / "share" / "firewalker", parent):
            if (folder / "package.xml").is_file() and (folder / "config" / "robots").is_dir():
                return folder
    raise FirewalkerError("The installation lacks share/firewalker; install the package again.")
