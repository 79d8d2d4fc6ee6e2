"""The page's commands, as ROS messages and service calls that never wait for an answer."""

from collections.abc import Callable, Sequence
from typing import Any

from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter, parameter_value_to_python
from std_srvs.srv import Trigger

from firewalker.errors import BadInput, FirewalkerError
from firewalker.fire.mission.status import Phase
from firewalker.navigation.gamepad import JOYSTICK, Sticks
from firewalker.navigation.patrol import Patrol, Waypoint
from firewalker.navigation.status import Goal
from firewalker.ros import topics
from firewalker.ros.messages.encoding import header, pose_message
from firewalker.ros.node import Node
from firewalker.ros.nodes.viewer.jobs import MapCommand, PatrolHost
from firewalker.ros.nodes.viewer.obstacles import DrawnObstacles
from firewalker.stack.settings import ViewerSettings
from firewalker.transform import Transform
from firewalker.view.live.requests import StickMode
from firewalker.view.snapshot import JobKind, Snapshot

SHOWN_PARAMETERS = {
    "planner": "planner",
    "gait_controller": "gait",
    "body": "posts",
    "grid_state": "allow_unknown",
}
"""The parameter that the page needs of each node."""
_TAKEN_OVER = "The operator gave the robot another job."


class ViewerCommands:
    """The `Commands` of the page. Call `update` for each frame; `notify` gets late answers."""

    def __init__(self, node: Node[ViewerSettings], snapshot: Snapshot) -> None:
        frame = node.settings.global_frame
        self.notify: Callable[[str], None] = node.report_error
        self.parameters: dict[str, Any] = {}
        self._node = node
        self._snapshot = snapshot
        self._header = header(frame, 0)
        self._goal = node.advertise(topics.GOAL)
        self._e_stop = node.advertise(topics.E_STOP)
        self._joy = node.advertise(topics.JOY)
        self._initial_pose = node.advertise(topics.INITIAL_POSE)
        services = dict.fromkeys(("cancel", "reset_e_stop", "start_mission"), Trigger)
        services |= {f"{name}/get_parameters": GetParameters for name in SHOWN_PARAMETERS}
        for name in ("planner", "gait_controller", "fire_mission"):
            services[f"{name}/set_parameters"] = SetParameters
        self._clients = {name: node.create_client(kind, name) for name, kind in services.items()}
        self._obstacles = DrawnObstacles(node, snapshot, frame)
        self._patrols = PatrolHost(node)
        self._map_commands: list[MapCommand] = []
        self._starting: MapCommand | None = None
        """An exploration that has not taken the robot yet, and so would outlive a stop."""
        self._was_stop_pressed = False

    def update(self) -> None:
        """Carry the jobs on, and note in the snapshot which could be resumed."""
        snapshot = self._snapshot
        if self._was_stop_pressed or snapshot.is_stopped:
            self._was_stop_pressed = False
            self._drop_jobs("The e-stop was pressed.")
        if "planner" in snapshot.silent:
            self._drop_jobs("The planner fell silent.")
        if snapshot.job is JobKind.TASK and snapshot.task and snapshot.task.has_home:
            self._starting = None
        self._patrols.update(snapshot.status)
        self._map_commands = [each for each in self._map_commands if not each.report(self.notify)]
        if self._starting not in self._map_commands:
            self._starting = None
        snapshot.is_starting_exploration = self._starting is not None
        snapshot.resumable = self._resumable()

    def stop(self) -> None:
        """Press the e-stop."""
        self._e_stop.publish(topics.E_STOP.type(data=True))
        self._was_stop_pressed = True
        if not self._e_stop.get_subscription_count():
            self.notify("No node subscribes to the e-stop; cut the power.")

    def drive(self, up: float, left: float, mode: StickMode) -> None:
        """Publish the stick as a gamepad's."""
        axes = Sticks(up, turn=left).axes if mode in ("walk", "raise") else Sticks(up, left).axes
        buttons = [0] * 11
        if mode == "tilt":
            axes = Sticks(turn=left, pitch=up).axes
        if mode in ("shift", "tilt", "raise") and (up or left):
            buttons[JOYSTICK.right_shoulder if mode == "raise" else JOYSTICK.left_shoulder] = 1
        self._joy.publish(topics.JOY.type(header=header("page", 0), axes=axes, buttons=buttons))

    def release(self) -> None:
        """Release the e-stop; the robot then waits for a new goal."""
        self._e_stop.publish(topics.E_STOP.type(data=False))  # enough where there is no `body`
        if "body" in self._snapshot.nodes:
            self._trigger("reset_e_stop")

    def resume(self) -> None:
        """Start the mission again, the patrol from where it was, or the walk."""
        resumable = self._resumable()
        patrol = self._patrols.patrol
        if resumable is JobKind.MISSION:
            self.start_mission()
        elif resumable is JobKind.TASK and patrol:
            self._patrols.start(patrol.resumed())
        elif resumable is JobKind.WALK:
            self.go_to(self._snapshot.status.goal_point)

    def cancel(self) -> None:
        """Drop the goal, and end any task."""
        self._drop_jobs("It was cancelled.")
        self._trigger("cancel")

    def go_to(self, point: complex) -> None:
        """Send a goal, in metres on the map, with no heading."""
        self._require_planner()
        self._drop_jobs(_TAKEN_OVER)
        message = pose_message(Transform.planar(point.real, point.imag), self._header)
        message.pose.orientation.w = 0.0  # any heading
        self._goal.publish(message)

    def patrol(self, points: Sequence[complex], laps: int) -> None:
        """Go round these waypoints."""
        patrol = Patrol([Waypoint(Goal(point)) for point in points], laps)
        self._require_planner()
        self._drop_jobs(_TAKEN_OVER)
        self._patrols.start(patrol)

    def place_robot(self, pose: Goal) -> None:
        """Publish `initialpose`. The robot stands first, since its route would be wrong."""
        if self._node.settings.pose_source == "tf" or self._node.settings.mapping:
            raise BadInput(
                "The robot can be placed only on a given map, and not with your own SLAM."
            )
        if self._snapshot.job:
            self.cancel()
        message = topics.INITIAL_POSE.type(header=self._header)
        message.pose.pose = pose_message(Transform.planar(*pose.position), self._header).pose
        self._initial_pose.publish(message)
        self._snapshot.forget_walk()

    def explore(self, corners: Sequence[complex]) -> None:
        """Run `firewalker explore --running`, which saves the map at its end."""
        folder = self._node.settings.maps_folder
        command = MapCommand.explore(corners, folder, self._node.get_namespace())
        if self._snapshot.job:
            self.cancel()
        self._starting = command
        self._map_commands.append(command)

    def save_map(self) -> None:
        """Run `firewalker map`."""
        if len(self._map_commands) > 1:
            raise BadInput("The map is being saved already.")
        folder = self._node.settings.maps_folder
        self._map_commands.append(MapCommand(["map"], folder, self._node.get_namespace()))
        self.notify("Saving the map.")

    def set_search_area(self, corners: Sequence[complex]) -> None:
        """Set the parameter `search_area` of `fire_mission`."""
        text = " ".join(f"{corner.real:.2f},{corner.imag:.2f}" for corner in corners)
        self.set_parameter("fire_mission", "search_area", text)

    def start_mission(self) -> None:
        """Call `start_mission`."""
        self._drop_jobs(_TAKEN_OVER)
        self._trigger("start_mission")

    def toggle_keepout(self, point: complex) -> None:
        """Add a disc to the keep-out mask, or take one off it."""
        self._obstacles.toggle_keepout(point)

    def toggle_post(self, point: complex) -> None:
        """Stand one of the simulator's posts, or remove one."""
        self._obstacles.toggle_post(point, self.parameters.get("posts") or 0)

    def clear_obstacles(self) -> None:
        """Remove every drawn obstacle and post."""
        self._obstacles.clear()

    def set_parameter(self, node: str, name: str, value: str) -> None:
        """Set a parameter of a running node; a refusal is shown on the page."""

        def on_answer(response: Any) -> None:
            if not response.results[0].successful:
                self.notify(response.results[0].reason)
            self.ask_parameters()

        parameters = [Parameter(name, value=value).to_parameter_msg()]
        self._call(f"{node}/set_parameters", on_answer, parameters=parameters)

    def ask_parameters(self) -> None:
        """Request the `SHOWN_PARAMETERS` of the nodes that are running."""
        for node, name in SHOWN_PARAMETERS.items():

            def on_answer(response: Any, name: str = name) -> None:
                for value in response.values:
                    self.parameters[name] = parameter_value_to_python(value)

            if self._clients[f"{node}/get_parameters"].service_is_ready():
                self._call(f"{node}/get_parameters", on_answer, names=[name])

    def _resumable(self) -> JobKind | None:
        snapshot = self._snapshot
        patrol = self._patrols.patrol
        was_broken_off = {
            JobKind.WALK: snapshot.status.was_stopped,
            JobKind.TASK: patrol
            and patrol.interruption
            and patrol.status.name == (snapshot.task or patrol.status).name,
            JobKind.MISSION: snapshot.mission and snapshot.mission.state is Phase.ABORTED,
        }
        job = snapshot.last_job
        return job if job and was_broken_off[job] and not snapshot.job else None

    def _drop_jobs(self, reason: str) -> None:
        """An exploration that is under way ends by itself, once the robot is taken from it."""
        self._patrols.end(reason)
        if self._starting:
            self._starting.kill()
            self._map_commands.remove(self._starting)
            self._starting = None

    def _require_planner(self) -> None:
        if "planner" in self._snapshot.silent or not self._goal.get_subscription_count():
            raise FirewalkerError("No planner is running; see 'firewalker doctor'.")

    def _trigger(self, service: str) -> None:
        self._call(service, lambda response: response.success or self.notify(response.message))

    def _call(self, service: str, on_answer: Callable[[Any], object], **request: Any) -> None:
        client = self._clients[service]
        if not client.service_is_ready():
            raise FirewalkerError(f"Nothing answers at {service}; see 'firewalker doctor'.")
        answer = client.call_async(client.srv_type.Request(**request))
        answer.add_done_callback(lambda done: on_answer(done.result()))
