import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays

from firewalker.errors import BadInput
from firewalker.grid.geometry import GridMap
from firewalker.world.forest import ForestOptions, make_forest
from firewalker.world.world import World, load_world, save_world


@pytest.fixture
def saved(tmp_path):
    world = make_forest(ForestOptions(size=(8, 6), slope=10, logs=1, rocks=2, patches=0.5))
    save_world(world, path := tmp_path / "forêt 1" / "plot.yaml")
    return world, path


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=9)))
def test_walls_cover_each_occupied_cell_once_and_nothing_else(occupied):
    grid = GridMap(np.where(occupied, 100, -1).astype(np.int8), 0.5, (3.0, -1.0, 2.0))
    points = grid.centres(np.argwhere(np.ones(grid.shape))) @ (1, 1j)
    covers, area = np.zeros(len(points), int), 0
    for box in World.from_map(grid).obstacles:
        local = (points - complex(*box.centre[:2])) * np.exp(-1j * box.yaw)
        covers += (abs(local.real) < box.size[0] / 2) & (abs(local.imag) < box.size[1] / 2)
        area += box.size[0] * box.size[1]
    assert (covers == occupied.ravel()).all()
    assert area == occupied.sum() * 0.25


def test_a_turned_map_puts_its_wall_where_ros_does():
    (box,) = World.from_map(GridMap(np.int8([[0, 0, 100]]), 1.0, (0, 0, np.pi / 2))).obstacles
    assert box.centre == pytest.approx((-0.5, 2.5, 0.25))


def test_a_room_is_four_boxes_on_flat_firm_ground():
    room = np.pad(np.zeros((300, 500), np.int8), 3, constant_values=100)
    world = World.from_map(GridMap(room))
    assert len(world.obstacles) == 4
    assert world.ground is None
    assert world.height([1, 2], 3).tolist() == [0, 0]
    assert world.friction([1, 2], 3).tolist() == [1, 1]


def test_an_elevation_layer_becomes_ground_that_reaches_past_the_map():
    occupancy, elevation = np.zeros((4, 6), np.int8), np.indices((4, 6), np.float32)[1] + 10
    occupancy[1, 2:4] = 100
    grid = GridMap(occupancy, 0.5, (1.0, 2.0, 0.3), {"elevation": elevation})
    world = World.from_map(grid)
    assert world.height(*grid.centres([(2, 3), (0, -2), (5, 7)]).T) == pytest.approx([13, 8, 17])
    (box,) = world.obstacles
    assert (box.centre[2], box.size[2]) == (12.75, 1.5)


def test_a_map_without_a_world_loads_as_walls():
    world = load_world("random:10:0.2:1")
    area = sum(box.size[0] * box.size[1] for box in world.obstacles) / world.grid.resolution**2
    assert area == pytest.approx((world.grid.occupancy == 100).sum())


def test_a_saved_world_loads_unchanged(saved):
    world, path = saved
    loaded = load_world(path)
    assert loaded.obstacles == world.obstacles
    assert (loaded.grid.occupancy == world.grid.occupancy).all()
    assert (loaded.grid.layers["elevation"] == world.grid.layers["elevation"]).all()
    x, y = np.random.default_rng(0).uniform(-3, 10, (2, 500))
    assert (loaded.height(x, y) == world.height(x, y)).all()
    assert (loaded.friction(x, y) == world.friction(x, y)).all()


@pytest.mark.parametrize(
    ("change", "named"),
    [
        ({"version": 2}, "'version' is 2"),
        ({"cover_friction": [1.0]}, "'cover_friction'"),
        ({"obstacles": [{"centre": [0, 0, 0]}]}, "entry 0 of 'obstacles'"),
        ({"obstacles": [{"centre": [0, 0, 0], "radius": -1}]}, "entry 0 of 'obstacles'"),
    ],
)
def test_a_wrong_world_file_is_named_with_its_field(saved, change, named):
    file = saved[1].with_name("plot_world.json")
    file.write_text(json.dumps(json.loads(file.read_text()) | change))
    with pytest.raises(BadInput, match=rf"plot_world\.json.*{named}"):
        load_world(saved[1])


@pytest.mark.parametrize("name", ["plot_world.json", "plot_ground.npy"])
@pytest.mark.parametrize("damage", [lambda file: file.unlink(), lambda file: file.write_text("")])
def test_a_missing_or_empty_part_is_refused(saved, name, damage):
    damage(saved[1].with_name(name))
    with pytest.raises(BadInput, match="whole folder"):
        load_world(saved[1])
