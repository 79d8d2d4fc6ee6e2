"""Writes a calibration into a robot's file. Only the changed values are touched."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from firewalker.errors import BadInput
from firewalker.hexapod.robot import Wire
from firewalker.outputs import UPDATED_FILE, Output
from firewalker.transform import Vector


def save_calibration(
    path: Path, wires: Mapping[str, Wire], complete: bool, imu_rpy: Vector | None = None
) -> None:
    """`complete` also marks the robot as calibrated."""
    values: dict[tuple[str | int, ...], str] = {("calibrated",): "true"} if complete else {}
    for axis, angle in enumerate(imu_rpy or ()):
        values["imu_rpy", axis] = str(round(angle, 4) + 0.0)
    for joint, wire in wires.items():
        values["joints", joint, "direction"] = str(wire.direction)
        values["joints", joint, "offset"] = f"{wire.offset:.3f}"
    loader = yaml.SafeLoader(path.read_bytes())
    text = path.read_bytes().decode(loader.encoding)
    root = loader.get_single_node()
    spans = {}
    for keys, value in values.items():
        node = _find(root, ("bus", *keys))
        if node is None or text[node.start_mark.index] == "&":
            raise BadInput(
                f"{path}: write 'bus.{'.'.join(map(str, keys))}' out, with no anchor or merge."
            )
        spans[node.start_mark.index, node.end_mark.index] = value
    for (start, end), value in sorted(spans.items(), reverse=True):
        text = text[:start] + value + text[end:]
    Output(path, UPDATED_FILE).write(text.encode(loader.encoding))


def _find(node: Any, keys: tuple[str | int, ...]) -> Any:
    for key in keys:
        if isinstance(key, int):
            node = node and node.value[key]
        else:
            node = node and {name.value: value for name, value in node.value}.get(key)
    return node
