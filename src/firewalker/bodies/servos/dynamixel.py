"""What both Dynamixel protocols share, on ROBOTIS's SDK."""

from abc import abstractmethod
from collections.abc import Collection, Container, Mapping
from typing import ClassVar, NamedTuple

from dynamixel_sdk import PacketHandler, PortHandler

from firewalker.bodies.servos.bus import TRIES, Bus, Reply
from firewalker.bodies.servos.host import Host
from firewalker.hexapod.robot import Wiring

Register = tuple[int, int]
"""An address, and a size in bytes."""

ALARMS = {
    0x04: "has shut down from overheating",
    0x20: "has shut down from overload",
    0x01: "reports a voltage outside its limits",
}
"""The error bits that mean the same in both protocols."""


class Status(NamedTuple):
    """A servo's status packet."""

    servo: int
    error: int
    data: bytes


class Dynamixel(Bus):
    """A subclass gives the protocol, and the control table of one family of servos."""

    protocol: ClassVar[float]
    family: ClassVar[str]
    model_number: ClassVar[Register] = (0, 2)
    models: ClassVar[Container[int]]
    """The model numbers that have this control table and these steps."""
    torque: ClassVar[Register]
    goal: ClassVar[Register]
    centre: ClassVar[float]
    """The position of the angle 0."""
    highest: ClassVar[int]
    step: ClassVar[float]
    """Radians between two positions."""

    def __init__(self, wiring: Wiring, host: Host) -> None:
        self.travel = self.step * (self.highest - self.centre)
        self._packets = PacketHandler(self.protocol)
        self._port = PortHandler(wiring.port)
        self._port.ser = host.open_port(wiring)
        self._port.tx_time_per_byte = 10_000 / wiring.baud

    def inspect(self, servo: int, tries: int = TRIES) -> Reply | None:
        """The model number comes first, since another family's state lies at other addresses."""
        for _ in range(tries):
            model = self._read_register(servo, self.model_number)
            if model in self.models:
                return self.read_with_retries(servo)
            if model is not None:
                return Reply(alarm=f"is of model {model}, and 'bus.kind' drives {self.family}")
        return None

    def write(self, goals: Mapping[int, float]) -> None:
        """One packet for all. Goals are clipped, since the SDK would send −5 as 65531."""
        positions = {
            servo: min(max(round(self.centre + angle / self.step), 0), self.highest)
            for servo, angle in goals.items()
        }
        self._sync_write(self.goal, positions)

    def send_torque_off(self, servos: Collection[int]) -> None:
        """One packet for all."""
        self._port.is_using = False  # after Ctrl-C in mid-packet the SDK would send nothing more
        self._sync_write(self.torque, dict.fromkeys(servos, 0))

    def is_released(self, servo: int) -> bool:
        """By its Torque Enable register."""
        return self._read_register(servo, self.torque) == 0

    def close(self) -> None:
        """Close the serial port."""
        self._port.closePort()

    def _sync_write(self, register: Register, values: Mapping[int, int]) -> None:
        address, size = register
        data = b"".join(bytes([n]) + value.to_bytes(size, "little") for n, value in values.items())
        self._packets.syncWriteTxOnly(self._port, address, size, list(data), len(data))

    def _read_register(self, servo: int, register: Register) -> int | None:
        reply = self._read_bytes(servo, *register)
        return int.from_bytes(reply[0], "little") if reply else None

    def _read_bytes(self, servo: int, address: int, size: int) -> tuple[bytes, int] | None:
        """The bytes, and the error byte. The SDK's own shortcuts read a silent servo as 0."""
        self._packets.readTx(self._port, servo, address, size)
        return self._receive(servo, size)

    def _receive(self, servo: int, size: int) -> tuple[bytes, int] | None:
        """Passes over late replies to other questions, which the SDK would cut to `size`."""
        while status := self._next_status():
            if status.servo == servo and len(status.data) == size:
                return status.data, status.error
        return None

    @abstractmethod
    def _next_status(self) -> Status | None:
        """The next status packet; None if it is damaged, or does not come in time."""


def describe_alarm(bits: int, meanings: Mapping[int, str]) -> str:
    """The meaning of the first error bit that is set; empty if none is."""
    return next((text for bit, text in meanings.items() if bits & bit), "")
