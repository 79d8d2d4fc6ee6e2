"""Reads the points of a part of a LAS or LAZ file."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firewalker.errors import BadInput
from firewalker.job import Job, Progress
from firewalker.optional import require_extra
from firewalker.world.geodata.projection import Bounds, Projection

MAX_POINTS = 40_000_000
"""In the part that is used."""
GROUND_CLASS = 2
NOISE_CLASSES = (7, 18)
_CHUNK = 2_000_000
_VERTICAL_UNITS_KEY = 4099
_UNITS = {9001: "m", 9002: "ft", 9003: "ft"}


class Points(NamedTuple):
    """In metres from a plot's south-west corner, and above the file's lowest point."""

    x: NDArray[np.float32]
    y: NDArray[np.float32]
    z: NDArray[np.float32]
    is_ground: NDArray[np.bool_]
    """By the file's own classification; all false if it has none."""


class PointCloud:
    """A laser scan, from the ground or from the air."""

    def __init__(self, path: Path) -> None:
        require_extra("A point cloud", "laspy", "lazrs", "pyproj", extra="geo")
        self.path = path
        with self._open() as reader:
            header = reader.header
            if not header.point_count:
                raise BadInput(f"{path} holds no points; export it again.")
            self.crs = header.parse_crs()
            self.bounds: Bounds = (header.x_min, header.y_min, header.x_max, header.y_max)
            directories = header.vlrs.get("GeoKeyDirectoryVlr")
            keys = {key.id: key.value_offset for each in directories for key in each.geo_keys}
            self.stated_unit = _UNITS.get(keys.get(_VERTICAL_UNITS_KEY, 0))

    def read(
        self, projection: Projection, part: Bounds, height_unit: float, job: Job
    ) -> tuple[Points, float]:
        """The points within `part` of the plane, less the noise, and the file's lowest height."""
        west, south, east, north = part
        parts = []
        count = 0
        with self._open() as reader:
            total = reader.header.point_count
            base = reader.header.z_min * height_unit
            for chunk in reader.chunk_iterator(_CHUNK):
                places = projection.from_file(np.asarray(chunk.x), np.asarray(chunk.y), self.crs)
                classes = np.asarray(chunk.classification)
                kept = (places.real >= west) & (places.real <= east)
                kept &= (places.imag >= south) & (places.imag <= north)
                kept &= ~np.isin(classes, NOISE_CLASSES) & ~np.asarray(chunk.withheld, bool)
                count += int(kept.sum())
                if count > MAX_POINTS:
                    raise BadInput(
                        f"That part of {self.path} has over {MAX_POINTS:,} points; choose a "
                        "smaller one with --corner and --size, or thin the cloud."
                    )
                z = np.asarray(chunk.z)[kept] * height_unit - base
                columns = places.real[kept] - west, places.imag[kept] - south, z
                is_ground = classes[kept] == GROUND_CLASS
                parts.append([*(each.astype(np.float32) for each in columns), is_ground])
                job.report(Progress(reader.points_read / total))
            if reader.points_read < total:
                raise BadInput(f"{self.path} is cut off; copy or export it again.")
        if not count:
            raise BadInput(f"{self.path} has no points in that part; check --corner.")
        return Points(*map(np.concatenate, zip(*parts, strict=True))), base

    @contextmanager
    def _open(self) -> Iterator[Any]:
        import laspy
        import lazrs
        import pyproj

        try:
            with laspy.open(self.path) as reader:
                header = reader.header
                length = header.offset_to_point_data + header.point_count * header.point_format.size
                if not header.are_points_compressed and self.path.stat().st_size < length:
                    raise ValueError("points are missing")
                yield reader
        except OSError as error:
            raise BadInput(f"Cannot read {self.path}: {error.strerror}.") from error
        except pyproj.exceptions.CRSError as error:
            raise BadInput(
                f"The coordinate system in {self.path} is not valid; export it again."
            ) from error
        except (laspy.LaspyException, lazrs.LazrsError, ValueError) as error:
            raise BadInput(
                f"{self.path} is cut off or damaged ({error}); copy it again."
            ) from error
