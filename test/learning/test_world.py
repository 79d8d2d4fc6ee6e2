import gymnasium
import numpy as np
import pytest
import scipy.ndimage
from gymnasium.utils.env_checker import check_env
from stable_baselines3 import DQN

import firewalker as fw
from firewalker.errors import BadInput, NoPath
from firewalker.learning.environment import ENV_ID, OBSERVATIONS, GridWorldEnv
from firewalker.learning.settings import TableSettings
from firewalker.learning.table import TableLearner

LEFT, UP, RIGHT, DOWN = range(4)
SMALL = fw.Costmap(np.array([[0, 100, 0], [0, 0, 0]], np.int8))  # the bottom row first


def test_the_papers_rewards():
    env = GridWorldEnv(SMALL)
    assert env.reset()[1] == {"cell": (1, 0)}
    steps = [env.step(move) for move in (UP, RIGHT, DOWN, LEFT, RIGHT, RIGHT, DOWN)]
    assert [step[1] for step in steps] == pytest.approx(
        [-0.75, -0.05, -0.75, -0.25, -0.25, -0.05, 1]
    )
    assert [step[2] for step in steps] == [False] * 6 + [True]
    assert not any(step[3] for step in steps)
    assert steps[5][0].tolist() == [0, -1, 0.5, -0.25, -0.25, 1]


def test_an_episode_is_lost_below_half_a_point_a_cell():
    env = GridWorldEnv(SMALL)
    for _ in range(2):
        env.reset()
        assert [env.step(UP)[2:4] for _ in range(5)] == [(False, False)] * 4 + [(False, True)]


def test_the_fast_learner_meets_the_same_rules():
    env = GridWorldEnv("random:5:0.2:1")
    env.reset()
    settings = TableSettings(random_starts=False, epsilon=1, episodes=30, visited_reward=-0.25)
    learner = TableLearner(env.world.rules, settings, int(env.world.states[env.cell]))
    explorer, endings = learner.explorer, set()
    while not explorer.finished:
        state, ended = explorer.state, len(learner.advance(1))
        action, after = explorer.last_step
        _, reward, arrived, lost, _ = env.step(action)
        assert (reward, env.world.states[env.cell]) == (explorer.paid[state, action], after)
        assert ended == (arrived or lost)
        if ended:
            endings.add(arrived)
            env.reset()
    assert endings == {True, False}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("observation", OBSERVATIONS)
@pytest.mark.parametrize("name", ["random:6:0.2", "random:6:0.2:4"])
def test_gymnasiums_checker(observation, name):
    check_env(
        gymnasium.make(ENV_ID, map=name, observation=observation, random_starts=True).unwrapped
    )


def test_a_new_map_at_each_reset_replays_by_seed():
    env = gymnasium.make(ENV_ID, map="random:8:0.25")
    first, again = ([env.reset(seed=3)[0], env.reset()[0]] for _ in range(2))
    assert np.array_equal(first, again)
    assert not np.array_equal(*first)


def test_rewards_can_be_replaced():
    env = GridWorldEnv(SMALL, rewards={"bump_reward": -2})
    env.reset()
    assert env.step(UP)[1] == -2
    env = GridWorldEnv(
        SMALL, reward_function=lambda cell, move, after, paid: after[1] - cell[1] + paid
    )
    env.reset()
    assert env.step(RIGHT)[1] == pytest.approx(0.95)


def test_bad_requests_are_refused():
    with pytest.raises(BadInput, match="not a free cell"):
        GridWorldEnv(SMALL, start=(-1, 0))
    with pytest.raises(NoPath):
        GridWorldEnv(fw.Costmap(np.array([[0, 0, 100, 0]], np.int8)), goal=(0, 3))
    with pytest.raises(BadInput, match="no move"):
        GridWorldEnv(SMALL).step(-1)


def test_stable_baselines3_learns_the_way(monkeypatch, tmp_path):
    monkeypatch.setenv("SB3_LOGDIR", str(tmp_path))
    env = gymnasium.make(ENV_ID, map="random:4:0.2:1")
    model = DQN("MlpPolicy", env, 3e-3, target_update_interval=50, gamma=0.9, seed=0)
    model.learn(2000)
    observation, _ = env.reset()
    for _ in range(6):
        observation, _, arrived, _, _ = env.step(model.predict(observation, deterministic=True)[0])
    assert arrived


def test_the_image_shows_obstacles_costs_robot_and_goal():
    env = GridWorldEnv(fw.Costmap(np.array([[0, 100, 0], [0, 30, 0]])), observation="image")
    env.reset()
    obstacles, robot, goal = env.step(RIGHT)[0].tolist()
    assert obstacles == [[0, 255, 0], [0, 60, 0]]
    assert (robot, goal) == ([[0, 0, 0], [0, 255, 0]], [[0, 0, 255], [0, 0, 0]])


@pytest.mark.parametrize("random_starts", [False, True])
@pytest.mark.parametrize("name", ["random:6:0.3", "random:6:0.3:1"])
def test_random_goals_connect_to_the_start_and_replay_by_seed(name, random_starts):
    env = GridWorldEnv(name, observation="image", random_starts=random_starts, random_goals=True)
    images = np.array([env.reset(seed=seed)[0] for seed in range(40)])
    for obstacles, robot, goal in images:
        regions, _ = scipy.ndimage.label(obstacles == 0)
        assert regions[robot > 0] == regions[goal > 0] != 0 and not (robot & goal).any()
    maps, robots, goals = (len(np.unique(images[:, channel], axis=0)) for channel in range(3))
    assert (maps > 30, robots > 10, goals > 10) == (name == "random:6:0.3", random_starts, True)
    assert np.array_equal(env.reset(seed=7)[0], images[7])
