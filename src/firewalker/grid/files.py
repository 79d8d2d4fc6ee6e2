"""One entry point for every kind of map."""

from pathlib import Path

from firewalker.errors import BadInput
from firewalker.grid.geometry import GridMap
from firewalker.grid.map_server import read_map_server
from firewalker.grid.movingai import read_movingai
from firewalker.grid.text_grid import read_text_grid

_READERS = {".yaml": read_map_server, ".yml": read_map_server, ".map": read_movingai}
_IMAGES = {".pgm", ".png", ".bmp", ".jpg", ".jpeg", ".tif", ".tiff"}


def load_map(path: str | Path) -> GridMap:
    """Read a map_server YAML, a MovingAI .map or a text grid, or make random:SIZE:DENSITY:SEED."""
    if str(path).startswith("random:"):
        from firewalker.grid.random_maps import named_random_map  # it loads OpenCV

        return named_random_map(str(path))
    path = Path(path).expanduser()
    suffix = path.suffix.lower()
    if suffix in _IMAGES:
        raise BadInput(f"{path} is an image, which has no scale; give the YAML file that names it.")
    try:
        return _READERS.get(suffix, read_text_grid)(path)
    except OSError as error:
        raise BadInput(f"Cannot read the map {path}: {error.strerror}.") from error
