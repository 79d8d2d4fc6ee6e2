"""A message type's definition as a recording carries it, in the encoding `ros2msg`."""

import re
from importlib import import_module
from typing import Any

_FROM_IDL = {"double": "float64", "float": "float32", "octet": "byte", "boolean": "bool"}


def type_name(kind: Any) -> str:
    """Such as nav_msgs/msg/Path."""
    return f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"


def definition(kind: Any) -> str:
    """The type's fields, then those of each type that it holds, as this ROS defines them."""
    names = [type_name(kind).replace("/msg/", "/")]
    sections: list[str] = []
    for name in names:  # which grows as types are met
        package, _, title = name.partition("/")
        fields = getattr(import_module(f"{package}.msg"), title).get_fields_and_field_types()
        lines = ["=" * 80, f"MSG: {name}"] if sections else []
        for field, idl in fields.items():
            base, bracket, size = re.sub(r"sequence<(.+)>", r"\1[]", idl).partition("[")
            lines.append(f"{_FROM_IDL.get(base, base)}{bracket}{size} {field}")
            if "/" in base and base not in names:
                names.append(base)
        sections.append("\n".join(lines))
    return "\n".join(sections) + "\n"
