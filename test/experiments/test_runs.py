import multiprocessing
import socket
import subprocess
import sys

import pytest
from distributed import Client, LocalCluster

import firewalker as fw
from firewalker.errors import BadInput, Cancelled
from firewalker.experiments.runs import RunOptions, run_trials
from firewalker.experiments.trials import Method, Problem, Trial
from firewalker.job import Job

PROBLEM = Problem("map", fw.Costmap.from_map(fw.load_map("random:10:0.25:1")), (9, 0), (0, 9))
TRIALS = [Trial(Method.named("q_learning", episodes=200_000), PROBLEM, seed) for seed in range(6)]


@pytest.fixture(scope="module")
def expected():
    return [trial.run().steps for trial in TRIALS]


def once_a_run_is_done(action):
    left = [action]
    return Job(progress=lambda progress: left.pop()() if left and progress.fraction else None)


def test_convergence_is_when_the_greedy_path_becomes_cheapest_for_good():
    method = Method.named("paper_q_learning_slow", learning_rate=0.05)
    outcome = Trial(method, PROBLEM, 0).run()

    def is_cheapest(episodes):
        shorter = Method.named("paper_q_learning_slow", learning_rate=0.05, episodes=episodes)
        return Trial(shorter, PROBLEM, 0).run().excess_cost == 0

    settled = outcome.episodes_to_converge
    assert is_cheapest(settled + 1) and is_cheapest(2 * settled)
    assert not all(is_cheapest(settled - back) for back in range(15))
    assert sum(steps for _, steps in outcome.curve) == outcome.steps


def test_a_key_follows_the_options_the_map_and_the_seed():
    method, elsewhere = TRIALS[0].method, Problem("map", PROBLEM.costmap, (0, 9), (9, 0))
    others = [Trial(Method.named("q_learning"), PROBLEM, 0), Trial(method, elsewhere, 0)]
    assert len({trial.key() for trial in TRIALS + others}) == len(TRIALS) + 2


def test_runs_survive_a_killed_worker_and_a_restart(tmp_path, expected):
    def stop():
        raise Cancelled

    options, others = RunOptions(workers=1), set(multiprocessing.active_children())
    with pytest.raises(Cancelled):
        run_trials(TRIALS, tmp_path, options, once_a_run_is_done(stop))
    assert set(multiprocessing.active_children()) == others

    killing = once_a_run_is_done(
        lambda: (set(multiprocessing.active_children()) - others).pop().kill()
    )
    outcomes, kept = run_trials(TRIALS, tmp_path, options, killing)
    assert 1 <= kept < 4
    assert [outcome.steps for outcome in outcomes] == expected


def test_a_dask_cluster_that_loses_one_of_two_workers(tmp_path, expected):
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=0, protocol="tcp", **loopback) as cluster,
        Client(cluster) as client,
    ):
        address = cluster.scheduler_address
        command = [sys.executable, "-m", "distributed.cli.dask_worker", address, "--no-nanny"]
        command += ["--nthreads=1", "--host=127.0.0.1", "--dashboard-address=127.0.0.1:0"]
        workers = [subprocess.Popen(command, cwd=tmp_path) for _ in range(2)]
        try:
            client.wait_for_workers(2, timeout=120)
            job = once_a_run_is_done(workers[0].kill)
            outcomes, _ = run_trials(TRIALS, tmp_path / "runs", RunOptions(scheduler=address), job)
            assert workers[0].wait(10) < 0
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()
    assert [outcome.steps for outcome in outcomes] == expected


def test_a_scheduler_that_does_not_answer(tmp_path):
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        options = RunOptions(scheduler=f"tcp://127.0.0.1:{ours.getsockname()[1]}")
        with pytest.raises(BadInput, match="No Dask scheduler answers"):
            run_trials(TRIALS, tmp_path, options, Job())
