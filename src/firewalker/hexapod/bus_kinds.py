"""Every kind of servo bus, by the name that `bus.kind` gives it.

What is said here is known without importing a driver or its library. Another package adds a kind
with an entry point in the group `firewalker.buses` that names a `BusKind`.
"""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import NamedTuple

from firewalker.errors import BadInput, UnknownName

GROUP = "firewalker.buses"


class BusKind(NamedTuple):
    """A driver, and what it needs and offers."""

    driver: str
    """Its `Bus`, as `module:Class`; empty if the servos have a driver outside this stack."""
    emulator: str = ""
    """Its `Emulator`, likewise; without one, `--emulate` is refused."""
    period_bits: int = 0
    """Bits on the wire in a control period: 18 goals, one `quick_read` and any sensors."""
    measuring_baud: int | None = None
    """The baud rate from which `read_motions` fits into a control period too."""
    is_serial: bool = True
    """Whether `bus.port` says where it is."""
    channels: int | None = None
    """The servo outputs of each of its boards; None where servos have IDs of their own."""
    has_imu: bool = False
    foot_switch_inputs: int = 0


_DRIVERS = "firewalker.bodies.servos."
_EMULATORS = "firewalker.bodies.emulators."
_LX_BITS = 10 * (18 * 10 + 6 + 8)
_PCA9685_BITS = 9 * (18 * 6 + 4)

_BUILT_IN = {
    "dynamixel1": BusKind(
        _DRIVERS + "dynamixel1:Dynamixel1",
        _EMULATORS + "dynamixel:AxChain",
        period_bits=10 * ((8 + 18 * 3) + 8 + (6 + 38)),
    ),
    "dynamixel2": BusKind(
        _DRIVERS + "dynamixel2:Dynamixel2",
        _EMULATORS + "dynamixel:XChain",
        period_bits=10 * ((14 + 18 * 5) + 14 + (11 + 136)),
        measuring_baud=1_000_000,
    ),
    "feetech": BusKind(
        _DRIVERS + "feetech:Feetech",
        _EMULATORS + "feetech:StsChain",
        period_bits=10 * ((8 + 18 * 3) + 8 + (6 + 31)),
    ),
    "lx": BusKind(_DRIVERS + "lx:LX", _EMULATORS + "lx:LxChain", _LX_BITS),
    "jethexa": BusKind(
        _DRIVERS + "jethexa:JetHexa", _EMULATORS + "jethexa:JetHexaBoard", _LX_BITS, has_imu=True
    ),
    "hiwonder_rrc": BusKind(
        _DRIVERS + "hiwonder_rrc:HiwonderRrc",
        _EMULATORS + "hiwonder_rrc:RrcBoard",
        period_bits=10 * ((9 + 18 * 3) + 7 + 10),
        has_imu=True,
    ),
    "pca9685": BusKind(
        _DRIVERS + "pca9685:Pca9685",
        _EMULATORS + "pca9685:Boards",
        _PCA9685_BITS,
        is_serial=False,
        channels=16,
    ),
    "freenove": BusKind(
        _DRIVERS + "freenove:Freenove",
        _EMULATORS + "freenove:FreenoveShield",
        period_bits=_PCA9685_BITS + 9 * (17 + 2 * 4),
        is_serial=False,
        channels=16,
        has_imu=True,
    ),
    "servo2040": BusKind(
        _DRIVERS + "servo2040:Servo2040",
        _EMULATORS + "servo2040:ChicaBoard",
        period_bits=10 * ((3 + 18 * 2) + 3 + (3 + 8 * 2)),
        channels=18,
        foot_switch_inputs=6,
    ),
    "ros2_control": BusKind("", is_serial=False),
}


@cache
def _plugins() -> dict[str, EntryPoint]:
    return {entry.name: entry for entry in entry_points(group=GROUP)}


def bus_kind(name: str) -> BusKind:
    """The kind behind a name. No other package can take one of ours."""
    if name in _BUILT_IN:
        return _BUILT_IN[name]
    if name not in _plugins():
        raise UnknownName("bus", name, list(_BUILT_IN | _plugins()))
    try:
        kind = _plugins()[name].load()
    except (ImportError, AttributeError) as error:
        raise BadInput(f"The bus {name} cannot load ({error}); install it again.") from error
    if not isinstance(kind, BusKind):
        raise BadInput(f"The entry point of the bus {name} must name a BusKind.")
    return kind
