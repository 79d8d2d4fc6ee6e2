"""Figures as picture files, marked so that a later run can tell them from a user's own."""

import struct
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any

from firewalker.errors import BadInput
from firewalker.outputs import Kind, Output

if TYPE_CHECKING:
    from matplotlib.figure import Figure

DPI = 130
FOREST_DPI = 110

_MARK = "Drawn by firewalker"
_MARKING: dict[str, dict[str, Any]] = {
    "png": {"metadata": {"Software": _MARK}},
    **{name: {"metadata": {"Creator": _MARK}} for name in ("svg", "pdf", "eps", "ps")},
    **{name: {"pil_kwargs": {"comment": _MARK}} for name in ("jpg", "jpeg", "gif")},
    **{name: {"pil_kwargs": {"software": _MARK}} for name in ("tif", "tiff")},
    "webp": {"pil_kwargs": {"xmp": _MARK.encode()}},
}
"""For each format, the arguments of `savefig` that store the mark as plain text."""


def picture_output(path: str | Path, makes_folder: bool = False) -> Output:
    """Raises `BadInput` for a name that does not end in a picture format."""
    path = Path(path).expanduser()
    if _format(path) not in _MARKING:
        raise BadInput(f"{path} is not a kind of picture; end its name in .png, .svg or .pdf.")
    return Output(path, Kind("a picture", _is_ours), makes_folder)


def encode_picture(figure: "Figure", output: Output, dpi: int = DPI) -> bytes:
    """The content of the file, in the format that its name ends in."""
    content = BytesIO()
    name = _format(output.path)
    figure.savefig(content, format=name, dpi=dpi, **_MARKING[name])
    return content.getvalue()


def save_picture(figure: "Figure", output: Output) -> None:
    """Write a picture that belongs to no set of files."""
    output.write(encode_picture(figure, output))


def _format(path: Path) -> str:
    return path.suffix[1:].lower()


def _is_ours(file: Path) -> bool:
    content = file.read_bytes()
    if _MARK.encode() in content:
        return True
    # The PNG files of version 0.1 have no mark, but name matplotlib and one of our resolutions.
    densities = (struct.pack(">I", round(dpi / 0.0254)) for dpi in (DPI, FOREST_DPI))
    opening = content[:200]
    return b"Matplotlib" in opening and any(b"pHYs" + each in opening for each in densities)
