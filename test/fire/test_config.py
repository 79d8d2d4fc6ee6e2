import numpy as np
import pytest
import rasterio
import yaml
from fire_cases import HEXAPOD, floor

from firewalker.errors import BadInput
from firewalker.fire.config import MissionConfig
from firewalker.fire.model.grid import FireGrid
from firewalker.fire.model.raster import read_raster
from firewalker.fire.safety.risk import RiskAssessor

HEADER = "ncols 6\nnrows 2\nxllcorner 500000\nyllcorner 4100000\ncellsize 2\nNODATA_value -9999\n"
ARRIVAL = HEADER + "10 12 14 16 -9999 -9999\n11 13 15 17 -9999 -9999\n"
MISSION = """
map: plot.txt
base: 1, 1
fuel: TL3
wind: {speed: 1, toward: 90}
fires:
  - [2, 3]
  - {at: [3, 3], radius: 0.5}
forecast:
  arrival_time: arrival.asc
  flame_length: flames.asc
  time_unit: minutes
  length_unit: feet
  offset: [500000, 4100000]
  start: 10
"""


@pytest.fixture
def load(tmp_path):
    def load(old="", new=""):
        (tmp_path / "arrival.asc").write_text(ARRIVAL)
        (tmp_path / "flames.asc").write_text(HEADER + "1 1 2 2 0 0\n" * 2)
        (tmp_path / "mission.yaml").write_text(MISSION.replace(old, new))
        return MissionConfig.load(tmp_path / "mission.yaml")

    return load


def test_files_are_found_beside_the_mission_and_read_in_its_units(load, tmp_path):
    config = load()
    assert config.map == str(tmp_path / "plot.txt")
    assert [(spot.point, spot.radius) for spot in config.fires] == [(2 + 3j, 0.3), (3 + 3j, 0.5)]
    forecast = config.forecast.read(
        FireGrid(np.zeros((40, 120), bool), np.zeros((40, 120), np.float32))
    )
    cells = np.s_[forecast.rim + 5, forecast.rim + 10 : -forecast.rim : 20]
    assert forecast.arrival_time[cells].tolist() == [0, 0, 120, 240, 360, np.inf]
    assert forecast.flame_height[cells] / 0.3048 == pytest.approx([1, 2, 2, 2, 2, 0])


@pytest.mark.parametrize(
    ("name", "model"), [("tl3", "TL3"), ("183", "TL3"), ("8", "FM8"), ("Compact litter", "FM8")]
)
def test_fuels_go_by_any_usual_name(load, name, model):
    assert load("TL3", name).fuel == model


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("TL3", "peat", "'fuel': 'peat' is no fuel model"),
        ("toward: 90", "from: 90", "'wind.toward' is missing"),
        ("speed: 1", "speed: .nan", "mission.yaml: .*wind.speed"),
        ("speed: 1", "speed: 5 km/h", "mission.yaml: .*wind.speed"),
        ("[2, 3]", "[2, 3, 1.5]", "mission.yaml: .*radius: R"),
        ("fires:", "fries:", "mission.yaml: .*fries"),
        ("minutes", "days", "mission.yaml: .*forecast.time_unit"),
        ("  time_unit: minutes\n", "", "'forecast.time_unit' is missing"),
        ("map: plot.txt", "map: a\nforest: {}", "not both"),
        ("[2, 3]", "[2, 30]", "'fires'.*not on the map"),
        ("  offset: [500000, 4100000]\n", "", r"\(500000, 4100000\).*'offset'"),
        ("flames.asc", "gone.asc", "Cannot read .*gone.asc"),
    ],
)
def test_mistakes_are_named(load, old, new, message):
    with pytest.raises(BadInput, match=message):
        RiskAssessor(load(old, new), FireGrid.from_map(floor(4)), HEXAPOD)


@pytest.mark.parametrize(
    "text",
    [
        ARRIVAL,
        "\ufeff" + ARRIVAL.upper().replace("\n", " \r\n\r\n").replace(" ", "\t"),
        ARRIVAL.replace("xllcorner 500000", "xllcenter 500001"),
        ARRIVAL.replace("14 16", "14\n1.6e1").replace("NODATA_value -9999\n", ""),
        ARRIVAL.replace("-9999", "-3.4028235e+38"),
    ],
)
def test_a_grid_reads_alike_however_it_was_saved(tmp_path, text):
    (tmp_path / "a.asc").write_bytes(text.encode())
    raster = read_raster(tmp_path / "a.asc")
    assert (raster.origin, raster.resolution) == ((500000, 4100000, 0), 2)
    assert np.nan_to_num(raster.values).tolist() == [[11, 13, 15, 17, 0, 0], [10, 12, 14, 16, 0, 0]]


@pytest.mark.parametrize("driver", ["AAIGrid", "GTiff"])
@pytest.mark.parametrize(("height", "repeats"), [(10.0001, 1), (20.0, 2)])
def test_a_grid_as_gdal_writes_it_is_read(tmp_path, driver, height, repeats):
    values = np.array([[1.5, 2, -9999], [4, 5, 6]], np.float32)
    placed = rasterio.Affine(10.0, 0, 500000, 0, -height, 4100000 + 2 * height)
    layout = {"width": 3, "height": 2, "count": 1, "dtype": "float32", "nodata": -9999}
    with rasterio.open(tmp_path / "a", "w", driver, transform=placed, **layout) as file:
        file.write(values, 1)
    assert driver == "GTiff" or "dy" in (tmp_path / "a").read_text()
    raster = read_raster(tmp_path / "a")
    assert (*raster.origin, raster.resolution) == pytest.approx((500000, 4100000, 0, 10), abs=1e-6)
    expected = np.repeat([[4, 5, 6], [1.5, 2, np.nan]], repeats, axis=0)
    np.testing.assert_array_equal(raster.values, expected)


def test_a_geotiff_in_degrees_is_refused(tmp_path):
    placed = rasterio.Affine(1e-4, 0, -111, 0, -1e-4, 37)
    layout = {"width": 1, "height": 1, "count": 1, "dtype": "float32", "crs": "EPSG:4326"}
    with rasterio.open(tmp_path / "a.tif", "w", "GTiff", transform=placed, **layout) as file:
        file.write(np.ones((1, 1), np.float32), 1)
    with pytest.raises(BadInput, match="metres"):
        read_raster(tmp_path / "a.tif")


def test_high_flames_beside_the_map_threaten_it(load, tmp_path):
    config = load()
    beyond = "-9999 -9999 -9999 -9999 -9999 "
    (tmp_path / "arrival.asc").write_text(HEADER + f"{beyond}10\n" * 2)
    for feet, threatens in ((1, False), (10, True)):
        (tmp_path / "flames.asc").write_text(HEADER + f"{beyond}{feet}\n" * 2)
        deadlines = RiskAssessor(config, FireGrid.from_map(floor(4)), HEXAPOD).deadlines(0.0)
        assert (deadlines.home_by < 0) == threatens


@pytest.mark.parametrize(("minutes", "refused"), [(0.03, True), (3, False)])
def test_a_forecast_front_that_outruns_the_robot_is_refused(load, tmp_path, minutes, refused):
    config = load()
    row = " ".join(str(20 + minutes * col) for col in range(6))
    (tmp_path / "arrival.asc").write_text(HEADER + f"{row}\n" * 2)
    objection = RiskAssessor(config, FireGrid.from_map(floor(4)), HEXAPOD).no_go_reason()
    assert ("cannot outwalk" in objection) == refused


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ARRIVAL[:-7], "holds 11 values"),
        (ARRIVAL.replace("12", "12,5"), "decimal points"),
        (ARRIVAL.replace("12", "-1"), "NODATA_value"),
        (ARRIVAL.replace("cellsize 2", "cellsize 0"), "'cellsize'"),
        (ARRIVAL.replace("nrows 2", "nrows 90000000"), "too many"),
        ("", "'ncols'"),
        (ARRIVAL.replace("12", "x2"), "'x2' is no number"),
        (ARRIVAL + "18\n", "holds 13 values"),
        (ARRIVAL.replace("xllcorner 500000\n", ""), "'xllcorner'"),
        ("II*\0", "damaged"),
    ],
)
def test_a_damaged_grid_is_refused(tmp_path, text, message):
    (tmp_path / "a.asc").write_text(text)
    with pytest.raises(BadInput, match=message):
        read_raster(tmp_path / "a.asc")


@pytest.mark.parametrize("seed", range(20))
def test_any_grid_comes_back_as_it_was_written(tmp_path, seed):
    rng = np.random.default_rng(seed)
    values = rng.uniform(0, 1e4, rng.integers(1, 9, 2)).astype(np.float32)
    values[rng.random(values.shape) < 0.2] = np.nan
    x, y = rng.uniform(-5e6, 5e6, 2)
    size = rng.uniform(0.1, 30)
    none = rng.choice([-9999, -1])
    header = {"ncols": values.shape[1], "nrows": len(values), "cellsize": size}
    header |= {"xllcorner": x, "yllcorner": y, "NODATA_value": none}
    lines = rng.permutation([f"{key} {value}" for key, value in header.items()])
    body = [f"{value:.9g}" + rng.choice(list(" \t\n")) for value in values[::-1].flat]
    (tmp_path / "a.asc").write_text("\n".join([*lines, "".join(body).replace("nan", str(none))]))
    raster = read_raster(tmp_path / "a.asc")
    assert raster.resolution == size
    assert raster.origin == pytest.approx((x, y, 0), rel=0, abs=1e-8)  # GDAL keeps the top edge
    np.testing.assert_array_equal(raster.values, values)


@pytest.mark.parametrize("seed", range(10))
def test_any_mission_comes_back_as_it_was_written(tmp_path, seed):
    rng = np.random.default_rng(seed)
    speed, toward, margin, *base = (rng.random(5) * 30).tolist()
    fires = [{"at": [x, y], "radius": r} for x, y, r in rng.uniform(0.1, 9, (seed, 3)).tolist()]
    told = {"base": base, "fuel": "TL3", "wind": {"speed": speed, "toward": toward}}
    told |= {"fires": fires, "safety": {"margin": margin}}
    (tmp_path / "m.yaml").write_text(yaml.safe_dump(told, default_flow_style=seed % 2 > 0))
    config = MissionConfig.load(tmp_path / "m.yaml")
    assert (config.wind.speed, config.wind.toward, config.safety.margin) == (speed, toward, margin)
    assert config.home == complex(*base)
    assert [{"at": list(spot.at), "radius": spot.radius} for spot in config.fires] == fires


@pytest.mark.parametrize("name", ["mission.yaml", "arrival.asc"])
def test_a_mistyped_file_is_read_or_refused_by_name(load, tmp_path, name):
    load()
    rng = np.random.default_rng(0)
    path = tmp_path / name
    plot = FireGrid.from_map(floor(4))
    text = path.read_text()
    refused = 0
    slips = ["", "\n", "nan", ".inf", "1e99", *"-:,[ x9\0"]
    for at in rng.integers(len(text), size=150):
        path.write_text(text[:at] + rng.choice(slips) + text[at + rng.integers(3) :])
        try:
            forecast = (
                files := MissionConfig.load(tmp_path / "mission.yaml").forecast
            ) and files.read(plot)
        except BadInput as error:
            assert str(tmp_path) in str(error)
            refused += 1
        else:
            assert not forecast or not np.isnan(forecast.arrival_time).any()
            assert not forecast or np.isfinite(forecast.flame_height).all()
    assert 0 < refused < 150
