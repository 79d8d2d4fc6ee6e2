"""A plain rclpy client that knows the stack by its public names alone."""

import array
import math
import os
import threading
import time
from collections import defaultdict
from contextlib import contextmanager
from unittest import mock

import numpy as np
import rclpy
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from geometry_msgs.msg import PoseStamped
from nav_msgs.msg import OccupancyGrid, Odometry, Path
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import DurabilityPolicy, QoSProfile

from firewalker.stack.description import Stack
from firewalker.stack.network import free_domain, keep_to_loopback
from firewalker.stack.supervisor import Supervisor

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
ALL_NODES = ("map_publisher", "localiser", "grid_state", "planner", "gait_controller", "body")


@contextmanager
def private_domain(**variables):
    """Processes started inside share a ROS domain of their own, on loopback."""
    with mock.patch.dict(os.environ, variables, ROS_DOMAIN_ID=str(free_domain())):
        keep_to_loopback()
        yield


@contextmanager
def running(names=ALL_NODES, **options):
    """The named nodes as processes, and a probe whose `nodes` is their supervisor."""
    stack = Stack.gather(options)
    with (
        Supervisor(stack.nodes(names), stack.namespace, "warn") as nodes,
        Probe(stack.namespace) as probe,
    ):
        probe.nodes = nodes
        probe.until(lambda: set(nodes.running) <= set(probe.diagnostics), 120)
        yield probe


def pose(x, y, yaw=0.0, frame="map"):
    message = PoseStamped()
    message.header.frame_id = frame
    message.pose.position.x, message.pose.position.y = float(x), float(y)
    message.pose.orientation.z, message.pose.orientation.w = math.sin(yaw / 2), math.cos(yaw / 2)
    return message


def odometry(x, y, yaw=0.0):
    message = Odometry(child_frame_id="base_link")
    message.header.frame_id, message.pose.pose = "odom", pose(x, y, yaw).pose
    return message


def grid(values, resolution=1.0, origin=(0, 0, 0)):
    values, message = np.asarray(values, np.int8), OccupancyGrid()
    message.header.frame_id, message.info.origin = "map", pose(*origin).pose
    (message.info.height, message.info.width), message.info.resolution = values.shape, resolution
    message.data = array.array("b", values.tobytes())
    return message


def cells(message):
    return np.frombuffer(message.data, np.int8).reshape(message.info.height, message.info.width)


def points(path):
    return [(round(p.pose.position.x, 4), round(p.pose.position.y, 4)) for p in path.poses]


class Probe:
    """`seen[topic]` lists what has come on each topic that is watched."""

    def __init__(self, namespace=""):
        self.context = rclpy.Context()
        rclpy.init(
            args=[], context=self.context, signal_handler_options=rclpy.SignalHandlerOptions.NO
        )
        self.node = rclpy.create_node("probe", namespace=namespace, context=self.context)
        self.seen, self.diagnostics = defaultdict(list), {}
        self._publishers, self._clients = {}, {}
        self.node.create_subscription(DiagnosticArray, "diagnostics", self._on_diagnostics, 50)
        self.watch("nav_status", DiagnosticStatus)
        self.watch("plan", Path, LATCHED)
        self._executor = SingleThreadedExecutor(context=self.context)
        self._executor.add_node(self.node)
        self._closing = False
        self._thread = threading.Thread(target=self._spin)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._closing = True
        self._thread.join()
        self.node.destroy_node()
        self.context.shutdown()

    def _spin(self):
        while not self._closing:
            self._executor.spin_once(0.05)

    def _on_diagnostics(self, message):
        self.diagnostics |= {s.name.rpartition("/")[2]: s.message for s in message.status}

    def watch(self, topic, kind, qos=50):
        self.node.create_subscription(kind, topic, self.seen[topic].append, qos)

    def last(self, topic):
        return self.until(lambda: self.seen[topic])[-1]

    @property
    def status(self):
        return {value.key: value.value for value in self.last("nav_status").values}

    def until(self, condition, seconds=30):
        deadline = time.monotonic() + seconds
        while not (value := condition()):
            assert time.monotonic() < deadline, f"timed out; the nodes say {self.diagnostics}"
            time.sleep(0.01)
        return value

    def until_said(self, node, words):
        self.until(lambda: words in self.diagnostics.get(node, ""))

    def publish(self, topic, message, qos=10, readers=1):
        if topic not in self._publishers:
            self._publishers[topic] = self.node.create_publisher(type(message), topic, qos)
            self.until(lambda: self._publishers[topic].get_subscription_count() >= readers)
            time.sleep(0.3)  # the reader learns of the match a moment after the writer
        self._publishers[topic].publish(message)

    def call(self, name, kind, **request):
        if name not in self._clients:
            self._clients[name] = self.node.create_client(kind, name)
        assert self._clients[name].wait_for_service(30), f"no service {name}"
        answer = self._clients[name].call_async(kind.Request(**request))
        self.until(answer.done, 60)
        return answer.result()

    def ask(self, request, *arguments):
        """An action's answer. Asked from this thread, rclpy could drop one that came too soon."""
        task = self._executor.create_task(request, *arguments)
        self.until(task.done)
        self.until(task.result().done, 60)
        return task.result().result()

    def set(self, node, **values):
        parameters = [Parameter(k, value=v).to_parameter_msg() for k, v in values.items()]
        return self.call(f"{node}/set_parameters", SetParameters, parameters=parameters).results[0]

    def send_goal(self, *place, **frame):
        """Returns when the planner has it. A restarted one may not have found us at first."""
        before, again_at = self.status["goal_id"], 0.0

        def is_taken():
            nonlocal again_at
            if time.monotonic() > again_at:
                self.publish("goal_pose", pose(*place, **frame))
                again_at = time.monotonic() + 5
            return self.status["goal_id"] not in (before, "")

        self.until(is_taken)

    def until_state(self, *states, seconds=60):
        self.until(lambda: self.status["state"] in states, seconds)
        return self.status

    def plan_to(self, *place, **frame):
        """The points of the plan for a new goal."""
        self.send_goal(*place, **frame)
        return self.current_plan()

    def current_plan(self):
        status = self.until_state("following", "failed")
        assert status["state"] == "following", status["reason"]

        def announced():
            stamp = self.last("plan").header.stamp
            return str(stamp.sec * 10**9 + stamp.nanosec) == self.status["plan"]

        self.until(announced)
        return points(self.last("plan"))
