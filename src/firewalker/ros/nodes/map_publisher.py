"""Publishes a map file, latched."""

from typing import Any

import numpy as np

from firewalker.errors import FirewalkerError
from firewalker.ros import topics
from firewalker.ros.messages.encoding import grid_message, header, image_message
from firewalker.ros.node import Node, failed, ready
from firewalker.stack.settings import MapPublisherSettings


class MapPublisherNode(Node[MapPublisherSettings]):
    """Setting `yaml_filename` publishes another map; a broken one leaves the last in place."""

    name = "map_publisher"

    def __init__(self) -> None:
        super().__init__()
        self._map = self.advertise(topics.MAP)
        self._layers = {name: self.advertise(topic) for name, topic in topics.LAYERS.items()}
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
        head = header(settings.global_frame, self.get_clock().now().nanoseconds)
        for name, publisher in self._layers.items():
            publisher.publish(image_message(grid.layers.get(name, np.empty((0, 0))), head))
        self._map.publish(grid_message(grid, grid.occupancy, head))
        source = settings.yaml_filename or settings.mission or "an empty floor"
        self._status = ready(f"Published {source}, {grid.shape[1]}×{grid.shape[0]} cells.")
