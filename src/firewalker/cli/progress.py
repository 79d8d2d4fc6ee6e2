"""The one progress bar, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event, Thread
from typing import Any

from tqdm import tqdm

from firewalker.job import Progress


def say(line: str) -> None:
    """Print a line on standard error, above any bar that is showing."""
    tqdm.write(line, file=sys.stderr)


@contextmanager
def progress_bar(label: str, delay: float = 0.5) -> Iterator[Callable[[Progress], None]]:
    """A `progress=` callback. Work that ends within `delay` seconds shows no bar."""
    with _ticking(label, delay, "{desc} {percentage:3.0f}%|{bar}| {elapsed}{postfix}") as bar:

        def show(progress: Progress) -> None:
            notes = [f"{progress.episodes:,} episodes"] if progress.episodes else []
            if progress.mean_return is not None:
                notes.append(f"return {progress.mean_return:.2f}")
            bar.set_postfix_str(", ".join(notes), refresh=False)
            bar.n = min(max(progress.fraction, 0.0), 1.0)

        yield show


@contextmanager
def busy(label: str) -> Iterator[None]:
    """A running clock, for work that cannot tell how far it is."""
    with _ticking(label, 1.0, "{desc}... {elapsed}"):
        yield


@contextmanager
def _ticking(label: str, delay: float, layout: str) -> Iterator[Any]:
    with tqdm(desc=label, total=1.0, delay=delay, miniters=0, bar_format=layout) as bar:
        done = Event()

        def tick() -> None:
            while not done.wait(0.15):
                if bar.update(0) and not bar.fp.isatty():
                    bar.mininterval = 5.0  # a log file keeps every redraw

        thread = Thread(target=tick, daemon=True)
        thread.start()
        try:
            yield bar
        finally:
            done.set()
            thread.join()
