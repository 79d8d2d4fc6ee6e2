"""Shows a walk to a goal: its progress while it lasts, then a summary and a picture."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from firewalker import errors
from firewalker.cli.progress import progress_bar
from firewalker.cli.result import Result
from firewalker.job import Progress
from firewalker.navigation.outcome import Outcome
from firewalker.navigation.route import as_pairs
from firewalker.navigation.status import GoalState, NavStatus
from firewalker.outputs import Output
from firewalker.view.plots.picture_file import save_picture


@contextmanager
def show_progress() -> Iterator[Callable[[NavStatus], None]]:
    """A callback for each status. Planning, training and walking each get a bar in turn."""
    with ExitStack() as bars:
        shown: dict[str, Callable[[Progress], None]] = {}
        has_walked = False

        def draw(label: str, progress: Progress, delay: float = 1.0) -> None:
            if label not in shown:
                shown.clear()
                bars.close()
                shown[label] = bars.enter_context(progress_bar(label, delay))
            shown[label](progress)

        def show(status: NavStatus) -> None:
            nonlocal has_walked
            is_planning = status.state is GoalState.PLANNING
            if status.episodes and (is_planning or not has_walked):
                fraction = status.fraction if is_planning else 1.0
                learned = Progress(fraction, status.episodes, status.mean_return)
                draw(f"training {status.planner}", learned, delay=0.0)
            if status.state in (GoalState.FOLLOWING, GoalState.ARRIVED):
                has_walked = True
                fraction = 1.0 if status.state is GoalState.ARRIVED else status.fraction
                draw("walking", Progress(fraction))
            elif is_planning and not status.episodes and not has_walked:
                draw(f"planning with {status.planner}", Progress(status.fraction))

        yield show


def summarise_walk(outcome: Outcome, picture: Output | None = None) -> Result:
    """The result of a walk, with its picture drawn if one is asked for."""
    figures = outcome.figures()
    headline = "Arrived" if figures["arrived"] else "Did not arrive"
    lines = []
    if outcome.score and outcome.routes:
        headline += f" in {figures['simulator']}, with {figures['planner']}"
        lines = figure_lines(figures)

    if figures["arrived"] and outcome.pose_error:
        lines.append(f"  sure within {100 * outcome.pose_error:.1f} cm, as two standard deviations")

    text = "\n".join([f"{headline}.", *lines])
    status = outcome.status
    if figures["arrived"]:
        result = Result(text, figures)
    elif status.state is GoalState.ARRIVED:
        reason = "The robot believes it has arrived, but has not; check initial_pose."
        result = Result(text, figures, reason, 1)
    elif lines or (picture and outcome.routes):
        result = Result(text, figures, status.reason, 1)
    else:
        kind = getattr(errors, status.error, errors.FirewalkerError)
        result = Result("", figures, status.reason, kind.exit_status)

    if picture is None:
        return result
    if not (outcome.costmap and outcome.routes):
        return result.with_line(f"{picture.path} was not drawn, as no path was planned.")
    from firewalker.view.plots.figures import path_figure

    trail = outcome.score["trail"] if outcome.score else None
    planned = as_pairs(outcome.routes[0].points)
    return with_picture(result, path_figure(outcome.costmap, planned, trail, headline), picture)


def with_picture(result: Result, figure: Any, picture: Output) -> Result:
    """Save a job's picture. If that fails, the result says so and keeps the job's figures."""
    try:
        save_picture(figure, picture)
    except errors.FirewalkerError as error:
        return result.with_failure(str(error))
    return result.with_line(f"  picture     {picture.path}", picture=str(picture.path.resolve()))


def figure_lines(figures: dict[str, Any]) -> list[str]:
    """A simulator's verdict on a walk, for people."""
    metres = figures["distance_m"]
    seconds = figures["sim_seconds"]
    lines = [
        f"  walked      {metres:.2f} m in {seconds:.1f} s ({metres / max(seconds, 1):.2f} m/s)",
        f"  goal error  {100 * figures['final_error_m']:.1f} cm",
        f"  off path    {100 * figures['max_cross_track_m']:.1f} cm at most",
        f"  collisions  {figures['collisions']}",
        f"  falls       {figures['falls']}",
    ]
    if figures["sensors"] != "ideal" and figures["pose_rms_m"] is not None:
        lines.insert(3, f"  pose error  {100 * figures['pose_rms_m']:.1f} cm RMS")
    return lines
