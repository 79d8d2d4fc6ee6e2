"""Arguments that several commands share."""

import argparse
from collections.abc import Container, Iterable
from pathlib import Path
from typing import Any

from firewalker.errors import BadInput
from firewalker.options import Options, parse_position


def position(text: str) -> tuple[float, ...]:
    """X,Y or X,Y,YAW in metres and radians."""
    try:
        return parse_position(text)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def add_options(
    parser: argparse._ActionsContainer, options: type[Options], skip: Container[str] = ()
) -> None:
    """Give each field a flag: robot_radius becomes --robot-radius."""
    for name, field in options.model_fields.items():
        if name in skip:
            continue
        default = "" if field.default in (None, "") else f" (default: {field.default})"
        kind: dict[str, Any] = {"metavar": name.rpartition("_")[2].upper()}
        if field.annotation is bool:
            kind = {"action": argparse.BooleanOptionalAction}
        parser.add_argument(
            f"--{name.replace('_', '-')}",
            default=argparse.SUPPRESS,
            help=f"{field.description}{default}".replace("%", "%%"),
            **kind,
        )


def given(args: argparse.Namespace, options: type[Options]) -> dict[str, Any]:
    """The fields of `options` that the user gave, for `options.parse`."""
    return {name: value for name, value in vars(args).items() if name in options.model_fields}


def refuse_options(args: argparse.Namespace, names: Iterable[str], condition: str) -> None:
    """Refuse any of these flags that was given; `condition` is such as "without --view"."""
    for name in names:
        if getattr(args, name, None) not in (None, False, ""):
            raise BadInput(f"--{name.replace('_', '-')} does nothing {condition}; leave it out.")


def refuse_finer_cells(args: argparse.Namespace, resolution: float) -> None:
    """`--cell-size` only makes cells larger than the map's `resolution`, in metres."""
    if 0 < float(getattr(args, "cell_size", 0)) < 0.999 * resolution:
        refuse_options(args, ("cell_size",), f"below the map's own {resolution:g} m")


def policy_settings(file: str | Path, planner: str | None) -> dict[str, Any]:
    """The planner, connectivity and costmap options that a policy file was trained with."""
    from firewalker.learning.policy_file import Policy
    from firewalker.planners.dqn import DQN
    from firewalker.planners.exact import ExactPlanner
    from firewalker.planners.onnx_policy import OnnxPolicy, is_onnx
    from firewalker.planners.registry import planner_class

    if planner and planner != DQN.name and not planner_class(planner).policy_per_map:
        if issubclass(planner_class(planner), ExactPlanner):
            raise BadInput(f"{planner} uses no policy; leave out the policy or --planner.")
        return {}  # its file is of a kind of its own
    if is_onnx(file):
        return {"planner": OnnxPolicy.name}
    header = Policy.load(Path(file)).header
    trained = {"planner": header.planner, "connectivity": header.settings.get("connectivity")}
    return trained | (header.costmap_options or {})
