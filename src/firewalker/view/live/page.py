"""The live page: a 3D scene, and a panel that shows the stack's state and takes commands."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from html import escape
from queue import Empty, SimpleQueue
from typing import Any, Protocol

import numpy as np
import viser

from firewalker.bodies.guard import BodyState
from firewalker.errors import FirewalkerError
from firewalker.hexapod.gaits import GAITS
from firewalker.hexapod.model import Hexapod
from firewalker.navigation.status import GoalState
from firewalker.planners.registry import planner_names
from firewalker.view.canvas import PAINTERS
from firewalker.view.live.camera import FOLLOW, MIN_SPAN_TO_FOLLOW, VIEWS, ViewCamera, map_span
from firewalker.view.live.layers import LAYERS
from firewalker.view.live.server import Server
from firewalker.view.plots.figures import GOAL_COLOUR
from firewalker.view.snapshot import Level, NodeState, Snapshot

GOAL = "sets the goal"
OBSTACLE = "draws an obstacle"
POST = "stands a post"
SWITCHES = {"planner": "planner", "gait": "gait_controller"}
"""The parameters that the page can set, each with its node."""
LEVEL_COLOURS = ("#1e9e46", "#e08a00", "#d62f2f", "#868e96")
_TRAINED = "Trained for {:,} episodes; mean return {:.2f}"


class Commands(Protocol):
    """What the page asks of the robot. Each may raise a `FirewalkerError`, which is shown."""

    def stop(self) -> None:
        """Press the e-stop. Alone among these, it is called from the server's thread."""

    def release(self) -> None:
        """Release the e-stop."""

    def cancel(self) -> None:
        """Drop the goal."""

    def go_to(self, point: complex) -> None:
        """Send a goal, in metres on the map, with no heading."""

    def add_keepout(self, point: complex) -> None:
        """Forbid the ground around a point."""

    def place_post(self, point: complex) -> None:
        """Put one of the simulator's posts at a point."""

    def clear_obstacles(self) -> None:
        """Remove every drawn obstacle and post."""

    def set_parameter(self, node: str, name: str, value: str) -> None:
        """Set a parameter of a running node."""


class Page:
    """Call `show` often. It never waits for a browser: a slow one just misses frames."""

    def __init__(self, server: Server, hexapod: Hexapod, commands: Commands) -> None:
        self._server = server
        self._commands = commands
        self._requests: SimpleQueue[Callable[[Snapshot], object]] = SimpleQueue()
        self._hidden: frozenset[str] = frozenset()
        self._curve: tuple[object, ...] = ()
        self._has_map = False
        self._camera = ViewCamera(server)
        self._layers = [layer(server.scene, hexapod) for layer in LAYERS]
        self._add_lights()
        self._add_panel()
        server.scene.on_click()(lambda click: self._requests.put(lambda s: self._click(s, click)))

    @property
    def browser_count(self) -> int:
        """How many browsers have the page open."""
        return len(self._server.get_clients())

    def show(self, snapshot: Snapshot) -> None:
        """Carry out what was asked since the last call, and draw what has changed."""
        with suppress(Empty):
            while True:
                try:
                    self._requests.get_nowait()(snapshot)
                except FirewalkerError as error:
                    self.notify(str(error))
        if snapshot.costmap and not self._has_map:
            self._has_map = True
            if map_span(snapshot) > MIN_SPAN_TO_FOLLOW:
                self._view.value = FOLLOW
        hidden = frozenset(label for label, box in self._boxes.items() if not box.value)
        self._hidden = self._hidden if hidden == self._hidden else hidden
        with self._server.atomic():
            self._camera.update(snapshot, self._view.value)
            if self.browser_count:
                for layer in self._layers:
                    layer.update(snapshot, self._hidden)
                self._show_panel(snapshot)

    def show_parameters(self, values: Mapping[str, Any]) -> None:
        """Take what a node's parameters really are."""
        for name, switch in self._switches.items():
            value = values.get(name)
            if value:
                if value not in switch.options:  # a planner that only the robot's host has
                    switch.options = (*switch.options, value)
                switch.value = value
                switch.disabled = False
        if values.get("posts"):
            self._mode.options = (GOAL, OBSTACLE, POST)

    def notify(self, text: str) -> None:
        """A notice in each browser."""
        for client in self._server.get_clients().values():
            client.add_notification("", text, auto_close_seconds=6.0)

    def _add_lights(self) -> None:
        scene = self._server.scene
        scene.configure_environment_map(None)
        scene.configure_default_lights(False)
        scene.add_light_ambient("/sky", intensity=1.7)
        scene.add_light_directional("/sun", intensity=2.0, position=(-3.0, -4.0, 8.0))

    def _add_panel(self) -> None:
        gui = self._server.gui
        commands = self._commands
        gui.configure_theme(control_width="large", show_logo=False, show_share_button=False)
        gui.main_panel.dock_right()
        gui.set_panel_label("firewalker")
        stop = gui.add_button("Stop", color="red", icon=viser.Icon.HAND_STOP)
        stop.on_click(lambda _: commands.stop())
        self._release = self._button("Release the stop", commands.release)
        self._headline = gui.add_html("")
        self._mode = gui.add_dropdown("A click", (GOAL, OBSTACLE))
        self._switches = {
            "planner": self._switch("planner", planner_names()),
            "gait": self._switch("gait", list(GAITS)),
        }
        self._view: Any = gui.add_dropdown("Camera", VIEWS)
        self._cancel = self._button("Cancel the goal", commands.cancel)
        self._button("Clear drawn obstacles", commands.clear_obstacles)
        self._trained = gui.add_markdown("", visible=False)
        self._chart = gui.add_uplot(
            (np.zeros(1), np.zeros(1)),
            ({"label": "episode"}, {"label": "mean return", "stroke": GOAL_COLOUR, "width": 2}),
            scales={"x": {"time": False}},
            height=150,
            padding=(10, 14, 0, 0),
            visible=False,
        )
        with gui.add_folder("Nodes"):
            self._nodes = gui.add_html("")
        with gui.add_folder("Show", expand_by_default=False):
            labels = dict.fromkeys([*PAINTERS, *(each.label for each in LAYERS if each.optional)])
            self._boxes = {label: gui.add_checkbox(label, True) for label in labels}

    def _button(self, label: str, action: Callable[[], None]) -> Any:
        button = self._server.gui.add_button(label, color="gray")
        button.on_click(lambda _: self._requests.put(lambda _: action()))
        return button

    def _switch(self, name: str, options: list[str]) -> Any:
        switch = self._server.gui.add_dropdown(name.title(), options, disabled=True)

        async def on_update(event: Any) -> None:  # async, so that it runs before the next change
            if event.client is not None:
                wanted = SWITCHES[name], name, switch.value
                self._requests.put(lambda _: self._commands.set_parameter(*wanted))

        switch.on_update(on_update)
        return switch

    def _click(self, snapshot: Snapshot, click: Any) -> None:
        point = self._camera.ground_under(snapshot, click.ray_origin, click.ray_direction)
        if point is None or snapshot.costmap is None:
            return
        # This raises for a click off the map, which must not end the goal.
        cell = snapshot.costmap.to_cell(point.real, point.imag)
        if self._mode.value == GOAL:  # wherever a cell is free, the robot fits at its centre
            self._commands.go_to(complex(*snapshot.costmap.to_world(*cell)))
        elif self._mode.value == OBSTACLE:
            self._commands.add_keepout(point)
        else:
            self._commands.place_post(point)

    def _show_panel(self, snapshot: Snapshot) -> None:
        stopped = any(node.state == BodyState.E_STOP for node in snapshot.nodes.values())
        # Hidden, it would move the other buttons from under the pointer.
        self._release.disabled = not stopped and "body" in snapshot.nodes
        self._cancel.disabled = not snapshot.status.state.is_active
        self._headline.content = _headline(snapshot, stopped)
        self._nodes.content = "".join(_node_line(*each) for each in sorted(snapshot.nodes.items()))
        if self._curve is not snapshot.curve:
            # On a small map the training is over between two heartbeats.
            self._curve = snapshot.curve
            self._chart.visible = len(snapshot.curve) > 1
            self._trained.visible = bool(snapshot.curve)
            if snapshot.curve:
                self._trained.content = _TRAINED.format(*snapshot.curve[-1])
                self._chart.data = tuple(np.array(snapshot.curve, float).T.copy())


def _headline(snapshot: Snapshot, stopped: bool) -> str:
    title, detail = _title_and_detail(snapshot, stopped)
    return (
        '<div id="headline" style="margin:0 .75em .6em;min-height:4.2em;font-size:.85em">'
        f'<b style="font-size:1.3em">{title}</b><br>{escape(detail)}</div>'
    )


def _title_and_detail(snapshot: Snapshot, stopped: bool) -> tuple[str, str]:
    status = snapshot.status
    planner = snapshot.nodes.get("planner")
    if stopped:
        return "Stopped", "The e-stop is on. Release it, then set a new goal."
    if planner is None or planner.level is Level.STALE:
        return "No planner", "The planner sends no status."
    if status.state is GoalState.IDLE and planner.level is not Level.OK:
        return "Starting", planner.reason
    if status.state is GoalState.IDLE:
        return "Ready", "Click the ground to set a goal."
    if status.state is GoalState.FOLLOWING:
        return "Walking", f"{status.remaining:.1f} m to go, by {status.planner}."
    if status.state is GoalState.PLANNING and status.episodes:
        return "Training", f"{status.episodes:,} episodes of {status.planner}."
    if status.state is GoalState.ARRIVED:
        return "Arrived", f"At ({status.goal_x:.2f}, {status.goal_y:.2f}). Click for another goal."
    return status.state.capitalize(), status.reason


def _node_line(name: str, node: NodeState) -> str:
    state = node.state.replace("e_stop", "e-stop").replace("_", " ")
    return (
        '<div class="node" style="margin:0 .75em .4em;font-size:.78em;overflow-wrap:anywhere">'
        f'<span style="color:{LEVEL_COLOURS[node.level]}">●</span> <b>{escape(name)}</b> '
        f"{escape(state)}<br>"
        f'<span style="opacity:.7">{escape(node.reason)}</span></div>'
    )
