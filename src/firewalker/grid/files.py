"""One entry point for every kind of map."""

from pathlib import Path

from firewalker.errors import BadInput
from firewalker.file_types import FileType, expecting
from firewalker.grid.geometry import GridMap
from firewalker.grid.map_server import read_map_server
from firewalker.grid.movingai import read_movingai
from firewalker.grid.text_grid import read_text_grid

_READERS = {
    ".yaml": (read_map_server, (FileType.MAP, FileType.UTF16)),
    ".yml": (read_map_server, (FileType.MAP, FileType.UTF16)),
    ".map": (read_movingai, (FileType.MOVINGAI,)),
}
"""By the end of the name: the reader, and the types of file that it takes."""
_IMAGES = {".pgm", ".png", ".bmp", ".jpg", ".jpeg", ".tif", ".tiff"}


def load_map(path: str | Path) -> GridMap:
    """Read a map_server YAML, a MovingAI .map or a text grid, or make random:SIZE:DENSITY:SEED."""
    if str(path).startswith("random:"):
        from firewalker.grid.random_maps import named_random_map  # it loads OpenCV

        return named_random_map(str(path))
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if suffix in _IMAGES and path.is_file():
        raise BadInput(f"{path} is an image, which has no scale; give the YAML file that names it.")
    if path.is_dir():
        raise BadInput(f"Cannot read {path}, which is a folder; give the map's file in it.")
    read, file_types = _READERS.get(suffix, (read_text_grid, ()))
    try:
        with expecting("a map_server .yaml, a MovingAI .map or a text grid", path, file_types):
            return read(path)
    except OSError as error:
        raise BadInput(f"Cannot read the map {path}: {error.strerror}.") from error
