"""Wires the mission to the thermal camera, the planner and the pump."""

import cmath
import math
import time
from typing import Any

import numpy as np
from rclpy.executors import Executor

from firewalker.bodies.guard import BodyStatus
from firewalker.decoding import read_costmap, read_plan, read_status, to_nanoseconds
from firewalker.errors import FirewalkerError
from firewalker.fire.mission.mission import CAMERA_TIMEOUT, Mission, tank_of
from firewalker.fire.mission.status import READY, Command, MissionInputs, MissionStatus, Phase
from firewalker.fire.model.behaviour import Wind
from firewalker.fire.model.forecast import Forecast
from firewalker.fire.model.grid import FireGrid
from firewalker.fire.safety.risk import RiskAssessor, gait_mode_of
from firewalker.grid.costmap import Costmap
from firewalker.navigation.status import GaitStatus, NavStatus, Plan
from firewalker.ros import topics
from firewalker.ros.messages.encoding import ERROR, OK, WARN, header, pose_message, write_vector
from firewalker.ros.messages.fire import deadlines_message, read_forecast, read_thermal
from firewalker.ros.nodes.fire_node import FireNode
from firewalker.ros.polling import PollingSubscriber
from firewalker.stack.settings import FireMissionSettings
from firewalker.transform import Transform

PERIOD = 0.1
"""Seconds on the wall clock between updates, when no image comes sooner."""
DEADLINES_FIRST = 0.05
"""Seconds by which a goal follows new deadlines, which are large and so slower to arrive."""
PLANNER_TIMEOUT = 5.0
"""Seconds on the wall clock."""
_LEVELS = {Phase.BRIEFING: WARN, Phase.RETREATING: WARN, Phase.NO_GO: WARN, Phase.ABORTED: ERROR}


class FireMissionNode(FireNode[FireMissionSettings]):
    """Does nothing until `start_mission` is called, so a restart sets no robot off."""

    name = "fire_mission"
    status_topic = topics.MISSION_STATUS
    picture_topic = topics.FIRE_SEEN

    def __init__(self) -> None:
        super().__init__()
        self._tank = tank_of(self.settings.hexapod)
        self._mission: Mission | None = None
        self._epoch = self._image_heard_at = self._planner_heard_at = self._shown_at = 0.0
        self._costmap: Costmap | None = None
        self._navigation: NavStatus | None = None
        self._plan, self._report = Plan(), GaitStatus()
        self._body: BodyStatus | None = None
        self._wind: Wind | None = None
        self._forecast: tuple[np.ndarray, float] | None = None
        self._sent: Command | None = None

        self._goals, self._pump, self._nozzle, self._deadlines = map(
            self.advertise, (topics.GOAL, topics.PUMP, topics.NOZZLE, topics.FIRE_DEADLINES)
        )
        self._images = PollingSubscriber(self, topics.THERMAL)
        self.subscribe(topics.COSTMAP, lambda m: setattr(self, "_costmap", read_costmap(m)))
        self.subscribe(topics.PLAN, lambda m: setattr(self, "_plan", read_plan(m)))
        self.subscribe(
            topics.GAIT_STATUS, lambda m: setattr(self, "_report", read_status(GaitStatus, m))
        )
        self.subscribe(
            topics.BODY_STATUS, lambda m: setattr(self, "_body", read_status(BodyStatus, m))
        )
        self.subscribe(topics.NAV_STATUS, self._on_navigation)
        self.subscribe(topics.WIND, self._on_wind)
        for topic in (topics.FIRE_FORECAST, topics.FIRE_FORECAST._replace(latched=True)):
            self.subscribe(topic, self._on_forecast)
        self.add_trigger("start_mission", self._start)

    def status(self) -> tuple[bytes, Any]:
        if self._mission is None:
            lack = self._lack()
            return (WARN, MissionStatus(reason=lack)) if lack else (OK, MissionStatus(reason=READY))
        status = self._mission.status
        return _LEVELS.get(status.state, OK), status

    def run(self, executor: Executor) -> None:
        try:
            while not self.closing:
                images = self._images.wait(PERIOD)
                self.catch_up(executor)
                self.safely(self.pose_source.update)
                for image in images:
                    self.safely(self._see, image)
                # A simulation may outrun the images, so only the wall clock can call them late.
                overdue = time.monotonic() - self._image_heard_at > CAMERA_TIMEOUT
                if self._mission and (images or overdue):
                    self._update(self._mission, in_step=not overdue)
        finally:
            self._pump.publish(topics.PUMP.type(data=False))
            if self._mission and self._mission.status.state in (Phase.DONE, Phase.NO_GO):
                self._deadlines.publish(topics.FIRE_DEADLINES.type())

    def _lack(self) -> str:
        awaited = {
            "the map": self.grid,
            "the costmap": self._costmap,
            "the robot's pose": self.pose_source.pose,
            "the planner": self._navigation and self._goals.get_subscription_count(),
            "the thermal camera": time.monotonic() - self._image_heard_at < CAMERA_TIMEOUT,
        }
        missing = next((name for name, value in awaited.items() if not value), "")
        return (
            f"Waiting for {missing}." if missing else self._fault() or self._report.not_ready_reason
        )

    def _fault(self) -> str:
        if time.monotonic() - self._planner_heard_at > PLANNER_TIMEOUT:
            return "The planner has fallen silent."
        if self._mission and self.robot_time < self._epoch + self._mission.status.seconds - 1e-3:
            return "The clock jumped back."
        return self._body.reason if self._body and not self._body.accepts_commands else ""

    def _start(self) -> str:
        if self._mission and not self._mission.status.state.is_over:
            raise FirewalkerError("The mission is under way already.")
        last, self._mission = self._mission, None
        if (lack := self._lack()) or self.grid is None:
            self._mission = last
            raise FirewalkerError(lack)
        settings, now, self._sent = self.settings, self.robot_time - self._epoch, None
        if last and now >= last.status.seconds:
            self._mission = last.again(now)
        else:
            pace, self._epoch = gait_mode_of(settings.gait, settings.footwork), self.robot_time
            risk = RiskAssessor(self.config, FireGrid.from_map(self.grid), settings.hexapod, pace)
            self._mission = Mission(risk, self._tank)
            self._pass_on_forecast()
        return "The mission has begun; mission_status gives go or no-go."

    def _see(self, message: Any) -> None:
        image, stamp = read_thermal(message), to_nanoseconds(message.header.stamp)
        self.config.camera.check(image)
        self._image_heard_at = time.monotonic()
        if self._mission and (pose := self.pose_source.pose_at(stamp)):
            taken = min(stamp / 1e9 or math.inf, self.robot_time) - self._epoch
            self._mission.see(image, pose, max(taken, 0.0))

    def _update(self, mission: Mission, in_step: bool) -> None:
        pose, costmap, navigation = self.pose_source.pose, self._costmap, self._navigation
        assert pose and costmap and navigation
        now, fault = self.robot_time - self._epoch, self._fault()
        if self._wind:
            mission.risk.on_wind(self._wind, now)
        route = self._plan.route if self._plan.stamp == navigation.plan else None
        before = mission.status
        readings = MissionInputs(max(now, before.seconds), pose, costmap, navigation, route, fault)
        self._send(mission.update(readings._replace(camera_is_live=in_step)), pose)
        if mission.status.reason != before.reason:
            self.publish_status()
        if abs(now - self._shown_at) >= 1:
            self._shown_at = now
            self.show(mission.risk.belief.picture())

    def _send(self, command: Command, pose: Transform) -> None:
        sent, self._sent = self._sent, command
        if command.aim is not None:
            point = (command.aim - pose.xy) * cmath.rect(1, -pose.yaw)
            nozzle = topics.NOZZLE.type(header=header("base_footprint", self.pose_source.stamp))
            write_vector(nozzle.point, (point.real, point.imag, 0))
            self._nozzle.publish(nozzle)
        self._pump.publish(
            topics.PUMP.type(data=command.aim is not None and not self._report.not_ready_reason)
        )

        is_new = command.goal is not None and (sent is None or command.goal is not sent.goal)
        if sent is None or command.deadlines is not sent.deadlines:
            self._deadlines.publish(deadlines_message(command.deadlines, self._epoch))
            time.sleep(DEADLINES_FIRST * is_new)
        if is_new and (goal := command.goal):
            wanted = Transform.planar(goal.point.real, goal.point.imag, goal.heading or 0.0)
            self._goals.publish(pose_message(wanted, header(self.settings.global_frame, 0)))

    def _on_navigation(self, message: Any) -> None:
        self._navigation, self._planner_heard_at = read_status(NavStatus, message), time.monotonic()

    def _on_wind(self, message: Any) -> None:
        placed = self.pose_source.read_pose(message.header.frame_id, topics.GOAL.type().pose)
        wind = complex(*placed.rotate((message.vector.x, message.vector.y, 0.0))[:2])
        self._wind = Wind.parse({"speed": abs(wind), "toward": np.angle(wind, True)}, "wind")

    def _on_forecast(self, message: Any) -> None:
        if self.grid is None:
            raise FirewalkerError("fire_forecast came before the map; publish it again.")
        issued = to_nanoseconds(message.header.stamp) / 1e9 or self.robot_time
        self._forecast = read_forecast(message, self.grid.shape), min(issued, self.robot_time)
        self._pass_on_forecast()

    def _pass_on_forecast(self) -> None:
        if self._mission and self._forecast and self.grid:
            (values, issued), risk = self._forecast, self._mission.risk
            issued -= self._epoch
            forecast = Forecast.on_plot(
                values[..., 0] + issued, values[..., 1], self.grid, risk.plot
            )
            risk.on_forecast(forecast, issued)
