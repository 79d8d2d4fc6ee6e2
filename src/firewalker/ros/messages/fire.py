"""Reads the images that a fire mission takes."""

import numpy as np
from numpy.typing import NDArray
from sensor_msgs.msg import Image

from firewalker.decoding import read_pixels
from firewalker.errors import BadInput


def read_thermal(message: Image) -> NDArray[np.uint16]:
    """The counts of a radiometric image."""
    if message.encoding not in ("mono16", "16UC1"):
        raise BadInput(
            f"The thermal image is {message.encoding}; set its driver to radiometric mono16."
        )
    return read_pixels(message, "u2", 1)[..., 0]


def read_forecast(message: Image, shape: tuple[int, int]) -> NDArray[np.float32]:
    """[row, col, (seconds until the fire arrives, flame height)] on the map's cells."""
    if message.encoding != "32FC2" or (message.height, message.width) != shape:
        raise BadInput(
            f"fire_forecast is {message.width}×{message.height} {message.encoding}; "
            f"publish it as 32FC2 on the map's {shape[1]}×{shape[0]} cells."
        )
    values = read_pixels(message, "f4", 2)
    values[..., 0] = np.nan_to_num(values[..., 0], nan=np.inf, posinf=np.inf)
    values[..., 1] = np.nan_to_num(values[..., 1]).clip(0, 100)
    return values
