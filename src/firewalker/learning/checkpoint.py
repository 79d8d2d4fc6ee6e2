"""The state of deep Q-learning as named arrays, for a policy file."""

from collections.abc import Mapping

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

from firewalker.learning.dqn import DeepQLearning

_MOMENTS = ("exp_avg", "exp_avg_sq")


def weights_of(network: nn.Module, prefix: str = "network") -> dict[str, NDArray]:
    """A network's weights, each named `prefix`.`its name`."""
    weights = network.state_dict()
    return {f"{prefix}.{name}": values.numpy(force=True) for name, values in weights.items()}


def load_weights(network: nn.Module, saved: Mapping[str, NDArray], prefix: str = "network") -> None:
    """Take up what `weights_of` gave."""
    names = network.state_dict()
    network.load_state_dict({name: torch.tensor(saved[f"{prefix}.{name}"]) for name in names})


def checkpoint(dqn: DeepQLearning) -> dict[str, NDArray]:
    """Both networks, Adam's moments and the replay buffer."""
    arrays = weights_of(dqn.network) | weights_of(dqn.target_network, "target")
    for name, parameter in dqn.network.named_parameters():
        state = dqn.optimiser.state.get(parameter, {})
        for moment in _MOMENTS:
            values = state.get(moment, torch.zeros_like(parameter))
            arrays[f"{moment}.{name}"] = values.numpy(force=True)
    arrays |= {f"replay.{name}": rows for name, rows in dqn.replay.rows._asdict().items()}
    return arrays | {"updates": np.array([dqn.updates]), "replayed": np.array([dqn.replay.added])}


def restore_checkpoint(dqn: DeepQLearning, saved: Mapping[str, NDArray]) -> None:
    """Take up what `checkpoint` gave. The optimiser keeps its own learning rate."""
    load_weights(dqn.network, saved)
    load_weights(dqn.target_network, saved, "target")
    dqn.updates = int(saved["updates"][0])
    adam = dqn.optimiser.state_dict()
    for index, (name, _) in enumerate(dqn.network.named_parameters()):
        moments = {moment: torch.tensor(saved[f"{moment}.{name}"]) for moment in _MOMENTS}
        adam["state"][index] = moments | {"step": torch.tensor(float(dqn.updates))}
    dqn.optimiser.load_state_dict(adam)
    dqn.replay.added = int(saved["replayed"][0])
    for name, rows in dqn.replay.rows._asdict().items():
        rows[...] = saved[f"replay.{name}"]
