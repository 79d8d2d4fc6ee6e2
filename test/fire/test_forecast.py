import cmath
import math

import numpy as np
import pytest
from fire_cases import floor

from firewalker.errors import BadInput
from firewalker.fire.model.behaviour import Moisture, Wind, ellipse
from firewalker.fire.model.forecast import Forecast
from firewalker.fire.model.grid import FireGrid
from firewalker.fire.model.spread import Spread
from firewalker.grid.geometry import GridMap

CHAINS_AN_HOUR = 20.1168 / 3600
MPH = 0.44704
# Behave's published test run: GS4 at 6, 7, 8, 60 and 90% moisture, with 5 mph at 20 feet over a
# canopy 30 feet high, of 50% cover and crown ratio. The reduction is from Andrews (2012).
SHELTERED = 5 * MPH * 0.555 / (math.sqrt(0.5 * 0.5 / 3 * 30) * math.log(30.8 / 3.9))


@pytest.mark.parametrize(
    ("wind", "slope", "direction", "behave"),
    [
        (SHELTERED, 0.3, None, 8.876216),
        (SHELTERED, 0.3, math.pi, 2.916147),
        (SHELTERED * 1j, 0.3, None, 7.091665),
        (cmath.rect(SHELTERED, math.radians(50)), math.tan(math.pi / 6), None, 19.677584),
    ],
)
def test_rates_match_behaveplus(wind, slope, direction, behave):
    fire = ellipse("GS4", Moisture(), wind, slope)
    rate = fire.head_rate if direction is None else fire.rate(direction)
    assert rate / CHAINS_AN_HOUR == pytest.approx(behave, rel=0.02)


def test_the_ellipse_matches_behaveplus():
    fire = ellipse("GS4", Moisture(), 5 * MPH, 0.0)
    assert 1 / math.sqrt(1 - fire.eccentricity**2) == pytest.approx(1.590064, rel=1e-3)
    assert fire.rate(0) / fire.rate(math.pi) == pytest.approx(7.988029, rel=1e-3)


def lit_in_the_middle(grid, wind, **envelope):
    plot = FireGrid.from_map(grid)
    middle = np.array([plot.solid.size // 2 + plot.shape[1] // 2])
    forecast = Forecast.from_ignition(
        plot, Spread(plot, "FM8", Moisture(), wind, **envelope), middle
    )
    offsets = plot.points(np.arange(plot.solid.size)) - plot.points(middle)
    return forecast.arrival_time.ravel()[abs(offsets) > 1], offsets[abs(offsets) > 1]


@pytest.mark.parametrize(("toward", "yaw"), [(0, 0), (13, 0), (200, 0), (75, 1.0)])
def test_a_point_grows_into_its_ellipse_and_is_never_late(toward, yaw):
    arrival, offsets = lit_in_the_middle(floor(8, (3, -2, yaw)), Wind(speed=2.2, toward=toward))
    fire = ellipse("FM8", Moisture(), cmath.rect(2.2, math.radians(toward)), 0.0)
    ratios = arrival / (abs(offsets) / fire.rate(np.angle(offsets)))
    assert 0.85 < ratios.min() <= ratios.max() < 1.005


def test_the_envelope_is_ahead_of_every_fire_within_it():
    worst, offsets = lit_in_the_middle(floor(8), Wind(speed=2, toward=40), speedup=2, veer=45)
    truths = [
        abs(offsets) / ellipse("FM8", Moisture(), wind, 0.0, 2.0).rate(np.angle(offsets))
        for wind in 2 * np.exp(1j * np.radians(np.linspace(-5, 85, 31)))
    ]
    ratios = worst / np.min(truths, axis=0)
    assert 0.85 < ratios.min() <= ratios.max() < 1.01


def test_fire_runs_uphill():
    hill = np.tile(0.04 * np.arange(80, dtype=np.float32)[:, None], 80)
    grid = GridMap(np.zeros((80, 80), np.int8), 0.1, layers={"elevation": hill})
    arrival, offsets = lit_in_the_middle(grid, Wind(speed=0, toward=0))
    expected = abs(offsets) / ellipse("FM8", Moisture(), 0.0, 0.4j).rate(np.angle(offsets))
    assert arrival == pytest.approx(expected, rel=0.06)
    assert arrival[abs(offsets - 3j).argmin()] < arrival[abs(offsets + 3j).argmin()] / 2


def test_wet_fuel_does_not_burn():
    plot = FireGrid.from_map(floor(3))
    spread = Spread(plot, "FM8", Moisture(dead=45), Wind(speed=1, toward=0))
    forecast = Forecast.from_ignition(plot, spread, np.array([40]))
    assert (forecast.arrival_time < 1e9).sum() == 1


@pytest.mark.parametrize("seed", range(4))
def test_too_close_covers_four_flame_heights_and_little_more(seed):
    rng = np.random.default_rng(seed)
    arrival = np.where(rng.random((50, 60)) < 0.01, rng.random((50, 60)) * 100, np.inf)
    flames = rng.uniform(0.05, 0.45, arrival.shape)
    close = Forecast(arrival.astype(np.float32), flames.astype(np.float32)).too_close_at()
    burning = np.argwhere(np.isfinite(arrival))
    cells = np.indices(arrival.shape).reshape(2, -1).T
    distances = 0.1 * np.linalg.norm(cells[:, None] - burning, axis=2)
    reach = np.maximum(4 * flames[*burning.T], 0.5)

    def within(metres):
        return np.where(distances <= metres, arrival[*burning.T], np.inf).min(1).astype(np.float32)

    assert (close.ravel() <= within(reach + 0.07)).all()
    assert (close.ravel() >= within(1.09 * reach + 0.2)).all()


@pytest.mark.parametrize("flames", [0.2, 0.33, 0.41])
def test_even_flames_keep_the_robot_out_of_a_true_circle(flames):
    arrival = np.full((50, 60), np.inf, np.float32)
    arrival[25, 8] = 7
    close = Forecast(arrival, np.full_like(arrival, flames)).too_close_at()
    rows, cols = np.indices(arrival.shape)
    assert ((close == 7) == (np.hypot(rows - 25, cols - 8) <= 40 * flames + 0.5**0.5)).all()


def test_another_models_forecast_is_hurried_and_blown_sideways():
    plot = FireGrid.from_map(floor(6))
    arrival = np.full(plot.shape, np.inf, np.float32)
    arrival[30] = 10.0 * np.arange(60)  # a streak, much faster than litter burns
    spread = Spread(plot, "FM8", Moisture(), Wind(speed=2, toward=0), 2, 45)
    worst = Forecast(arrival, np.full(plot.shape, 1.0, np.float32)).at_worst(100, 2, spread)
    assert worst.arrival_time[30, [5, 50]].tolist() == pytest.approx([100, 300], abs=5)
    assert worst.arrival_time[40, 50] < 400
    assert worst.flame_height[30, 0] == pytest.approx(2**0.46)


@pytest.mark.parametrize("resolution", [0.03, 0.1, 0.5])
def test_a_plot_keeps_a_sapling_at_any_resolution(resolution):
    grid = GridMap(np.zeros((100, 120), np.int8), resolution, (4.0, -1.0, 0.7))
    grid.occupancy[61, 17] = 100
    plot = FireGrid.from_map(grid)
    sapling = complex(*grid.to_world(61, 17))
    assert plot.solid.flat[plot.flat_cells(sapling)]
    assert abs(plot.points(np.flatnonzero(plot.solid)) - sapling).max() < max(resolution, 0.15)


def test_one_point_falls_in_the_same_cell_alone_as_among_others():
    grid = floor(3, (4.0, -1.0, 0.7))
    points = np.random.default_rng(0).uniform(-2, 8, (300, 2)) @ (1, 1j)
    assert [grid.flat_cells(each) for each in points.tolist()] == grid.flat_cells(points).tolist()


def test_a_huge_plot_is_refused():
    with pytest.raises(BadInput, match="crop it"):
        FireGrid.from_map(GridMap(np.zeros((300, 300), np.int8), 1.0))
