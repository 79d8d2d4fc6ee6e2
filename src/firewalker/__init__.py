"""A ROS 2 navigation stack for a six-legged forest fire-fighting robot."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from firewalker.errors import FirewalkerError

if TYPE_CHECKING:
    from firewalker.grid.costmap import Costmap
    from firewalker.grid.files import load_map
    from firewalker.grid.geometry import GridMap
    from firewalker.planners.base import Planner
    from firewalker.planners.options import PlannerOptions
    from firewalker.planners.path import Path
    from firewalker.planners.registry import make_planner

__all__ = [
    "Costmap",
    "FirewalkerError",
    "GridMap",
    "Path",
    "Planner",
    "PlannerOptions",
    "load_map",
    "make_planner",
]

# Loaded on first use, so that `firewalker --help` and each node import only what they need.
_MODULES = {
    "Costmap": "grid.costmap",
    "GridMap": "grid.geometry",
    "Path": "planners.path",
    "Planner": "planners.base",
    "PlannerOptions": "planners.options",
    "load_map": "grid.files",
    "make_planner": "planners.registry",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'firewalker' has no attribute {name!r}")
    globals()[name] = getattr(import_module(f"firewalker.{_MODULES[name]}"), name)
    return globals()[name]
