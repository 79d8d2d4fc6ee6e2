"""Which of a bag's topics is the odometry, the costmap, the plan and so on."""

import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

from firewalker.errors import BadInput
from firewalker.recording.bag import Topic


class Role(NamedTuple):
    """A part that one topic plays in a report."""

    type: str
    patterns: tuple[str, ...]
    """For the end of the topic's name, from a slash on, the best first."""

    def rank(self, topic: Topic) -> int | None:
        """0 for the best kind of topic; None for one that cannot play this part."""
        if topic.type != self.type:
            return None
        name = f"/{topic.name.lstrip('/')}"
        matches = (re.search(f"/(?:{pattern})$", name) for pattern in self.patterns)
        return next((rank for rank, match in enumerate(matches) if match), None)


GRID = "nav_msgs/msg/OccupancyGrid"
IMAGE = "sensor_msgs/msg/Image"
_STATUS = "diagnostic_msgs/msg/DiagnosticStatus"
_TEXT = "std_msgs/msg/String"
_TF = "tf2_msgs/msg/TFMessage"

ROLES = {
    "odom": Role(
        "nav_msgs/msg/Odometry",
        ("odometry/filtered.*|odometry/global", "odom|odometry", "(?!ground_truth)[^/]+", ".+"),
    ),
    "pose": Role("geometry_msgs/msg/PoseStamped", ("pose|robot_pose|current_pose",)),
    "localised": Role("geometry_msgs/msg/PoseWithCovarianceStamped", ("amcl_pose|pose",)),
    "odom_origin": Role("geometry_msgs/msg/TransformStamped", ("odom_origin",)),
    "tf": Role(_TF, ("tf",)),
    "tf_static": Role(_TF, ("tf_static",)),
    "joint_states": Role("sensor_msgs/msg/JointState", ("joint_states",)),
    "plan": Role("nav_msgs/msg/Path", ("plan", "global_plan|global_path|plan_smoothed")),
    # A local costmap shows only the robot's surroundings, so even the plain map is better.
    "costmap": Role(
        GRID, ("global_costmap/costmap", "(?<!local_costmap/)costmap", "map", "costmap")
    ),
    **{name: Role(GRID, (name,)) for name in ("map", "virtual_fire", "fire_seen", "searched")},
    **{name: Role(_TEXT, (name,)) for name in ("score", "fire_score", "mission_overview")},
    "ground_truth": Role("nav_msgs/msg/Odometry", ("ground_truth",)),
    **{name: Role(IMAGE, (name,)) for name in ("elevation", "cover", "q_values")},
    **{
        f"{of}_status": Role(_STATUS, (f"{of}_status",))
        for of in ("nav", "gait", "body", "mission", "task")
    },
}


SENSOR_ROLES = {
    **{name: ROLES[name] for name in ("odom_origin", "tf", "tf_static", "joint_states")},
    "odom": ROLES["odom"],
    "scan": Role("sensor_msgs/msg/LaserScan", ("scan", "base_scan|scan_filtered", ".+")),
    "depth": Role("sensor_msgs/msg/PointCloud2", ("depth/points",)),
}
"""Those that a map is built from."""


def has_role(topic: Topic, roles: Mapping[str, Role] = ROLES) -> bool:
    """Whether a topic is worth reading."""
    return any(role.rank(topic) is not None for role in roles.values())


def assign_roles(
    topics: Collection[Topic], odometry: str, source: object, roles: Mapping[str, Role] = ROLES
) -> dict[str, Topic]:
    """The topic for each role that has one. `odometry` names that topic, or is empty.

    In a bag of several robots, the other topics are those named most like the odometry.
    """
    chosen = _choose_odometry(topics, odometry, source)
    assigned = {"odom": chosen} if chosen else {}
    namespace = chosen.name.split("/")[:-1] if chosen else []
    # A topic of the same name in another namespace is another robot's odometry.
    ending = "/".join(chosen.name.split("/")[2:]) if chosen else ""
    others = tuple(
        topic.name.removesuffix(ending)
        for topic in topics
        if chosen and ending and topic != chosen and topic.name.split("/", 2)[2:] == [ending]
    )
    for name, role in roles.items():
        ranked = []
        for topic in topics:
            rank = role.rank(topic)
            if rank is not None and not topic.name.startswith(others):
                shared = sum(map(str.__eq__, namespace, topic.name.split("/")))
                ranked.append((rank, -shared, topic.name.count("/"), topic))
        if ranked:
            assigned.setdefault(name, min(ranked)[-1])
    return assigned


def _choose_odometry(topics: Collection[Topic], wanted: str, source: object) -> Topic | None:
    role = ROLES["odom"]
    ranks = {
        each: (role.rank(each), each.name.count("/")) for each in topics if each.type == role.type
    }
    if wanted:
        for topic in ranks:
            if topic.name.strip("/") == wanted.strip("/"):
                return topic
        names = ", ".join(sorted(topic.name for topic in ranks)) or "none"
        raise BadInput(f"{source} has no odometry on {wanted}; its odometry topics are: {names}.")
    best = sorted(topic for topic, rank in ranks.items() if rank == min(ranks.values()))
    if len(best) > 1:
        raise BadInput(
            f"{source} has both {best[0].name} and {best[1].name}; choose the robot's odometry "
            "with --odom TOPIC."
        )
    return best[0] if best else None
