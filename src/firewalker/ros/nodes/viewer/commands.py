"""The page's commands, as ROS messages and service calls that never wait for an answer."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from rcl_interfaces.srv import GetParameters, SetParameters
from rclpy.parameter import Parameter, parameter_value_to_python
from std_srvs.srv import Trigger

from firewalker.bodies.simulator import POST_RADIUS
from firewalker.decoding import read_grid
from firewalker.errors import BadInput, FirewalkerError
from firewalker.grid.geometry import OCCUPIED, GridMap
from firewalker.ros import topics
from firewalker.ros.messages.encoding import grid_message, header, pose_message
from firewalker.ros.node import BaseNode
from firewalker.transform import Transform
from firewalker.view.snapshot import Snapshot

SHOWN_PARAMETERS = {"planner": "planner", "gait_controller": "gait", "body": "posts"}
"""The parameter that the page needs of each node."""


class ViewerCommands:
    """`notify` gets each refusal, and `on_parameters` each answer to `ask_parameters`."""

    def __init__(self, node: BaseNode, snapshot: Snapshot, frame: str) -> None:
        self.notify: Callable[[str], None] = node.report_error
        self.on_parameters: Callable[[dict[str, Any]], None] = lambda _: None
        self._snapshot = snapshot
        self._header = header(frame, 0)
        self._goal, self._e_stop, self._keepout, self._posts = map(
            node.advertise, (topics.GOAL, topics.E_STOP, topics.KEEPOUT, topics.POSTS)
        )
        services = {"cancel": Trigger, "reset_e_stop": Trigger}
        services |= {f"{name}/get_parameters": GetParameters for name in SHOWN_PARAMETERS}
        services |= {f"{name}/set_parameters": SetParameters for name in SHOWN_PARAMETERS}
        self._clients = {name: node.create_client(kind, name) for name, kind in services.items()}
        self._foreign_mask: GridMap | None = None
        self._keepout_points: list[complex] = []
        self._post_points: list[complex] = []
        self._post_count = 0
        self._own_mask_header = header(frame, 1)
        """The header of our own masks. No clock gives this stamp, so others' can be told apart."""
        node.subscribe(topics.KEEPOUT, self._on_keepout)

    def stop(self) -> None:
        """Press the e-stop."""
        self._e_stop.publish(topics.E_STOP.type(data=True))
        if not self._e_stop.get_subscription_count():
            self.notify("No node subscribes to the e-stop; cut the power.")

    def release(self) -> None:
        """Release the e-stop; the robot then waits for a new goal."""
        self._e_stop.publish(topics.E_STOP.type(data=False))  # enough where there is no `body`
        if "body" in self._snapshot.nodes:
            self._trigger("reset_e_stop")

    def cancel(self) -> None:
        """Drop the goal."""
        self._trigger("cancel")

    def go_to(self, point: complex) -> None:
        """Send a goal, in metres on the map, with no heading."""
        message = pose_message(Transform.planar(point.real, point.imag), self._header)
        message.pose.orientation.w = 0.0  # any heading
        self._goal.publish(message)

    def add_keepout(self, point: complex) -> None:
        """Add a disc to the keep-out mask."""
        try:
            if self._foreign_mask:
                self._foreign_mask.to_cell(point.real, point.imag)
        except BadInput:
            raise BadInput("That lies outside the keep-out mask; enlarge the mask.") from None
        self._keepout_points.append(point)
        self._publish_mask()

    def place_post(self, point: complex) -> None:
        """Stand one of the simulator's posts, which only the lidar reveals; the oldest moves."""
        pose = self._snapshot.pose
        if pose and abs(pose.xy - point) < 4 * POST_RADIUS:
            raise BadInput("That is where the robot stands; click further away.")
        self._post_points = [*self._post_points, point][-self._post_count :]
        self._publish_posts()

    def clear_obstacles(self) -> None:
        """Also those that were drawn before a restart."""
        self._keepout_points = []
        self._post_points = []
        self._publish_mask()
        self._publish_posts()

    def set_parameter(self, node: str, name: str, value: str) -> None:
        """Set a parameter of a running node; a refusal is shown on the page."""

        def on_answer(response: Any) -> None:
            if not response.results[0].successful:
                self.notify(response.results[0].reason)

        parameters = [Parameter(name, value=value).to_parameter_msg()]
        self._call(f"{node}/set_parameters", on_answer, parameters=parameters)

    def ask_parameters(self) -> None:
        """Request the `SHOWN_PARAMETERS` of the nodes that are running."""
        for node, name in SHOWN_PARAMETERS.items():

            def on_answer(response: Any, name: str = name) -> None:
                values = dict(
                    zip([name], map(parameter_value_to_python, response.values), strict=False)
                )
                self._post_count = values.get("posts") or self._post_count
                self.on_parameters(values)

            if self._clients[f"{node}/get_parameters"].service_is_ready():
                self._call(f"{node}/get_parameters", on_answer, names=[name])

    def _trigger(self, service: str) -> None:
        self._call(service, lambda response: response.success or self.notify(response.message))

    def _call(self, service: str, on_answer: Callable[[Any], object], **request: Any) -> None:
        client = self._clients[service]
        if not client.service_is_ready():
            raise FirewalkerError(f"Nothing answers at {service}; see 'firewalker doctor'.")
        answer = client.call_async(client.srv_type.Request(**request))
        answer.add_done_callback(lambda done: on_answer(done.result()))

    def _on_keepout(self, message: Any) -> None:
        self._snapshot.keepout = read_grid(message)
        if message.header != self._own_mask_header:
            self._foreign_mask = self._snapshot.keepout
            if self._keepout_points:
                self._publish_mask()

    def _publish_mask(self) -> None:
        """A mask replaces the last, so ours is drawn over whatever another node has published."""
        base = self._foreign_mask
        if base is None:
            grid = self._snapshot.costmap
            if grid is None:
                return
            base = GridMap(np.zeros(grid.shape, np.int8), grid.resolution, grid.origin)
        mask = replace(base, occupancy=base.occupancy.copy())
        reach = math.floor(POST_RADIUS / mask.resolution + 1e-6)
        disc = np.argwhere(
            np.hypot(*np.mgrid[-reach : reach + 1, -reach : reach + 1]) <= reach + 0.4
        )
        for point in self._keepout_points:
            cells = mask.cells_under(point) + disc - reach
            mask.occupancy[*cells[mask.holds(cells)].T] = OCCUPIED
        self._keepout.publish(grid_message(mask, mask.occupancy, self._own_mask_header))

    def _publish_posts(self) -> None:
        poses = [
            pose_message(Transform.planar(p.real, p.imag), self._header) for p in self._post_points
        ]
        self._posts.publish(topics.POSTS.type(header=self._header, poses=[p.pose for p in poses]))
