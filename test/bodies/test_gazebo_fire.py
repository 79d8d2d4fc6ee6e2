"""Gazebo's own renderer, as an independent check of the thermal camera's geometry."""

import numpy as np
import pytest
from fire_cases import HEXAPOD, floor

from firewalker.bodies.simulator import Scene, make_simulator
from firewalker.fire.model.grid import FireGrid
from firewalker.fire.model.thermal import detect
from firewalker.grid.geometry import GridMap
from firewalker.sensors.thermal import Camera
from firewalker.world.fire_cells import FireCellState
from firewalker.world.world import World


def test_its_thermal_camera_sees_a_fire_come_and_go():
    grid, camera = floor(12), Camera()
    plot, near, far = FireGrid.from_map(grid), 3.5 + 3.2j, 8 + 4j
    body = make_simulator("gazebo", Scene(World(grid, ()), HEXAPOD, (2, 2, 0.5), thermal=camera))

    def look(*cells):
        picture = GridMap(np.zeros(plot.shape, np.int8), 0.1)
        picture.occupancy.flat[np.concatenate([np.empty(0, int), *cells])] = FireCellState.BURNING
        body.show_fire(picture)
        since = body.read().time + 0.25
        while not (body.thermal and body.thermal[0] > since):
            assert body.read().time < since + 20
            body.move(HEXAPOD.angles_at_rest())
        return body.thermal[1], detect(body.thermal[1], camera, plot, body.read().pose)

    try:
        image, sighting = look(plot.disc(near, 0.3), plot.disc(far, 0.3))
        assert (np.median(image), int(image.max())) == pytest.approx((29_300, 65_000), abs=1500)
        assert set(plot.disc(near, 0.3)) <= set(sighting.hot)
        assert not set(plot.disc(far, 0.3)) & set(sighting.cold)
        points = plot.points(sighting.hot)
        assert ((abs(points - near) < 0.45) | (abs(points - far) < 0.8)).all()
        while not (scan := body.read().scan):
            body.move(HEXAPOD.angles_at_rest())
        assert not scan.hits.any()
        assert not len(look()[1].hot)
    finally:
        body.close()
