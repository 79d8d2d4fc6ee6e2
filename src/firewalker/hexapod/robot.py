"""A robot's YAML file, the one source of its URDF, kinematics, footprint and servo map."""

import math
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, Field, model_validator

from firewalker.errors import BadInput
from firewalker.grid.ground_limits import GroundLimits
from firewalker.hexapod.bus_kinds import BusKind, bus_kind
from firewalker.options import Options
from firewalker.sensors.depth import DepthSensor
from firewalker.sensors.imu_model import ImuNoise
from firewalker.sensors.lidar_model import LidarNoise
from firewalker.transform import Transform, Vector

LEGS = ("left_front", "left_middle", "left_rear", "right_front", "right_middle", "right_rear")
LINKS = ("coxa", "femur", "tibia")
JOINTS = tuple(f"{leg}_{link}" for leg in LEGS for link in LINKS)
"""The order of every list of 18 angles."""
LOW_VOLTAGE_RATIO = 1.05
"""`bus.low_voltage` over `bus.min_voltage`, for a robot whose file does not give it."""

LocomotionName = Literal["classic", "learned"]
UNMEASURED_LIMITS = GroundLimits(max_slope=15, litter_share=0.7, moss_share=0.4)
"""For a robot whose file has no `ground`."""
UNMEASURED_ROUGHNESS = 0.3
"""Its `max_roughness`, as a share of `stance.lift`."""


def _metres(value: float) -> float:
    if abs(value) > 2:
        raise ValueError(f"{value:g} is too long for a robot; give it in metres")
    return value


def _radians(value: float) -> float:
    if abs(value) > math.pi + 0.01:
        raise ValueError(f"{value:g} is more than half a turn; give it in radians")
    return value


def _ascending(limits: tuple[float, float]) -> tuple[float, float]:
    if limits[0] >= limits[1]:
        raise ValueError("give the lower limit first")
    return limits


def _known_bus(name: str) -> str:
    try:
        bus_kind(name)
    except BadInput as error:
        raise ValueError(str(error).rstrip(".")) from None
    return name


Offset = Annotated[float, AfterValidator(_metres)]
Length = Annotated[float, Field(gt=0), AfterValidator(_metres)]
Angle = Annotated[float, AfterValidator(_radians)]
Mass = Annotated[float, Field(gt=0, le=40)]


class Chassis(Options):
    """A box about `base_link`, which lies at the height of the hips."""

    size: tuple[Length, Length, Length]
    """Length, width and height in metres."""
    mass: Mass
    """Kilograms, with the battery and the electronics."""


class Link(Options):
    """One of a leg's three links, and the joint that moves it."""

    length: Length
    """Metres from its joint to the next, or to the centre of the foot."""
    mass: Mass
    """Kilograms."""
    limits: Annotated[tuple[Angle, Angle], AfterValidator(_ascending)]
    """The joint's lowest and highest angle in radians."""


class Leg(Options):
    """With every angle at 0, coxa and femur point straight out and the tibia straight down."""

    coxa: Link
    """Swings about the vertical; positive is counter-clockwise from above."""
    femur: Link
    """Positive lifts the knee."""
    tibia: Link
    """Positive swings the foot outward."""
    foot_radius: Length
    """Metres."""


class Mount(Options):
    """Where a coxa joint sits on the chassis."""

    x: Offset
    """Metres forward."""
    y: Offset
    """Metres to the left."""
    yaw: Angle
    """The direction of the leg when the coxa is at 0, in radians."""


class Mounts(Options):
    """One mount for each leg."""

    left_front: Mount
    left_middle: Mount
    left_rear: Mount
    right_front: Mount
    right_middle: Mount
    right_rear: Mount


class Servo(Options):
    """Each of the 18 servos. The defaults are of the class of a Dynamixel XM430."""

    torque: float = Field(gt=0, le=100)
    """Stall torque in N·m."""
    speed: float = Field(gt=0, le=25)
    """No-load speed in rad/s."""
    step: float = Field(math.tau / 4096, gt=0, le=0.1)
    """Radians between the angles that it can be sent to and measure, in simulation."""
    backlash: float = Field(0.0044, ge=0, le=0.1)
    """Radians of play in its gears, in simulation."""
    delay: float = Field(0.01, ge=0, le=0.2)
    """Seconds from a command to the start of its motion, in simulation."""


class Stance(Options):
    """How the robot stands and steps."""

    height: Length
    """Metres from the ground to the hips."""
    reach: Length
    """Metres from a hip out to its foot."""
    stride: Length
    """Metres that the body moves over a planted foot, at full speed."""
    lift: Length
    """Metres that a foot rises."""


class Tank(Options):
    """A water tank lying along the top of the chassis, with a nozzle at the front."""

    litres: float = Field(gt=0, le=20)
    """Its capacity; the robot is simulated with it full."""


class Lidar(LidarNoise):
    """A planar lidar, placed relative to `base_link`."""

    position: tuple[Offset, Offset, Offset]
    """Metres."""
    yaw: Angle = 0.0
    """Radians; π for one that faces backwards."""
    upside_down: bool = False
    """Whether it hangs from its mount."""
    frame: str = Field("laser", pattern=r"^[\w/]+$")
    """The `frame_id` of its scans."""
    max_range: float = Field(8.0, gt=0.5, le=100)
    """Metres, in simulation."""

    @property
    def rpy(self) -> Vector:
        """Its roll, pitch and yaw in `base_link`, in radians."""
        return math.pi * self.upside_down, 0.0, self.yaw

    @property
    def mount(self) -> Transform:
        """Its pose in `base_link`."""
        return Transform.from_rpy(self.position, *self.rpy)


class Wire(Options):
    """A joint's servo."""

    id: int = Field(ge=0, le=252)
    """Its ID; on PWM boards, its channel from 0, plus 16 × the board's place in `boards`."""
    direction: Literal[-1, 1]
    """1 or −1: the servo's angle from its centre is `offset + direction × joint angle`."""
    offset: Angle
    """Radians."""


class Pwm(Options):
    """Hobby servos, and any PCA9685 boards that they are on."""

    boards: tuple[Annotated[int, Field(ge=0x40, le=0x7F)], ...] = (0x40, 0x41)
    """I²C addresses."""
    pulse: Annotated[
        tuple[Annotated[float, Field(ge=300)], Annotated[float, Field(le=3000)]],
        AfterValidator(_ascending),
    ] = (500.0, 2500.0)
    """Microseconds at the two ends of a servo's travel."""
    travel: float = Field(math.pi, gt=1, le=math.tau)
    """Radians between those ends."""

    def microseconds(self, angle: float) -> float:
        """The pulse for an angle in radians from the centre, or for the nearer end."""
        shortest, longest = self.pulse
        share = min(max(0.5 + angle / self.travel, 0), 1)
        return shortest + (longest - shortest) * share


class Wiring(Options):
    """The servo bus."""

    kind: Annotated[str, AfterValidator(_known_bus)]
    """[The board or the servos](hardware.md#buses); ros2_control needs no other field."""
    port: str = "/dev/ttyUSB0"
    """The serial port. PCA9685 boards are on the computer's own I²C pins."""
    baud: int = Field(ge=9600, le=4_500_000)
    """Bits a second; for I²C, the clock that the system has been set to."""
    min_voltage: float = Field(0.0, ge=0, le=60)
    """Volts below which the robot sits down."""
    low_voltage: float | None = Field(None, ge=0, le=60)
    """Volts below which a mission or an exploration comes home; 5% over `min_voltage` if unset."""
    max_temperature: float = Field(65.0, ge=30, le=100)
    """°C above which the robot sits down."""
    odometry_scale: float = Field(1.0, ge=0.5, le=1.5)
    """The true length of a straight walk, over what the legs make of it."""
    pwm: Pwm = Field(default_factory=Pwm)
    imu_rpy: tuple[Angle, Angle, Angle] | None = None
    """Radians by which the board's own IMU is turned in `base_link`; if unset, it is not read."""
    foot_switches: Annotated[tuple[int, ...], Field(min_length=6, max_length=6)] | None = None
    """The board's input, from 1, of each foot's switch: left front to rear, and then right."""
    calibrated: bool
    """Set by `firewalker servo calibrate`; until then real servos are not armed."""
    joints: dict[str, Wire]

    @model_validator(mode="before")
    @classmethod
    def _fill_in_for_ros2_control(cls, given: Any) -> Any:
        if not isinstance(given, dict) or given.get("kind") != "ros2_control":
            return given
        joints = {name: Wire(id=at, direction=1, offset=0) for at, name in enumerate(JOINTS)}
        return {"baud": 9600, "calibrated": True, "joints": joints} | given

    @model_validator(mode="after")
    def _one_servo_for_each_joint(self) -> Self:
        unknown = [name for name in self.joints if name not in JOINTS]
        if unknown:
            raise ValueError(f"'{unknown[0]}' is not a joint; they are named like {JOINTS[0]}")
        missing = [name for name in JOINTS if name not in self.joints]
        if missing:
            raise ValueError(f"'joints' lacks {', '.join(missing)}")
        owners: dict[int, str] = {}
        for name, wire in self.joints.items():
            if owners.setdefault(wire.id, name) != name:
                raise ValueError(f"{owners[wire.id]} and {name} share the ID {wire.id}")
        return self

    @model_validator(mode="after")
    def _fits_the_board(self) -> Self:
        kind = self.bus_kind
        if kind.channels:
            boards = 1 if kind.is_serial else len(self.pwm.boards)
            where = "a channel that the board lacks"
            if not kind.is_serial:
                where = "a board that 'pwm.boards' does not list"
            for name, wire in self.joints.items():
                if wire.id >= boards * kind.channels:
                    raise ValueError(f"{name} is on {where}")
        if self.imu_rpy and not kind.has_imu:
            raise ValueError(f"a bus of the kind {self.kind} has no IMU; remove 'imu_rpy'")
        inputs = set(range(1, kind.foot_switch_inputs + 1))
        if self.foot_switches and len(inputs.intersection(self.foot_switches)) < len(LEGS):
            raise ValueError(
                f"'foot_switches' needs six different inputs, and {self.kind} has {len(inputs)}"
            )
        if self.return_voltage < self.min_voltage:
            raise ValueError("'low_voltage' is below 'min_voltage', at which the robot sits")
        return self

    @property
    def bus_kind(self) -> BusKind:
        """What is known of its `kind`."""
        return bus_kind(self.kind)

    @property
    def return_voltage(self) -> float:
        """`low_voltage`, or its default."""
        default = LOW_VOLTAGE_RATIO * self.min_voltage
        return default if self.low_voltage is None else self.low_voltage

    @property
    def measures_joints(self) -> bool:
        """Whether there is time to read all 18 servos in each control period, besides the goals."""
        needed = self.bus_kind.measuring_baud
        return needed is not None and self.baud >= needed

    @property
    def wires(self) -> list[Wire]:
        """In the order of `JOINTS`."""
        return [self.joints[name] for name in JOINTS]


class Robot(Options):
    """A six-legged robot."""

    version: Literal[1] = 1
    """The version of this file format."""
    name: str = Field(pattern=r"^[A-Za-z][\w-]*$")
    """Letters, digits, _ and -."""
    chassis: Chassis
    leg: Leg
    mounts: Mounts
    servo: Servo
    stance: Stance
    tank: Tank | None = None
    lidar: Lidar | None = None
    depth: DepthSensor | None = None
    imu: ImuNoise | None = None
    """Says that the robot has an IMU, whose silence then stops it. `imu: {}` is enough."""
    bus: Wiring | None = None
    locomotion: LocomotionName = "classic"
    """What the parameter `locomotion: auto` means."""
    ground: dict[LocomotionName, GroundLimits] = Field(default_factory=dict)
    """The ground that each locomotion can cross, as `firewalker gait limits` measures it."""

    def ground_limits(self, locomotion: LocomotionName) -> GroundLimits:
        """As measured; or else the classic gait's; or else a guess from the height of its step."""
        roughness = round(UNMEASURED_ROUGHNESS * self.stance.lift, 4)
        guess = UNMEASURED_LIMITS.replace(max_roughness=roughness)
        return self.ground.get(locomotion) or self.ground.get("classic", guess)

    @property
    def measures_joints(self) -> bool:
        """Whether its angles and loads are measured in each control period."""
        return self.bus is None or self.bus.measures_joints

    @property
    def links(self) -> tuple[Link, Link, Link]:
        """From the hip outward."""
        return self.leg.coxa, self.leg.femur, self.leg.tibia

    @property
    def mass(self) -> float:
        """Kilograms, with a full tank."""
        water = self.tank.litres if self.tank else 0.0
        return self.chassis.mass + water + len(LEGS) * sum(link.mass for link in self.links)
