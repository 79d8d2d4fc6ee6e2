"""Reads a ROS parameter file for a whole stack."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from firewalker.errors import BadInput
from firewalker.file_types import FileType, expecting
from firewalker.options import Options, near_miss, read_yaml
from firewalker.stack.settings import NODES, ROS_OWN

_KEY = "ros__parameters"


def read_parameters(path: Path, stack: type[Options], namespace: str) -> dict[str, Any]:
    """The values for our nodes, or under a wildcard for `stack`. Other nodes' are passed over."""
    wildcard: dict[str, Any] = {}
    values: dict[str, Any] = {}
    with expecting("a ROS parameter file", path, (FileType.PARAMETERS, FileType.UTF16)):
        sections = list(_sections("", read_yaml(path), path))
    for name, section in sections:
        space, _, node = name.rpartition("/")
        if space.strip("/") not in ("", "*", "**", namespace.strip("/")):
            continue
        found = {key: section[key] for key in section if str(key).split(".")[0] not in ROS_OWN}
        if node in NODES:
            NODES[node].parse(found, f"{path}, under '{node}'")
            for key, value in found.items():
                if values.setdefault(key, value) != value:
                    raise BadInput(f"{path}: the nodes share '{key}'; give it one value.")
        elif node in ("*", "**"):
            stack.parse(found, path)
            wildcard |= found
        else:
            meant = near_miss(node, NODES, likeness=0.6)
            if meant and found and found.keys() <= NODES[meant].model_fields.keys():
                raise BadInput(f"{path}: there is no node '{node}'; did you mean '{meant}'?")
        if "use_sim_time" in section and node in ("*", "**", "gait_controller"):
            wildcard["use_sim_time"] = section["use_sim_time"]  # no other node follows the clock
    if not (wildcard or values):
        raise BadInput(f"{path} sets nothing for the nodes {', '.join(NODES)}; check their names.")
    return wildcard | values


def _sections(name: str, section: Any, path: Path) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each node's whole name and its parameters."""
    if not isinstance(section, dict):
        raise BadInput(f"{path}: '{name.lstrip('/')}' must lie under a node's '{_KEY}'.")
    for inner, content in section.items():
        if inner != _KEY:
            yield from _sections(f"{name}/{inner}", content, path)
        elif isinstance(content or {}, dict):
            yield name, content or {}
        else:
            raise BadInput(
                f"{path}: the '{_KEY}' of '{name.lstrip('/')}' must be lines of 'name: value'."
            )
