"""Turns a policy of format version 1 into one of today's.

Version 1 had two learners under the name `dqn`. Without a replay size its input was one-hot, which
made it a table: its Q-values become a policy of `q_learning`. With one it was the paper's dense
network, and becomes a policy of `paper_dqn`.
"""

from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firewalker.learning.settings import Settings, idle_settings

_EXPLORER = ("counts", "reals", "visits", "seen", "paid")
_STEPS_TAKEN = 3  # an index into `counts`

Arrays = Mapping[str, NDArray]


def from_version_1(header: dict[str, Any], arrays: Arrays) -> tuple[dict[str, Any], Arrays]:
    """The header and the arrays; raises `KeyError` or `ValueError` where they do not fit."""
    if header["planner"] not in ("q_learning", "dqn"):
        return header, arrays
    settings = dict(header["settings"])
    for name in idle_settings(settings):  # version 1 did not refuse them
        settings[name] = Settings.model_fields[name].default

    planner = "q_learning"
    if header["planner"] == "dqn" and settings["replay_size"]:
        planner = "paper_dqn"
        settings["double_q"] &= settings["target_every"] > 1
        settings["steps_per_update"] = settings["steps_per_update"] or 8 * len(arrays["q"])
        arrays = _dense_network(settings, arrays)
    elif header["planner"] == "dqn":
        settings = {name: settings[name] for name in (*Settings.model_fields, "connectivity")}
        arrays = {name: arrays[name] for name in _EXPLORER} | {"q": arrays["q"].astype(float)}
    return header | {"planner": planner, "settings": settings}, arrays


def _dense_network(settings: Mapping[str, Any], old: Arrays) -> Arrays:
    matrices, next_matrices = old["replay_matrices"]
    widths = (matrices.shape[1], *settings["hidden"], old["q"].shape[1])
    weights, mean, square = old["network"]
    # Version 1 halved the sum of the squared errors, where the loss now takes their mean.
    gradient_scale = 2 / settings["batch_size"]
    vectors = {
        "network": weights,
        "target": old.get("target_network", weights),
        "exp_avg": mean * gradient_scale,
        "exp_avg_sq": square * gradient_scale**2,
    }
    new = {name: old[name] for name in (*_EXPLORER, "updates")}
    for prefix, vector in vectors.items():
        new |= {f"{prefix}.{name}": values for name, values in _layers(vector, widths)}
    return new | {
        "replayed": old["counts"][[_STEPS_TAKEN]],
        "replay.maps": matrices,
        "replay.robots": matrices.argmax(axis=1, keepdims=True),
        "replay.actions": old["replay_actions"][:, None],
        "replay.rewards": old["replay_rewards"][:, None],
        "replay.next_maps": next_matrices,
        "replay.next_robots": next_matrices.argmax(axis=1, keepdims=True),
        "replay.terminated": old["replay_arrived"][:, None],
    }


def _layers(vector: NDArray, widths: tuple[int, ...]) -> Iterator[tuple[str, NDArray]]:
    """Version 1 kept each layer's [input, output] weights and then its biases in one vector."""
    for layer, (inputs, outputs) in enumerate(pairwise(widths)):
        weight, bias, vector = np.split(vector, [inputs * outputs, (inputs + 1) * outputs])
        yield f"layers.{layer}.weight", weight.reshape(inputs, outputs).T.copy()
        yield f"layers.{layer}.bias", bias
