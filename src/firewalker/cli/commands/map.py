"""`firewalker map`: build a map from a recording, or save a running stack's."""

import argparse
import time
from pathlib import Path

import numpy as np

from firewalker.cli.arguments import refuse_options
from firewalker.cli.connection import add_namespace, connect
from firewalker.cli.map_folder import MapFolder
from firewalker.cli.progress import busy, progress_bar
from firewalker.cli.result import Result
from firewalker.errors import BadInput
from firewalker.job import Job
from firewalker.optional import require_extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The recording, if any, and the folder to write."""
    parser.add_argument(
        "recording",
        nargs="?",
        type=Path,
        help="an MCAP file, a .db3 file or a bag's folder; without one, a running stack's map",
    )
    parser.add_argument("--out", required=True, metavar="DIR", help="the folder for the map")
    parser.add_argument("--odom", metavar="TOPIC", help="the odometry, if there are several")
    parser.add_argument("--scan", metavar="TOPIC", help="the lidar, if there are several")
    add_namespace(parser)


def run(args: argparse.Namespace) -> Result:
    """Save the map with its layers, its trunks and a picture."""
    began = time.monotonic()
    folder = MapFolder(args.out)
    result = _from_recording(args, folder) if args.recording else _from_stack(args, folder)
    return result.with_line("", seconds=time.monotonic() - began)


def _from_stack(args: argparse.Namespace, folder: MapFolder) -> Result:
    refuse_options(args, ("odom", "scan"), "without a recording")
    folder.check()
    with connect(args) as client, busy("fetching the map"):
        from firewalker.ros.client.mapping import fetch_map

        grid = fetch_map(client)
    lines, keys = folder.save(grid, np.empty(0, complex))
    return Result("\n".join(["Saved the running stack's map.", *lines]), keys)


def _from_recording(args: argparse.Namespace, folder: MapFolder) -> Result:
    source: Path = args.recording.expanduser()
    if args.namespace:
        raise BadInput(
            "--namespace is for a running stack; for a recording, give --odom or --scan."
        )
    if not source.exists():
        raise BadInput(f"There is no file {source}; give an MCAP file or a ROS 2 bag.")
    folder.check([source, source / "metadata.yaml"])
    require_extra("Reading a recording", "mcap", "rosbags")
    from firewalker.hexapod.model import Hexapod
    from firewalker.kernels import compile_notice
    from firewalker.recording.offline_mapping import build_map
    from firewalker.recording.sensor_log import SensorLog
    from firewalker.stack.settings import DepthSettings

    with compile_notice(), progress_bar("mapping", delay=1.0) as show:
        job = Job(progress=show)
        log = SensorLog(source, job, args.odom or "", args.scan or "")
        settings = DepthSettings()
        hexapod = Hexapod(log.robot) if log.robot else settings.hexapod
        built = build_map(log, hexapod, settings.ground_filter_of(hexapod), job)
    with busy("drawing"):
        trail = np.array([pose.xy for _, pose in built.trajectory])
        lines, keys = folder.save(built.grid, trail, built.trajectory)

    notes = list(log.notes)
    if built.lost_scans:
        notes.append(
            f"{built.lost_scans:,} scans fitted nowhere on the map, and were left out of it."
        )
    if not log.is_whole:
        notes.append("The recording was cut short, or is damaged; all before that place was read.")
    keys |= {"scans": log.scan_count, "lost_scans": built.lost_scans, "notes": notes}
    return Result("\n".join([f"Built a map from {log.scan_count:,} scans.", *lines, *notes]), keys)
