import numpy as np
import pytest

from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import GridMap
from firewalker.grid.ground_limits import GroundLimits
from firewalker.grid.terrain import slope_and_roughness, untraversable


def open_map(elevation, resolution=0.1):
    return GridMap(np.zeros(elevation.shape, np.int8), resolution, layers={"elevation": elevation})


def test_agrees_with_a_least_squares_plane():
    elevation = np.random.default_rng(0).normal(800, 0.05, (20, 30))
    slope, roughness = slope_and_roughness(elevation, 0.1)
    y, x = np.indices((7, 7)).reshape(2, -1) * 0.1
    for row, col in [(3, 3), (10, 17), (16, 26)]:
        window = elevation[row - 3 : row + 4, col - 3 : col + 4].ravel()
        plane, squares, *_ = np.linalg.lstsq(np.column_stack([x, y, x**0]), window, rcond=None)
        assert slope[row, col] == pytest.approx(np.degrees(np.arctan(np.hypot(*plane[:2]))), 1e-4)
        assert roughness[row, col] == pytest.approx(np.sqrt(squares[0] / 49), 1e-4)


@pytest.mark.parametrize("resolution", [0.02, 0.1, 1.0])
@pytest.mark.parametrize("shape", [(2, 2), (5, 40), (50, 50)])
def test_a_plane_has_its_slope_and_no_roughness_up_to_the_edge(shape, resolution):
    y, x = np.indices(shape) * resolution
    slope, roughness = slope_and_roughness(np.tan(np.radians(15)) * (0.6 * x - 0.8 * y), resolution)
    assert slope.shape == shape
    assert slope == pytest.approx(15, abs=1e-3)
    assert roughness.max() < 1e-5


def test_steep_and_rough_ground_is_blocked_in_the_costmap():
    x = np.indices((20, 120))[1] * 0.1
    elevation = np.tan(np.radians(30)) * np.clip(x - 2, 0, 2)
    elevation[:, 70:90] += 0.06 * (-1) ** np.indices((20, 20)).sum(axis=0)
    grid = open_map(elevation)

    def blocked(**limits):
        return Costmap.from_map(grid, **limits).blocked[10, [5, 30, 55, 80, 110]].tolist()

    assert blocked(max_slope=22, max_roughness=0.03) == [False, True, False, True, False]
    assert blocked(max_slope=35, max_roughness=0.03) == [False, False, False, True, False]
    assert blocked(max_slope=22, max_roughness=0.08) == [False, True, False, False, False]


@pytest.mark.parametrize(
    ("slope", "roughness", "cover", "is_blocked"),
    [
        (18, 0.0, 0, False),
        (0, 0.018, 0, False),
        (18, 0.018, 0, True),
        (12, 0.0, 1, False),
        (18, 0.0, 1, True),
        (12, 0.0, 2, True),
    ],
)
def test_slope_roughness_and_cover_count_together(slope, roughness, cover, is_blocked):
    rows, cols = np.indices((30, 30))
    elevation = np.tan(np.radians(slope)) * cols * 0.1 + roughness * (-1) ** (rows + cols)
    grid = open_map(elevation)
    grid.layers["cover"] = np.full(grid.shape, cover, np.float32)
    limits = GroundLimits(max_slope=22, max_roughness=0.022, litter_share=0.7, moss_share=0.4)
    assert (untraversable(grid, limits) == is_blocked).all()


@pytest.mark.parametrize(("height", "is_blocked"), [(0.15, False), (0.2, True)])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_single_step_is_blocked_by_its_height(height, is_blocked, axis):
    grid = open_map(height * (np.indices((60, 60))[axis] >= 30), 0.05)
    assert untraversable(grid, GroundLimits(max_slope=28, max_roughness=0.05)).any() == is_blocked


def test_a_missing_height_blocks_only_the_ground_around_it():
    elevation = np.zeros((30, 30))
    elevation[15, 15] = np.nan
    blocked = untraversable(open_map(elevation), GroundLimits())
    assert blocked[12:19, 12:19].all()
    assert blocked.sum() == 49
