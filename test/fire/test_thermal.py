import math

import cv2
import numpy as np
import pytest
from fire_cases import config, floor

from firewalker.errors import BadInput
from firewalker.fire.model.behaviour import Moisture, Wind
from firewalker.fire.model.belief import Belief
from firewalker.fire.model.grid import FireGrid
from firewalker.fire.model.spread import Spread
from firewalker.fire.model.thermal import Sighting, detect
from firewalker.fire.simulator import FireSimulator
from firewalker.sensors.thermal import Camera
from firewalker.transform import Transform

CAMERA = Camera()


def standing(x, y, yaw, pitch=0.0):
    return Transform.from_rpy((x, y, 0.145), 0.0, pitch, yaw)


def photograph(base, spot, radius):
    """A hot disc, drawn by OpenCV's own camera model."""
    pose = (base @ CAMERA.mount).inverse()
    rim = spot + radius * np.exp(1j * np.linspace(0, math.tau, 60))
    x, y, z = pose.apply(np.column_stack([rim.real, rim.imag, np.full(60, 0.015)])).T
    matrix = np.array([[CAMERA.focal_length, 0, 159.5], [0, CAMERA.focal_length, 127.5], [0, 0, 1]])
    pixels = cv2.projectPoints(np.column_stack([-y, -z, x]), np.zeros(3), np.zeros(3), matrix, None)
    image = np.full((256, 320), 29_300, np.uint16)
    return cv2.fillPoly(image, [np.rint(pixels[0]).astype(np.int32)], 60_000)


@pytest.mark.parametrize("origin", [(0, 0, 0), (12, -4, 1.2)])
@pytest.mark.parametrize(("yaw", "pitch"), [(0.5, 0.0), (1.1, 0.15), (0.2, -0.1)])
def test_a_hot_disc_lands_where_it_lies(origin, yaw, pitch):
    plot = FireGrid.from_map(floor(16, origin))
    base = standing(5, 5, yaw, pitch)
    spot = 6.5 + 6.2j
    sighting = detect(photograph(base, spot, 0.3), CAMERA, plot, base)
    assert set(plot.disc(spot, 0.27)) <= set(sighting.hot) <= set(plot.disc(spot, 0.38))
    assert abs(plot.points(sighting.cold) - spot).min() > 0.3
    assert plot.flat_cells(7.5 + 6.5j) in sighting.cold
    assert plot.flat_cells(4 + 4j) not in sighting.cold


def test_nothing_is_cleared_behind_a_trunk_or_a_ridge():
    grid = floor()
    grid.occupancy[48:53, 70:73] = 100
    ridge = np.zeros(grid.shape, np.float32)
    ridge[65:, 70:73] = 0.4
    plot = FireGrid(grid.occupancy > 0, ridge)
    cold = detect(np.full((256, 320), 29_300, np.uint16), CAMERA, plot, standing(4, 5, 0.3)).cold
    seen = np.isin(plot.flat_cells(np.array([6 + 5j, 9 + 6j, 9 + 5j, 8 + 7.6j, 13 + 6.5j])), cold)
    assert seen.tolist() == [True, True, False, False, False]


def test_the_smallest_fire_shows_at_the_cameras_range():
    plot = FireGrid.from_map(floor())
    base = standing(2, 8, 0)
    virtual_fire = FireSimulator(config(fires=[{"at": (9.7, 8), "radius": 0.1}]), plot, 0.6)
    hot = detect(virtual_fire.image(base), CAMERA, plot, base).hot
    assert abs(plot.points(hot) - (9.7 + 8j)).min() < 0.3


def test_the_sure_cells_are_the_burning_ones_and_not_those_in_line_with_them():
    plot = FireGrid.from_map(floor())
    base = standing(6, 8, 0)
    virtual_fire = FireSimulator(config(), plot, 0.6)
    belief = Belief(plot, virtual_fire.spread, 0.0)
    belief.on_sighting(detect(virtual_fire.image(base), CAMERA, plot, base))
    sure, hot = (set(np.flatnonzero(cells)) for cells in (belief.confirmed, belief.hot))
    assert set(virtual_fire.burning) <= sure < hot
    assert len(sure) - len(virtual_fire.burning) < (len(hot) - len(virtual_fire.burning)) / 2


def test_a_blank_image_clears_nothing_and_a_wrong_size_is_refused():
    plot = FireGrid.from_map(floor())
    base = standing(2, 8, 0)
    assert not any(map(len, detect(np.zeros((256, 320), np.uint16), CAMERA, plot, base)))
    with pytest.raises(BadInput, match="160×120"):
        detect(np.zeros((120, 160), np.uint16), CAMERA, plot, base)


@pytest.mark.parametrize(("rate", "veer"), [(2, 45), (2, -45), (0.5, 0)])
def test_the_belief_holds_the_true_fire_to_a_cell_however_it_is_watched(rate, veer):
    told = config(wind={"speed": 2, "toward": 10}, virtual_fire={"rate": rate, "veer": veer})
    plot = FireGrid.from_map(floor())
    virtual_fire = FireSimulator(told, plot, 0.6)
    belief = Belief(plot, Spread(plot, "FM8", Moisture(), told.wind, 2, 45), 0.0)
    belief.report(told.fires[0].cells(plot))
    for now in range(1, 150):
        virtual_fire.step(now, 0j)
        belief.advance(now)
        base = standing(8, 4, math.pi / 2 + now / 9)
        belief.on_sighting(detect(virtual_fire.image(base), CAMERA, plot, base))
        assert np.isin(plot.square(virtual_fire.burning), belief.suspects).any(axis=1).all()
    assert not belief.hot.flat[plot.flat_cells(9 + 6j)]


def test_a_cleared_cell_is_news_if_it_burns_and_a_suspect_is_not():
    plot = FireGrid.from_map(floor(4))
    belief = Belief(plot, Spread(plot, "FM8", Moisture(), Wind(speed=0, toward=0)), 0.0)
    spot = plot.disc(2 + 2j, 0.3)
    nothing = np.empty(0, np.intp)
    belief.report(spot)
    assert not len(belief.on_sighting(Sighting(spot, nothing)))
    belief.on_sighting(Sighting(nothing, spot))
    belief.advance(500.0)
    assert not len(belief.suspects)
    assert belief.on_sighting(Sighting(spot[:1], nothing)).tolist() == [spot[0]]


@pytest.mark.parametrize("scale", [0.02, 0.04, 0.1])
def test_an_image_on_another_scale_is_refused_unless_the_camera_states_it(scale):
    plot = FireGrid.from_map(floor())
    base = standing(5, 5, 0.5)
    hundredths = photograph(base, 6.5 + 6.2j, 0.3)
    image = np.rint(hundredths * 0.01 / scale).astype(np.uint16)
    with pytest.raises(BadInput, match="kelvin_per_count"):
        detect(image, CAMERA, plot, base)

    stated = Camera(kelvin_per_count=scale)
    expected = detect(hundredths, CAMERA, plot, base).hot.tolist()
    assert detect(image, stated, plot, base).hot.tolist() == expected != []
    with pytest.raises(BadInput, match="kelvin_per_count"):
        stated.check(hundredths)


def test_a_cold_sky_and_a_fire_at_its_feet_are_on_the_right_scale():
    plot = FireGrid.from_map(floor())
    image = np.full((256, 320), 65_000, np.uint16)
    image[:60] = 18_000
    assert len(detect(image, CAMERA, plot, standing(5, 5, 0)).hot) > 100
