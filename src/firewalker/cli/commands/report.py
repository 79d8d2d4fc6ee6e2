"""`firewalker report`: a recording as a web page, and as an animation."""

import argparse
from pathlib import Path

from firewalker.cli.progress import busy, progress_bar
from firewalker.cli.result import Result
from firewalker.errors import BadInput
from firewalker.job import Job
from firewalker.optional import require_extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=Path, help="an MCAP file, as --record writes")
    parser.add_argument(
        "--out", type=Path, help="the HTML file, or a .gif (default: beside the recording)"
    )
    parser.add_argument("--gif", type=Path, help="also write an animation")


def run(args: argparse.Namespace) -> Result:
    source: Path = args.recording.expanduser()
    if not source.is_file():
        raise BadInput(f"There is no file {source}; give an MCAP file from --record.")
    page, gif = args.out or source.with_suffix(".html"), args.gif
    if page.suffix.lower() == ".gif" and not gif:
        page, gif = None, page
    outputs = {name: file.expanduser() for name, file in (("report", page), ("gif", gif)) if file}
    for file in outputs.values():
        if not file.parent.is_dir():
            raise BadInput(f"Cannot write {file}, as its folder does not exist; make it first.")
        if file.suffix.lower() == ".mcap" or (file.exists() and file.samefile(source)):
            raise BadInput(f"{file} is the name of a recording; choose another for the report.")
    require_extra("A report", "mcap", "rosbags")
    from firewalker.recording.reader import Recording
    from firewalker.recording.trajectory import Trajectory
    from firewalker.view.report.page import Findings, report_html

    with progress_bar("reading", delay=1.0) as show:
        trajectory = Trajectory.of(Recording(source, Job(progress=show)), Job(progress=show))
        findings = Findings.of(trajectory)
    if page:
        with busy("drawing"):
            outputs["report"].write_text(report_html(findings), "utf-8", "replace")
    if gif:
        from firewalker.view.report.animation import write_gif

        with progress_bar("animating") as show:
            write_gif(trajectory, outputs["gif"], Job(progress=show))

    figures = findings.figures()
    text = (
        f"Wrote {' and '.join(map(str, outputs.values()))}: {figures['distance_m']:.2f} m in "
        f"{figures['seconds']:.1f} s; replans {figures['replans']}, stops {len(figures['stops'])}."
    )
    if not figures["complete"]:
        text += "\nThe recording was cut short, or is damaged; all before that place was read."
    return Result(text, figures | {name: str(file.resolve()) for name, file in outputs.items()})
