import json

import laspy
import numpy as np
import pyproj
import pytest
import rasterio

from firewalker.cli.commands.goal import place_on_map
from firewalker.cli.main import main
from firewalker.errors import BadInput
from firewalker.fire.model.forecast_files import ForecastFiles
from firewalker.fire.model.grid import FireGrid
from firewalker.grid.geometry import GridMap
from firewalker.world.areas import load_area
from firewalker.world.georeference import Georeference, load_georeference
from firewalker.world.world import load_world

pyproj.network.set_network_enabled(False)

UTM = "EPSG:26912"
CORNER = np.array([440_000.0, 3_895_000.0])
FEET = "EPSG:2223"
TRUNKS = [(4, 5, 0.3), (12, 3, 0.12), (15, 14, 0.6), (7, 16, 0.2)]


def true_height(x, y):
    """Of metres from CORNER."""
    return 2100 + 0.2 * x + 0.3 * np.sin(y / 4)


def converted(x, y, source, target):
    return pyproj.Transformer.from_crs(source, target, always_xy=True).transform(x, y)


@pytest.fixture
def forest(tmp_path, capfd):
    def forest(*words):
        main(["forest", *map(str, words), "--out", str(tmp_path / "plot"), "--json"])
        return json.loads(capfd.readouterr().out.splitlines()[-1])

    return forest


def write_tiff(path, crs, pixel, values=true_height, names_crs=True, size=80):
    """Around CORNER, with `values` of the metres from there."""
    west, north = np.add(converted(*CORNER, UTM, crs), (-10 * pixel, (size - 10) * pixel))
    rows, cols = np.indices((size, size)) + 0.5
    x, y = converted(west + cols * pixel, north - rows * pixel, crs, UTM)
    with rasterio.open(
        path, "w", "GTiff", size, size, 1, crs if names_crs else None,
        rasterio.Affine(pixel, 0, west, 0, -pixel, north), "float32", -9999,
    ) as file:  # fmt: skip
        file.write(values(x - CORNER[0], y - CORNER[1]).astype(np.float32), 1)
    return path


def height_errors(result):
    """At every known cell, by way of the map's saved place on the Earth."""
    grid = load_world(result["map"]).grid
    cells = np.argwhere(grid.occupancy >= 0)[::37]
    degrees = load_georeference(result["map"]).to_degrees(grid.centres(cells) @ (1, 1j))
    x, y = converted(*degrees, 4326, UTM)
    heights = grid.layers["elevation"][*cells.T] + result["height_offset"]
    return np.abs(heights - true_height(x - CORNER[0], y - CORNER[1]))


@pytest.mark.parametrize(
    ("crs", "pixel", "unit", "kept"),
    [
        (UTM, 1, 1, UTM),
        (FEET, 3, 0.3048, FEET),
        ("EPSG:4326", 1e-5, 1, "EPSG:32612"),
        ("EPSG:3857", 1, 1, "EPSG:32612"),
    ],
)
def test_a_terrain_model_keeps_its_place_in_any_system(forest, tmp_path, crs, pixel, unit, kept):
    dem = write_tiff(tmp_path / "dem.tif", crs, pixel, lambda x, y: true_height(x, y) / unit)
    corner = "{},{}".format(*converted(*CORNER, UTM, crs))
    result = forest("--dem", dem, f"--corner={corner}", "--size", "20,15")
    assert (result["crs"], result["size_m"]) == (kept, [20, 15])
    assert height_errors(result).max() < 0.02
    assert any("feet" in note for note in result["notes"]) == (unit != 1)


def test_no_data_is_unknown_ground_and_not_a_pit(forest, tmp_path):
    def with_a_hole(x, y):
        return np.where(np.hypot(x - 20, y - 20) < 5, -9999, true_height(x, y))

    result = forest(
        "--dem", write_tiff(tmp_path / "dem.tif", UTM, 1, with_a_hole, size=50), "--trees", 0
    )
    grid = load_world(result["map"]).grid
    assert grid.occupancy[grid.to_cell(30, 30)] == -1 and 0.03 < (grid.occupancy < 0).mean() < 0.06
    assert height_errors(result).max() < 0.05 and "no heights for" in " ".join(result["notes"])


def test_a_missing_system_and_a_wrong_part_are_named(forest, tmp_path):
    degrees = write_tiff(tmp_path / "a.tif", "EPSG:4326", 1e-5, names_crs=False, size=30)
    assert "look like degrees" in forest("--dem", degrees)["error"]
    assert height_errors(forest("--dem", degrees, "--crs", "EPSG:4326")).max() < 0.05
    dem = write_tiff(tmp_path / "b.tif", UTM, 30)
    assert "--corner and --size" in forest("--dem", dem)["error"]
    assert "is outside" in forest("--dem", dem, "--corner", "0,0", "--size", "9,9")["error"]
    assert "its own coordinate system" in forest("--dem", dem, "--crs", FEET)["error"]
    assert "'slope'" in forest("--dem", dem, "--slope", 5)["error"]


def test_a_survey_stands_on_a_terrain_model(forest, tmp_path):
    lines = [f"{CORNER[0] + x},{CORNER[1] + y},{100 * dbh}" for x, y, dbh in TRUNKS]
    (tmp_path / "s.csv").write_text("\n".join(["x_m,y_m,dbh_cm", *lines]))
    result = forest(tmp_path / "s.csv", "--dem", write_tiff(tmp_path / "dem.tif", UTM, 1))
    assert (result["crs"], result["trees"]) == (UTM, 4) and height_errors(result).max() < 0.02


def test_goals_in_latitude_and_longitude_land_on_a_map_in_feet(forest, tmp_path):
    corner = converted(*CORNER, UTM, FEET)
    dem = write_tiff(tmp_path / "dem.tif", FEET, 3)
    result = forest("--dem", dem, "--corner", "{},{}".format(*corner), "--size", "9,9")
    longitude, latitude = converted(corner[0] + 10, corner[1] + 20, FEET, 4326)
    (goal,) = place_on_map([(latitude, longitude, 1.5)], result["map"])
    assert goal == pytest.approx((3.048, 6.096, 1.5), abs=0.01)
    with pytest.raises(BadInput, match="swapped"):
        place_on_map([(longitude, latitude)], result["map"])


def write_cloud(path, is_airborne):
    """Unclassified, under crowns, with a shrub and stray returns below the ground."""
    rng = np.random.default_rng(0)
    x, y = rng.uniform(0, 20, (2, 3000 if is_airborne else 40_000))
    above = rng.normal(0, 0.01, len(x))
    above[:5] = -3
    for middle_x, middle_y, _ in TRUNKS:
        is_crown = (np.hypot(x - middle_x, y - middle_y) < 2) & (rng.random(len(x)) < 0.8)
        above[is_crown] = rng.uniform(6, 12, is_crown.sum())
    is_shrub = np.hypot(x - 17, y - 7) < 0.8
    above[is_shrub] = rng.uniform(0.5, 1.1, is_shrub.sum())
    for middle_x, middle_y, dbh in [] if is_airborne else TRUNKS:
        bark = complex(middle_x, middle_y) + dbh / 2 * np.exp(1j * rng.uniform(0, 3, 1500))
        x, y, above = (
            np.r_[x, bark.real],
            np.r_[y, bark.imag],
            np.r_[above, rng.uniform(0, 5, 1500)],
        )
    header = laspy.LasHeader(point_format=6)
    header.offsets, header.scales = (*CORNER, 0), (0.001,) * 3
    header.add_crs(pyproj.CRS(UTM))
    cloud = laspy.LasData(header)
    cloud.x, cloud.y, cloud.z = x + CORNER[0], y + CORNER[1], true_height(x, y) + above
    cloud.write(path)
    return path


def test_trunks_seen_from_one_side_and_the_ground_are_found_in_a_cloud(forest, tmp_path):
    result = forest(write_cloud(tmp_path / "scan.laz", is_airborne=False))
    assert (result["crs"], result["trees"], result["logs"]) == (UTM, 4, 0)
    found = [(*trunk.start[:2], 2 * trunk.radius) for trunk in load_world(result["map"]).obstacles]
    assert np.abs(np.array(sorted(found)) - sorted(TRUNKS)).max() < 0.02
    assert np.quantile(height_errors(result), 0.99) < 0.05


def test_an_airborne_cloud_gives_the_ground_and_says_that_no_trunk_shows(forest, tmp_path):
    result = forest(write_cloud(tmp_path / "air.las", is_airborne=True))
    assert result["trees"] == 0 and "No trunk shows" in result["notes"][0]
    assert np.quantile(height_errors(result), 0.95) < 0.1 and result["walkable_share"] > 0.7


@pytest.mark.parametrize("name", ["scan.laz", "scan.las"])
def test_a_cloud_that_is_cut_off_is_refused(forest, tmp_path, name):
    path = write_cloud(tmp_path / name, is_airborne=True)
    path.write_bytes(path.read_bytes()[:-3000])
    assert "cut off" in forest(path)["error"]


PLACE = Georeference(crs=UTM, offset=tuple(CORNER))


def test_a_forecast_in_degrees_lies_on_a_map_in_utm(tmp_path):
    files = ForecastFiles(
        arrival_time=str(
            write_tiff(tmp_path / "t.tif", "EPSG:4326", 1e-5, lambda x, y: 200 + 10 * x)
        ),
        flame_length=str(
            write_tiff(tmp_path / "f.tif", "EPSG:4326", 1e-5, lambda x, y: 0 * x + 0.2)
        ),
        time_unit="seconds",
        length_unit="metres",
    )
    grid = FireGrid.from_map(GridMap(np.zeros((200, 200), np.int8), 0.1))
    forecast = files.read(grid, georeference=PLACE)
    on_the_map = forecast.arrival_time[forecast.rim : -forecast.rim, forecast.rim : -forecast.rim]
    early = 200 + np.arange(200) + 0.5 - on_the_map
    assert early.min() >= 0 and early.max() < 35
    with pytest.raises(BadInput, match="does not cover"):
        files.read(grid, georeference=PLACE.replace(offset=tuple(CORNER + 500)))


def ring(*corners):
    return [list(converted(*(CORNER + corner), UTM, 4326)) for corner in (*corners, corners[0])]


OUTLINE = ring((0, 0), (20, 0), (20, 10), (0, 10))
HOLE = ring((1, 1), (3, 1), (3, 3), (1, 3))


def kml_ring(side, corners):
    text = "\n".join(f"{east}, {north},0" for east, north in corners)
    return f"<{side}><LinearRing><coordinates>{text}</coordinates></LinearRing></{side}>"


@pytest.mark.parametrize(
    "text",
    [
        json.dumps(
            {
                "type": "Feature",
                "geometry": {"type": "MultiPolygon", "coordinates": [[OUTLINE, HOLE]]},
            }
        ),
        '<kml xmlns="http://www.opengis.net/kml/2.2"><Placemark><Polygon>'
        f"{kml_ring('outerBoundaryIs', OUTLINE)}{kml_ring('innerBoundaryIs', HOLE)}"
        "</Polygon></Placemark></kml>",
    ],
    ids=["geojson", "kml"],
)
def test_an_area_in_degrees_lands_on_the_map(tmp_path, text):
    (tmp_path / "area").write_text(text, "utf-8-sig")
    area = load_area(str(tmp_path / "area"), PLACE)
    assert area.bounds == pytest.approx((0, 0, 20, 10), abs=0.01)
    assert area.area == pytest.approx(196, abs=0.1)
    with pytest.raises(BadInput, match="'datum'"):
        load_area(str(tmp_path / "area"), None)


@pytest.mark.parametrize(
    ("geometry", "message"),
    [
        ({"type": "Polygon", "coordinates": [[corner[::-1] for corner in OUTLINE]]}, "that order"),
        ({"type": "LineString", "coordinates": OUTLINE}, "no polygon"),
        ({"type": "Polygon", "coordinates": [[(0, 0), (1, 1), (1, 0), (0, 1)]]}, "crosses itself"),
        ({"kind": "Polygon"}, "no valid GeoJSON"),
    ],
)
def test_a_wrong_area_is_named(tmp_path, geometry, message):
    (tmp_path / "area.geojson").write_text(json.dumps(geometry))
    with pytest.raises(BadInput, match=message):
        load_area(str(tmp_path / "area.geojson"), PLACE)
