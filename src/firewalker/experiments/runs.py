"""Runs many trials on one executor, and keeps each outcome on disk as soon as it arrives."""

import json
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import contextmanager, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from firewalker.errors import BadInput, FirewalkerError
from firewalker.experiments.trials import Trial, TrialResult
from firewalker.job import Job, Progress
from firewalker.options import Options
from firewalker.outputs import UPDATED_FILE, Output

MAX_RUNS = 100_000
_ATTEMPTS = 3
"""How often workers may die in a row with no run finished."""


class RunOptions(Options):
    """How often each method runs, and where."""

    seeds: int = Field(5, ge=1, le=10_000)
    """The runs of each method on each map."""
    workers: int | None = Field(None, ge=1, le=1024)
    """Processes on this machine; without it, one for each core."""
    scheduler: str = ""
    """Use the Dask cluster at this address instead, such as tcp://host:8786."""
    fresh: bool = False
    """Repeat the runs that the output folder already holds."""

    @model_validator(mode="after")
    def _runs_in_one_place(self) -> Self:
        if self.workers and self.scheduler:
            raise ValueError("--workers does nothing with --scheduler; leave it out")
        return self


def run_trials(
    trials: Sequence[Trial], folder: Path, options: RunOptions, job: Job
) -> tuple[list[TrialResult], int]:
    """The outcome of each trial, and how many of them `folder` already held."""
    if len(trials) > MAX_RUNS:
        raise BadInput(f"That makes {len(trials):,} runs; ask for at most {MAX_RUNS:,} at a time.")
    folder.mkdir(parents=True, exist_ok=True)
    files = [folder / f"{trial.key()}.json" for trial in trials]
    outcomes: dict[Path, TrialResult] = {}
    for file in () if options.fresh else files:
        with suppress(OSError, ValueError, TypeError):  # what cannot be read is run again
            outcomes[file] = TrialResult(**json.loads(file.read_bytes()))
    kept = sum(file in outcomes for file in files)
    waiting = {f: trial for f, trial in zip(files, trials, strict=True) if f not in outcomes}
    total = len(waiting)
    attempts = 0

    def keep(file: Path, outcome: TrialResult) -> None:
        nonlocal attempts
        Output(file, UPDATED_FILE).write(json.dumps(asdict(outcome)).encode())
        outcomes[file] = outcome
        attempts = 0
        del waiting[file]

    while waiting:
        attempts += 1
        if attempts > _ATTEMPTS:
            raise FirewalkerError(
                f"The workers keep dying, perhaps for lack of memory; {folder} holds the finished "
                "runs, so try again with fewer --workers."
            )
        with _executor(options, len(waiting)) as executor, suppress(futures.BrokenExecutor):
            _gather(executor, waiting, keep, lambda: job.report(Progress(1 - len(waiting) / total)))
    return [outcomes[file] for file in files], kept


def _gather(
    executor: futures.Executor,
    waiting: dict[Path, Trial],
    keep: Callable[[Path, TrialResult], None],
    report: Callable[[], None],
) -> None:
    running = {executor.submit(Trial.run, trial): file for file, trial in waiting.items()}
    while running:
        finished = futures.wait(running, 0.2, futures.FIRST_COMPLETED).done
        if any(future.cancelled() for future in finished):
            raise futures.BrokenExecutor
        for future in sorted(finished, key=lambda future: future.exception() is not None):
            keep(running.pop(future), future.result())
        report()


@contextmanager
def _executor(options: RunOptions, runs: int) -> Iterator[futures.Executor]:
    if options.scheduler:
        with _cluster(options.scheduler) as executor:
            yield executor
        return
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    others = set(multiprocessing.active_children())
    pool = futures.ProcessPoolExecutor(
        min(options.workers or cores or 1, runs),
        multiprocessing.get_context("spawn"),  # torch's threads do not survive a fork
        _follow_parent,
    )
    try:
        yield pool
    finally:
        for worker in set(multiprocessing.active_children()) - others:
            worker.kill()  # or Ctrl-C would wait for the runs under way
        pool.shutdown(cancel_futures=True)


def _follow_parent() -> None:
    """Leave Ctrl-C to the parent, and end with it however it ends."""

    def wait_and_exit() -> None:
        parent = multiprocessing.parent_process()
        if parent:
            parent.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=wait_and_exit, daemon=True).start()


@contextmanager
def _cluster(address: str) -> Iterator[futures.Executor]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise BadInput("--scheduler needs Dask: pip install 'firewalker[dask]'.") from None
    try:
        client = Client(address, timeout=5, set_as_default=False)
    except (OSError, ValueError):
        raise BadInput(f"No Dask scheduler answers at {address}; check the address.") from None
    with client, suppress(KilledWorker):
        yield client.get_executor(pure=False)
