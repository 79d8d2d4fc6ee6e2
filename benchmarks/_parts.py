"""The command line of a benchmark that has several parts."""

import argparse
import json
import os
from pathlib import Path

from tqdm import tqdm

for threads in ("MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS"):  # as the `firewalker` command does
    os.environ.setdefault(threads, "1")


def seed_range(text):
    """A-B, or one seed."""
    first, _, last = text.partition("-")
    return range(int(first), int(last or first) + 1)


def run_parts(description, parts, simulators=False):
    """`parts` maps a name to a function of (seeds, args) that gives figures, and a seed count."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(parts))
    parser.add_argument("--seeds", type=seed_range, metavar="A-B", help="by default from 1000 on")
    parser.add_argument("--data", type=Path, help="a folder with rosmaps/, scans/ and stems/")
    if simulators:
        parser.add_argument("--simulator", choices=("gazebo", "mujoco"), help="by default both")
    parser.add_argument("--json", action="store_true")
    args = parser.parse_args()
    if unknown := set(args.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()}; choose from {', '.join(parts)}")

    chosen = [None]
    if simulators:
        chosen = [args.simulator] if args.simulator else ["mujoco", "gazebo"]
    results = {}
    for args.simulator in chosen:
        for part in args.parts or parts:
            measure, count = parts[part]
            name = f"{part} in {args.simulator}" if args.simulator else part
            seeds = tqdm(
                args.seeds or range(1000, 1000 + count), name, leave=False, delay=2, disable=None
            )
            results[name] = figures = measure(seeds, args)
            if not args.json:
                shown = ", ".join(f"{key} {value:.4g}" for key, value in figures.items())
                print(f"{name}: {shown or 'needs --data'}", flush=True)
    if args.json:
        print(json.dumps(results, default=float))
