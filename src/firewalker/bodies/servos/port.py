"""Opens a serial adapter."""

import errno
from contextlib import suppress

import serial

from firewalker.errors import BadInput

_REMEDIES = {
    errno.ENOENT: "plug the adapter in, or name it with --port",
    errno.EACCES: "add yourself to the group 'dialout' and log in again",
    errno.EAGAIN: "another program is driving the servos; end it first",
}


def open_port(path: str, baud: int) -> serial.Serial:
    """A read sleeps for up to 5 ms, where the makers' own settings would spin."""
    try:
        port = serial.Serial(path, baud, timeout=0.005, write_timeout=0.2, exclusive=True)
    except (serial.SerialException, ValueError) as error:
        remedy = _REMEDIES.get(getattr(error, "errno", 0), f"it is no serial port of {baud} baud")
        raise BadInput(f"Cannot open {path}; {remedy}.") from None
    with suppress(ValueError, NotImplementedError):  # FTDI adapters hold replies back for 16 ms
        port.set_low_latency_mode(True)
    return port
