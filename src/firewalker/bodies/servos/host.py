"""The computer that a bus is wired to: its serial ports, its I²C bus and its GPIO pins."""

import errno
from contextlib import suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol

from firewalker.errors import BadInput
from firewalker.hexapod.robot import Wiring

if TYPE_CHECKING:
    from serial import Serial

_PORT_REMEDIES = {
    errno.ENOENT: "plug the adapter in, or name it with --port",
    errno.EACCES: "add yourself to the group 'dialout' and log in again",
    errno.EAGAIN: "another program is driving the servos; end it first",
}


class Pin(Protocol):
    """A GPIO output."""

    value: bool

    def deinit(self) -> None:
        """Give the pin up."""


class Host:
    """This computer, with I²C and GPIO through Adafruit Blinka. An emulator stands in for it."""

    name = "pins"
    """The same for all programs that reach the same I²C bus."""

    def open_port(self, wiring: Wiring) -> "Serial":
        """A read sleeps for up to 5 ms, where the makers' own settings would spin."""
        import serial

        path = wiring.port
        baud = wiring.baud
        try:
            port = serial.Serial(path, baud, timeout=0.005, write_timeout=0.2, exclusive=True)
        except (serial.SerialException, ValueError) as error:
            otherwise = f"it is no serial port of {baud} baud"
            remedy = _PORT_REMEDIES.get(getattr(error, "errno", 0), otherwise)
            raise BadInput(f"Cannot open {path}; {remedy}.") from None
        with suppress(ValueError, NotImplementedError):  # FTDI adapters hold replies for 16 ms
            port.set_low_latency_mode(True)
        return port

    def open_i2c(self) -> Any:
        """The I²C bus on the header's pins 3 and 5, as a `busio.I2C`."""
        board = _import_blinka("board")
        try:
            return board.I2C()
        except PermissionError:
            raise BadInput(
                "Cannot open the I²C pins; join the group that owns /dev/i2c-1, and log in again."
            ) from None
        except (AttributeError, ValueError, RuntimeError, OSError) as error:
            raise BadInput(
                f"Cannot open the I²C pins ({error}); on a Raspberry Pi, enable I2C."
            ) from None

    def open_output(self, gpio: int) -> Pin:
        """A pin by its Broadcom number, which keeps the level that it has."""
        board = _import_blinka("board")
        digitalio = _import_blinka("digitalio")
        try:
            pin = digitalio.DigitalInOut(getattr(board, f"D{gpio}"))
            pin.switch_to_output(value=pin.value)
        except Exception as error:  # each GPIO library under Blinka has exceptions of its own
            raise BadInput(
                f"Cannot open GPIO {gpio} ({error}); end the kit's own software, and join the "
                "group that owns /dev/gpiochip0."
            ) from None
        return pin


def _import_blinka(name: str) -> Any:
    """Blinka loads a GPIO library that depends on the computer, and pip does not bring that."""
    try:
        return import_module(name)
    except (ImportError, RuntimeError, AttributeError, OSError) as error:
        cause: BaseException | None = error
        while cause and not isinstance(cause, ModuleNotFoundError):
            cause = cause.__cause__ or cause.__context__
        if isinstance(cause, ModuleNotFoundError):
            raise BadInput(
                f"This computer's pins need the Python module {cause.name}; pip install it."
            ) from None
        reason = " ".join(str(error).split())[:200]
        raise BadInput(f"This computer's I²C and GPIO pins cannot be used: {reason}") from None
