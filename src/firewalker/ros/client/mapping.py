"""Fetches a running stack's map, and has it explore."""

import json
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firewalker.errors import BadInput, FirewalkerError
from firewalker.grid.geometry import GridMap
from firewalker.navigation.explorer import Explorer
from firewalker.navigation.status import NavStatus
from firewalker.ros import topics
from firewalker.ros.client.connection import RESPONSE_TIMEOUT, Client
from firewalker.ros.exploration import Exploration
from firewalker.ros.map_input import MapInput
from firewalker.ros.pose_source import PoseSource
from firewalker.stack.settings import PoseSettings

UPDATE_PERIOD = 0.03
"""Seconds."""
SETTLING_TIME = 0.5
"""Seconds for the layers of a map, and a newer one that has been asked for, to come."""


def fetch_map(client: Client, frame: str = "map") -> GridMap:
    """The latest map on `map`, with its layers."""
    maps = MapInput(client, frame, [topics.MAP], lambda: None)
    if not client.wait(lambda: maps.grids or maps.problems, RESPONSE_TIMEOUT):
        raise FirewalkerError(
            "No map is published; start a stack, or check ROS_DOMAIN_ID and --namespace."
        )
    if client.offers("publish_map"):
        client.trigger("publish_map")
    client.wait(lambda: False, SETTLING_TIME)
    grid = maps.map
    if grid is None:
        raise BadInput(maps.problems[topics.MAP])
    return grid


class ExplorationClient:
    """Runs an exploration from this process."""

    def __init__(self, client: Client) -> None:
        self._client = client
        parameters = client.parameters("planner")
        self.frame = str(parameters["global_frame"])
        wanted = ("robot", "global_frame", "pose_source", "robot_base_frame")
        settings = PoseSettings.parse({name: parameters[name] for name in wanted})
        if not client.parameters("grid_state")["allow_unknown"]:
            raise BadInput("That stack has a given map; start it with --mapping, or with --slam.")
        self._exploration = Exploration(client, PoseSource(client, settings))

    @property
    def nav_status(self) -> NavStatus:
        """The navigator's latest."""
        return self._exploration.nav_status or NavStatus()

    def start(self, area: NDArray[np.complex128] | None) -> Explorer:
        """Begin at the robot's place, which is then home."""
        exploration = self._exploration

        def is_ready() -> bool:
            exploration.update()
            return not exploration.missing

        if not self._client.wait(is_ready, RESPONSE_TIMEOUT):
            raise FirewalkerError(
                f"Nothing comes from {exploration.missing}; see 'firewalker doctor'."
            )
        if self._client.offers("restart_score"):
            self._client.trigger("restart_score")
        return exploration.start(area)

    def follow(self, explorer: Explorer, show: Callable[[Explorer], None]) -> None:
        """Return when the exploration has ended."""
        status = None
        heard_at = time.monotonic()
        while explorer.state.is_active:
            self._client.wait(lambda: False, UPDATE_PERIOD)
            self._exploration.update()
            show(explorer)
            if self._exploration.nav_status is not status:
                status = self._exploration.nav_status
                heard_at = time.monotonic()
            elif time.monotonic() - heard_at > RESPONSE_TIMEOUT:
                raise FirewalkerError("The planner has fallen silent; see 'firewalker doctor'.")

    def score(self) -> dict[str, Any] | None:
        """A simulator's verdict, if there is one."""
        return json.loads(self._client.trigger("score")) if self._client.offers("score") else None
