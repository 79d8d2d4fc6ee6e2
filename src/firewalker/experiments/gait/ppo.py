"""Proximal policy optimisation (Schulman et al., 2017) of one network that all six legs share."""

import math
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from firewalker.experiments.gait.task import PRIVILEGED_FEATURES, WalkingTask
from firewalker.hexapod.learned.observer import FEATURES, MIRRORED_ORDER, MIRRORED_SIGNS
from firewalker.hexapod.learned.policy import LAYER_SIZES

ROBOTS = 128
PERIODS = 32
"""Of each robot's experience, between two updates."""
EPOCHS = 2
MINIBATCH = 512
DISCOUNT = 0.97
TRACE_DECAY = 0.9
"""λ of generalised advantage estimation."""
CLIP = 0.2
STEP_SIZES = (6e-4, 2e-5)
NOISES = (0.55, 0.25)
"""At the start of training and at its end."""
ACTION_PENALTY = 0.006
"""On the squares of the mean actions. Without it they drift wherever the rewards say little."""
REWARD_SCALE = 0.05
CRITIC_WIDTH = 64


class Experience(NamedTuple):
    """The first axis counts control periods of single robots, and the second legs."""

    features: Tensor
    """The actor's, and then the privileged ones."""
    actions: Tensor
    log_probabilities: Tensor
    advantages: Tensor
    returns: Tensor


class Critic(nn.Module):
    """Each leg's value, from its own features and from the mean of what all six make of theirs."""

    def __init__(self) -> None:
        super().__init__()
        self.leg = nn.Sequential(nn.Linear(FEATURES + PRIVILEGED_FEATURES, CRITIC_WIDTH), nn.ReLU())
        self.own = nn.Linear(CRITIC_WIDTH, CRITIC_WIDTH)
        self.body = nn.Linear(CRITIC_WIDTH, CRITIC_WIDTH)
        self.value = nn.Linear(CRITIC_WIDTH, 1)

    def forward(self, features: Tensor) -> Tensor:
        """From [robot, leg, feature] to [robot, leg]."""
        legs = self.leg(features)
        hidden = self.own(legs) + self.body(legs.mean(dim=-2, keepdim=True))
        return self.value(hidden.relu()).squeeze(-1)


class Ppo:
    """Call `improve` again and again. `arrays` and `restore` carry its state to another run."""

    def __init__(self, task: WalkingTask, seed: int, device: torch.device) -> None:
        self._task = task
        self._device = device
        self._random = torch.Generator().manual_seed(seed)
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            actor = _perceptron(LAYER_SIZES)
            critic = Critic()
        with torch.no_grad():
            _symmetrise(list(actor.parameters()))
            for parameter in actor[-1].parameters():
                parameter.mul_(0.05)  # so that it starts as the plain tripod
        self._networks = nn.ModuleDict({"actor": actor, "critic": critic}).to(device)
        self._actor = actor
        self._critic = critic
        self._optimiser = torch.optim.Adam(self._networks.parameters(), fused=True)
        self._features = self._observe()

    def arrays(self) -> dict[str, NDArray]:
        """The weights of both networks, and the optimiser's moments."""
        tensors = dict(self._networks.state_dict())
        for index, moments in self._optimiser.state_dict()["state"].items():
            tensors |= {f"adam.{index}.{name}": value for name, value in moments.items()}
        return {name: tensor.cpu().numpy().copy() for name, tensor in tensors.items()}

    def restore(self, arrays: dict[str, NDArray]) -> None:
        """Go on from earlier `arrays`."""
        weights = {}
        optimiser = self._optimiser.state_dict()
        for key, array in arrays.items():
            if key.startswith("adam."):
                _, index, name = key.split(".")
                optimiser["state"].setdefault(int(index), {})[name] = torch.tensor(array)
            else:
                weights[key] = torch.tensor(array)
        self._networks.load_state_dict(weights)
        self._optimiser.load_state_dict(optimiser)

    def improve(self, share_done: float) -> tuple[float, float]:
        """Gather experience and learn from it. Returns its mean reward, and its falls a period."""
        noise = float(np.interp(share_done, (0, 1), NOISES))
        self._optimiser.param_groups[0]["lr"] = float(np.interp(share_done, (0, 1), STEP_SIZES))
        experience, reward, falls = self._gather(noise)
        for _ in range(EPOCHS):
            order = torch.randperm(len(experience.returns), generator=self._random)
            for rows in order.to(self._device).split(MINIBATCH):
                self._update(Experience(*(column[rows] for column in experience)), noise)
        return reward, falls

    @torch.no_grad()
    def _gather(self, noise: float) -> tuple[Experience, float, float]:
        seen = [self._features]
        actions = []
        errors = []
        steps = []
        for _ in range(PERIODS):
            mean = self._actor(seen[-1][..., :FEATURES])
            errors.append(torch.randn(mean.shape, generator=self._random).to(self._device))
            actions.append(mean + noise * errors[-1])
            step = self._task.step(actions[-1].cpu().numpy().astype(float))
            self._task.restart(np.flatnonzero(step.has_fallen | step.is_cut_short))
            steps.append(step)
            seen.append(self._observe())
        self._features = seen[-1]

        features = torch.stack(seen)
        values = self._critic(features).cpu().numpy()
        rewards, has_fallen, is_cut_short = map(np.array, zip(*steps, strict=True))
        advantages = estimate_advantages(
            REWARD_SCALE * rewards, values, has_fallen[..., None], is_cut_short[..., None]
        )
        columns = (
            features[:-1],
            torch.stack(actions),
            _log_probability(torch.stack(errors)),
            self._tensor((advantages - advantages.mean()) / (advantages.std() + 1e-8)),
            self._tensor(advantages + values[:-1]),
        )
        experience = Experience(*(column.flatten(0, 1) for column in columns))
        return experience, float(rewards.mean()), float(has_fallen.mean())

    def _update(self, batch: Experience, noise: float) -> None:
        """The ratio is clipped leg by leg: that of all 24 actions would seldom be within bounds."""
        means = self._actor(batch.features[..., :FEATURES])
        errors = (batch.actions - means) / noise
        ratio = (_log_probability(errors) - batch.log_probabilities).exp()
        advantages = batch.advantages
        gain = torch.minimum(ratio * advantages, ratio.clamp(1 - CLIP, 1 + CLIP) * advantages)
        value_loss = nn.functional.mse_loss(self._critic(batch.features), batch.returns)
        self._optimiser.zero_grad()
        (value_loss - gain.mean() + ACTION_PENALTY * means.square().mean()).backward()
        _symmetrise([weights.grad for weights in self._actor.parameters()])
        for network in (self._actor, self._critic):
            nn.utils.clip_grad_norm_(network.parameters(), 1.0)
        self._optimiser.step()

    def _observe(self) -> Tensor:
        return self._tensor(np.concatenate([self._task.observe(), self._task.privileged()], -1))

    def _tensor(self, array: NDArray) -> Tensor:
        return torch.as_tensor(array, dtype=torch.float32, device=self._device)


def estimate_advantages(
    rewards: NDArray, values: NDArray, has_fallen: NDArray, is_cut_short: NDArray
) -> NDArray:
    """Generalised advantage estimates, as [period, ...]; `values` has one period more.

    The state after an episode that was cut short is not kept, so the one before stands for it.
    """
    next_values = np.where(is_cut_short, values[:-1], values[1:]) * ~has_fallen
    advantages = rewards + DISCOUNT * next_values - values[:-1]
    goes_on = ~(has_fallen | is_cut_short)
    for period in reversed(range(len(rewards) - 1)):
        advantages[period] += DISCOUNT * TRACE_DECAY * goes_on[period] * advantages[period + 1]
    return advantages


def _symmetrise(arrays: list[Any]) -> None:
    """Make the actor's weights, or their gradients, answer mirrored features with mirrored actions.

    Otherwise the policy twists all legs one way, and veers. Each hidden unit's twin is the one as
    far from the other end of its layer.
    """
    first, first_bias, second, second_bias, last, last_bias = arrays
    action_signs = last.new_tensor([1, -1, 1, 1])
    twins = (
        first.flip(0)[:, MIRRORED_ORDER] * first.new_tensor(MIRRORED_SIGNS),
        first_bias.flip(0),
        second.flip(0, 1),
        second_bias.flip(0),
        last.flip(1) * action_signs[:, None],
        last_bias * action_signs,
    )
    for array, twin in zip(arrays, twins, strict=True):
        array.add_(twin).mul_(math.sqrt(0.5))


def _log_probability(errors: Tensor) -> Tensor:
    """Of each leg's actions, from their errors in standard deviations; less a constant."""
    return -0.5 * errors.square().sum(dim=-1)


def _perceptron(sizes: tuple[int, ...]) -> nn.Sequential:
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(sizes):
        layers += (nn.Linear(inputs, outputs), nn.ReLU(inplace=True))
    return nn.Sequential(*layers[:-1])
