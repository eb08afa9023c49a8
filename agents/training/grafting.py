"""Giving a new PPO the actor of a saved policy."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO

from railgrind.agents.runs.head_start import HeadStart
from railgrind.agents.training.constant_inputs import CONSTANT_SPREAD
from railgrind.common.errors import InputError
from railgrind.envs.inference.runner import Array, Runner

_SETTLED = 1e15  # observations behind a normalisation, so that new ones do not move it
_TRIALS = 64


def actor_layers(policy: Any) -> list[Any]:
    parts = (policy.pi_features_extractor, policy.mlp_extractor.policy_net, policy.action_net)
    kinds = torch.nn.Linear | torch.nn.Conv2d
    return [layer for part in parts for layer in part.modules() if isinstance(layer, kinds)]


@torch.no_grad()
def graft(model: PPO, start: HeadStart, names: Sequence[str]) -> None:
    """`names` are those of the model's observations.

    At first it is blind to any that are new, or that never varied while the policy learned.
    """
    places, layers = _places(start, names), actor_layers(model.policy)
    given = [list(each) for each in start.layers]
    if names:
        known = np.flatnonzero(start.spread > CONSTANT_SPREAD)
        given[0][0] = np.zeros((len(given[0][0]), len(names)), np.float32)
        given[0][0][:, places[known]] = start.layers[0][0][:, known]
        _keep_normalisation(model, start.mean[known], start.spread[known], places[known])
    if [weights.shape for weights, _ in given] != [layer.weight.shape for layer in layers]:
        raise InputError("its network is not of the shape that ppo.net_arch and the controls give")
    for layer, (weights, biases) in zip(layers, given, strict=True):
        layer.weight.copy_(torch.tensor(weights))
        layer.bias.copy_(torch.tensor(biases))


def check_graft(grafted: Runner, start: HeadStart, names: Sequence[str]) -> None:
    rng = np.random.default_rng(0)
    seen = rng.uniform(0.0, 1.0 if names else 255.0, (_TRIALS, *grafted.shape))
    own = seen
    if names:
        places = _places(start, names)
        spread = start.spread * (start.spread > CONSTANT_SPREAD)
        own = seen[:, places] = start.mean + spread * (seen[:, places] - 0.5)
    if not np.allclose(grafted(seen), start.policy(own), atol=1e-2):
        raise InputError(
            "PPO's network cannot act as it does; it needs a policy of PPO, and that policy's "
            "ppo.activation and ppo.normalize_observations"
        )


def _places(start: HeadStart, names: Sequence[str]) -> Array:
    """Where each element that the policy observes stands among `names`."""
    observed, places = start.policy.observed or (), {name: k for k, name in enumerate(names)}
    if missing := [name for name in observed if name not in places]:
        raise InputError(f"it observes {missing[0]!r}, which this run does not")
    if names and start.policy.shape != (len(observed),):
        raise InputError("it has another kind of observation than this run")
    return np.array([places[name] for name in observed], np.intp)


def _keep_normalisation(model: PPO, mean: Array, spread: Array, places: Array) -> None:
    normaliser: Any = model.get_vec_normalize_env()
    if normaliser.norm_obs:
        statistics = normaliser.obs_rms
        statistics.mean[places] = mean
        statistics.var[places] = np.maximum(spread**2 - normaliser.epsilon, 0.0)
        statistics.count = np.full(len(statistics.mean), statistics.count)
        statistics.count[places] = _SETTLED
