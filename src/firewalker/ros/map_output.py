"""Publishes a map with its layers, latched."""

import numpy as np

from firewalker.grid.geometry import GridMap
from firewalker.ros import topics
from firewalker.ros.messages.encoding import grid_message, header, image_message
from firewalker.ros.node import BaseNode


class MapOutput:
    """For `map_publisher`, and for a `localiser` that builds the map."""

    def __init__(self, node: BaseNode) -> None:
        self._map = node.advertise(topics.MAP)
        self._layers = {name: node.advertise(topic) for name, topic in topics.LAYERS.items()}

    def publish(self, grid: GridMap, frame: str, stamp: int) -> None:
        """The layers go first, and one that the map lacks goes empty. `stamp` is in nanoseconds."""
        head = header(frame, stamp)
        for name, publisher in self._layers.items():
            publisher.publish(image_message(grid.layers.get(name, np.empty((0, 0))), head))
        self._map.publish(grid_message(grid, grid.occupancy, head))
