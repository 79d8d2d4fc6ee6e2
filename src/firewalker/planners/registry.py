"""Finds a planner by its name, and imports only that one.

Another package adds a planner with an entry point in the group `firewalker.planners`.
"""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import TYPE_CHECKING, Any

from firewalker.errors import BadInput, UnknownName

if TYPE_CHECKING:
    from firewalker.planners.base import Planner

DEFAULT_PLANNER = "q_sweep"
GROUP = "firewalker.planners"

_BUILT_IN = {
    "q_learning": "firewalker.planners.q_learning:QLearning",
    "dqn": "firewalker.planners.dqn:DQN",
    "q_sweep": "firewalker.planners.q_sweep:QSweep",
    "terrain_q": "firewalker.planners.terrain_q:TerrainQ",
    "astar": "firewalker.planners.astar:AStar",
    "paper_dqn": "firewalker.planners.paper_dqn:PaperDQN",
    "onnx": "firewalker.planners.onnx_policy:OnnxPolicy",
}


@cache
def _plugins() -> dict[str, str]:
    return {entry.name: entry.value for entry in entry_points(group=GROUP)}


def planner_names() -> list[str]:
    """Ours, then those of other packages."""
    return list(_BUILT_IN | _plugins())


def planner_class(name: str) -> "type[Planner]":
    """The class behind a name. No other package can take one of ours."""
    target = _BUILT_IN.get(name) or _plugins().get(name)
    if target is None:
        raise UnknownName("planner", name, planner_names())
    try:
        return EntryPoint(name, target, GROUP).load()
    except (ImportError, AttributeError) as error:
        raise BadInput(f"The planner {name} cannot load ({error}); install it again.") from error


def make_planner(name: str = DEFAULT_PLANNER, **options: Any) -> "Planner":
    """A new planner; `options` are the fields of its `options_class`."""
    return planner_class(name).select(options)(**options)
