"""The running graph: who hears the simulator's truth, and that the robot is placed on tf."""

from ros_probe import private_domain, running
from tf2_msgs.msg import TFMessage


def test_no_node_that_steers_hears_the_truth_and_tf_reaches_the_robot():
    options = {"simulator": "mujoco", "headless": True, "map": "maps/paper.txt", "start": "0.5,9.5"}
    with private_domain(), running(**options) as probe:
        probe.watch("/tf", TFMessage)

        def listeners(topic):
            return {each.node_name for each in probe.node.get_subscriptions_info_by_topic(topic)}

        def links():
            messages = list(probe.seen["/tf"])
            return {(t.header.frame_id, t.child_frame_id) for m in messages for t in m.transforms}

        probe.until(lambda: {("map", "odom"), ("odom", "base_footprint")} <= links())
        probe.until(
            lambda: {"localiser", "grid_state", "planner", "gait_controller"} <= listeners("/odom")
        )
        assert probe.node.count_publishers("/ground_truth") == 1
        assert listeners("/ground_truth") == set()
