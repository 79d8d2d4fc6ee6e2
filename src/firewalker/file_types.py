"""Names a file for what it is, when it was given in the place of another kind."""

import re
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from enum import Enum
from pathlib import Path

from firewalker.errors import BadInput

_OPENING_BYTES = 8192


def _with_keys(*keys: str) -> bytes:
    """A pattern for YAML that has all of these keys at its top level."""
    return b"".join(rb"(?=(?:.*\n)?%b *:)" % key.encode() for key in keys)


class FileType(Enum):
    """Each value is the type in words, and a pattern for the file's first bytes."""

    TIFF = "a TIFF image or GeoTIFF raster", rb"II[*+]\x00|MM\x00[*+]"
    PNG = "a PNG image", rb"\x89PNG"
    JPEG = "a JPEG image", rb"\xff\xd8\xff"
    GIF = "a GIF image", rb"GIF8[79]a"
    BMP = "a BMP image", rb"BM.{4}\x00{4}"
    PGM = "a PGM image", rb"P[1-6]\s+(#[^\n]*\s+)*\d+\s"
    PDF = "a PDF document", rb"%PDF-"
    LAS = "a LAS or LAZ point cloud", rb"LASF"
    POINT_CLOUD = "a PLY or PCD point cloud", rb"ply\r?\n|# \.PCD"
    SHAPEFILE = "an ESRI shapefile", rb"\x00\x00\x27\x0a"
    ESRI_GRID = "an ESRI ASCII grid", rb"(?i:\s*ncols\s+\d)"
    WORKBOOK = "a spreadsheet workbook", rb"PK\x03\x04.*(xl/|\.spreadsheet)|\xd0\xcf\x11\xe0"
    ZIP = "a ZIP archive", rb"PK\x03\x04"
    COMPRESSED = "a compressed file", rb"\x1f\x8b|\x28\xb5\x2f\xfd|\xfd7zXZ|BZh\d"
    MCAP = "an MCAP recording", rb"\x89MCAP"
    GEOPACKAGE = "a GeoPackage", rb"SQLite format 3\x00.{52}GP"
    SQLITE = "an SQLite database or bag", rb"SQLite format 3\x00"
    ROS1_BAG = "a ROS 1 bag", rb"#ROSBAG V"
    NUMPY = "a NumPy array", rb"\x93NUMPY"
    SAFETENSORS = "a safetensors file of weights", rb'.{4}\x00{4}\{"'
    UTF16 = "text in UTF-16 rather than UTF-8", rb"\xff\xfe|\xfe\xff"
    HTML = "a web page", rb"(?i:\s*<(!doctype html|html))"
    URDF = "a URDF robot model", rb"\s*(?=<).*<robot[\s>]"
    SDF = "an SDF world or model", rb"\s*(?=<).*<sdf[\s>]"
    KML = "a KML file", rb"\s*(?=<).*<kml[\s>]"
    XML = "an XML file", rb"\s*<[?!A-Za-z]"
    GEOJSON = "a GeoJSON file", rb'\s*\{.*"type"\s*:\s*"(Feature|Polygon)'
    MOVINGAI = "a MovingAI map", rb"type\s+octile"
    BAG_METADATA = "a bag's metadata", _with_keys("rosbag2_bagfile_information")
    PARAMETERS = "a ROS parameter file", rb".*\n +ros__parameters *:"
    MAP = "a map_server map", _with_keys("image", "resolution")
    MISSION = "a mission file", _with_keys("base", "fuel")
    ROBOT = "a robot's file", _with_keys("name", "servo", "stance")

    @property
    def words(self) -> str:
        """Such as "a PNG image"."""
        return self.value[0]


YAML_TYPES = (
    *(FileType.BAG_METADATA, FileType.PARAMETERS, FileType.MAP, FileType.MISSION, FileType.ROBOT),
    FileType.UTF16,
)
"""The types that the YAML parser takes."""


def identify(path: Path) -> FileType | None:
    """What a file is, by its first bytes; None if it is none of these, or cannot be read."""
    try:
        if not path.is_file():
            return None
        with path.open("rb") as stream:
            opening = stream.read(_OPENING_BYTES).removeprefix(b"\xef\xbb\xbf")
    except OSError:
        return None
    return next((each for each in FileType if re.match(each.value[1], opening, re.DOTALL)), None)


@contextmanager
def expecting(wanted: str, path: Path, accepted: Collection[FileType] = ()) -> Iterator[None]:
    """If the reader inside refuses a file of another type, say what it is instead.

    `wanted` is such as "a survey in CSV". The reader's own message stands for a file of an
    `accepted` type, and for one that is not recognised.
    """
    try:
        yield
    except BadInput as error:
        found = identify(path)
        if found is None or found in accepted:
            raise
        raise BadInput(f"{path} is {found.words}; give {wanted}.") from error
