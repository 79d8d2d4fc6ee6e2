"""The walking task, its learner and `firewalker gait train`, on a few periods of experience."""

import subprocess
import sys
from contextlib import closing
from unittest.mock import MagicMock

import gymnasium
import numpy as np
import pytest
import torch
import yaml
from gymnasium.utils.env_checker import check_env

from firewalker.cli.main import main
from firewalker.experiments.gait import ppo, training
from firewalker.experiments.gait.environment import ENV_ID
from firewalker.experiments.gait.task import WalkingTask
from firewalker.experiments.gait.trials import Trial
from firewalker.hexapod.learned.policy import GaitPolicy
from firewalker.hexapod.model import Hexapod

HEXAPOD = Hexapod.load()


@pytest.fixture
def small(monkeypatch):
    """Four robots, and a stretch of one update of 128 steps."""
    monkeypatch.setattr(training, "ROBOTS", 4)
    monkeypatch.setattr(training, "STEPS_PER_UPDATE", 4 * ppo.PERIODS)
    monkeypatch.setattr(training, "UPDATES_PER_STRETCH", 1)


def train(file, *options):
    return main(["gait", "train", "--out", str(file), "--steps", "384", *options])


def test_the_environment_passes_gymnasiums_checks():
    with gymnasium.make(ENV_ID, robot="phantomx") as environment:
        check_env(environment.unwrapped, skip_render_check=True)


def test_advantages_are_discounted_sums_of_errors_within_an_episode():
    rewards, values = np.random.default_rng(0).normal(size=(2, 7, 1))
    has_fallen = np.arange(6)[:, None] == 2
    found = ppo.estimate_advantages(rewards[:6], values, has_fallen, np.zeros((6, 1), bool))
    errors = (rewards[:6] + ppo.DISCOUNT * values[1:] * ~has_fallen - values[:-1]).ravel()
    for period in range(6):
        rest = errors[period : 3 if period < 3 else 6]
        weights = (ppo.DISCOUNT * ppo.TRACE_DECAY) ** np.arange(len(rest))
        assert found[period, 0] == pytest.approx(rest @ weights)


def test_the_robots_network_gives_what_the_learners_does():
    with closing(WalkingTask(HEXAPOD, 2, np.random.default_rng(0))) as task:
        learner = ppo.Ppo(task, 0, torch.device("cpu"))
        learner.improve(0.0)
        features = task.observe()
    expected = learner._actor(torch.tensor(features)).detach().numpy()
    assert GaitPolicy(None, learner.arrays()).act(features) == pytest.approx(expected, abs=1e-5)


def test_one_seed_gives_one_gait_on_any_number_of_threads(small, tmp_path):
    assert train(tmp_path / "one.safetensors", "--threads", "1") == 0
    assert train(tmp_path / "two.safetensors", "--threads", "2") == 0
    one, two = (file.read_bytes() for file in tmp_path.glob("*.safetensors"))
    assert one == two
    assert (tmp_path / "one.png").read_bytes().startswith(b"\x89PNG")


def test_training_goes_on_after_ctrl_c_and_spares_other_files(small, tmp_path, monkeypatch, capsys):
    file = tmp_path / "gait.safetensors"
    improve = ppo.Ppo.improve
    adam_steps = []

    def interrupted(learner, share_done):
        adam_steps.append(float(learner.arrays().get("adam.0.step", 0)))
        if len(adam_steps) == 3:
            raise KeyboardInterrupt
        return improve(learner, share_done)

    monkeypatch.setattr(ppo.Ppo, "improve", interrupted)
    assert train(file) == 130
    assert GaitPolicy.load(file, HEXAPOD.robot).header.steps == 256
    assert train(file, "--robot", "phantomx") == 2
    assert train(file, "--seed", "1") == 2
    assert train(file, "--device", "nonsense") == 2
    assert train(file) == 0
    assert adam_steps == [0, 2, 4, 4]
    header = GaitPolicy.load(file, HEXAPOD.robot).header
    assert header.finished and [point.steps for point in header.curve] == [128, 256, 384]

    notes = tmp_path / "notes.txt"
    notes.write_text("mine")
    finished = file.read_bytes()
    assert train(file) == train(notes) == 2
    assert file.read_bytes() == finished and notes.read_text() == "mine"
    assert "is a finished gait" in capsys.readouterr().err


def test_limits_are_the_hardest_ground_that_is_walked(monkeypatch, capsys):
    def prepare(trial, stack, seed):
        """A robot that manages 20° and 3 cm on an ellipse, which shrinks with the friction."""
        demand = np.hypot(trial.slope / 20, trial.roughness / 0.03)
        simulation = MagicMock()
        figures = {"arrived": demand <= trial.friction, "recoveries": 0}
        simulation.walk().figures.return_value = figures
        return simulation, None

    monkeypatch.setattr(Trial, "prepare", prepare)
    assert main(["gait", "limits", "--walks", "1"]) == 0
    printed = yaml.safe_load(capsys.readouterr().out.partition("\n")[2])
    limits = HEXAPOD.robot.replace(**printed).ground_limits("classic").model_dump()
    assert list(limits.values()) == pytest.approx([20, 1.3 * 0.03, 0.6, 0.3], rel=0.08)


def test_the_shipped_gait_crosses_a_log_without_torch_where_the_classic_one_cannot():
    program = """
import sys
from dataclasses import replace
from firewalker.stack.description import Stack
from firewalker.stack.in_process import Simulation
from firewalker.world.shapes import Cylinder

sys.modules["torch"] = None
for locomotion in ("learned", "classic"):
    stack = Stack(simulator="mujoco", headless=True, lidar=False, locomotion=locomotion)
    log = Cylinder((0.6, -2, 0.05), (0.6, 2, 0.05), 0.05, "log")
    with Simulation(stack, replace(stack.load_true_world(), obstacles=(log,))) as simulation:
        figures = simulation.walk((1.5, 0.0), 9).figures()
    print(figures["pose"][0] > 1.1, figures["falls"])
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert result.stdout.split() == ["True", "0", "False", "0"], result.stderr
