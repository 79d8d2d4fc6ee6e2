from collections import Counter
from threading import Event

import numpy as np
import pytest

from firewalker.errors import BadInput, Cancelled
from firewalker.grid.terrain import slope_and_roughness
from firewalker.job import Job
from firewalker.world.forest import ForestOptions, make_forest
from firewalker.world.mesh import shapes_mesh
from firewalker.world.survey import read_survey

STEMS = np.array([(-2.0, 1.25, 0.3), (4.5, -3.0, 0.0), (1.0, 6.05, 0.12), (1.0, 6.05, 0.08)])


def forest(stems=None, **options):
    return make_forest(ForestOptions.parse(options), stems)


def of_kind(world, kind):
    return [shape for shape in world.obstacles if shape.kind == kind]


def occupied_at(grid, points):
    cells = np.floor(grid.in_cells(points)).astype(int)
    return grid.occupancy[tuple(cells[((cells >= 0) & (cells < grid.shape)).all(axis=1)].T)] == 100


def test_a_plot_has_what_was_asked_for():
    world = forest(size="25,10", density=800, logs=4, rocks=7)
    assert world.grid.shape == (200, 500)
    assert Counter(shape.kind for shape in world.obstacles) == {"trunk": 20, "log": 4, "rock": 7}
    assert len(of_kind(forest(size="30x30", trees=1000), "trunk")) == 1000


def test_the_seed_decides_the_plot_and_rocks_move_no_tree():
    assert forest(seed=3).obstacles == forest(seed=3).obstacles != forest(seed=4).obstacles
    assert of_kind(forest(rocks=0), "trunk") == of_kind(forest(rocks=30), "trunk")


def test_debris_is_low_and_on_no_map():
    bare, strewn = forest(slope=10), forest(slope=10, debris=200)
    assert np.array_equal(bare.grid.occupancy, strewn.grid.occupancy)
    assert strewn.obstacles[:-200] == bare.obstacles
    tops = [
        piece.start[2] + piece.radius - strewn.height(*piece.start[:2])
        for piece in of_kind(strewn, "debris")
    ]
    assert len(tops) == 200 and 0.02 <= min(tops) < 0.03 and 0.08 < max(tops) <= 0.1


@pytest.mark.parametrize("resolution", [0.02, 0.05, 0.5])
def test_the_map_holds_every_part_of_every_obstacle_and_little_else(resolution):
    world = forest(STEMS, logs=5, rocks=8, slope=20, resolution=resolution)
    mesh = shapes_mesh(world.obstacles)
    weights = np.random.default_rng(0).dirichlet([0.5] * 3, 60)
    surface = np.einsum("pv,fvk->fpk", weights, mesh.vertices[mesh.faces, :2]).reshape(-1, 2)
    assert occupied_at(world.grid, surface).all()

    centres = world.grid.centres(np.argwhere(world.grid.occupancy))
    gaps = []
    for shape in world.obstacles:
        ends = (shape.centre,) * 2 if shape.kind == "rock" else (shape.start, shape.end)
        axis = np.linspace(*np.array(ends)[:, :2], 300)
        gaps.append(np.linalg.norm(centres[:, None] - axis, axis=2).min(axis=1) - shape.radius)
    assert np.min(gaps, axis=0).max() < resolution / np.sqrt(2) + 0.01


def test_obstacles_stand_on_the_ground():
    world = forest(slope=30, hills=0.3, logs=6)
    for trunk in of_kind(world, "trunk"):
        x, y, foot = trunk.start
        assert foot < world.height(x - trunk.radius, y) < trunk.end[2] - 0.5
    for log in of_kind(world, "log"):
        for x, y, z in (log.start, log.end):
            assert 0 < z - world.height(x, y) < log.radius


def test_the_slope_rises_the_way_it_was_asked_to():
    world = forest(slope=15, uphill=90, hills=0, roughness=0)
    assert world.height(3, 18) - world.height(15, 8) == pytest.approx(10 * np.tan(np.radians(15)))


@pytest.mark.parametrize(("size", "seed"), [("20,20", 0), ("8,8", 1), ("130,20", 2)])
def test_roughness_is_what_the_costmap_measures(size, seed):
    grid = forest(size=size, seed=seed, slope=15, roughness=0.02, resolution=0.05).grid
    _, roughness = slope_and_roughness(grid.layers["elevation"], grid.resolution)
    assert np.sqrt(np.mean(roughness**2)) == pytest.approx(0.02, rel=0.05)


def test_the_map_shows_the_ground_that_the_simulators_build():
    world = forest(STEMS, slope=12, uphill=30, hills=0.2)
    cells = np.argwhere(np.ones(world.grid.shape))
    heights = world.height(*world.grid.centres(cells).T)
    assert np.abs(heights - world.grid.layers["elevation"].ravel()).max() < 1e-5
    assert min(np.subtract(world.ground.size[::-1], np.multiply(world.grid.shape, 0.05))) > 1.99
    assert forest(hills=0, roughness=0).ground is None


def test_patches_are_slippery_and_the_rest_is_firm():
    world = forest(patches=0.4)
    cover = world.grid.layers["cover"]
    assert np.bincount(cover.astype(int).ravel()) / cover.size == pytest.approx(
        [0.6, 0.2, 0.2], abs=0.01
    )
    for kind, friction in enumerate([1.0, 0.6, 0.3]):
        assert (world.friction(*world.grid.centres(np.argwhere(cover == kind)).T) == friction).all()
    assert not forest().grid.layers["cover"].any()


def test_surveyed_stems_keep_their_places_and_saplings_are_obstacles():
    trunks = of_kind(forest(STEMS), "trunk")
    assert [trunk.start[:2] for trunk in trunks] == [(x, y) for x, y, _ in STEMS]
    assert [trunk.radius for trunk in trunks] == [0.15, 0.005, 0.06, 0.04]
    assert len(of_kind(forest(STEMS, size="7,5"), "trunk")) == 2


def test_utm_coordinates_give_the_same_plot():
    local, utm = forest(STEMS), forest(STEMS + np.array([512345.67, 6712345.89, 0]))
    assert utm.grid.origin == (-1.5, -1.5, 0)
    assert (utm.grid.occupancy == local.grid.occupancy).all()
    assert utm.grid.layers["elevation"] == pytest.approx(local.grid.layers["elevation"], abs=1e-6)


@pytest.mark.parametrize(
    ("stems", "options", "cause"),
    [
        (None, {"size": "0,5"}, "'size.0'"),
        (None, {"size": "1,2,3"}, "not W,H"),
        (None, {"size": "900,900"}, "coarser 'resolution'"),
        (None, {"size": "400,400", "density": 40_000}, "obstacles"),
        (None, {"size": "3,3", "trees": 5000}, "room for only"),
        (None, {"slope": "nan"}, "'slope'"),
        (STEMS, {"trees": 5}, "leave out 'trees'"),
        (STEMS * (1000, 1, 1), {}, "stray stem"),
    ],
)
def test_an_impossible_plot_is_refused_with_its_cause(stems, options, cause):
    with pytest.raises(BadInput, match=cause):
        forest(stems, **options)


def test_planting_can_be_cancelled():
    cancel = Event()
    with pytest.raises(Cancelled):
        make_forest(ForestOptions(), job=Job(cancel, lambda _: cancel.set()))


@pytest.mark.parametrize(("name", "count"), [("finpines", 126), ("longleaf", 584)])
def test_real_surveys(data, name, count):
    path = data / "stems" / f"{name}.csv"
    world = forest(read_survey(path))
    assert len(of_kind(world, "trunk")) == count
    positions = np.loadtxt(path, delimiter=",", skiprows=1)[:, :2]
    assert occupied_at(world.grid, positions).sum() == count
