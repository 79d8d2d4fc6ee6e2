"""Each command as a user types it, from start to exit, at a usual size and at ten times that.

`first_*` parts start with no compiled kernels. `silence` is the longest wait without a word on
a terminal, and `mb` the peak memory of the largest process.
"""

import os
import select
import shlex
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

from _parts import run_parts

PAPER = f"{Path(__file__).parents[1]}/maps/paper.txt"
ACROSS = "--start 0.5,9.5 --goal 9.5,0.5"
WALK = "sim --headless --locomotion classic --simulator mujoco --map"

PARTS = {
    "help": "--help",
    "doctor": "doctor",
    "robot": "robot --urdf robot.urdf",
    "servo_scan": "servo scan --emulate",
    "first_plan": f"plan {PAPER} {ACROSS}",
    "plan": f"plan {PAPER} {ACROSS}",
    "plot": f"plan {PAPER} {ACROSS} --plot plan.png",
    "plan_1000": "plan random:1000:0.2:{seed} --start 0.5,999.5 --goal 999.5,0.5",
    "plan_3200": "plan random:3200:0.2:{seed} --start 0.5,3199.5 --goal 3199.5,0.5",
    "plot_1000": "plan random:1000:0.2:{seed} --start 0.5,999.5 --goal 999.5,0.5 --plot a.png",
    "plot_3000": "plan random:3000:0.2:{seed} --start 0.5,2999.5 --goal 2999.5,0.5 --plot a.png",
    "train_table": "train random:100:0.2:{seed} --goal 99.5,0.5 --planner q_learning --out a",
    "train_table_320": "train random:320:0.2:{seed} --goal 319.5,0.5 --planner q_learning --out a",
    "train_dqn": "train --planner dqn --seed {seed} --out a",
    "plan_dqn": f"plan {PAPER} {ACROSS} --planner dqn",
    "plan_dqn_1000": "plan random:1000:0.2:{seed} --start 0.5,999.5 --goal 999.5,0.5 --planner dqn",
    "compare": "compare random:32:0.2:{seed}",
    "rooms": "reproduce rooms",
    "paper": "reproduce paper --seeds 1",
    "forest": "forest --seed {seed} --out plot --plot",
    "forest_200": "forest --seed {seed} --size 200,200 --out plot --plot",
    "walk": f"{WALK} {PAPER} {ACROSS}",
    "walk_300": WALK + " random:300:0.2:{seed} --start 0.5,299.5 --goal 0.6,299.5",
    "gazebo_100": WALK + " random:100:0.2:{seed} --start 0.5,99.5 --goal 0.6,99.5"
    " --simulator gazebo",
    "report": f"{WALK} {PAPER} {ACROSS} --record run.mcap; report run.mcap",
    "animation": f"{WALK} {PAPER} {ACROSS} --record run.mcap; report run.mcap --out run.gif",
    "mission": "mission --headless --locomotion classic --no-ros",
    "first_demo": "demo --headless --locomotion classic",
    "demo": "demo --headless --locomotion classic",
}
"""Of several commands the last is timed."""


def timed(words, folder, env):
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    command, said = [sys.executable, "-m", "firewalker", *words], b""
    moments = [time.perf_counter()]
    process = subprocess.Popen(command, cwd=folder, env=env, stdout=theirs, stderr=theirs)
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        if select.select([ours], [], [], 0.005)[0]:
            said += os.read(ours, 65536)
            moments.append(time.perf_counter())
    moments.append(time.perf_counter())
    os.close(ours), os.close(theirs)
    _, process.returncode, used = ended
    assert process.returncode == 0, said.decode(errors="replace")
    return {
        "seconds": moments[-1] - moments[0],
        "cpu_seconds": used.ru_utime + used.ru_stime,
        "silence": max(map(float.__sub__, moments[1:], moments)),
        "mb": used.ru_maxrss / 1024,
    }


def part(name):
    def measure(seeds, _):
        runs = []
        for seed in seeds:
            with tempfile.TemporaryDirectory() as folder:
                env = os.environ | ({"NUMBA_CACHE_DIR": folder} if "first" in name else {})
                lines = PARTS[name].replace("{seed}", str(seed)).split(";")
                runs.append([timed(shlex.split(line), folder, env) for line in lines][-1])
        return {key: sorted(run[key] for run in runs)[len(runs) // 2] for key in runs[0]}

    return measure, 1


if __name__ == "__main__":
    run_parts(__doc__, {name: part(name) for name in PARTS})
