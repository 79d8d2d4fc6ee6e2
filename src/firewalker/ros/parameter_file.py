"""Reads a ROS parameter file for a whole stack."""

import difflib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from firewalker.errors import BadInput
from firewalker.options import Options, read_yaml
from firewalker.ros.settings import NODES

_KEY = "ros__parameters"


def read_parameters(path: Path, stack: type[Options]) -> dict[str, Any]:
    """The values for our nodes, or under a wildcard for `stack`. Other nodes' are passed over."""
    everyones: dict[str, Any] = {}
    values: dict[str, Any] = {}
    for node, found in _sections("", read_yaml(path), path):
        if node in NODES:
            ours = {name: value for name, value in found.items() if name != "use_sim_time"}
            NODES[node].parse(ours, f"{path}, under '{node}'")
            for name, value in found.items():
                if values.setdefault(name, value) != value:
                    raise BadInput(f"{path}: the nodes share '{name}'; give it one value.")
        elif node in ("*", "**"):
            stack.parse(found, path)
            everyones |= found
        elif meant := difflib.get_close_matches(node.lower(), NODES, n=1, cutoff=0.85):
            raise BadInput(f"{path}: there is no node '{node}'; did you mean '{meant[0]}'?")
    if not (everyones or values):
        raise BadInput(f"{path} sets nothing for the nodes {', '.join(NODES)}; check their names.")
    return everyones | values


def _sections(name: str, section: Any, path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each node's name, without its namespace, and its parameters."""
    if not isinstance(section, dict):
        raise BadInput(f"{path}: '{name}' must lie under a node's '{_KEY}'.")
    for inner, content in section.items():
        if inner != _KEY:
            yield from _sections(str(inner), content, path)
        elif isinstance(content or {}, dict):
            yield name.rpartition("/")[2], content or {}
        else:
            raise BadInput(f"{path}: the '{_KEY}' of '{name}' must be lines of 'name: value'.")
