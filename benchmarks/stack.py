"""The main job, through ROS: the demo, random maps with each planner, and the stack's pace."""

import tempfile
import time
from pathlib import Path

import numpy as np

from _parts import run_parts  # isort: skip
from _live import live, walk
from nav_msgs.srv import GetPlan

import firewalker as fw
from firewalker.grid.geometry import OCCUPIED
from firewalker.navigation.route import as_points
from firewalker.ros.messages.encoding import header, pose_message
from firewalker.stack.description import PLANNING_NODES, demo_defaults
from firewalker.transform import Transform
from firewalker.world.forest import ForestOptions, make_forest
from firewalker.world.world import World, save_world

PLANNERS = ("dqn", "q_learning", "q_sweep", "astar")
CLASSIC = {"locomotion": "classic"}
IN_GAZEBO = CLASSIC | {"simulator": "gazebo"}


def pace(figures):
    assert figures["arrived"], figures
    return figures["sim_seconds"] / figures["wall_seconds"]


def demo(seeds, _):
    """Medians of whole runs in Gazebo. Planning counts from the goal, with importing torch."""
    options = demo_defaults() | IN_GAZEBO
    planning = []
    runs = {True: [], False: []}
    for _ in seeds:
        for lidar in runs:
            sensors = "realistic" if lidar else "ideal"
            with live(**options, lidar=lidar, sensors=sensors) as (_, client, goals):
                began = time.perf_counter()
                goals.send((9.5, 0.5))
                client.wait(lambda goals=goals: goals.outcome.routes, 60)
                planning.append(time.perf_counter() - began)
                runs[lidar].append(goals.follow().figures())
    return {
        "seconds_to_trained_plan": np.median(planning),
        "speed_m_s": np.median([run["distance_m"] / run["sim_seconds"] for run in runs[True]]),
        "times_real_time_ideal_no_lidar": np.median([pace(run) for run in runs[False]]),
        "times_real_time": np.median([pace(run) for run in runs[True]]),
    }


def maps(seeds, _):
    """Each planner plans on each map, and one of them in turn is walked in Gazebo."""
    optimal, walks = 0, []
    for seed in seeds:
        name, rng = f"random:10:0.25:{seed}", np.random.default_rng(seed)
        costmap = fw.Costmap.from_map(fw.load_map(name))
        costs = [fw.make_planner(each).plan(costmap, (9, 0), (0, 9)).cost for each in PLANNERS]
        optimal += costs.count(breadth_first(costmap.blocked, (9, 0), (0, 9)))
        goal = tuple(np.array([9.5, 0.5]) + rng.uniform(-0.15, 0.15, 2))
        planner = PLANNERS[seed % len(PLANNERS)]
        walks.append(walk(goal, map=name, start="0.5,9.5", planner=planner, **IN_GAZEBO))
    return {"paths": len(PLANNERS) * len(walks), "optimal": optimal} | verdict(walks)


def breadth_first(blocked, start, goal):
    reached, steps = np.zeros(np.add(blocked.shape, 2), bool), 0
    inner = reached[1:-1, 1:-1]
    inner[start] = True
    while not inner[goal]:
        beside = reached[2:, 1:-1] | reached[:-2, 1:-1] | reached[1:-1, 2:] | reached[1:-1, :-2]
        inner |= beside & ~blocked
        steps += 1
    return steps


def verdict(walks):
    return {
        "walks": len(walks),
        "arrived": sum(each["arrived"] for each in walks),
        "worst_error_cm": 100 * max(each["final_error_m"] for each in walks),
        "collisions": sum(each["collisions"] for each in walks),
        "falls": sum(each["falls"] for each in walks),
    }


def sandbox(_, args):
    if not args.data:
        return {}
    file = str(args.data / "rosmaps/nav2_tb3_sandbox/tb3_sandbox.yaml")
    return verdict([walk((2.0, 0.5), map=file, start="-2,-0.5", **IN_GAZEBO)])


def forest(seeds, _):
    """Times real time among 1,000 trees on 50×50 m of hilly ground, without the lidar."""
    from firewalker.stack.in_process import Simulation, Stack

    paces = {"gazebo": [], "mujoco": [], "mujoco_without_ros": []}
    for seed in seeds:
        world = make_forest(ForestOptions(size=(50, 50), trees=1000, seed=seed))
        costmap = fw.Costmap.from_map(world.grid)
        roomy = (costmap.levels == 0) & costmap.largest_region()
        places = as_points(costmap.centres(np.argwhere(roomy)))
        start, goal = (places[abs(places - near).argmin()] for near in (15 + 25j, 30 + 25j))
        start, goal = (start.real, start.imag), (goal.real, goal.imag)
        with tempfile.TemporaryDirectory() as folder:
            save_world(world, Path(folder) / "plot.yaml")
            options = {
                "map": f"{folder}/plot.yaml",
                "start": start,
                "lidar": False,
                "sensors": "ideal",
                **CLASSIC,
            }
            for simulator in ("gazebo", "mujoco"):
                paces[simulator].append(pace(walk(goal, simulator=simulator, **options)))
        stack = Stack(
            start=start, lidar=False, headless=True, simulator="mujoco", sensors="ideal", **CLASSIC
        )
        with Simulation(stack, world) as simulation:
            paces["mujoco_without_ros"].append(pace(simulation.walk(goal).figures()))
    return {name: np.median(values) for name, values in paces.items()}


def get_plan(seeds, _):
    """Mean milliseconds on a 2,000×2,000 map with 20% of it under 1 m boxes."""
    rng = np.random.default_rng(0)
    boxes = np.kron(rng.random((100, 100)) < 0.2, np.ones((20, 20), np.int8)) * np.int8(OCCUPIED)
    grid = fw.GridMap(boxes.astype(np.int8), 0.05)
    costmap, planner = fw.Costmap.from_map(grid), fw.make_planner()
    cells = np.argwhere(costmap.largest_region())
    times = {"python_ms": [], "round_trip_ms": []}
    with tempfile.TemporaryDirectory() as folder:
        save_world(World(grid, ()), Path(folder) / "boxes.yaml")
        with live(PLANNING_NODES, map=f"{folder}/boxes.yaml") as (_, client, _):
            service = client.create_client(GetPlan, "get_plan")
            assert service.wait_for_service(60)

            def ask(ends):
                start, goal = (
                    pose_message(Transform.planar(*costmap.to_world(*cell)), header("map", 0))
                    for cell in ends
                )
                answer = service.call_async(GetPlan.Request(start=start, goal=goal))
                client.wait(answer.done, 60)
                return answer.result().plan.poses

            while not ask(cells[:2]):
                time.sleep(0.2)
            planner.plan(costmap, cells[0], cells[1])
            for seed in seeds:
                ends = np.random.default_rng(seed).choice(cells, 2)
                began = time.perf_counter()
                planner.plan(costmap, *ends)
                middle = time.perf_counter()
                assert ask(ends)
                times["round_trip_ms"].append(time.perf_counter() - middle)
                times["python_ms"].append(middle - began)
    return {name: 1000 * np.mean(values) for name, values in times.items()}


if __name__ == "__main__":
    parts = {"demo": (demo, 3), "maps": (maps, 10), "sandbox": (sandbox, 1)}
    run_parts(__doc__, parts | {"forest": (forest, 3), "get_plan": (get_plan, 100)})
