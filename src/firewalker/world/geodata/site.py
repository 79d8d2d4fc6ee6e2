"""Puts a survey or a point cloud, and a terrain model, together into one plot."""

import math
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.errors import BadInput
from firewalker.grid.geometry import FREE, UNKNOWN, GridMap
from firewalker.grid.resampling import nearest_known, resample
from firewalker.job import Job
from firewalker.options import Options, Position
from firewalker.world.forest import (
    LOCAL_RANGE_M,
    MAX_SIDE_M,
    SURVEY_MARGIN_M,
    ForestOptions,
    empty_map,
    plant,
)
from firewalker.world.geodata.ground_filter import ground_heights
from firewalker.world.geodata.point_cloud import PointCloud
from firewalker.world.geodata.projection import (
    Bounds,
    Note,
    Projection,
    height_unit,
    refuse_degrees,
)
from firewalker.world.geodata.terrain_model import TerrainModel
from firewalker.world.geodata.trunks import find_trunks
from firewalker.world.georeference import Georeference, parse_crs
from firewalker.world.ground import Ground
from firewalker.world.relief import sample_grid
from firewalker.world.world import World

_RANDOM_RELIEF = ("slope", "uphill", "hills", "roughness")


class SiteOptions(Options):
    """Where a plot's real ground comes from, and how to read its files."""

    dem: str = ""
    """A terrain model as a GeoTIFF, in place of random ground or of a cloud's own."""
    corner: Position | None = None
    """The south-west corner of the part to use, as X,Y in the file's own coordinates."""
    crs: str = ""
    """The coordinate system of a file that names none, such as EPSG:26912."""
    height_unit: Literal["m", "ft"] | None = None
    """That of a file's heights, where it states none or the wrong one."""


class Site(NamedTuple):
    """A plot, and where it lies."""

    world: World
    offset: complex
    """Metres east and north in the files' plane of the map's (0, 0)."""
    height_offset: float
    """Metres in the files of the map's z = 0."""
    georeference: Georeference | None


@dataclass
class _Survey:
    """Stems in metres, as a source like the others."""

    stems: NDArray[np.float64]
    bounds: Bounds
    crs: Any = None
    path: str = "The survey"


def make_site(
    options: ForestOptions,
    site: SiteOptions,
    trees: NDArray[np.float64] | Path | None,
    on_note: Note = lambda _: None,
    job: Job | None = None,
) -> Site:
    """`trees` is a survey's stems or a point cloud's file; with None they are random."""
    job = job or Job()
    cloud = PointCloud(trees) if isinstance(trees, Path) else None
    survey = _survey(trees) if isinstance(trees, np.ndarray) else None
    model = TerrainModel(Path(site.dem).expanduser()) if site.dem else None
    sources = [source for source in (cloud, survey, model) if source]
    _check_options(options, site, has_heights=bool(cloud or model), has_survey=bool(survey))
    _settle_systems(sources, site, on_note)

    first = sources[0]
    projection = Projection.suiting(first.crs, first.bounds, on_note)
    system = survey.crs if survey else None
    if system and (projection.unit != 1 or not system.is_projected):
        raise BadInput("A survey is in metres, so it needs a system in metres; give it with --crs.")
    part = _part(first, projection, options, site)
    corner = complex(*part[:2])
    offset = corner if max(abs(corner.real), abs(corner.imag)) > LOCAL_RANGE_M else 0j
    margin = SURVEY_MARGIN_M if survey else 0.0
    size = (part[2] - part[0] + 2 * margin, part[3] - part[1] + 2 * margin)
    origin = corner - offset - margin * (1 + 1j)
    grid = empty_map(size, (round(origin.real, 7), round(origin.imag, 7)), options.resolution)

    samples = sample_grid(grid)
    places = samples.centres(np.moveaxis(np.indices(samples.shape), 0, -1)) @ (1, 1j) + offset
    heights = stems = None
    if survey:
        stems = _within(survey.stems, part)
    if cloud:
        heights, stems = _read_cloud(cloud, projection, part, places, site, on_note, job)
    if model:
        unit = height_unit(
            model.crs, site.height_unit or model.stated_unit, str(model.path), on_note
        )
        heights = model.heights(*projection.to_file(places, model.crs)) * unit
    if stems is not None:
        stems = (stems - (offset.real, offset.imag, 0)).round(7)
    if cloud:
        options = _for_a_cloud(
            options, has_trunks=bool(stems is not None and len(stems)), on_note=on_note
        )
    elif not survey:
        on_note("The ground is the file's, but the trees, logs and rocks are random.")

    ground = None
    lowest = 0.0
    if heights is not None:
        name = (model or first).path
        grid, ground, lowest = _with_ground(grid, samples, heights, str(name), on_note)
    world = plant(
        options, grid, stems if survey or (stems is not None and len(stems)) else None, job, ground
    )
    return Site(world, offset, lowest, projection.georeference(offset))


def _survey(stems: NDArray[np.float64]) -> _Survey:
    west, south = stems[:, :2].min(axis=0).tolist()
    east, north = stems[:, :2].max(axis=0).tolist()
    return _Survey(stems, (west, south, east, north))


def _check_options(
    options: ForestOptions, site: SiteOptions, has_heights: bool, has_survey: bool
) -> None:
    for name in _RANDOM_RELIEF:
        if has_heights and name in options.model_fields_set and getattr(options, name):
            raise BadInput(f"The file gives the ground, so leave out '{name}'.")
    if site.height_unit and not has_heights:
        raise BadInput("'height_unit' is for a terrain model or a point cloud; leave it out.")
    if has_survey and (options.trees is not None or "density" in options.model_fields_set):
        raise BadInput("A survey gives the trees, so leave out 'trees' and 'density'.")


def _settle_systems(sources: list, site: SiteOptions, on_note: Note) -> None:
    """Give a file that names no coordinate system that of --crs, or else the other file's."""
    unnamed = [source for source in sources if source.crs is None]
    if site.crs and not unnamed:
        raise BadInput(f"{sources[0].path} names its own coordinate system, so leave out --crs.")
    named = next((source.crs for source in sources if source.crs), None)
    for source in unnamed:
        source.crs = parse_crs(site.crs) if site.crs else named
        if source.crs is None:
            if not isinstance(source, _Survey):
                refuse_degrees(source.bounds, str(source.path))
                on_note(
                    f"{source.path} names no coordinate system, and was read in metres; "
                    "--crs gives it one."
                )
        elif not site.crs:
            on_note(f"{source.path} names no coordinate system, and was read in {source.crs.name}.")


def _part(
    source: PointCloud | TerrainModel | _Survey,
    projection: Projection,
    options: ForestOptions,
    site: SiteOptions,
) -> Bounds:
    """The rectangle to use, in metres on the plane."""
    west, south, east, north = projection.bounds_of(source.bounds, source.crs)
    extent = ", ".join(f"{value:.10g}" for value in source.bounds)
    if site.corner:
        corner = complex(projection.from_file(site.corner[0], site.corner[1], source.crs))
        width, height = options.size or (math.inf, math.inf)
        if not (west - width < corner.real < east and south - height < corner.imag < north):
            raise BadInput(
                f"--corner is outside {source.path}, whose west, south, east and north "
                f"are {extent}."
            )
        west = corner.real
        south = corner.imag
    if options.size:
        return west, south, west + options.size[0], south + options.size[1]
    if max(east - west, north - south) > MAX_SIDE_M:
        raise BadInput(
            f"{source.path} covers {east - west:.0f} × {north - south:.0f} m, and a plot's sides "
            f"are at most {MAX_SIDE_M} m; choose a part of ({extent}) with --corner and --size."
        )
    return west, south, east, north


def _within(stems: NDArray[np.float64], part: Bounds) -> NDArray[np.float64]:
    low = np.subtract(part[:2], 1e-6)
    high = np.add(part[2:], 1e-6)
    return stems[((stems[:, :2] >= low) & (stems[:, :2] <= high)).all(axis=1)]


def _read_cloud(
    cloud: PointCloud,
    projection: Projection,
    part: Bounds,
    places: NDArray[np.complex128],
    site: SiteOptions,
    on_note: Note,
    job: Job,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """The ground's heights at `places`, and the stems, on the plane."""
    unit = height_unit(cloud.crs, site.height_unit or cloud.stated_unit, str(cloud.path), on_note)
    points, base = cloud.read(projection, part, unit, job)
    local = places - complex(*part[:2])
    x = np.concatenate([local.real.ravel(), points.x], dtype=np.float32)
    y = np.concatenate([local.imag.ravel(), points.y], dtype=np.float32)
    at_places, under_points = np.split(ground_heights(points, x, y), [places.size])
    stems = find_trunks(points.x, points.y, points.z - under_points)
    return at_places.reshape(places.shape) + base, np.add(stems, (*part[:2], 0))


def _for_a_cloud(options: ForestOptions, has_trunks: bool, on_note: Note) -> ForestOptions:
    """Nothing is invented on scanned ground, unless it is asked for."""
    wants_trees = options.trees is not None or "density" in options.model_fields_set
    if has_trunks and wants_trees:
        raise BadInput("The cloud gives the trees, so leave out 'trees' and 'density'.")
    changes = {name: getattr(options, name) or 0 for name in ("logs", "rocks")}
    if not (has_trunks or wants_trees):
        on_note(
            "No trunk shows in the cloud, as is usual from the air, so the map has the ground "
            "alone; the robot's lidar will find the trees, or --density plants random ones."
        )
        changes["trees"] = 0
    return options.replace(**changes)


def _with_ground(
    grid: GridMap, samples: Ground, heights: NDArray, name: str, on_note: Note
) -> tuple[GridMap, Ground, float]:
    """The map with unknown cells where there is no height, the ground, and its lowest height."""
    has_height = np.isfinite(heights)
    is_known = resample(has_height.view(np.uint8), samples, grid) > 0
    if not is_known.any():
        raise BadInput(
            f"{name} has no heights under the plot; check --corner, and that the files lie in "
            "the same place."
        )
    # The ground ends between two samples, so the cells along its very edge are known too.
    is_known = _closed_to_the_edge(is_known, math.ceil(samples.resolution / grid.resolution))
    if not is_known.all():
        on_note(
            f"{name} has no heights for {1 - is_known.mean():.1%} of the plot, "
            "which is unknown on the map."
        )
    lowest = float(heights[has_height].min())
    ground = replace(
        samples, heights=(nearest_known(heights, has_height) - lowest).astype(np.float32)
    )
    return (
        replace(grid, occupancy=np.where(is_known, np.int8(FREE), np.int8(UNKNOWN))),
        ground,
        lowest,
    )


def _closed_to_the_edge(is_known: NDArray[np.bool_], rim: int) -> NDArray[np.bool_]:
    if min(is_known.shape) <= 2 * rim:
        return is_known
    return is_known | np.pad(is_known[rim:-rim, rim:-rim], rim, "edge")
