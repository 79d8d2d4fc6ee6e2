"""A real robot's share: each bus's command rate, leg odometry's drift, and the nodes' footprint."""

import cmath
import os
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from _parts import run_parts  # isort: skip
import numpy as np
import psutil

from firewalker.bodies.emulators.rig import Rig
from firewalker.bodies.servos.bus import open_bus
from firewalker.bodies.servos.calibration_file import save_calibration
from firewalker.bodies.simulator import make_simulator
from firewalker.grid.costmap import Costmap
from firewalker.hexapod.gait_generator import GaitGenerator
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

ROBOTS = ("phantomx", "firewalker", "jethexa", "pikit")
WATCHED = 15.0
"""Seconds of walking over which the nodes' CPU time is taken."""


def rates(seeds, _):
    """Rounds a second of 18 goals and one servo's check, at each shipped robot's baud rate."""
    figures, rounds = {}, len(seeds)
    for robot in ROBOTS:
        settings = BodySettings(robot=robot, headless=True, lidar=False)
        wiring = settings.wiring()
        with (
            Rig(settings.scene(settings.load_world()), wiring) as rig,
            closing(open_bus(wiring, rig.bus.device)) as bus,
        ):
            goals, began = dict.fromkeys(rig.bus.motors, 0.1), time.monotonic()
            for _ in range(rounds):
                bus.write(goals)
                bus.glance(1)
            figures[f"{wiring.kind}_hz"] = rounds / (time.monotonic() - began)
            figures[f"{wiring.kind}_wire_limit_hz"] = wiring.baud / bus.period_bits
    return figures


def drift(robot):
    def measure(seeds, _):
        """5 m on flat ground in any gait, direction and speed, veering anew each metre."""
        settings = BodySettings(robot=robot, headless=True, lidar=False)
        hexapod, scale = settings.hexapod, settings.wiring().odometry_scale
        errors, inside = {"imu": [], "legs": [], "unscaled_imu": []}, []
        for seed in seeds:
            rng = np.random.default_rng(seed)
            simulator = make_simulator("mujoco", settings.scene(settings.load_world()))
            walker = GaitGenerator(
                hexapod, simulator.read().angles, GaitMode(list(GAITS)[seed % 3])
            )
            odometers = {n: LegOdometry(hexapod, scale=1 if "un" in n else scale) for n in errors}
            bearing, distance, metre = rng.uniform(-np.pi, np.pi), 0.0, -1
            while distance < 5:
                if metre != (metre := int(distance)):
                    speed = walker.top_speed * rng.uniform(0.6, 1)
                    ahead = cmath.rect(speed, bearing + rng.uniform(-0.8, 0.8))
                    velocity = Velocity(ahead, speed * rng.uniform(-0.5, 0.5))
                simulator.move(angles := walker.step(velocity))
                truth, guesses = simulator.read(), {}
                distance += abs(walker.velocity.linear) * CONTROL_PERIOD
                for name, odometer in odometers.items():
                    if "imu" in name:
                        odometer.on_imu(truth.pose, truth.angular[2])
                    guesses[name] = odometer.step(angles)
            for name, guess in guesses.items():
                errors[name].append(100 * abs(guess.pose.xy - truth.pose.xy) / distance)
                inside.append(abs(guess.pose.xy - truth.pose.xy) < 2 * guess.spread.position)
        figures = {f"{name}_mean_%": np.mean(each) for name, each in errors.items()}
        figures |= {f"{name}_worst_%": max(each) for name, each in errors.items()}
        return figures | {"share_within_2_sigma": np.mean(inside)}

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
        facing.x, facing.y, facing.z, facing.w = rig.truth.pose.rotation
        write_vector(inertial.angular_velocity, rig.truth.angular)
        imu.publish(inertial)
        if rig.truth.scan:
            lidar.publish(scan_message(rig.truth.scan, header("laser", 0)))

    client.add_timer(CONTROL_PERIOD, step)
    active = GoalClient(client, lambda _: None)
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
    run_parts(__doc__, parts | {f"drift_{robot}": (drift(robot), 9) for robot in ROBOTS})
