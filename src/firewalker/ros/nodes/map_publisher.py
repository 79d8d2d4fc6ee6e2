"""Publishes a map file, latched."""

from typing import Any

from firewalker.errors import FirewalkerError
from firewalker.ros.map_output import MapOutput
from firewalker.ros.node import Node, failed, ready
from firewalker.stack.settings import MapPublisherSettings


class MapPublisherNode(Node[MapPublisherSettings]):
    """Setting `yaml_filename` publishes another map; a broken one leaves the last in place."""

    name = "map_publisher"

    def __init__(self) -> None:
        super().__init__()
        self._output = MapOutput(self)
        try:
            self.reconfigure(self.settings)
        except FirewalkerError as error:
            self._status = failed(error)

    def status(self) -> tuple[bytes, Any]:
        """Which map is published, or why none is."""
        return self._status

    def reconfigure(self, settings: MapPublisherSettings) -> None:
        """Load and publish the map that the settings name."""
        grid = settings.load_map()
        self._output.publish(grid, settings.global_frame, self.get_clock().now().nanoseconds)
        source = settings.yaml_filename or settings.mission or "an empty floor"
        self._status = ready(f"Published {source}, {grid.shape[1]}×{grid.shape[0]} cells.")
