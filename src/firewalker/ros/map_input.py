"""Where the map, its layers and the keep-out mask enter."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firewalker.decoding import read_grid, read_layer
from firewalker.errors import FirewalkerError, FrameError
from firewalker.grid.geometry import GridMap
from firewalker.ros import topics
from firewalker.ros.node import BaseNode
from firewalker.ros.topics import Topic


class MapInput:
    """Calls `on_change` whenever one of the `grids`, or a layer, is new. That may refuse it."""

    def __init__(
        self,
        node: BaseNode,
        frame: str,
        grids: Iterable[Topic],
        on_change: Callable[[], None],
        is_growing: bool = False,
    ) -> None:
        """Each layer of a map that `is_growing` is followed by the map, so only that counts."""
        self.grids: dict[Topic, GridMap] = {}
        self.problems: dict[Topic, str] = {}
        """Why a topic's latest message was refused, until a good one comes."""
        self._frame = frame
        self._on_change = on_change
        self._is_growing = is_growing
        self._layers: dict[str, NDArray[np.float32]] = {}
        for topic in grids:
            # Some SLAM does not latch its map.
            for offered in (topic, topic._replace(latched=False)):
                node.subscribe(offered, partial(self._read, self._on_grid, topic))
        for topic in topics.LAYERS.values():
            node.subscribe(topic, partial(self._read, self._on_layer, topic))

    @property
    def map(self) -> GridMap | None:
        """The map, with those layers that have its shape."""
        grid = self.grids.get(topics.MAP)
        if grid is None:
            return None
        layers = {name: layer for name, layer in self._layers.items() if layer.shape == grid.shape}
        return replace(grid, layers=layers)

    def _read(self, reader: Callable[[Topic, Any], None], topic: Topic, message: Any) -> None:
        try:
            reader(topic, message)
            self.problems.pop(topic, None)
        except FirewalkerError as error:
            self.problems[topic] = str(error)

    def _on_grid(self, topic: Topic, message: Any) -> None:
        frame = message.header.frame_id.lstrip("/")
        if frame not in ("", self._frame):
            raise FrameError(
                f"'{topic.name}' is in the frame '{frame}'; global_frame is {self._frame}."
            )
        grid = read_grid(message)
        if topic in self.problems or not _is_same(grid, self.grids.get(topic)):
            self.grids[topic] = grid
            self._on_change()

    def _on_layer(self, topic: Topic, message: Any) -> None:
        name = topic.name.rpartition("/")[2]
        layer = read_layer(message)
        if layer.size or name in self._layers:
            self._layers[name] = layer
            if not self._is_growing:
                self._on_change()


def _is_same(grid: GridMap, other: GridMap | None) -> bool:
    if other is None or (other.resolution, other.origin) != (grid.resolution, grid.origin):
        return False
    return np.array_equal(other.occupancy, grid.occupancy)
