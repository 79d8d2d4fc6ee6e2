"""What a tab can ask for."""

from enum import StrEnum
from typing import Annotated, Literal

from pydantic import Field

from firewalker.navigation.patrol import MAX_LAPS
from firewalker.options import Options

Metres = Annotated[float, Field(ge=-1e8, le=1e8)]
Share = Annotated[float, Field(ge=-1, le=1)]
Vector = tuple[Metres, Metres, Metres]
StickMode = Literal["walk", "sidestep", "shift", "tilt", "raise"]


class Action(StrEnum):
    """The values of `Request.do`."""

    SEEN = "seen"
    STOP = "stop"
    STICK = "stick"
    RELEASE = "release"
    RESUME = "resume"
    CANCEL = "cancel"
    TAKE_OVER = "take_over"
    """Cancel, so as to drive by hand."""
    GOAL = "goal"
    PICK = "pick"
    """Tell the tab which point it has tapped."""
    PICK_WAYPOINT = "pick_waypoint"
    """The same, if the robot can stand there."""
    PATROL = "patrol"
    PLACE = "place"
    OBSTACLE = "obstacle"
    POST = "post"
    CLEAR_OBSTACLES = "clear_obstacles"
    EXPLORE = "explore"
    SAVE_MAP = "save_map"
    SEARCH_AREA = "search_area"
    START_MISSION = "start_mission"
    SET = "set"
    SHOW = "show"


class Request(Options):
    """Positions are in metres on the map."""

    do: Action
    seen: float = 0.0
    """When the server sent the frame that the tab was showing."""
    confirmed: bool = False
    """The operator has agreed to break off what the robot is doing."""
    points: tuple[tuple[Metres, Metres], ...] = Field((), max_length=1000)
    ray: tuple[Vector, Vector] | None = None
    """A tap on the 3D scene, in place of a point: the camera's position, and a direction."""
    laps: int = Field(1, ge=1, le=MAX_LAPS)
    stick: tuple[Share, Share] = (0.0, 0.0)
    """Up and left."""
    mode: StickMode = "walk"
    name: str = ""
    value: str | bool = ""

    @property
    def places(self) -> list[complex]:
        """The `points`, as x + iy."""
        return [complex(*point) for point in self.points]
