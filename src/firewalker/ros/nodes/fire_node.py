"""What the mission and the virtual fire both need: the mission file, the map and the pose."""

from dataclasses import replace
from typing import Any, ClassVar, TypeVar

import numpy as np

from firewalker.decoding import read_grid, read_layer
from firewalker.fire.search.results_folder import ResultsFolder
from firewalker.grid.geometry import GridMap
from firewalker.ros import topics
from firewalker.ros.messages.encoding import grid_message, header
from firewalker.ros.node import Node
from firewalker.ros.pose_source import PoseSource
from firewalker.stack.settings import FireSettings

F = TypeVar("F", bound=FireSettings)

POSES_KEPT = 600
"""`PoseSource` keeps twice as many, which place the oldest usable image at 200 Hz odometry."""


class FireNode(Node[F]):
    """Keeps `map` up to date, and calls `on_map` whenever it changes."""

    fixed: ClassVar[set[str]] = {
        *FireSettings.model_fields,
        "draw_images",
        "world",
        "sensors",
        "gait",
        "footwork",
    }
    picture_topic: ClassVar[topics.Topic]

    def __init__(self) -> None:
        super().__init__()
        self.config = self.settings.load_mission()
        if self.settings.yaml_filename:  # the map may say where on the Earth it lies
            ground = {"map": self.settings.yaml_filename, "forest": None}
            self.config = self.config.model_copy(update=ground)
        folder = self.settings.findings
        self.results = ResultsFolder(folder, self.config) if folder else None
        self.pose_source = PoseSource(self, self.settings, POSES_KEPT)
        self.map: GridMap | None = None
        self._elevation = np.empty((0, 0), np.float32)
        self._pictures = self.advertise(self.picture_topic)
        self._last_picture: GridMap | None = None
        self.subscribe(topics.LAYERS["elevation"], self._on_elevation)
        for topic in (topics.MAP, topics.MAP._replace(latched=False, sensor=True)):
            self.subscribe(topic, lambda message: self._set_map(read_grid(message)))

    @property
    def robot_time(self) -> float:
        """Seconds, by the latest pose's stamp."""
        return self.pose_source.stamp / 1e9

    def on_map(self) -> None:
        """There is a new `map`."""

    def publish_picture(self, picture: GridMap, stamp: int) -> None:
        """Publish a picture of the fire, if it has changed; `stamp` is in nanoseconds."""
        last = self._last_picture
        if last is None or not np.array_equal(picture.occupancy, last.occupancy):
            self._last_picture = picture
            head = header(self.settings.global_frame, stamp)
            self._pictures.publish(grid_message(picture, picture.occupancy, head))

    def _on_elevation(self, message: Any) -> None:
        self._elevation = read_layer(message)
        if self.map:
            self._set_map(self.map)

    def _set_map(self, grid: GridMap) -> None:
        fits = self._elevation.shape == grid.shape
        self.map = replace(grid, layers={"elevation": self._elevation} if fits else {})
        self.on_map()
