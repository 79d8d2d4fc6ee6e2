"""The mission's wiring: what the `fire_mission` node and the in-process stack both feed."""

import cmath
import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

from numpy.typing import NDArray

from firewalker.bodies.guard import BodyStatus
from firewalker.errors import BadInput, FirewalkerError
from firewalker.fire.mission.mission import Mission
from firewalker.fire.mission.retreat import CAMERA_TIMEOUT
from firewalker.fire.mission.status import Command, MissionInputs, MissionStatus
from firewalker.fire.model.behaviour import Wind
from firewalker.fire.model.forecast import Forecast
from firewalker.fire.search.results_folder import ResultsFolder
from firewalker.grid.costmap import Costmap
from firewalker.grid.geometry import Grid, GridMap
from firewalker.navigation.escape_times import Deadlines
from firewalker.navigation.status import GaitStatus, Goal, NavStatus, Plan, StopCause
from firewalker.navigation.task import TaskStatus
from firewalker.sensors.thermal import Camera, Image
from firewalker.transform import Transform

PLANNER_TIMEOUT = 5.0
"""Seconds on the wall clock."""
MAX_IMAGE_AGE = 6.0
"""Seconds by which an image's stamp may lie before the latest pose's."""
MAX_IMAGE_LEAD = 1.0
"""Seconds by which it may lie after it."""
SAVE_PERIOD = 20.0
"""Seconds of the mission between saves of the searched ground; a new finding is saved at once."""
LOST_POSE = "The robot was lost, so its thermal images could not be placed."


class MissionOutputs(NamedTuple):
    """What to send after an update."""

    goal: Goal | None
    """A new goal for the navigator, with its deadlines."""
    deadlines: Deadlines | None
    """New deadlines, for every goal from now on."""
    nozzle: complex | None
    """Where the water should land, in metres in `base_footprint`."""
    pump: bool
    """The command to the pump."""


class _OutsideForecast(NamedTuple):
    values: NDArray
    grid: Grid
    issued: float


class MissionRunner:
    """Set or pass in the inputs as they come, `start`, then `update` after each image.

    `now` is seconds on the robot's clock. `wall_clock` times the inputs' silence, since a
    simulation may outrun them.
    """

    def __init__(
        self, camera: Camera, wall_clock: Callable[[], float], results: ResultsFolder | None = None
    ) -> None:
        """With `results`, the findings are saved there, and a search there is taken up."""
        self.results = results
        self.mission: Mission | None = None
        self.now = 0.0
        self.pose: Transform | None = None
        """Where the robot believes that it is."""
        self.costmap: Costmap | None = None
        self.map: GridMap | None = None
        """The latest, where one is being built."""
        self.plan = Plan()
        self.gait_status = GaitStatus()
        self.body_status: BodyStatus | None = None
        self.wind: Wind | None = None
        """The latest measured wind."""
        self._starts = 0
        self._stop_reason = ""
        self._camera = camera
        self._wall_clock = wall_clock
        self._navigation: NavStatus | None = None
        self._navigation_at = -math.inf
        self._image_at = -math.inf
        self._camera_problem = ""
        self._forecast: _OutsideForecast | None = None
        self._last_command: Command | None = None
        self._saved_at = -math.inf
        self._saved_stages: object = None
        self._saved: dict[str, Any] = {}
        """The fields of the status that are as of the last save."""

    @property
    def status(self) -> MissionStatus:
        """The mission's or, before the first start, whether one could be started."""
        if self.mission is not None:
            return replace(self.mission.status, starts=self._starts, **self._saved)
        reason = self.not_ready_reason()
        return MissionStatus(reason=reason or "Ready. Call start_mission.", is_ready=not reason)

    @property
    def task_status(self) -> TaskStatus | None:
        """The heartbeat for the navigator's watchdog.

        There is none before the first start, so a restarted node counts as a silent one.
        """
        if self.mission is None:
            return None
        status = self.mission.status
        home = self.mission.config.home
        is_active = not status.state.is_over
        return TaskStatus("fire_mission", is_active, status.reason, home.real, home.imag)

    @property
    def was_stopped(self) -> bool:
        """Whether the body has been stopped since the mission began."""
        return bool(self._stop_reason)

    @property
    def camera_is_live(self) -> bool:
        """Whether usable images are coming."""
        return self._wall_clock() - self._image_at <= CAMERA_TIMEOUT

    def on_nav_status(self, status: NavStatus) -> None:
        """Take the navigator's heartbeat."""
        self._navigation = status
        self._navigation_at = self._wall_clock()

    def on_body_status(self, status: BodyStatus) -> None:
        """A stop breaks a mission off even if it has been released by the next update."""
        self.body_status = status
        if self.mission and not self.mission.status.state.is_over and not status.accepts_commands:
            self._stop_reason = status.reason

    def on_image(self, image: Image, pose: Transform, taken: float) -> None:
        """Take a thermal image, with the believed pose at the time when it was `taken`.

        An image that cannot be used raises `BadInput`, and counts as silence. One that comes while
        the robot is lost is passed over, since it would clear the wrong ground.
        """
        is_lost = self.gait_status.stop_cause is StopCause.LOST
        try:
            self._check_stamp(taken)
            if self.mission is None or is_lost:
                self._camera.check(image)
            else:
                seconds = min(taken, self.now) - self.mission.risk.epoch
                self.mission.on_image(image, pose, max(seconds, 0.0))
        except BadInput as error:
            self._camera_problem = str(error)
            raise
        self._camera_problem = LOST_POSE if is_lost else ""
        self._image_at = self._wall_clock()

    def on_forecast(self, values: NDArray, grid: Grid, issued: float) -> None:
        """Take [row, col, (seconds from `issued` until the fire arrives, flame height)]."""
        self._forecast = _OutsideForecast(values, grid, min(issued, self.now))
        self._pass_on_forecast()

    def not_ready_reason(self) -> str:
        """Why a mission could not start now; empty if it could."""
        if self.costmap is None:
            return "Waiting for the costmap."
        if self.pose is None:
            return "Waiting for the robot's pose."
        if self._navigation is None:
            return "Waiting for the planner."
        if not self.camera_is_live:
            return self._camera_problem or "Waiting for the thermal camera."
        fault = self._fault()
        if fault or self.gait_status.is_ready:
            return fault
        return self.gait_status.not_ready_reason or "Waiting for the gait controller."

    def start(self, make_mission: Callable[[], Mission], afresh: bool = False) -> None:
        """Begin, or begin again with all that the last mission knew; raises if it cannot.

        A mission that begins `afresh` has another job, and keeps only the water.
        """
        last = self.mission
        if last and not last.status.state.is_over:
            raise FirewalkerError("The mission is under way already.")
        self._stop_reason = ""
        reason = self.not_ready_reason()
        if reason:
            raise FirewalkerError(reason)
        goes_on = last and not self._has_clock_jumped_back(last)
        if last and goes_on and not afresh:
            self.mission = last.again(self.now - last.risk.epoch)
        else:
            mission = make_mission()
            if last and goes_on:
                mission.take_water_from(last)
            self._saved = {}
            self.adopt(mission)
        self._starts += 1
        self._last_command = None

    def adopt(self, mission: Mission) -> None:
        """Take a new mission, which goes on from an unfinished search in `results`."""
        if self.results:
            self.results.resume(mission.search)
        self.mission = mission
        self._pass_on_forecast()

    def save(self) -> None:
        """Save the findings. A failure goes into the status, and does not stop the robot."""
        mission = self.mission
        if mission is None:
            return
        self._saved_at = mission.status.seconds
        if mission.search:
            seen, all_sides = mission.search.coverage.shares()
            self._saved |= {"searched_share": seen, "all_sides_share": all_sides}
        if self.results is None or not mission.has_set_out:
            return
        try:
            self.results.save(mission.findings(), mission.search)
            self._saved |= {"findings": str(self.results.findings_path), "save_error": ""}
        except FirewalkerError as error:
            self._saved["save_error"] = str(error)

    def update(self) -> MissionOutputs:
        """Let the mission act on the latest inputs. Call it only once there is a mission."""
        mission = self.mission
        assert mission and self.pose and self.costmap and self._navigation
        seconds = self.now - mission.risk.epoch
        fault = "The clock jumped back." if self._has_clock_jumped_back(mission) else self._fault()
        if self.wind:
            mission.risk.on_wind(self.wind, seconds)
        inputs = MissionInputs(
            time=max(seconds, mission.status.seconds),
            pose=self.pose,
            costmap=self.costmap,
            navigation=self._navigation,
            route=self.plan.route if self.plan.stamp == self._navigation.plan else None,
            fault=fault,
            camera_is_live=self.camera_is_live,
            camera_problem=self._camera_problem,
            map=self.map,
            is_battery_low=bool(self.body_status and self.body_status.is_battery_low),
        )
        outputs = self._outputs(mission.update(inputs), self.pose)
        self._save_if_due(mission)
        return outputs

    def _save_if_due(self, mission: Mission) -> None:
        status = mission.status
        found = mission.search.findings.report() if mission.search else []
        stages = status.state.is_over, [finding.state for finding in found]
        is_old = abs(status.seconds - self._saved_at) >= SAVE_PERIOD and not status.state.is_over
        if is_old or stages != self._saved_stages:
            self._saved_stages = stages
            self.save()

    def _outputs(self, command: Command, pose: Transform) -> MissionOutputs:
        last = self._last_command
        self._last_command = command
        goal = deadlines = nozzle = None
        if command.goal is not None and (last is None or command.goal is not last.goal):
            goal = command.goal._replace(deadlines=command.deadlines)
        if last is None or command.deadlines is not last.deadlines:
            deadlines = command.deadlines
        if command.aim is not None:
            nozzle = (command.aim - pose.xy) * cmath.rect(1, -pose.yaw)
        pump = nozzle is not None and self.gait_status.is_ready
        return MissionOutputs(goal, deadlines, nozzle, pump)

    def _fault(self) -> str:
        if self._wall_clock() - self._navigation_at > PLANNER_TIMEOUT:
            return "The planner has fallen silent."
        if self.body_status and not self.body_status.accepts_commands:
            return self.body_status.reason
        return self._stop_reason

    def _has_clock_jumped_back(self, mission: Mission) -> bool:
        return self.now - mission.risk.epoch < mission.status.seconds - 1e-3

    def _check_stamp(self, taken: float) -> None:
        """An image placed by the wrong pose would clear ground that it never showed."""
        age = self.now - taken
        if not -MAX_IMAGE_LEAD <= age <= MAX_IMAGE_AGE:
            when = f"{MAX_IMAGE_AGE:g} s before" if age > 0 else f"{MAX_IMAGE_LEAD:g} s after"
            raise BadInput(
                f"The thermal images are stamped over {when} the robot's pose; have their driver "
                "stamp them by the clock of odom, and send them without delay."
            )

    def _pass_on_forecast(self) -> None:
        if self.mission is None or self._forecast is None:
            return
        values, grid, issued = self._forecast
        risk = self.mission.risk
        issued -= risk.epoch
        forecast = Forecast.resampled(values[..., 0] + issued, values[..., 1], grid, risk.grid)
        risk.on_forecast(forecast, issued)
