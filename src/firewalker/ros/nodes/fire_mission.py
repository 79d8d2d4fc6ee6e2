"""Wires the mission to the thermal camera, the planner and the pump."""

import math
import time
from pathlib import Path
from typing import Any

import numpy as np
from rclpy.executors import Executor

from firewalker.bodies.guard import BodyStatus
from firewalker.decoding import read_costmap, read_plan, read_status, to_nanoseconds
from firewalker.errors import BadInput, FirewalkerError
from firewalker.fire.config import Search
from firewalker.fire.mission.mission import Mission, tank_litres
from firewalker.fire.mission.runner import MissionOutputs, MissionRunner
from firewalker.fire.mission.setup import make_mission
from firewalker.fire.mission.status import MissionStatus, Phase
from firewalker.fire.model.behaviour import Wind
from firewalker.fire.safety.risk import gait_mode_of
from firewalker.fire.search.results_folder import DEFAULT_FOLDER, ResultsFolder
from firewalker.navigation.status import GaitStatus, NavStatus
from firewalker.options import parse_position
from firewalker.ros import topics
from firewalker.ros.messages.encoding import ERROR, OK, WARN, header, status_message, write_vector
from firewalker.ros.messages.fire import read_forecast, read_thermal
from firewalker.ros.messages.task import deadlines_message, task_goal_message
from firewalker.ros.mission_display import MissionDisplay
from firewalker.ros.nodes.fire_node import FireNode
from firewalker.ros.polling import PollingSubscriber
from firewalker.stack.settings import NEEDS_A_LOCALISER, FireMissionSettings

POLL_PERIOD = 0.1
"""Seconds on the wall clock between updates, when no image comes sooner."""
PICTURE_PERIOD = 1.0
"""Seconds on the robot's clock between messages on `fire_seen`."""
_LEVELS = {Phase.BRIEFING: WARN, Phase.RETREATING: WARN, Phase.NO_GO: WARN, Phase.ABORTED: ERROR}


class FireMissionNode(FireNode[FireMissionSettings]):
    """Does nothing until `start_mission` is called, so a restart sets no robot off."""

    name = "fire_mission"
    status_topic = topics.MISSION_STATUS
    picture_topic = topics.FIRE_SEEN

    def __init__(self) -> None:
        super().__init__()
        tank_litres(self.settings.hexapod)  # a robot with no water is refused at once
        self._runner = MissionRunner(self.config.camera, time.monotonic, self.results)
        self._picture_at = -math.inf

        self._goals = self.advertise(topics.TASK_GOAL)
        self._task_status = self.advertise(topics.TASK_STATUS)
        self._deadlines = self.advertise(topics.FIRE_DEADLINES)
        self._pump = self.advertise(topics.PUMP)
        self._nozzle = self.advertise(topics.NOZZLE)
        self._images = PollingSubscriber(self, topics.THERMAL)
        self.subscribe(topics.COSTMAP, self._on_costmap)
        self.subscribe(topics.PLAN, self._on_plan)
        self.subscribe(topics.GAIT_STATUS, self._on_gait_status)
        self.subscribe(topics.BODY_STATUS._replace(depth=100), self._on_body_status)
        self.subscribe(topics.NAV_STATUS, self._on_nav_status)
        self.subscribe(topics.WIND, self._on_wind)
        self.subscribe(topics.FIRE_FORECAST, self._on_forecast)
        self.subscribe(topics.FIRE_FORECAST._replace(latched=True), self._on_forecast)
        self.add_trigger("start_mission", self._start)
        self._display = MissionDisplay(self, self.settings.global_frame, self.config)
        self._next_results: ResultsFolder | None = None
        """That of an area which has been set, and whose mission has not begun."""
        if self.settings.search_area:
            self._set_area(self.settings.search_area)

    def reconfigure(self, settings: FireMissionSettings) -> None:
        """Take a new `search_area`, between two missions."""
        if settings.search_area == self.settings.search_area:
            return
        mission = self._runner.mission
        if mission and not mission.status.state.is_over:
            raise BadInput("The mission is under way; cancel it before you change its area.")
        self._set_area(settings.search_area)

    def status(self) -> tuple[bytes, Any]:
        """The mission's, or what keeps one from starting."""
        status = self._runner.status
        reason = self._not_ready_reason()
        if reason and self._runner.mission is None:
            return WARN, MissionStatus(reason=reason)
        if status.is_ready:
            return OK, status
        return _LEVELS.get(status.state, OK), status

    def publish_status(self) -> None:
        """Publish the status, and the heartbeat that the planner's watchdog waits for."""
        super().publish_status()
        task = self._runner.task_status
        if task:
            self._task_status.publish(status_message(self.get_fully_qualified_name(), OK, task))

    def run(self, executor: Executor) -> None:
        """Update the mission at each image, and steadily once the images have stopped."""
        runner = self._runner
        try:
            while not self.closing:
                images = self._images.wait(POLL_PERIOD)
                self.catch_up(executor)
                self.safely(self.pose_source.update)
                runner.pose = self.pose_source.pose
                runner.map = self.map
                runner.now = self.robot_time
                for image in images:
                    self.safely(self._on_image, image)
                # A first image compiles kernels, and the planner must not seem silent for that.
                self.catch_up(executor)
                if runner.mission and (images or not runner.camera_is_live):
                    self._update(runner.mission, executor)
        finally:
            self._pump.publish(topics.PUMP.type(data=False))
            runner.save()
            if runner.status.state in (Phase.DONE, Phase.NO_GO):
                self._deadlines.publish(deadlines_message(None))

    def _not_ready_reason(self) -> str:
        """What the node itself lacks, beyond what the runner waits for."""
        if self.map is None:
            return "Waiting for the map."
        may_have_no_localiser = self.settings.pose_source in ("auto", "odom")
        is_on_odometry = may_have_no_localiser and self.pose_source.estimate.localiser is None
        if is_on_odometry and self.settings.sensors != "ideal":
            return NEEDS_A_LOCALISER
        if not self._goals.get_subscription_count():
            return "Waiting for the planner."
        return ""

    def _start(self) -> str:
        reason = self._not_ready_reason()
        if reason:
            raise FirewalkerError(reason)
        self._runner.start(self._make_mission, afresh=self._next_results is not None)
        self._next_results = None
        return "The mission has begun; mission_status gives go or no-go."

    def _set_area(self, text: str) -> None:
        """Its findings get a folder of their own, so that the last search's are kept."""
        try:
            corners = [parse_position(corner)[:2] for corner in text.split()]
        except ValueError as error:
            raise BadInput(f"search_area: {error}.") from None
        search = (self.config.search or Search(area=())).replace(area=corners)
        config = self.config.model_copy(update={"search": search})
        folder = Path(self.settings.findings or DEFAULT_FOLDER) / time.strftime("%Y-%m-%d_%H-%M-%S")
        results = ResultsFolder(folder, config)
        self._display.show_plan(config)
        self._next_results = results
        self.config = config

    def _make_mission(self) -> Mission:
        assert self.map
        if self._next_results:
            self._runner.results = self._next_results
        settings = self.settings
        gait_mode = gait_mode_of(settings.gait, settings.footwork)
        return make_mission(
            self.config,
            self.map,
            settings.hexapod,
            gait_mode,
            self._runner.now,
            is_growing=not (self.config.map or self.config.forest),
        )

    def _update(self, mission: Mission, executor: Executor) -> None:
        reason_before = mission.status.reason
        was_over = mission.status.state.is_over
        outputs = self._runner.update()
        self.catch_up(executor)
        if self._runner.was_stopped:  # perhaps during that update, and released again already
            outputs = outputs._replace(goal=None, nozzle=None, pump=False)
        self._publish_outputs(outputs)
        if mission.status.reason != reason_before:
            self.publish_status()
        has_just_ended = mission.status.state.is_over and not was_over
        if has_just_ended or abs(self.robot_time - self._picture_at) >= PICTURE_PERIOD:
            self._picture_at = self.robot_time
            self.publish_picture(mission.risk.belief.picture(), self.pose_source.stamp)
            if not self._next_results:
                self._display.show(mission, self.pose_source.stamp)

    def _publish_outputs(self, outputs: MissionOutputs) -> None:
        if outputs.nozzle is not None:
            nozzle = topics.NOZZLE.type(header=header("base_footprint", self.pose_source.stamp))
            write_vector(nozzle.point, (outputs.nozzle.real, outputs.nozzle.imag, 0))
            self._nozzle.publish(nozzle)
        self._pump.publish(topics.PUMP.type(data=outputs.pump))
        if outputs.deadlines is not None:
            self._deadlines.publish(deadlines_message(outputs.deadlines))
        if outputs.goal is not None:
            self._goals.publish(task_goal_message(outputs.goal))

    def _on_image(self, message: Any) -> None:
        image = read_thermal(message)
        stamp = to_nanoseconds(message.header.stamp) or self.pose_source.stamp
        pose = self.pose_source.pose_at(stamp)
        if pose:
            self._runner.on_image(image, pose, stamp / 1e9)

    def _on_costmap(self, message: Any) -> None:
        self._runner.costmap = read_costmap(message)

    def _on_plan(self, message: Any) -> None:
        self._runner.plan = read_plan(message)

    def _on_gait_status(self, message: Any) -> None:
        self._runner.gait_status = read_status(GaitStatus, message)

    def _on_body_status(self, message: Any) -> None:
        self._runner.on_body_status(read_status(BodyStatus, message))

    def _on_nav_status(self, message: Any) -> None:
        self._runner.on_nav_status(read_status(NavStatus, message))

    def _on_wind(self, message: Any) -> None:
        frame = self.pose_source.read_pose(message.header.frame_id, topics.GOAL.type().pose)
        x, y, _ = frame.rotate((message.vector.x, message.vector.y, 0.0))
        wind = {"speed": math.hypot(x, y), "toward": np.degrees(math.atan2(y, x))}
        self._runner.wind = Wind.parse(wind, "wind")

    def _on_forecast(self, message: Any) -> None:
        if self.map is None:
            raise FirewalkerError("fire_forecast came before the map; publish it again.")
        issued = to_nanoseconds(message.header.stamp) / 1e9 or self._runner.now
        self._runner.on_forecast(read_forecast(message, self.map.shape), self.map, issued)
