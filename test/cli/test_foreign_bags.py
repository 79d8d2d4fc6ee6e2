"""Reports of other robots' bags, as rosbags writes them.

The robot drives 4 m along y = 5.1 on the map, 10 cm beside its plan. Its `odom` frame lies at
(3, 5) and is turned by a right angle, so any figure that mixes two frames is metres wrong.
"""

import math

import numpy as np
import pytest
from bag_messages import STORE, header, make, pose, tf, uncertain
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from firewalker.recording.reader import Recording

TIMES = np.arange(81) / 10


def in_odom(seconds):
    return 0.1, -seconds / 2, -math.pi / 2


def odometry(topic, scale=1.0):
    still = make("geometry_msgs/Vector3", 0, 0, 0)
    twist = make("geometry_msgs/Twist", still, still)
    twist = make("geometry_msgs/TwistWithCovariance", twist, np.zeros(36))
    for at in TIMES:
        place = uncertain(pose(*in_odom(scale * at)))
        yield at, topic, make("nav_msgs/Odometry", header(at, "odom"), "base_link", place, twist)


def grid(topic, frame, size, *origin):
    info = make("nav_msgs/MapMetaData", header(0, "").stamp, 1.0, size, size, pose(*origin))
    cells = np.zeros(size * size, np.int8)
    yield 0, topic, make("nav_msgs/OccupancyGrid", header(0, frame), info, cells)


def plan(topic, frame, *points):
    poses = [make("geometry_msgs/PoseStamped", header(0, frame), pose(*each)) for each in points]
    yield 0, topic, make("nav_msgs/Path", header(0, frame), poses)


PARTS = {
    "odom": lambda: odometry("/odom"),
    "filtered": lambda: odometry("/odometry/filtered"),
    "slipping": lambda: odometry("/odom", scale=1.5),
    "map_tf": lambda: ((at, "/tf", tf(at + 1, "map", "odom", 3, 5, math.pi / 2)) for at in (1, 5)),
    "static_tf": lambda: [(0, "/tf_static", tf(0, "/map", "/odom", 3, 5, math.pi / 2))],
    "base_tf": lambda: [
        (0, "/tf_static", tf(0, "base_footprint", "base_link", 0, 0, 0)),
        *((at, "/tf", tf(at, "odom", "base_footprint", *in_odom(at))) for at in TIMES),
    ],
    "amcl": lambda: (
        (at, "/amcl_pose", make(
            "geometry_msgs/PoseWithCovarianceStamped", header(at, "map"),
            uncertain(pose(3 + at / 2, 5.1)),
        ))
        for at in TIMES[::20]
    ),
    "nav2": lambda: [
        *grid("/local_costmap/costmap", "odom", 3, -1, -1),
        *grid("/global_costmap/costmap", "map", 10, 0, 0),
        *plan("/local_plan", "odom", (5, 5), (6, 6)),
        *plan("/plan", "map", (3, 5), (7, 5)),
    ],
    "all_in_odom": lambda: [
        *grid("/local_costmap/costmap", "odom", 3, -1, -1), *plan("/plan", "odom", (0, 0), (0, -4))
    ],
    "map": lambda: grid("/map", "map", 10, 0, 0),
    "two_robots": lambda: [
        *odometry("/ant/odom"), *plan("/ant/plan", "odom", (0, 0), (0, -4)),
        *odometry("/bee/odom", scale=0.5), *plan("/bee/plan", "odom", (1, 0), (1, -4)),
    ],
}  # fmt: skip


def write_bag(folder, parts, storage=StoragePlugin.MCAP, compression=None, during=(0, 99)):
    writer = Writer(folder, version=9, storage_plugin=storage)
    if compression:
        writer.set_compression(compression, CompressionFormat.ZSTD)
    messages = [message for part in parts.split() for message in PARTS[part]()]
    connections = {}
    with writer:
        for seconds, topic, message in sorted(messages, key=lambda each: each[0]):
            kind = message.__msgtype__
            if topic not in connections:
                connections[topic] = writer.add_connection(topic, kind, typestore=STORE)
            if during[0] <= seconds < during[1]:
                arrival = 1_700_000_000 * 10**9 + round(seconds * 1e9)
                writer.write(connections[topic], arrival, STORE.serialize_cdr(message, kind))
    return folder


def assert_true_figures(result):
    status, figures = result
    assert status == 0, figures
    keys = "seconds", "distance_m", "max_speed", "max_cross_track_m"
    assert [figures[key] for key in keys] == pytest.approx([8, 4, 0.5, 0.1], abs=1e-6)
    assert (figures["complete"], figures["notes"]) == (True, [])
    assert figures["arrived"] is figures["replans"] is None  # which such a bag does not tell


@pytest.mark.parametrize(
    "parts",
    [
        "odom map_tf nav2 map",
        "filtered static_tf nav2",
        "slipping filtered map_tf nav2",
        "slipping base_tf map_tf nav2",
        "base_tf map_tf nav2",
        "odom amcl nav2",
        "odom map_tf all_in_odom map",
    ],
)
def test_every_figure_is_in_the_maps_frame(run, tmp_path, parts):
    bag = write_bag(tmp_path / "bag", parts)
    assert_true_figures(run("report", bag, "--out", tmp_path / "a.html"))
    recording = Recording(bag)
    assert recording.track.parent == "map" and recording["costmap"].at(np.inf).shape == (10, 10)
    assert recording.track.poses[-1].xy == pytest.approx(7 + 5.1j)


@pytest.mark.parametrize(
    ("storage", "compression", "name"),
    [
        (StoragePlugin.MCAP, None, "bag.mcap"),
        (StoragePlugin.MCAP, CompressionMode.STORAGE, "metadata.yaml"),
        (StoragePlugin.SQLITE3, None, "bag.db3"),
        (StoragePlugin.SQLITE3, None, ""),
        (StoragePlugin.SQLITE3, CompressionMode.FILE, ""),
        (StoragePlugin.SQLITE3, CompressionMode.MESSAGE, ""),
    ],
)
def test_a_bag_is_read_in_any_storage(run, tmp_path, storage, compression, name):
    bag = write_bag(tmp_path / "bag", "filtered map_tf nav2", storage, compression)
    assert_true_figures(run("report", bag / name))
    assert name or (tmp_path / "bag.html").exists()


def test_a_split_bag_without_its_metadata_is_read_whole(tmp_path):
    (tmp_path / "bag").mkdir()
    for number, during in ((9, (0, 4)), (10, (4, 99))):
        part = write_bag(
            tmp_path / str(number), "odom static_tf", StoragePlugin.SQLITE3, None, during
        )
        next(part.glob("*.db3")).rename(tmp_path / "bag" / f"bag_{number}.db3")
    assert Recording(tmp_path / "bag").track.stamps == pytest.approx(100 + TIMES)


def test_a_local_costmap_alone_is_placed_on_the_map(tmp_path):
    costmap = Recording(write_bag(tmp_path / "bag", "odom map_tf all_in_odom"))["costmap"].at(
        np.inf
    )
    assert costmap.origin == pytest.approx((4, 4, math.pi / 2))


def test_without_tf_what_is_in_another_frame_is_left_out_and_named(run, tmp_path):
    status, figures = run("report", write_bag(tmp_path / "bag", "filtered nav2"))
    assert (status, figures["frame"], figures["max_cross_track_m"]) == (0, "odom", None)
    assert figures["distance_m"] == pytest.approx(4) and "/plan is left out" in figures["notes"][0]
    assert "/plan is left out" in (tmp_path / "bag.html").read_text()


def test_of_two_robots_one_is_chosen_with_its_own_plan(run, tmp_path):
    bag = write_bag(tmp_path / "bag", "two_robots")
    assert "--odom" in run("report", bag)[1]["error"]
    assert_true_figures(run("report", bag, "--odom", "/ant/odom"))
    assert run("report", bag, "--odom", "bee/odom")[1]["max_cross_track_m"] == pytest.approx(0.9)
