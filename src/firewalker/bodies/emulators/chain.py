"""A half-duplex chain of servos behind a pseudo-terminal, on which every byte takes its time."""

import os
import select
import termios
import threading
import time
import tty
from abc import abstractmethod
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, ClassVar

from firewalker.bodies.emulators.rig import Emulator
from firewalker.hexapod.robot import Wiring

if TYPE_CHECKING:
    from serial import Serial

RETURN_DELAY = 0.0005
"""Seconds before a reply, as Dynamixels leave the factory."""


class Chain(Emulator):
    """A subclass knows the packets. Its path stays the same when it is plugged in again."""

    header: ClassVar[bytes]

    def __init__(self, wiring: Wiring) -> None:
        super().__init__(wiring)
        self._folder = TemporaryDirectory(prefix="firewalker-")
        self.device = f"{self._folder.name}/servos"
        self._lock = threading.Lock()
        self._received = b""
        self._free_at = 0.0
        self._overdue = b""
        self.plug()

    def open_port(self, wiring: Wiring) -> "Serial":
        """The pseudo-terminal, in place of the robot's own port."""
        return super().open_port(wiring.model_copy(update={"port": self.device}))

    @abstractmethod
    def size(self, start: bytes) -> int:
        """The length of the packet that starts so."""

    @abstractmethod
    def handle(self, packet: bytes) -> None:
        """Act on a packet, and `answer` it."""

    def return_delay(self, servo: int) -> float:
        """Seconds before the servo's reply."""
        return RETURN_DELAY

    def answer(self, servo: int, packet: bytes) -> None:
        """Send a servo's reply, with any fault that has been set for it."""
        motor = self.motors[servo]
        if motor.corrupt:
            motor.corrupt -= 1
            packet = packet[:-3] + bytes([packet[-3] ^ 0x40]) + packet[-2:]
        if motor.late:
            motor.late -= 1
            self._overdue += packet
            return
        self._free_at += self.return_delay(servo)
        self.send(packet)

    def send(self, packet: bytes) -> None:
        """Put bytes on the wire to the driver."""
        self._occupy(len(packet))
        os.write(self._ours, packet)

    def is_there(self, servo: int) -> bool:
        """Whether a servo with this ID is on the wire."""
        return servo in self.motors and not self.motors[servo].lost

    def tick(self) -> None:
        """Nothing happens here but by a packet."""
        self.catch_up()

    def catch_up(self) -> None:
        """Finish with what has been sent."""
        while self._plugged and self._serve():
            pass  # a pseudo-terminal may hand over what was written in several pieces

    def plug(self) -> None:
        """Open a pseudo-terminal, and serve it from a thread."""
        self._ours, self._theirs = os.openpty()
        tty.setraw(self._theirs)
        Path(self.device).symlink_to(os.ttyname(self._theirs))
        self._plugged = True
        self._thread = threading.Thread(target=self._listen, daemon=True)
        self._thread.start()

    def unplug(self) -> None:
        """The driver's next call then fails, as with a real adapter."""
        if self._plugged:
            self._plugged = False
            self._thread.join()
            with self._lock:
                Path(self.device).unlink()
                os.close(self._theirs)
                os.close(self._ours)

    def close(self) -> None:
        """Unplug, and remove the device's path."""
        super().close()
        self._folder.cleanup()

    def _listen(self) -> None:
        while self._plugged:
            select.select([self._ours], [], [], 0.01)
            self._serve()

    def _serve(self) -> bool:
        """Whether anything had come."""
        with self._lock:
            if not (self._plugged and select.select([self._ours], [], [], 0)[0]):
                return False
            self._free_at = max(self._free_at, time.monotonic())
            self._received += os.read(self._ours, 4096)
            if termios.tcgetattr(self._theirs)[5] != getattr(termios, f"B{self.wiring.baud}", None):
                self._received = b""  # noise, at another baud rate
            while (start := self._received.find(self.header)) >= 0:
                rest = self._received[start:]
                if len(rest) < len(self.header) + 3 or len(rest) < self.size(rest):
                    break
                size = self.size(rest)
                self._received = rest[size:]
                self._occupy(start + size)
                if self._overdue:  # at the worst moment, when another reply may be awaited
                    os.write(self._ours, self._overdue)
                    self._overdue = b""
                self.handle(rest[:size])
            return True

    def _occupy(self, size: float) -> None:
        """A byte is ten bits, with its start and its stop."""
        self._free_at += 10 * size / self.wiring.baud
        left = self._free_at - time.monotonic()
        if left > 0:
            time.sleep(left)
