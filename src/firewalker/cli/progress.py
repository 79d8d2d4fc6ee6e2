"""The one progress bar, on standard error."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

from firewalker.job import Progress


@contextmanager
def progress_bar(label: str, delay: float = 0.5) -> Iterator[Callable[[Progress], None]]:
    """A `progress=` callback. Work that ends within `delay` seconds shows no bar."""
    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}"
    with tqdm(desc=label, total=1.0, delay=delay, miniters=0, bar_format=layout) as bar:
        if not bar.fp.isatty():
            bar.mininterval = 5.0  # a log file keeps every redraw

        def show(progress: Progress) -> None:
            notes = [f"{progress.episodes:,} episodes"] if progress.episodes else []
            if progress.mean_return is not None:
                notes.append(f"return {progress.mean_return:.2f}")
            bar.set_postfix_str(", ".join(notes), refresh=False)
            bar.n = min(max(progress.fraction, 0.0), 1.0)
            bar.update(0)

        yield show
