"""Obstacles that change, latencies at real time, killed nodes, and an hour's patrol."""

import json
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from _parts import run_parts  # isort: skip
import numpy as np
import psutil
from _live import live
from _moving_posts import EAST, POSTS, WEST, MovingPosts, room

import firewalker as fw
from firewalker.bodies.guard import BodyState, BodyStatus
from firewalker.decoding import read_status, to_nanoseconds
from firewalker.hexapod.gaits import CONTROL_PERIOD
from firewalker.hexapod.model import Hexapod
from firewalker.hexapod.robot import JOINTS
from firewalker.hexapod.urdf import joint_name
from firewalker.navigation.status import GaitStatus, GoalState, WalkState
from firewalker.ros import topics
from firewalker.ros.messages import encoding
from firewalker.ros.polling import PollingSubscriber
from firewalker.sensors.scan import Scan
from firewalker.stack.description import Stack
from firewalker.stack.in_process import Simulation
from firewalker.transform import Transform
from firewalker.world.world import World, save_world

WITHOUT_BODY = ("grid_state", "planner", "gait_controller")


def pair(point):
    return point.real, point.imag


def tally(runs):
    names = ("arrived", "collisions", "falls", "replans", "recoveries")
    return {"runs": len(runs)} | {name: sum(run[name] for run in runs) for name in names}


def obstacles(seeds, _):
    """In MuJoCo, in one process."""
    runs = []
    for seed in seeds:
        motion, moving = ("moves", "smooth")[seed % 2], MovingPosts(seed, EAST)
        stack = Stack(
            simulator="mujoco",
            headless=True,
            start=pair(WEST),
            posts=POSTS,
            motion=motion,
            sensor_seed=seed,
        )
        with Simulation(stack, World.from_map(room(seed))) as walk:

            def move_posts(_, walk=walk, moving=moving):
                now, route = walk.truth, walk.navigator.plan.route
                walk.body.place_posts(moving.posts(now.time, now.pose.xy, route))

            runs.append(walk.walk(pair(EAST), 200, move_posts).figures())
    return tally(runs)


@contextmanager
def in_the_room(**options):
    with tempfile.TemporaryDirectory() as folder:
        save_world(World.from_map(room(0)), Path(folder) / "room.yaml")
        with live(map=f"{folder}/room.yaml", start=pair(WEST), **options) as stack:
            yield stack


class Truth:
    """The simulated robot's latest time and place."""

    def __init__(self, client):
        self._client, self._odometry, self._latest = (
            client,
            PollingSubscriber(client, topics.GROUND_TRUTH),
            None,
        )

    def __call__(self):
        for message in self._odometry.wait(0 if self._latest else 30):
            place = message.pose.pose.position
            self._latest = (
                to_nanoseconds(message.header.stamp) / 1e9,
                complex(place.x, place.y),
            )
        return self._latest

    def wait(self, seconds):
        began = self()[0]  # a restarted simulator turns the clock back
        assert self._client.wait(lambda: abs(self()[0] - began) > seconds, 60)


def obstacles_gazebo(seeds, _):
    """Through ROS and Gazebo, to and fro in one room."""
    runs = []
    with in_the_room(simulator="gazebo", posts=POSTS) as (_, client, goals):
        truth, posts = Truth(client), client.advertise(topics.POSTS)
        for seed in seeds:
            goal = EAST if abs(truth()[1] - EAST) > 3 else WEST
            moving = MovingPosts(seed, goal)

            def move_posts(moving=moving):
                routes = goals.outcome.routes
                places = moving.posts(*truth(), routes[-1] if routes else None)
                poses = [
                    encoding.pose_message(Transform.planar(*pair(p)), encoding.header("", 0)).pose
                    for p in places
                ]
                posts.publish(topics.POSTS.type(poses=poses))

            goals.send(pair(goal))
            client.check = move_posts
            runs.append(goals.follow().figures())
            client.check = lambda: None
            posts.publish(topics.POSTS.type())
            truth.wait(1)
    return tally(runs) | {name: runs[-1][name] for name in ("collisions", "falls")}


class StandIn:
    """Plays a robot that stands at `place`, and the node that publishes its map."""

    def __init__(self, client, place):
        self.client, self.silent, self.last_odometry = client, False, 0.0
        self.map, self.scan = client.advertise(topics.MAP), client.advertise(topics.SCAN)
        odometry, joints = topics.ODOM.type(), client.advertise(topics.JOINT_STATES)
        pose = odometry.pose.pose
        encoding.write_pose(pose.position, pose.orientation, Transform((*pair(place), 0.13)))
        standing = Hexapod.load().angles_at_rest().ravel().tolist()
        state = topics.JOINT_STATES.type(name=list(map(joint_name, JOINTS)), position=standing)
        publisher = client.advertise(topics.ODOM)

        def sense():
            joints.publish(state)
            if not self.silent:
                publisher.publish(odometry)
                self.last_odometry = time.perf_counter()

        client.add_timer(CONTROL_PERIOD, sense)

    def show(self, grid):
        self.map.publish(encoding.grid_message(grid, grid.occupancy, encoding.header("map", 0)))


def boxes(seed):
    """2,000×2,000 cells, 15% of them under 1 m boxes, with a clearing in one corner."""
    filled = np.random.default_rng(seed).random((100, 100)) < 0.15
    filled[:12, :12] = filled[-8:, -8:] = False
    return fw.GridMap(np.kron(filled, np.full((20, 20), 100, np.int8)).astype(np.int8), 0.05)


def following(goals):
    status = goals.outcome.status
    return status.state is GoalState.FOLLOWING and goals.outcome.routes


def replanning(seeds, _):
    """From publishing a scan that blocks a route of 180 m, to receiving the new plan."""
    place, delays = 5.025 + 5.025j, []
    with live(WITHOUT_BODY[:2]) as (_, client, goals):
        robot = StandIn(client, place)
        robot.show(boxes(0))
        for seed in seeds:
            rng = np.random.default_rng(seed)
            goals.send(tuple(rng.uniform(94, 98, 2)))
            assert client.wait(lambda: following(goals), 60)
            routes = goals.outcome.routes
            count, offset = len(routes), routes[-1].point_at(rng.uniform(1, 3)) - place
            ranges = np.full(360, np.inf, np.float32)
            ranges[(round(np.degrees(np.angle(offset))) + np.arange(-4, 5)) % 360] = abs(offset)
            scan = Scan(0, ranges, 0.0, np.pi / 180, 0.1, 8.0)
            began = time.perf_counter()
            robot.scan.publish(
                encoding.scan_message(scan, encoding.header("laser", time.time_ns()))
            )
            assert client.wait(lambda routes=routes, count=count: len(routes) > count, 10)
            delays.append(1000 * (time.perf_counter() - began))
            client.trigger("clear_costmap")
            client.wait(lambda: False, 0.2)
    return {"median_ms": np.median(delays), "p95_ms": np.percentile(delays, 95)}


def stops(seeds, _):
    """The worst delays until the body, or the gait controller, says that it has stopped."""
    delays, heard = {"e_stop_periods": [], "odometry_seconds": []}, {}

    def hear(kind, message):
        heard[kind] = read_status(kind, message).state

    with in_the_room(simulator="mujoco", speed=1) as (_, client, goals):
        client.subscribe(topics.BODY_STATUS, lambda message: hear(BodyStatus, message))
        button = client.advertise(topics.E_STOP)
        for seed in seeds:
            goals.send(pair(EAST))
            client.wait(lambda: False, np.random.default_rng(seed).uniform(0.6, 0.9))
            began = time.perf_counter()
            button.publish(topics.E_STOP.type(data=True))
            assert client.wait(lambda: heard[BodyStatus] is BodyState.E_STOP, 5)
            delays["e_stop_periods"].append((time.perf_counter() - began) / CONTROL_PERIOD)
            client.trigger("reset_e_stop")
            client.wait(lambda: False, 0.5)

    with live(WITHOUT_BODY, await_robot=False, use_sim_time=False) as (_, client, goals):
        client.subscribe(topics.GAIT_STATUS, lambda message: hear(GaitStatus, message))
        robot = StandIn(client, WEST)
        robot.show(room(0))
        for _ in seeds:
            robot.silent = False
            goals.await_robot(60)
            goals.send(pair(EAST))
            assert client.wait(lambda: heard[GaitStatus] is WalkState.WALKING, 30)
            robot.silent = True
            assert client.wait(lambda: heard[GaitStatus] is WalkState.STOPPED, 5)
            delays["odometry_seconds"].append(time.perf_counter() - robot.last_odometry)
    return {name: max(values) for name, values in delays.items()}


def period(seeds, _):
    """Between joint commands, by their publisher's stamps, with a large new map each second."""
    stamps, maps, episodes = [], [boxes(0), boxes(1)], 0
    options = {"await_robot": False, "use_sim_time": False, "cell_size": 0.5}
    options["planner"] = "q_learning"  # which trains anew for each goal
    with live(WITHOUT_BODY, **options) as (_, client, goals):
        robot, command = StandIn(client, 5.25 + 5.25j), topics.JOINT_COMMANDS._replace(depth=500)
        robot.show(maps[0])
        goals.await_robot(60)
        client.create_subscription(
            command.type,
            command.name,
            lambda _, info: stamps.append(info["source_timestamp"]),
            command.qos(True),
        )
        # The planner trains on coarse cells; the gait controller is sent each map at full size.
        full_size = client.advertise(topics.COSTMAP)
        for seed in seeds:
            if goals.outcome.status.state is not GoalState.PLANNING:
                robot.show(maps[0])
                client.wait(lambda: False, 0.3)
                goals.send((94.25 + 0.5 * (seed % 8), 96.25))
            client.wait(lambda: False, 1)
            episodes = max(episodes, goals.outcome.status.episodes)
            grid = maps[seed % 2]
            full_size.publish(
                encoding.grid_message(grid, grid.occupancy, encoding.header("map", 0))
            )
    assert episodes, "the planner never trained"
    periods = np.diff(stamps) / 1e6
    return {
        "periods": len(periods),
        "within_25_ms": np.mean(periods <= 25),
        "p99_ms": np.percentile(periods, 99),
    }


def kills(seeds, _):
    """Each node in turn is killed at a random moment of a walk, and started again."""
    counts = {"kills": 0, "starts_by_itself": 0, "collisions": 0, "falls": 0}

    def add_score():
        score = json.loads(client.trigger("score"))
        counts.update({name: counts[name] + score[name] for name in ("collisions", "falls")})

    with in_the_room(simulator="mujoco", speed=2) as (nodes, client, goals):
        truth, names = Truth(client), sorted(nodes.running)
        for seed in seeds:
            rng, name = np.random.default_rng(seed), names[seed % len(names)]
            goals.send(pair(EAST if truth()[1].real < 4 else WEST))
            client.wait(lambda: False, rng.uniform(0, 1.5))
            if name == "body":  # its score dies with it
                add_score()
            nodes.running[name].kill()
            nodes.running[name].wait()
            client.wait(lambda: False, rng.uniform(0, 3))
            nodes.start(name)
            client.wait(lambda: False, 2)
            goals.await_robot(60)
            # A robot that never had to stop walks on. One that has stopped must stay so.
            stopped = False
            for _ in range(8):
                before = truth()[1]
                truth.wait(0.5)
                moved = abs(truth()[1] - before) > 0.02
                counts["starts_by_itself"] += stopped and moved
                stopped = not moved
            must_stop = name in ("body", "planner", "gait_controller")
            counts["starts_by_itself"] += must_stop and not stopped
            counts["kills"] += 1
        add_score()
    return counts


def patrol(_, __):
    """An hour of simulated laps in MuJoCo, with the lidar and a post that is moved on each leg."""
    memory, legs = [], 0
    with in_the_room(simulator="mujoco", posts=1) as (nodes, client, goals):
        truth, posts = Truth(client), client.advertise(topics.POSTS)
        while truth()[0] < 3600:
            post = Transform.planar((2.3, 5.7)[legs % 2], 2.5)
            pose = encoding.pose_message(post, encoding.header("", 0)).pose
            posts.publish(topics.POSTS.type(poses=[pose]))
            goals.send(pair((EAST, WEST)[legs % 2]))
            assert goals.follow().figures()["arrived"], goals.outcome.status
            legs += 1
            memory.append(
                sum(psutil.Process(p.pid).memory_info().rss for p in nodes.running.values()) / 2**20
            )
    return {
        "laps": legs / 2,
        "mb_after_first_lap": memory[1],
        "mb_at_half": memory[legs // 2],
        "mb_at_end": memory[-1],
    }


if __name__ == "__main__":
    parts = (obstacles, obstacles_gazebo, replanning, stops, period, kills, patrol)
    counts = (180, 20, 60, 15, 30, 50, 1)
    run_parts(__doc__, {part.__name__: (part, n) for part, n in zip(parts, counts, strict=True)})
