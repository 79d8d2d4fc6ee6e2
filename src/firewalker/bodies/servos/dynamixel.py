"""What both Dynamixel protocols share, on ROBOTIS's SDK."""

from collections.abc import Collection, Mapping
from typing import ClassVar

from dynamixel_sdk import COMM_SUCCESS, PacketHandler, PortHandler

from firewalker.bodies.servos.bus import Bus
from firewalker.bodies.servos.port import open_port
from firewalker.hexapod.robot import Wiring

Register = tuple[int, int]
"""An address, and a size in bytes."""

ALARMS = {
    0x04: "has shut down from overheating",
    0x20: "has shut down from overload",
    0x01: "reports a voltage outside its limits",
}
"""The error bits that mean the same in both protocols."""


class Dynamixel(Bus):
    protocol: ClassVar[float]
    torque: ClassVar[Register]
    goal: ClassVar[Register]
    centre: ClassVar[float]
    """The position of the angle 0."""
    highest: ClassVar[int]
    step: ClassVar[float]
    """Radians between two positions."""

    def __init__(self, wiring: Wiring, device: str | None = None) -> None:
        self.travel = self.step * (self.highest - self.centre)
        self._packets = PacketHandler(self.protocol)
        self._port = PortHandler(device or wiring.port)
        self._port.ser = open_port(self._port.port_name, wiring.baud)
        self._port.tx_time_per_byte = 10_000 / wiring.baud

    def write(self, goals: Mapping[int, float]) -> None:
        # The SDK would send −5 as 65531.
        positions = (round(self.centre + angle / self.step) for angle in goals.values())
        clipped = (min(max(position, 0), self.highest) for position in positions)
        self._send(self.goal, dict(zip(goals, clipped, strict=True)))

    def release(self, servos: Collection[int]) -> None:
        self._port.is_using = False  # after Ctrl-C in mid-packet the SDK would send nothing more
        self._send(self.torque, dict.fromkeys(servos, 0))

    def close(self) -> None:
        self._port.closePort()

    def _send(self, register: Register, values: Mapping[int, int]) -> None:
        address, size = register
        data = b"".join(bytes([n]) + value.to_bytes(size, "little") for n, value in values.items())
        self._packets.syncWriteTxOnly(self._port, address, size, list(data), len(data))

    def _fetch(self, servo: int, address: int, size: int) -> tuple[bytes, int] | None:
        """The bytes, and the error byte. The SDK's own shortcuts read a silent servo as 0."""
        data, result, error = self._packets.readTxRx(self._port, servo, address, size)
        return (bytes(data), error) if result == COMM_SUCCESS and len(data) == size else None


def alarm(bits: int, meanings: Mapping[int, str]) -> str:
    return next((text for bit, text in meanings.items() if bits & bit), "")
