"""The keyboard and the gamepad of `firewalker drive`. Neither ever waits for input."""

import os
import re
import select
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from firewalker.errors import BadInput, FirewalkerError
from firewalker.navigation.gamepad import B_BUTTON, FULL_SHIFT, FULL_TILT, Sticks
from firewalker.transform import Transform

KEYS = """\
  w s, ↑ ↓   forward, back       r f       raise, lower the body     + -      faster, slower
  a d        left, right         i k, j l  pitch, roll it            space    e-stop
  q e, ← →   turn                W S, A D  shift it; x centres it    Ctrl-C   end"""
FIRST_HOLD = 0.6
"""Seconds for which a key counts as down. A terminal tells of no release, only of repeats."""
REPEAT_HOLD = 0.15
"""The same, once it repeats."""
_WALKS = {
    "w": Sticks(forward=1),
    "s": Sticks(forward=-1),
    "a": Sticks(left=1),
    "d": Sticks(left=-1),
    "q": Sticks(turn=1),
    "e": Sticks(turn=-1),
}
_ARROWS = {"A": "w", "B": "s", "D": "q", "C": "e"}
_POSES = ("WS", "AD", "rf", "lj", "ik")
"""The keys that raise and lower x, y, z, roll and pitch."""
_POSE_STEPS = 6
"""Presses from the centre to the end."""
_EVENT = struct.Struct("IhBB")
"""Linux's js_event: the time, the value, the kind and the control's number."""
_BUTTON = 0x01
_AXIS = 0x02


class Controls:
    """The state of a Joy message, which `poll` brings up to date."""

    def __init__(self, descriptor: int) -> None:
        self.axes = Sticks().axes
        self.buttons = [0] * 11
        self.body_pose: Transform | None = None
        """A pose that was asked for in the latest `poll`."""
        self.has_ended = False
        self._descriptor = descriptor

    def poll(self, now: float) -> None:
        """Read what has come. `now` is in seconds."""
        raise NotImplementedError

    def forget_earlier_input(self) -> None:
        """Drop the keys that were pressed while the robot was being looked for."""
        while os.isatty(self._descriptor) and self._read():
            pass

    def _read(self) -> bytes | None:
        """None if nothing has come, and no bytes at the end of the input."""
        is_ready = select.select([self._descriptor], [], [], 0)[0]
        return os.read(self._descriptor, 512 * _EVENT.size) if is_ready else None


class Keyboard(Controls):
    """`speed` is a share of the robot's top speed."""

    def __init__(self, descriptor: int, speed: float) -> None:
        super().__init__(descriptor)
        self.speed = speed
        self._held = ""
        self._held_until = 0.0
        self._pose_steps = [0] * len(_POSES)

    def poll(self, now: float) -> None:
        """Take the keys, and let go of one that no longer repeats."""
        self.body_pose = None
        self.buttons[B_BUTTON] = 0
        typed = self._read()
        for key in re.findall(r"\x1b[\[O][\d;]*.|.", (typed or b"").decode(errors="replace")):
            self._press(_ARROWS.get(key[-1], "") if len(key) > 1 else key, now)
        if now > self._held_until:
            self._held = ""
        self.has_ended |= typed == b"" and not self._held
        self.axes = Sticks(*(self.speed * part for part in _WALKS.get(self._held, ()))).axes

    def _press(self, key: str, now: float) -> None:
        self._held_until = now + (REPEAT_HOLD if key == self._held else FIRST_HOLD)
        self._held = key if key in _WALKS else ""
        if self._held or key == "x":  # the robot centres its body before it walks
            self._pose_steps = [0] * len(_POSES)
        if key == " ":
            self.buttons[B_BUTTON] = 1
        elif key in ("+", "=", "-"):
            self.speed = min(max(self.speed + (-0.1 if key == "-" else 0.1), 0.1), 1.0)
        elif key == "\x04":
            self.has_ended = True
        elif key and key in "".join(_POSES) + "x":
            self._pose(key)

    def _pose(self, key: str) -> None:
        for axis, (more, less) in enumerate(map(tuple, _POSES)):
            steps = self._pose_steps[axis] + (key == more) - (key == less)
            self._pose_steps[axis] = min(max(steps, -_POSE_STEPS), _POSE_STEPS)
        x, y, z, roll, pitch = (steps / _POSE_STEPS for steps in self._pose_steps)
        shift = (FULL_SHIFT * x, FULL_SHIFT * y, FULL_SHIFT * z)
        self.body_pose = Transform.from_rpy(shift, FULL_TILT * roll, FULL_TILT * pitch, 0.0)


class Joystick(Controls):
    """A gamepad, through Linux's joystick device."""

    def poll(self, now: float) -> None:
        """Take its events. A pad that is unplugged or out of range raises."""
        try:
            events = self._read()
        except OSError:
            events = b""
        if events is None:
            return
        if not events or len(events) % _EVENT.size:
            raise FirewalkerError("The gamepad is gone, so the robot was told to stand.")
        for _, value, kind, number in _EVENT.iter_unpack(events):
            if kind & _AXIS and number < len(self.axes):
                self.axes[number] = -value / 32767  # ROS counts up and left as positive
            elif kind & _BUTTON and number < len(self.buttons):
                self.buttons[number] = int(bool(value))


@contextmanager
def keyboard(speed: float) -> Iterator[Controls]:
    """Standard input. A terminal gives each key at once, and is restored afterwards."""
    import termios
    import tty

    descriptor = sys.stdin.fileno()
    settings = termios.tcgetattr(descriptor) if os.isatty(descriptor) else None
    try:
        if settings:
            tty.setcbreak(descriptor)
        yield Keyboard(descriptor, speed)
    finally:
        if settings:
            termios.tcsetattr(descriptor, termios.TCSAFLUSH, settings)


@contextmanager
def joystick(device: str) -> Iterator[Controls]:
    """The gamepad at a path such as /dev/input/js0."""
    path = Path(device)
    if path.is_file() or path.is_dir() or re.search(r"event(\d+|-\w+)$", device):
        raise BadInput(f"{device} is no joystick device; give one such as /dev/input/js0.")
    try:
        descriptor = os.open(device, os.O_RDONLY | os.O_NONBLOCK)
    except OSError as error:
        raise BadInput(
            f"Cannot open the gamepad {device}: {error.strerror}. Plug it in, and be in the group "
            "'input'."
        ) from error
    try:
        yield Joystick(descriptor)
    finally:
        os.close(descriptor)
