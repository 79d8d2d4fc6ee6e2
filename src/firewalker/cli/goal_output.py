"""Shows a walk to a goal: its progress while it lasts, then a summary and a picture."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from firewalker import errors
from firewalker.cli.progress import progress_bar
from firewalker.cli.result import Result
from firewalker.job import Progress
from firewalker.navigation.outcome import Outcome
from firewalker.navigation.route import as_pairs
from firewalker.navigation.status import GoalState, NavStatus


@contextmanager
def show_progress() -> Iterator[Callable[[NavStatus], None]]:
    """A callback for each status. Planning, training and walking each get a bar in turn."""
    with ExitStack() as bars:
        shown: dict[str, Callable[[Progress], None]] = {}

        def draw(label: str, progress: Progress, delay: float = 1.0) -> None:
            if label not in shown:
                shown.clear()
                bars.close()
                shown[label] = bars.enter_context(progress_bar(label, delay))
            shown[label](progress)

        def show(status: NavStatus) -> None:
            planning = status.state is GoalState.PLANNING
            if status.episodes and (planning or "walking" not in shown):
                fraction = status.fraction if planning else 1.0
                learned = Progress(fraction, status.episodes, status.mean_return)
                draw(f"training {status.planner}", learned, delay=0.0)
            if status.state is GoalState.ARRIVED:
                draw("walking", Progress(1.0))
            elif status.state is GoalState.FOLLOWING:
                draw("walking", Progress(status.fraction))
            elif planning and not status.episodes and "walking" not in shown:
                draw(f"planning with {status.planner}", Progress(status.fraction))

        yield show


def check_picture(file: str) -> None:
    """Refuse before the walk a picture that could not be saved after it."""
    if file:
        from firewalker.view.plots.figures import check_picture_file

        check_picture_file(file)


def conclude(outcome: Outcome, picture: str = "") -> Result:
    """The summary, with the picture drawn."""
    figures, status, lines = outcome.figures(), outcome.status, []
    headline = "Arrived" if figures["arrived"] else "Did not arrive"
    if outcome.score and outcome.routes:
        metres, seconds = figures["distance_m"], figures["sim_seconds"]
        headline += f" in {figures['simulator']}, with {figures['planner']}"
        lines += [
            f"  walked      {metres:.2f} m in {seconds:.1f} s ({metres / max(seconds, 1):.2f} m/s)",
            f"  goal error  {100 * figures['final_error_m']:.1f} cm",
            f"  off path    {100 * figures['max_cross_track_m']:.1f} cm at most",
            f"  collisions  {figures['collisions']}",
            f"  falls       {figures['falls']}",
        ]
    if picture and outcome.costmap and outcome.routes:
        from firewalker.view.plots.figures import draw_paths

        trail = outcome.score["trail"] if outcome.score else None
        draw_paths(outcome.costmap, as_pairs(outcome.routes[0].points), trail, picture, headline)
        figures["picture"] = str(Path(picture).resolve())
        lines.append(f"  picture     {picture}")

    text = "\n".join([f"{headline}.", *lines])
    if figures["arrived"]:
        return Result(text, figures)
    if status.state is GoalState.ARRIVED:
        reason = "The robot believes it has arrived, but has not; check initial_pose."
        return Result(text, figures, reason, 1)
    kind = getattr(errors, status.error, errors.FirewalkerError)
    return Result(text if lines else "", figures, status.reason, 1 if lines else kind.exit_status)
