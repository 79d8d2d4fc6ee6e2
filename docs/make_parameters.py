"""Prints parameters.md from the option definitions: ./run python docs/make_parameters.py"""

import json

from firewalker.fire.config import MissionConfig
from firewalker.hexapod.robot import Robot
from firewalker.learning.settings import DQNSettings, PaperDQNSettings, Settings
from firewalker.options import Options
from firewalker.stack.description import RobotStack, Stack
from firewalker.stack.settings import FIXED_AT_START, NODES
from firewalker.world.forest import ForestOptions
from firewalker.world.geodata.site import SiteOptions

INTRODUCTION = """# Parameters

<!-- Made by docs/make_parameters.py from the option definitions; edit those. -->

Each is a ROS parameter of its node, a launch argument (`robot_radius:=0.4`) and a flag of
`firewalker sim` (`--robot-radius 0.4`). `ros2 param set` and `firewalker param` change one on a
running node, unless it is marked †; of `body`'s, only `speed` can change. A misspelt name is
refused. Unless they are given, `robot_radius` and the ground's limits are the robot's own.
"""


def default(field):
    if field.default_factory or field.default in ("", None, ()):
        return ""
    if field.is_required():
        return "required"
    value = float(f"{field.default:.5g}") if isinstance(field.default, float) else field.default
    return f"`{json.dumps(value).strip(chr(34))}`"


def table(fields):
    rows = ["| Name | Default | Meaning |", "|---|---|---|"]
    for name, field in fields.items():
        meaning = " ".join((field.description or "").split())
        rows.append(f"| `{name}`{' †' * (name in FIXED_AT_START)} | {default(field)} | {meaning} |")
    return "\n".join(rows)


def nested(options, prefix="", shown=None):
    """The fields of a file's sections under dotted names; a repeated section is listed once."""
    fields, shown = {}, set() if shown is None else shown
    for name, field in options.model_fields.items():
        kinds = (field.annotation, *getattr(field.annotation, "__args__", ()))
        section = next((k for k in kinds if isinstance(k, type) and issubclass(k, Options)), None)
        if section is None or section in shown:
            fields[prefix + name] = field
        else:
            shown.add(section)
            each = {dict: ".NAME", tuple: "[]"}.get(getattr(field.annotation, "__origin__", 0), "")
            fields |= nested(section, f"{prefix}{name}{each}.", shown)
    return {name: field for name, field in fields.items() if field.description}


def page():
    sections, listed = [INTRODUCTION], set()
    for node, settings in NODES.items():
        fields = settings.model_fields
        shared = ", ".join(f"`{name}`" for name in fields if name in listed)
        sections.append(f"## `{node}`\n")
        if own := {name: field for name, field in fields.items() if name not in listed}:
            sections.append(table(own) + "\n")
        if shared:
            sections.append(f"As above: {shared}.\n")
        listed |= set(fields)
    stack = {name: field for name, field in RobotStack.model_fields.items() if name not in listed}
    stack |= {"use_sim_time": Stack.model_fields["use_sim_time"]}
    sections += ["## Commands and launch files only\n", table(stack) + "\n"]
    known = {"planner", *Settings.model_fields}
    dense = {name: f for name, f in PaperDQNSettings.model_fields.items() if name not in known}
    recurrent = {name: f for name, f in DQNSettings.model_fields.items() if name != "planner"}
    for title, remark, fields in (
        ("A robot's file", "The other links and mounts are like the first.", nested(Robot)),
        (
            "A mission's file",
            "`forest` takes the options of [a forest](#a-forest).",
            nested(MissionConfig, shown={ForestOptions}),
        ),
        (
            "A forest",
            "These are flags of `firewalker forest`.",
            ForestOptions.model_fields | SiteOptions.model_fields,
        ),
        (
            "A learner's settings",
            "For `q_learning` and `paper_dqn`; see [Learning](learning.md#settings).",
            Settings.model_fields,
        ),
        ("The settings of `paper_dqn`", "These come besides a learner's.", dense),
        ("The settings of `dqn`", "It has these alone.", recurrent),
    ):
        sections += [f"## {title}\n", f"{remark}\n", table(fields) + "\n"]
    return "\n".join(sections)


if __name__ == "__main__":
    print(page(), end="")
