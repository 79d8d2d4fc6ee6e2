"""The live page's side of the viewer: it sends each tab the state, and acts on their requests."""

import cmath
from collections.abc import Callable, Sequence
from typing import Any, Protocol

from firewalker.errors import BadInput, FirewalkerError
from firewalker.grid.levels import MARGIN, OBSTACLE
from firewalker.hexapod.gaits import GAITS
from firewalker.hexapod.model import Hexapod
from firewalker.navigation.status import Goal
from firewalker.planners.registry import planner_names
from firewalker.view.canvas import PAINTERS
from firewalker.view.live.headline import ENDED
from firewalker.view.live.layers import LAYERS, ROOT, add_lights
from firewalker.view.live.link import Tab
from firewalker.view.live.panel import panel_parts
from firewalker.view.live.picking import point_under
from firewalker.view.live.requests import Action, Request, StickMode
from firewalker.view.live.server import Server
from firewalker.view.live.top_view import TopView
from firewalker.view.snapshot import JobKind, Snapshot

SWITCHES = {"planner": "planner", "gait": "gait_controller"}
"""The parameters that the page can set, each with its node."""
LABELS = tuple(dict.fromkeys([*PAINTERS, *(each.label for each in LAYERS if each.optional)]))
"""Those of the layers that can be hidden."""
_MOVES_THE_ROBOT = (
    *(Action.GOAL, Action.PATROL, Action.EXPLORE),
    *(Action.START_MISSION, Action.RESUME, Action.TAKE_OVER),
)
_BREAKS_OFF = (*_MOVES_THE_ROBOT, Action.PLACE, Action.CANCEL)


class Commands(Protocol):
    """What the page asks of the robot. Each may raise a `FirewalkerError`, which is shown.

    `stop` and `drive` are called from the server's thread. Points are in metres on the map.
    """

    parameters: dict[str, Any]
    """Those of `SWITCHES`, `posts` and `allow_unknown`, as far as the nodes have told."""

    def stop(self) -> None:
        """Press the e-stop."""

    def drive(self, up: float, left: float, mode: StickMode) -> None:
        """Pass on the stick's position, from −1 to 1."""

    def release(self) -> None:
        """Release the e-stop."""

    def resume(self) -> None:
        """Go on with the job that was broken off."""

    def cancel(self) -> None:
        """Drop the goal, and end any task."""

    def go_to(self, point: complex) -> None:
        """Send a goal with no heading."""

    def patrol(self, points: Sequence[complex], laps: int) -> None:
        """Go round these waypoints."""

    def place_robot(self, pose: Goal) -> None:
        """Tell the robot where it stands, and which way it faces."""

    def explore(self, corners: Sequence[complex]) -> None:
        """Explore that area, or with none the robot's surroundings."""

    def save_map(self) -> None:
        """Save the map as it is."""

    def set_search_area(self, corners: Sequence[complex]) -> None:
        """Have the next mission search that area."""

    def start_mission(self) -> None:
        """Start the mission, or start it again."""

    def toggle_keepout(self, point: complex) -> None:
        """Forbid the ground around a point, or remove the drawn obstacle that is there."""

    def toggle_post(self, point: complex) -> None:
        """Stand one of the simulator's posts at a point, or remove the one that is there."""

    def clear_obstacles(self) -> None:
        """Remove every drawn obstacle and post."""

    def set_parameter(self, node: str, name: str, value: str) -> None:
        """Set a parameter of a running node."""


class Page:
    """Call `show` often. It never waits for a browser: a slow one just misses frames."""

    def __init__(self, server: Server, hexapod: Hexapod, commands: Commands) -> None:
        self._server = server
        self._commands = commands
        self._snapshot = Snapshot()
        self._tank = hexapod.robot.tank.litres if hexapod.robot.tank else 0.0
        self._planners = planner_names()
        self._hidden: frozenset[str] = frozenset()
        self._has_fire = False
        self._top_view = TopView(hexapod, server.pictures)
        server.scene.add_frame(ROOT, show_axes=False)
        self._layers = [layer(server.scene, hexapod) for layer in LAYERS]
        add_lights(server.scene)
        server.link.on_urgent = self._on_urgent

    @property
    def browser_count(self) -> int:
        """How many tabs have the page open."""
        return len(self._server.link.tabs)

    @property
    def shows_scene(self) -> bool:
        """Whether any of them shows the 3D scene."""
        return bool(self._server.get_clients())

    def show(self, snapshot: Snapshot) -> None:
        """Carry out what was asked since the last call, and send what has changed."""
        self._snapshot = snapshot
        link = self._server.link
        while not link.requests.empty():
            tab, request = link.requests.get()
            try:
                self._carry_out(tab, request)
            except FirewalkerError as error:
                tab.notify(str(error))
        if snapshot.overview and not self._has_fire:  # their colours would hide the fire
            self._has_fire = True
            self._hidden |= {"Q-values", "Arrows"}
        if link.tabs:
            parts = panel_parts(snapshot, self._tank) | self._top_view.parts(snapshot, self._hidden)
            link.publish(parts | {"settings": self._settings()})
        if self.shows_scene:
            with self._server.atomic():
                for layer in self._layers:
                    layer.update(snapshot, self._hidden)

    def show_end(self) -> None:
        """Tell the tabs that the stack is ending."""
        self._server.link.publish({"ended": ENDED._asdict()})

    def notify(self, text: str) -> None:
        """A notice in each tab."""
        for tab in self._server.link.tabs:
            tab.notify(text)

    def _settings(self) -> dict[str, Any]:
        parameters = self._commands.parameters
        options = {"planner": self._planners, "gait": list(GAITS)}
        return {
            "switches": {name: [parameters.get(name), options[name]] for name in SWITCHES},
            "layers": {label: label not in self._hidden for label in LABELS},
            "posts": bool(parameters.get("posts")),
            "mapping": bool(parameters.get("allow_unknown")),
        }

    def _on_urgent(self, _: Tab, request: Request) -> None:
        if request.do is Action.STOP:
            self._commands.stop()
        elif self._snapshot.job is None:  # otherwise the tab has to take over first
            self._commands.drive(*request.stick, request.mode)

    def _carry_out(self, tab: Tab, request: Request) -> None:
        """Whatever can be refused is refused before the operator is asked to confirm it."""
        if request.do in _MOVES_THE_ROBOT and self._snapshot.is_stopped:
            raise BadInput("The e-stop is on. Release it first.")
        action = self._prepare(tab, request)
        job = self._snapshot.job
        is_deliberate = request.do is Action.CANCEL and job is JobKind.WALK
        if job and request.do in _BREAKS_OFF and not (request.confirmed or is_deliberate):
            task = self._snapshot.task
            name = task.name.lower() if job is JobKind.TASK and task else f"the {job}"
            again = request.model_dump(mode="json") | {"confirmed": True}
            tab.outbox.append({"question": f"Break off {name}?", "request": again})
        else:
            action()

    def _prepare(self, tab: Tab, request: Request) -> Callable[[], object]:
        commands = self._commands
        places = request.places
        match request.do:
            case Action.GOAL:
                goal = self._standing_place(self._tapped(request))
                return lambda: commands.go_to(goal)
            case Action.PICK | Action.PICK_WAYPOINT:
                point = self._tapped(request)
                if request.do is Action.PICK_WAYPOINT:
                    point = self._standing_place(point)
                return lambda: tab.outbox.append({"picked": [point.real, point.imag]})
            case Action.PLACE if len(places) == 2:
                pose = Goal(self._on_the_map(places[0]), cmath.phase(places[1] - places[0]))
                return lambda: commands.place_robot(pose)
            case Action.OBSTACLE | Action.POST:
                toggle = (
                    commands.toggle_post if request.do is Action.POST else commands.toggle_keepout
                )
                return lambda: toggle(self._on_the_map(self._tapped(request)))
            case Action.SET if request.name in SWITCHES:
                node = SWITCHES[request.name]
                return lambda: commands.set_parameter(node, request.name, str(request.value))
            case Action.SHOW if request.name in LABELS:
                return lambda: self._show_layer(request.name, bool(request.value))
        plain: dict[Action, Callable[[], object]] = {
            Action.RELEASE: commands.release,
            Action.RESUME: commands.resume,
            Action.CANCEL: commands.cancel,
            Action.TAKE_OVER: commands.cancel,
            Action.PATROL: lambda: commands.patrol(places, request.laps),
            Action.EXPLORE: lambda: commands.explore(places),
            Action.SAVE_MAP: commands.save_map,
            Action.SEARCH_AREA: lambda: commands.set_search_area(places),
            Action.START_MISSION: commands.start_mission,
            Action.CLEAR_OBSTACLES: commands.clear_obstacles,
        }
        if request.do not in plain:
            raise BadInput("The robot did not understand that; load the page again.")
        return plain[request.do]

    def _show_layer(self, label: str, is_shown: bool) -> None:
        self._hidden = self._hidden - {label} if is_shown else self._hidden | {label}

    def _tapped(self, request: Request) -> complex:
        point = next(iter(request.places), None)
        if request.ray:
            point = point_under(self._snapshot, *request.ray)
        if point is None:
            raise BadInput("That is not on the map.")
        return point

    def _on_the_map(self, point: complex) -> complex:
        costmap = self._snapshot.costmap
        if costmap is None or not costmap.holds(costmap.cells_under(point)):
            raise BadInput("That is not on the map.")
        return point

    def _standing_place(self, point: complex) -> complex:
        """Wherever a cell is free, the robot fits at its centre. A map that is built can grow."""
        costmap = self._snapshot.costmap
        if costmap is None:
            raise BadInput("There is no map yet.")
        can_grow = self._commands.parameters.get("allow_unknown")
        if can_grow and not costmap.holds(costmap.cells_under(point)):
            return point
        point = self._on_the_map(point)
        cell = costmap.to_cell(point.real, point.imag)
        level = costmap.levels[cell]
        if level == OBSTACLE:
            raise BadInput("That is an obstacle. Tap open ground.")
        if level == MARGIN:
            raise BadInput("The robot does not fit there. Tap further from the obstacle.")
        if level < 0:
            raise BadInput("That ground is unknown. Tap open ground.")
        return complex(*costmap.to_world(*cell))
