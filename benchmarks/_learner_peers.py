"""stable-baselines3's DQN and PPO with a convolutional policy, on new maps in each episode."""

import os
import tempfile
import time

import numpy as np
import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.torch_layers import BaseFeaturesExtractor
from torch import nn

from firewalker.learning.environment import GridWorldEnv

os.environ.setdefault("SB3_LOGDIR", tempfile.gettempdir())  # or each run leaves an empty folder

WORLDS = 32
EPISODE_STEPS = 40
WORLD = {
    "map": "random:10:0.25",
    "observation": "image",
    "random_starts": True,
    "random_goals": True,
    "rewards": {"visited_reward": None},
}
PEERS = {
    "dqn": (
        DQN,
        {
            "learning_rate": 2e-3,
            "batch_size": 128,
            "buffer_size": 100_000,
            "learning_starts": 2000,
            "train_freq": 1,
            "target_update_interval": 2000,
            "gamma": 0.95,
            "exploration_initial_eps": 0.2,
            "exploration_final_eps": 0.2,
        },
    ),
    "ppo": (
        PPO,
        {
            "learning_rate": 2e-3,
            "n_steps": 64,
            "batch_size": 256,
            "n_epochs": 3,
            "gamma": 0.95,
            "gae_lambda": 0.8,
            "ent_coef": 0.01,
        },
    ),
}


class AroundTheRobot(BaseFeaturesExtractor):
    """Convolutions on a window centred on the robot, and the goal's offset.

    It takes a map of any size, and learns far sooner than convolutions on the whole image.
    """

    REACH = 4

    def __init__(self, observation_space):
        channels = 16
        super().__init__(observation_space, channels * (2 * self.REACH - 3) ** 2 + 4)
        self.layers = nn.Sequential(
            nn.Conv2d(2, channels, 3),
            nn.ReLU(),
            nn.Conv2d(channels, channels, 3),
            nn.ReLU(),
            nn.Flatten(),
        )

    def forward(self, images):
        obstacles, robots, goals = images.unbind(1)
        robot = _marked_cell(robots)
        border = [self.REACH] * 4
        planes = [nn.functional.pad(obstacles, border, value=1), nn.functional.pad(goals, border)]
        rows, cols = (robot[..., None] + torch.arange(2 * self.REACH + 1)).unbind(1)
        each = torch.arange(len(images))[:, None, None]
        windows = torch.stack([plane[each, rows[..., None], cols[:, None]] for plane in planes], 1)
        offset = (_marked_cell(goals) - robot).float()
        within_training = 9 / offset.abs().amax(1, keepdim=True).clamp(min=9)
        return torch.cat([self.layers(windows), offset.sign(), offset * within_training / 3], 1)


def _marked_cell(planes):
    number = planes.flatten(1).argmax(1)
    return torch.stack([number // planes.shape[2], number % planes.shape[2]], 1)


class CpuLimit(BaseCallback):
    """Ends the training after so many CPU seconds, over which the learning rate falls to 0."""

    def __init__(self, seconds):
        super().__init__()
        self.seconds = seconds
        self.began = time.process_time()

    def share_left(self):
        return max(1 - (time.process_time() - self.began) / self.seconds, 0)

    def _on_step(self):
        return self.share_left() > 0


def train_peer(name, seed, seconds):
    """A model that has trained for so many CPU seconds."""
    algorithm, settings = PEERS[name]
    worlds = make_vec_env(
        "firewalker/GridWorld-v0", WORLDS, env_kwargs=WORLD | {"max_episode_steps": EPISODE_STEPS}
    )
    network = {"features_extractor_class": AroundTheRobot, "net_arch": [128, 64]}
    model = algorithm(
        "CnnPolicy",
        worlds,
        policy_kwargs=network | {"activation_fn": nn.ReLU},
        seed=seed,
        device="cpu",
        **settings,
    )
    limit = CpuLimit(seconds)
    model.lr_schedule = lambda _: settings["learning_rate"] * limit.share_left()
    return model.learn(10**9, limit)


@torch.inference_mode()
def greedy_cost(model, problem):
    """The moves to the goal, or infinity: a policy with no memory never leaves a circle."""
    world = GridWorldEnv(problem.costmap, problem.start, problem.goal, observation="image")
    image, _ = world.reset()
    visited = set()
    while world.cell not in visited:
        visited.add(world.cell)
        # `predict` would refuse a map of another size than those of the training.
        action = model.policy._predict(torch.from_numpy(image[None]), deterministic=True)
        image, _, arrived, _, _ = world.step(action.item())
        if arrived:
            return len(visited)
    return np.inf
