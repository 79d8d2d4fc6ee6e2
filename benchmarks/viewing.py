"""What watching and recording cost a simulation, and how the page copes with large worlds.

`cost` walks the demo's route at top speed, in turns with and without each node. The page's reader
is a bare connection, since a browser without a GPU would measure its own drawing. The `page` parts
need Debian's chromium and chromium-driver, and leave screenshots in results/viewing.
"""

import json
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Thread

import numpy as np
import psutil
from _parts import run_parts
from websockets.exceptions import ConnectionClosed

from firewalker import processes
from firewalker.grid.geometry import GridMap
from firewalker.stack.description import demo_defaults
from firewalker.stack.settings import NODES
from firewalker.world.world import World, load_world, save_world

sys.path.append(str(Path(__file__).parents[1] / "test"))
from browser import chromium, open_tab, page_address, until
from ros_probe import private_domain, running

PICTURES = Path("results/viewing")
ENDS = (9.5, 0.5), (0.5, 9.5)
PAGE = {"view": True, "view_port": 0, "headless": True}
CASES = {"plain": None, "record": "recorder", "view": "viewer", "frozen_view": "viewer"}
COUNT_FRAMES = """
    const began = performance.now();
    const clear = CanvasRenderingContext2D.prototype.clearRect;
    let frames = 0;
    CanvasRenderingContext2D.prototype.clearRect = function (...box) {
        frames++;
        clear.apply(this, box);
    };
    window.framesASecond = () => Math.round(1000 * frames / (performance.now() - began));"""


def drain(tab):
    with suppress(ConnectionClosed):
        while True:
            tab.read()


def cost(rounds, folder):
    """The median seconds of a walk, and what each case adds to the plain one."""
    record, seconds, walks = folder / "run.mcap", {case: [] for case in CASES}, 0
    options = {"map": demo_defaults()["map"], "start": ENDS[1], "speed": 0, "record": str(record)}
    with running(
        tuple(NODES), simulator="mujoco", locomotion="classic", **options, **PAGE
    ) as probe:

        def walk():
            nonlocal walks
            probe.send_goal(*ENDS[walks % 2])
            walks += 1
            return float(probe.until_state("arrived", seconds=300)["age"])

        walk()
        processes.stop([probe.nodes.running.pop(name) for name in ("viewer", "recorder")])
        for turn in rounds:
            for case, node in list(CASES.items())[:: -1 if turn % 2 else 1]:
                with ExitStack() as extras:
                    if node:
                        record.unlink(missing_ok=True)
                        time.sleep(0.2)
                        del probe.diagnostics[node]
                        probe.nodes.start(node)
                        extras.callback(processes.stop, [probe.nodes.running.pop(node)])
                        probe.until(lambda node=node: node in probe.diagnostics)
                    if node == "viewer":
                        tab = extras.enter_context(open_tab(page_address(probe)))
                        if case == "view":
                            Thread(target=drain, args=[tab], daemon=True).start()
                    time.sleep(1)
                    seconds[case] += [walk(), walk()]
    plain = np.median(seconds.pop("plain"))
    return {"seconds": plain} | {
        case: np.median(each) / plain - 1 for case, each in seconds.items()
    }


def blocks(folder):
    """2,000×2,000 cells with 1,500 blocks."""
    occupancy, rng = np.zeros((2000, 2000), np.int8), np.random.default_rng(0)
    for row, col, height, width in rng.integers((0, 0, 4, 4), (2000, 2000, 30, 30), (1500, 4)):
        occupancy[row : row + height, col : col + width] = 100
    save_world(World.from_map(GridMap(occupancy, 0.05)), folder / "large.yaml")
    return folder / "large.yaml"


def forest(folder):
    command = ["firewalker", "forest", "--size", "100,100", "--trees", "1000", "--slope", "8"]
    made = subprocess.run([*command, "--out", folder, "--json"], capture_output=True, check=True)
    return json.loads(made.stdout)["map"]


def time_to_stop(browser, probe):
    """Seconds from sending the browser a touch on Stop until the body reports the e-stop."""
    button = browser.middle("//*[@id='stop']")
    began = time.monotonic()
    browser.touch("Start", button)
    probe.until(lambda: "e-stop" in probe.diagnostics["body"])
    seconds = time.monotonic() - began
    browser.touch("End")
    browser.press("Release the stop")
    browser.shows("Released")
    probe.until_said("body", "Following")
    return round(seconds, 3)


def page(file):
    """Seconds until the page shows the world and a tap's effect, and until the body stops."""
    from firewalker import Costmap

    world = load_world(file)
    costmap = Costmap.from_map(world.grid, inflation_radius=1.5)
    clear = np.argwhere(costmap.levels == 0)
    start = costmap.centres(clear[np.abs(clear - np.array(costmap.shape) / 2).sum(axis=1).argmin()])
    options = {"map": str(file), "start": start.tolist(), "simulator": "mujoco"}
    figures = {"cells": costmap.levels.size}
    figures["trees"] = sum(shape.kind == "trunk" for shape in world.obstacles)
    with running(tuple(NODES), **options, **PAGE) as probe, chromium() as browser:

        def timed(name, action, effect):
            began = time.monotonic()
            action()
            until(effect, 120)
            figures[name] = round(time.monotonic() - began, 2)

        def shows(word):
            return lambda: word in browser.text("#headline")

        def picture(name):
            PICTURES.mkdir(parents=True, exist_ok=True)
            (PICTURES / f"{Path(file).stem}-{name}.png").write_bytes(browser.screenshot())

        timed("open_s", lambda: browser.open(page_address(probe)), shows("Ready"))
        time.sleep(2)
        x, y = browser.middle("//canvas")  # the robot, which has 1.5 m of room: 70 pixels
        timed("tap_to_walking_s", lambda: browser.tap(x + 50, y), shows("Walking"))
        browser.run(COUNT_FRAMES)
        viewer = psutil.Process(probe.nodes.running["viewer"].pid)
        figures["viewer_cpu_percent"] = viewer.cpu_percent(2)
        figures["frames_a_second"] = browser.run("return window.framesASecond()")
        figures["stop_s"] = [time_to_stop(browser, probe) for _ in range(10)]
        picture("follow")
        browser.press("Whole map")
        time.sleep(2)
        picture("whole")
    return figures


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name, private_domain(OPENBLAS_NUM_THREADS="1"):
        folder = Path(name)
        parts = {
            "cost": (lambda rounds, _: cost(rounds, folder), 3),
            "page_on_blocks": (lambda *_: page(blocks(folder)), 1),
            "page_in_a_forest": (lambda *_: page(forest(folder)), 1),
        }
        run_parts(__doc__, parts)
