"""Every topic's name, type and quality of service."""

from typing import Any, NamedTuple

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import (
    PointStamped,
    PolygonStamped,
    Pose,
    PoseArray,
    PoseStamped,
    PoseWithCovarianceStamped,
    TransformStamped,
    Twist,
    Vector3Stamped,
)
from nav_msgs.msg import OccupancyGrid, Odometry, Path
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import BatteryState, Image, Imu, JointState, Joy, LaserScan, PointCloud2
from std_msgs.msg import Bool, Float64MultiArray, Int8, String, UInt8MultiArray
from visualization_msgs.msg import MarkerArray


class Topic(NamedTuple):
    """Names are relative, so a namespace or a remapping works."""

    name: str
    type: Any
    latched: bool = False
    sensor: bool = False
    """Published reliably but read best-effort, which matches any other party."""
    depth: int = 1

    def qos(self, reading: bool) -> QoSProfile:
        """For a subscription if `reading`, and otherwise for a publisher."""
        lossy = self.sensor and reading
        return QoSProfile(
            depth=self.depth,
            reliability=ReliabilityPolicy.BEST_EFFORT if lossy else ReliabilityPolicy.RELIABLE,
            durability=DurabilityPolicy.TRANSIENT_LOCAL
            if self.latched
            else DurabilityPolicy.VOLATILE,
        )


MAP = Topic("map", OccupancyGrid, latched=True)
KEEPOUT = Topic("keepout_filter_mask", OccupancyGrid, latched=True)
TERRAIN = ("elevation", "cover")
LAYERS = {
    name: Topic(f"map_layers/{name}", Image, latched=True)
    for name in (*TERRAIN, "landmarks", "footholds")
}
COSTMAP = Topic("costmap", OccupancyGrid, latched=True)
COSTMAP_LAYERS = {name: Topic(f"costmap_{name}", Image, latched=True) for name in TERRAIN}
STATIC_COSTMAP = Topic("static_costmap", OccupancyGrid, latched=True)
FOOTPRINT = Topic("footprint", PolygonStamped, latched=True)
STATE_MATRIX = Topic("state_matrix", Image, latched=True)
Q_VALUES = Topic("q_values", Image, latched=True)
LEARNING_CURVE = Topic("learning_curve", Float64MultiArray, latched=True)
Q_MARKERS = Topic("q_markers", MarkerArray, latched=True)

GOAL = Topic("goal_pose", PoseStamped, depth=10)
TASK_GOAL = Topic("task_goal", Float64MultiArray, depth=10)
PLAN = Topic("plan", Path, latched=True)
MOVE = Topic("move", Int8, depth=10)
CMD_VEL = Topic("cmd_vel", Twist, sensor=True)
JOY = Topic("joy", Joy, sensor=True, depth=10)
BODY_POSE = Topic("body_pose", Pose, sensor=True)
JOINT_COMMANDS = Topic("joint_commands", Float64MultiArray, sensor=True)
BASE_CMD_VEL = Topic("base_cmd_vel", Twist)
FORWARD_COMMANDS = Topic("forward_position_controller/commands", Float64MultiArray)
E_STOP = Topic("e_stop", Bool, depth=10)
E_STOP_KEPT = Topic("e_stop_kept", String, latched=True)

CLOCK = Topic("clock", Clock, sensor=True)
ODOM = Topic("odom", Odometry, sensor=True)
IMU = Topic("imu", Imu, sensor=True)
JOINT_STATES = Topic("joint_states", JointState, sensor=True)
FOOT_CONTACTS = Topic("foot_contacts", UInt8MultiArray, sensor=True)
BATTERY = Topic("battery_state", BatteryState, sensor=True)
SCAN = Topic("scan", LaserScan, sensor=True)
DEPTH = Topic("depth/points", PointCloud2, sensor=True, depth=3)
ROBOT_DESCRIPTION = Topic("robot_description", String, latched=True)
POSTS = Topic("posts", PoseArray)
GROUND_TRUTH = Topic("ground_truth", Odometry, sensor=True)
SCORE = Topic("score", String)
LOCALISER_POSE = Topic("localiser/pose", PoseWithCovarianceStamped, sensor=True)

THERMAL = Topic("thermal/image_raw", Image, sensor=True)
WIND = Topic("wind", Vector3Stamped, sensor=True)
FIRE_FORECAST = Topic("fire_forecast", Image)
FIRE_DEADLINES = Topic("fire_deadlines", Float64MultiArray, latched=True)
FIRE_SEEN = Topic("fire_seen", OccupancyGrid, latched=True)
VIRTUAL_FIRE = Topic("virtual_fire", OccupancyGrid, latched=True)
FIRE_SCORE = Topic("fire_score", String, latched=True)
SEARCHED = Topic("searched", OccupancyGrid, latched=True)
MISSION_OVERVIEW = Topic("mission_overview", String, latched=True)
NOZZLE = Topic("nozzle", PointStamped)
PUMP = Topic("pump", Bool)
PUMP_ON = Topic("pump_on", Bool)

INITIAL_POSE = Topic("initialpose", PoseWithCovarianceStamped)
ODOM_ORIGIN = Topic("odom_origin", TransformStamped, latched=True)

NAV_STATUS = Topic("nav_status", DiagnosticStatus, depth=10)
GAIT_STATUS = Topic("gait_status", DiagnosticStatus, depth=10)
LOCALISER_STATUS = Topic("localiser_status", DiagnosticStatus)
GRID_STATUS = Topic("grid_status", DiagnosticStatus)
BODY_STATUS = Topic("body_status", DiagnosticStatus, latched=True, depth=1)
MISSION_STATUS = Topic("mission_status", DiagnosticStatus, depth=10)
TASK_STATUS = Topic("task_status", DiagnosticStatus)
DIAGNOSTICS = Topic("diagnostics", DiagnosticArray, depth=20)
