"""A real robot's share: each bus's command rate, leg odometry's drift, and the nodes' footprint."""

import cmath
import os
import time
from contextlib import closing
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from _parts import run_parts  # isort: skip
import numpy as np
import psutil

from firewalker.bodies.emulators.rig import Rig
from firewalker.bodies.servos.bus import open_bus
from firewalker.bodies.servos.calibration_file import save_calibration
from firewalker.bodies.simulated_robot import SimulatedRobot
from firewalker.bodies.simulator import make_simulator
from firewalker.grid.costmap import Costmap
from firewalker.hexapod.gait_generator import STILL, GaitGenerator
from firewalker.hexapod.gaits import CONTROL_PERIOD, GAITS, GaitMode
from firewalker.hexapod.locomotion import Velocity
from firewalker.localisation.leg_odometry import LegOdometry
from firewalker.resources import find
from firewalker.ros import topics
from firewalker.ros.client.connection import connect
from firewalker.ros.client.goal import GoalClient
from firewalker.ros.messages.encoding import header, scan_message, write_vector
from firewalker.stack.description import START_UP_TIMEOUT, RobotStack
from firewalker.stack.network import free_domain, keep_to_loopback
from firewalker.stack.settings import BodySettings
from firewalker.stack.supervisor import Supervisor
from firewalker.world.forest import ForestOptions, make_forest
from firewalker.world.start_and_goal import start_and_goal
from firewalker.world.world import save_world

ROBOTS = ("phantomx", "firewalker", "jethexa", "spiderpi", "pikit", "freenove", "makeyourpet")
GROUNDS = {
    "floor": {"hills": 0, "roughness": 0},
    "forest": {},
    "slope": {"slope": 15},
    "litter": {"slope": 5, "patches": 0.6},
}
WATCHED = 15.0
"""Seconds of walking over which the nodes' CPU time is taken."""


def rates(seeds, _):
    """Rounds a second of what a control period sends, at each shipped robot's baud rate."""
    figures = {}
    for robot in ROBOTS:
        settings = BodySettings(robot=robot, headless=True, lidar=False)
        wiring = settings.wiring()
        with (
            Rig(settings.scene(settings.load_world()), wiring) as rig,
            closing(open_bus(wiring, rig.bus)) as bus,
        ):
            goals = dict.fromkeys(rig.bus.motors, 0.1)
            bus.engage(goals)
            began = time.monotonic()
            for _ in range(len(seeds)):
                bus.quick_read(wiring.wires[0].id)
                if wiring.measures_joints:
                    bus.read_motions(list(goals))
                bus.write(goals)
                bus.read_imu()
            figures[f"{wiring.kind}_hz"] = len(seeds) / (time.monotonic() - began)
    return figures


def wander(robot, seed, ground):
    """Command 5 m in any direction, veering anew each metre, on realistic sensors.

    Gives the last estimates with and without the IMU, and the last truth.
    """
    settings = BodySettings(robot=robot, headless=True, lidar=False, start=(6, 6), sensor_seed=seed)
    hexapod = settings.hexapod
    bare = ForestOptions(size=(12, 12), trees=0, logs=0, rocks=0, seed=seed, **ground)
    body = SimulatedRobot(make_simulator("mujoco", settings.scene(make_forest(bare))))
    legs_alone = LegOdometry(hexapod, settings.start, settings.wiring().odometry_scale)
    mode = GaitMode(footwork="careful") if ground.get("slope") else GaitMode(list(GAITS)[seed % 3])
    walker = GaitGenerator(hexapod, body.read().angles, mode)
    rng = np.random.default_rng(seed)
    bearing = rng.uniform(-np.pi, np.pi)
    for metre in range(-1, 5):
        speed = walker.top_speed * rng.uniform(0.6, 1)
        ahead = cmath.rect(speed, bearing + rng.uniform(-0.8, 0.8))
        velocity = Velocity(ahead, speed * rng.uniform(-0.5, 0.5))
        seconds = 1 / speed if metre >= 0 else 2.0
        for _ in range(round(seconds / CONTROL_PERIOD)):
            body.move(walker.step(velocity if metre >= 0 else STILL, body.read().pose.lean))
            by_legs = legs_alone.step(body.read().angles, body.read().loads)
    return body.read(), by_legs, body.truth


def drift(robot):
    def measure(seeds, _):
        """The error after 5 m as a share of them, and how often it lay within its covariance."""
        errors = {name: [] for name in (*GROUNDS, "floor_without_imu")}
        inside = {name: [] for name in errors}
        for seed, (name, ground) in product(seeds, GROUNDS.items()):
            with_imu, by_legs, truth = wander(robot, seed, ground)
            estimates = {name: with_imu}
            if name == "floor":
                estimates["floor_without_imu"] = by_legs
            for row, estimate in estimates.items():
                error = estimate.pose.xy - truth.pose.xy
                errors[row].append(100 * abs(error) / 5)
                limit = 2 * estimate.std_dev.position
                inside[row] += [abs(error.real) < limit, abs(error.imag) < limit]
        figures = {}
        for row, shares in errors.items():
            figures[f"{row}_mean_%"] = np.mean(shares)
            figures[f"{row}_worst_%"] = max(shares)
            figures[f"{row}_within_2_sigma"] = np.mean(inside[row])
        return figures

    return measure


def footprint(seeds, _):
    """The five nodes in real time on 500×500 cells, with an IMU and a lidar.

    The emulated servos and sensors run here, so they are not counted.
    """
    keep_to_loopback()
    os.environ["ROS_DOMAIN_ID"] = str(free_domain())
    plot = ForestOptions(size=(25, 25), hills=0, roughness=0, seed=next(iter(seeds)))
    world = make_forest(plot)
    with TemporaryDirectory() as folder:
        chart, file = Path(folder) / "plot.yaml", Path(folder) / "robot.yaml"
        save_world(world, chart)
        file.write_bytes(find("robot", "firewalker").read_bytes())
        save_calibration(file, {}, complete=True)
        start, goal = start_and_goal(Costmap.from_map(world.grid, robot_radius=0.35))
        stack = RobotStack.gather({"robot": str(file), "map": str(chart), "start": start})
        with Rig(stack.replace(headless=True).scene(world), stack.wiring()) as rig:
            specs = stack.replace(port=rig.bus.device).nodes()
            with Supervisor(specs, log_level="fatal") as nodes, connect() as client:
                return watch(nodes, client, rig, goal)


def watch(nodes, client, rig, goal):
    imu, lidar = client.advertise(topics.IMU), client.advertise(topics.SCAN)
    inertial = topics.IMU.type(header=header("base_link", 0))

    def step():
        rig.step()
        facing = inertial.orientation
        facing.x, facing.y, facing.z, facing.w = rig.devices.imu.attitude.rotation
        write_vector(inertial.angular_velocity, rig.devices.imu.angular_rate)
        imu.publish(inertial)
        if rig.devices.scan:
            lidar.publish(scan_message(rig.devices.scan, header("laser", 0)))

    client.add_timer(CONTROL_PERIOD, step)
    active = GoalClient(client, lambda _: None)
    assert client.wait(lambda: client.count_publishers("body_status"), START_UP_TIMEOUT)
    client.arm()
    active.await_robot(START_UP_TIMEOUT)
    start = rig.truth.pose.xy
    active.send(goal)
    assert client.wait(lambda: abs(rig.truth.pose.xy - start) > 0.3, 60), "it did not set off"

    running = {name: psutil.Process(process.pid) for name, process in nodes.running.items()}
    before = {name: sum(process.cpu_times()[:2]) for name, process in running.items()}
    client.wait(lambda: False, WATCHED)
    shares = {
        f"{name}_core_%": 100 * (sum(process.cpu_times()[:2]) - before[name]) / WATCHED
        for name, process in running.items()
    }
    assert abs(complex(*rig.truth.linear[:2])) > 0.02, "it has stopped walking"
    memory = {name: process.memory_full_info() for name, process in running.items()}
    shared = {}
    for process in running.values():
        for part in process.memory_maps():
            size = part.shared_clean + part.shared_dirty
            shared[part.path] = max(shared.get(part.path, 0), size)
    return {
        **shares,
        **{f"{name}_rss_mb": each.rss / 1e6 for name, each in memory.items()},
        "core_%": sum(shares.values()),
        "summed_rss_mb": sum(each.rss for each in memory.values()) / 1e6,
        # Each node's own pages, and each library's once.
        "memory_mb": (sum(each.uss for each in memory.values()) + sum(shared.values())) / 1e6,
        "walked_m": abs(rig.truth.pose.xy - start),
    }


if __name__ == "__main__":
    parts = {"rates": (rates, 200), "footprint": (footprint, 1)}
    run_parts(__doc__, parts | {f"drift_{robot}": (drift(robot), 6) for robot in ROBOTS})
