"""A fire and a thermal camera for Gazebo, which has no fire of its own.

A stock of hot tiles waits far below the world, and is moved onto the burning cells. They have no
flames, as the thermal camera would see whatever the window shows.
"""

import math
from typing import TYPE_CHECKING
from xml.etree.ElementTree import Element

import numpy as np

from firewalker.grid.geometry import GridMap
from firewalker.markup import add, fill
from firewalker.transform import Vector
from firewalker.world.fire_cells import (
    BED,
    CELL,
    COLOURS,
    FIRE_KELVIN,
    FRAME_RATE,
    GROUND_KELVIN,
    FireCellState,
    places,
)
from firewalker.world.world import World

if TYPE_CHECKING:
    from firewalker.sensors.thermal import Camera

TILES = 200
"""The burning cells that show, nearest first."""
PARKED: Vector = (0.0, 0.0, -5000.0)


def add_tiles(world: Element) -> None:
    """Add the stock of tiles, parked, and the air's temperature."""
    fill(add(world, "atmosphere", type="adiabatic"), temperature=GROUND_KELVIN)
    colour = (*COLOURS[FireCellState.BURNING], 1)
    for index in range(TILES):
        model = fill(
            add(world, "model", name=f"fire_{index}"), static="true", pose=(*PARKED, 0, 0, 0)
        )
        link = add(model, "link", name="link")
        bed = add(link, "visual", name="bed")
        fill(add(add(bed, "geometry"), "box"), size=(CELL, CELL, BED))
        heat = add(
            bed, "plugin", filename="gz-sim-thermal-system", name="gz::sim::systems::Thermal"
        )
        fill(heat, temperature=FIRE_KELVIN)
        fill(add(fill(bed, cast_shadows="false"), "material"), emissive=colour)


def add_camera(link: Element, camera: "Camera", topic: str) -> None:
    """Add a thermal camera whose images go to the Gazebo topic `topic`."""
    sensor = add(link, "sensor", name="thermal", type="thermal")
    pose = (*camera.position, 0.0, math.radians(camera.tilt), 0.0)
    fill(sensor, pose=pose, topic=topic, update_rate=FRAME_RATE, always_on="true")
    lens = add(sensor, "camera")
    fill(lens, horizontal_fov=math.radians(camera.field_of_view))
    fill(add(lens, "image"), width=camera.width, height=camera.height, format="L16")
    fill(add(lens, "clip"), near=0.1, far=4 * camera.max_range)


class Tiles:
    """Remembers which tile lies where, so that only those that must are moved."""

    def __init__(self, world: World) -> None:
        self._world = world
        self._used: dict[Vector, int] = {}
        self._spare = list(range(TILES))

    def moves(self, picture: GridMap, robot: complex) -> dict[int, Vector]:
        """The new places of those tiles that have one."""
        x, y = places(picture, FireCellState.BURNING, robot, TILES).T
        wanted = set(
            map(tuple, np.column_stack([x, y, self._world.height(x, y) + BED / 2]).tolist())
        )
        freed = [self._used.pop(place) for place in set(self._used) - wanted]
        moves = dict.fromkeys(freed, PARKED)
        self._spare += freed
        for place in wanted - set(self._used):
            self._used[place] = tile = self._spare.pop()
            moves[tile] = place
        return moves
