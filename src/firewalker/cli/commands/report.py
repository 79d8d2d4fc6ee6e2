"""`firewalker report`: a recording as a web page, and as an animation."""

import argparse
from pathlib import Path

from firewalker.cli.progress import busy, progress_bar
from firewalker.cli.result import Result
from firewalker.errors import BadInput
from firewalker.job import Job
from firewalker.optional import require_extra
from firewalker.outputs import Output, check_outputs, write_outputs
from firewalker.view.report.file_kinds import ANIMATION, REPORT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The recording, and the files to write."""
    parser.add_argument("recording", type=Path, help="an MCAP file, a .db3 file or a bag's folder")
    parser.add_argument(
        "--odom", default="", metavar="TOPIC", help="the odometry, if there are several"
    )
    parser.add_argument(
        "--out", type=Path, help="the HTML file, or a .gif (default: beside the recording)"
    )
    parser.add_argument("--gif", type=Path, help="also write an animation")


def run(args: argparse.Namespace) -> Result:
    """Read the recording, and write the page, the animation or both."""
    source: Path = args.recording.expanduser()
    if not source.exists():
        raise BadInput(f"There is no file {source}; give an MCAP file or a ROS 2 bag.")
    outputs = _outputs(args, source)
    check_outputs(outputs.values(), [source, source / "metadata.yaml"])
    require_extra("A report", "mcap", "rosbags")
    from firewalker.recording.reader import Recording
    from firewalker.recording.trajectory import Trajectory
    from firewalker.view.report.page import Metrics, report_html

    with progress_bar("reading", delay=1.0) as show:
        trajectory = Trajectory.of(Recording(source, Job(progress=show), args.odom))
        metrics = Metrics.of(trajectory)
    files = {}
    if "gif" in outputs:
        from firewalker.view.report.animation import encode_gif

        with progress_bar("animating") as show:
            files[outputs["gif"]] = encode_gif(trajectory, Job(progress=show))
    if "report" in outputs:
        with busy("drawing"):
            files[outputs["report"]] = report_html(metrics).encode("utf-8", "replace")
    write_outputs(files)

    figures = metrics.figures()
    written = " and ".join(str(output.path) for output in outputs.values())
    headline = f"Wrote {written}: {figures['distance_m']:.2f} m in {figures['seconds']:.1f} s"
    if metrics.has_status:
        headline += f"; replans {figures['replans']}, stops {len(figures['stops'])}"
    lines = [f"{headline}.", *figures["notes"]]
    if figures["outcome"]:
        lines.insert(0, figures["outcome"])
    if not figures["complete"]:
        lines.append("The recording was cut short, or is damaged; all before that place was read.")
    paths = {name: str(output.path.resolve()) for name, output in outputs.items()}
    return Result("\n".join(lines), figures | paths)


def _outputs(args: argparse.Namespace, source: Path) -> dict[str, Output]:
    """The files to write, by their JSON keys."""
    page = args.out
    gif = args.gif
    if page is None and source.is_dir():
        page = source.resolve().with_name(f"{source.resolve().name}.html")
    elif page is None:
        page = source.with_suffix(".html")
    elif page.suffix.lower() == ".gif":
        if gif:
            raise BadInput("Both --out and --gif name an animation; give --out an .html file.")
        gif = page
        page = None
    for file in filter(None, (page, gif)):
        if file.suffix.lower() in (".mcap", ".db3"):
            raise BadInput(f"{file} is the name of a recording; choose another for the report.")
    wanted = (("report", page, REPORT), ("gif", gif, ANIMATION))
    return {name: Output(file.expanduser(), kind) for name, file, kind in wanted if file}
