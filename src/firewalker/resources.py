"""Finds the files that ship with the package: `config/`, `maps/` and `launch/`."""

from functools import cache
from pathlib import Path

from firewalker.errors import BadInput, FirewalkerError


@cache
def share() -> Path:
    """The checkout, or the share/firewalker folder that pip or colcon installed."""
    for parent in Path(__file__).resolve().parents:
        for folder in (parent / "share" / "firewalker", parent):
            if (folder / "package.xml").is_file() and (folder / "config" / "robots").is_dir():
                return folder
    raise FirewalkerError("The installation lacks share/firewalker; install the package again.")


def shipped(kind: str) -> dict[str, Path]:
    """The files in `config/` of a kind, such as robot, by name."""
    return {path.stem: path for path in sorted((share() / "config" / f"{kind}s").glob("*.yaml"))}


def find(kind: str, name: str | Path) -> Path:
    """The shipped file of this name, or else the path itself."""
    ours = shipped(kind)
    path = ours.get(str(name), Path(name).expanduser())
    if not path.is_file():
        raise BadInput(f"There is no {kind} '{name}'; give a file or one of {', '.join(ours)}.")
    return path
