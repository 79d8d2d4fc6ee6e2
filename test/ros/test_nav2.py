"""tf and Nav2's actions, with a real action client."""

import json
import math
import subprocess
import sys
import time

import numpy as np
import pytest
from action_msgs.msg import GoalStatus
from builtin_interfaces.msg import Duration
from geometry_msgs.msg import Point, TransformStamped
from lifecycle_msgs.srv import GetState
from nav_msgs.msg import OccupancyGrid, Odometry
from rclpy.action import ActionClient
from ros_probe import LATCHED, cells, grid, points, pose, private_domain, running
from sensor_msgs.msg import JointState, LaserScan
from std_srvs.srv import Trigger
from tf2_msgs.msg import TFMessage

from firewalker.hexapod.model import Hexapod

SIMULATION = {"map": "maps/paper.txt", "start": "0.5,9.5", "simulator": "mujoco", "headless": True}
SIMULATION |= {"sensors": "ideal"}


def link(parent, child, x=0.0, y=0.0, yaw=0.0):
    message = TransformStamped(child_frame_id=child)
    placed = pose(x, y, yaw).pose
    message.header.frame_id = parent
    message.transform.rotation = placed.orientation
    message.transform.translation.x = float(x)
    message.transform.translation.y = float(y)
    return TFMessage(transforms=[message])


class TestActions:
    @pytest.fixture(scope="class")
    @classmethod
    def probe(cls):
        with private_domain(), running(speed=4, **SIMULATION) as probe:
            probe.until_said("body", "Following the joint commands")
            yield probe

    def send(self, probe, name, feedback=None, **goal):
        from nav2_msgs import action

        kind = getattr(action, name.title().replace("_", "").replace("Backup", "BackUp"))
        if not hasattr(probe, name):
            setattr(probe, name, ActionClient(probe.node, kind, name))
            assert getattr(probe, name).wait_for_server(30)
        handle = probe.ask(getattr(probe, name).send_goal_async, kind.Goal(**goal), feedback)
        assert handle.accepted
        return handle

    def result(self, probe, handle):
        answer = probe.ask(handle.get_result_async)
        return answer.status, answer.result

    def test_the_status_services_say_active(self, probe):
        assert probe.call("lifecycle_manager_navigation/is_active", Trigger).success
        assert probe.call("bt_navigator/get_state", GetState).current_state.label == "active"

    def test_compute_path_to_pose(self, probe):
        ends = {"start": pose(9.5, 0.5), "goal": pose(9.5, 2.5), "use_start": True}
        status, result = self.result(probe, self.send(probe, "compute_path_to_pose", **ends))
        assert (status, result.error_code) == (GoalStatus.STATUS_SUCCEEDED, 0)
        assert points(result.path) == [(9.5, round(0.5 + 0.05 * i, 4)) for i in range(41)]
        assert result.path.poses[0].pose.orientation.z == pytest.approx(math.sqrt(0.5))

    def test_compute_path_through_poses(self, probe):
        ends = {"start": pose(9.5, 0.5), "use_start": True}
        name = "compute_path_through_poses"
        handle = self.send(probe, name, goals=[pose(9.5, 2.5), pose(9.5, 1.5)], **ends)
        path = points(self.result(probe, handle)[1].path)
        assert (len(path), path[40], path[-1]) == (61, (9.5, 2.5), (9.5, 1.5))
        handle = self.send(probe, name, goals=[pose(3.5, 9.5)], **ends)
        assert self.result(probe, handle)[1].error_code == 306

    @pytest.mark.parametrize(
        ("request_", "code"),
        [
            ({"planner_id": "rrt"}, 201),
            ({"goal": pose(1, 1, frame="moon")}, 202),
            ({"start": pose(-1, 0), "use_start": True}, 203),
            ({"goal": pose(11, 0)}, 204),
            ({"start": pose(3.5, 9.5), "use_start": True}, 205),
            ({"goal": pose(3.5, 9.5)}, 206),
        ],
    )
    def test_each_failure_has_its_code(self, probe, request_, code):
        handle = self.send(probe, "compute_path_to_pose", **{"goal": pose(2.5, 9.5)} | request_)
        status, result = self.result(probe, handle)
        assert (status, result.error_code) == (GoalStatus.STATUS_ABORTED, code)
        assert result.error_msg

    def test_navigate_to_pose_gives_feedback_and_arrives(self, probe):
        heard = []
        handle = self.send(probe, "navigate_to_pose", heard.append, pose=pose(2.5, 9.5))
        assert self.result(probe, handle)[0] == GoalStatus.STATUS_SUCCEEDED
        left = [each.feedback.distance_remaining for each in heard]
        assert max(left) > 1.7
        assert left[-1] < 0.5
        assert heard[-1].feedback.current_pose.pose.position.x > 2

    def test_follow_waypoints_passes_over_what_navigate_through_poses_fails_at(self, probe):
        poses = [pose(2.0, 9.5), pose(3.5, 9.5), pose(1.5, 9.5)]
        heard = []
        handle = self.send(probe, "follow_waypoints", heard.append, poses=poses)
        status, result = self.result(probe, handle)
        assert status == GoalStatus.STATUS_SUCCEEDED
        assert [(each.index, each.error_code) for each in result.missed_waypoints] == [(1, 206)]
        assert {0, 2} <= {each.feedback.current_waypoint for each in heard}
        status, result = self.result(probe, self.send(probe, "navigate_through_poses", poses=poses))
        assert (status, result.error_code) == (GoalStatus.STATUS_ABORTED, 206)

    def test_spin_and_backup_move_as_asked_or_say_why_not(self, probe):
        probe.watch("ground_truth", Odometry, 1)
        before = probe.last("ground_truth").pose.pose.position.x
        for name, goal in (("backup", {"target": Point(x=0.3)}), ("spin", {"target_yaw": -4.0})):
            handle = self.send(probe, name, **goal)
            assert self.result(probe, handle)[0] == GoalStatus.STATUS_SUCCEEDED
        after = probe.last("ground_truth").pose.pose
        assert after.position.x == pytest.approx(before - 0.3, abs=0.06)
        yaw = 2 * math.atan(after.orientation.z / after.orientation.w)
        assert yaw == pytest.approx(math.tau - 4, abs=0.12)
        handle = self.send(probe, "drive_on_heading", target=Point(x=5.0))
        assert self.result(probe, handle)[1].error_code == 723
        handle = self.send(probe, "spin", target_yaw=50.0, time_allowance=Duration(sec=1))
        assert self.result(probe, handle)[1].error_code == 701

    def test_the_commanders_other_calls_are_answered(self, probe):
        from nav2_msgs import action, srv

        probe.call("local_costmap/clear_entirely_local_costmap", srv.ClearEntireCostmap)
        costs = np.reshape(
            probe.call("global_costmap/get_costmap", srv.GetCostmap).map.data, (10, 10)
        )
        assert (costs[9, 3], costs[9, 0] < 253) == (254, True)
        assert probe.call("map_server/load_map", srv.LoadMap).result == 255
        docking = ActionClient(probe.node, action.DockRobot, "dock_robot")
        assert docking.wait_for_server(30)
        assert not probe.ask(docking.send_goal_async, action.DockRobot.Goal()).accepted

    def test_the_command_reports_each_waypoint(self, probe):
        words = ["goal", "1.5,9.5", "3.5,9.5", "1,9.5", "--laps", "2", "--json"]
        done = subprocess.run([sys.executable, "-m", "firewalker", *words], capture_output=True)
        result = json.loads(done.stdout)
        assert (done.returncode, result["arrived"], result["laps"]) == (1, False, 2)
        assert [each["state"] for each in result["waypoints"]] == [
            "arrived",
            "failed",
            "arrived",
        ] * 2
        assert result["waypoints"][-1]["final_error_m"] < 0.05

    def test_a_goal_is_preempted_cancelled_or_aborted(self, probe):
        first = self.send(probe, "navigate_to_pose", pose=pose(9.5, 0.5))
        second = self.send(probe, "navigate_to_pose", pose=pose(9.5, 9.5))
        assert self.result(probe, first)[0] == GoalStatus.STATUS_ABORTED
        probe.ask(second.cancel_goal_async)
        assert self.result(probe, second)[0] == GoalStatus.STATUS_CANCELED
        probe.until_state("cancelled")
        status, result = self.result(probe, self.send(probe, "navigate_to_pose", pose=pose(-1, 0)))
        assert (status, result.error_code) == (GoalStatus.STATUS_ABORTED, 204)

    def test_tf_reaches_from_the_map_to_every_knee(self, probe):
        from scipy.spatial.transform import Rotation

        time.sleep(1.5)
        probe.watch("tf", TFMessage)
        probe.node.create_subscription(
            TFMessage, "tf_static", probe.seen["tf"].append, type(LATCHED)(depth=9, durability=1)
        )
        probe.watch("odom", Odometry)
        probe.watch("joint_states", JointState)

        def links():
            return {t.child_frame_id: t for message in probe.seen["tf"] for t in message.transforms}

        probe.until(lambda: {"odom", "laser", "right_rear_tibia"} <= set(links()))
        tree = links()

        def on_map(frame, point):
            while frame != "map":
                move = tree[frame].transform.translation
                turn = tree[frame].transform.rotation
                point = Rotation.from_quat([turn.x, turn.y, turn.z, turn.w]).apply(point)
                point, frame = np.add(point, [move.x, move.y, move.z]), tree[frame].header.frame_id
            return point

        true = probe.last("odom").pose.pose.position
        leg = Hexapod.load().robot.leg
        assert on_map("base_link", [0, 0, 0]) == pytest.approx([true.x, true.y, true.z], abs=0.005)
        foot = on_map("right_rear_tibia", [0, 0, -leg.tibia.length])
        assert foot[2] == pytest.approx(leg.foot_radius, abs=0.003)


def test_with_slam_the_map_and_the_pose_are_the_users():
    with private_domain(), running(slam=True, speed=4, **SIMULATION) as probe:
        assert "map_publisher" not in probe.nodes.running
        probe.watch("odom", Odometry, 1)
        probe.publish("map", grid(np.full((60, 80), -1), 0.05, (-1, -1.5, 0)), LATCHED)
        probe.until_said("planner", "No transform leads from the frame 'base_link' to 'map'")

        # As SLAM would, put the map's origin where the robot started.
        timer = probe.node.create_timer(0.1, lambda: slam.publish(link("map", "odom", -0.5, -9.5)))
        slam = probe.node.create_publisher(type(link("a", "b")), "tf", 10)
        probe.until_said("planner", "Waiting for a goal")
        probe.send_goal(1.0, 0)
        assert probe.until_state("arrived", "failed")["state"] == "arrived"
        position = probe.last("odom").pose.pose.position
        assert math.dist((position.x, position.y), (1.5, 9.5)) < 0.03

        timer.cancel()
        time.sleep(2.5)
        probe.send_goal(0, 0)
        assert "'odom' has stopped coming" in probe.until_state("failed")["reason"]


def test_a_lidar_is_placed_by_tf():
    with private_domain(), running(("grid_state",), pose_source="tf") as probe:
        probe.watch("costmap", OccupancyGrid, LATCHED)
        probe.publish("map", grid(np.zeros((40, 40)), 0.1), LATCHED)
        mount = link("base_link", "rear_lidar", -0.1, 0, math.pi)
        mount.transforms[0].transform.translation.z = 0.1
        probe.publish("tf_static", mount, LATCHED)
        probe.publish("tf", link("map", "base_link", 2.05, 2.05, math.pi / 2))
        scan = LaserScan(angle_increment=0.01, range_min=0.1, range_max=4.0, ranges=[1.0])
        scan.header.frame_id = "rear_lidar"
        probe.until(
            lambda: probe.publish("scan", scan) or (cells(probe.last("costmap")) == 100).any()
        )
        assert np.argwhere(cells(probe.last("costmap")) == 100).tolist() == [[9, 20]]
