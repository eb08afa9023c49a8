"""A model as Stable-Baselines3's `load` should find it: whole, and with no need of railgrind."""

from copy import copy
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.vec_env import VecNormalize
from torch import nn

from railgrind.agents.training.soap import Soap
from railgrind.common.schema import Floats


def portable(model: BaseAlgorithm) -> BaseAlgorithm:
    """A view of `model` to save. Loaded, it takes raw observations, and has Adam for SOAP."""
    view: Any = copy(model)
    view.policy_kwargs = dict(model.policy_kwargs)
    normaliser = model.get_vec_normalize_env()
    if normaliser is not None and normaliser.norm_obs:
        # SB3 calls this with the observation space, which `getattr` takes for its default. A class
        # of ours would have to be imported, or else be pickled for one version of Python.
        holder = SimpleNamespace(layers=_normalising_layers(normaliser))
        view.policy_kwargs["features_extractor_class"] = partial(getattr, holder, "layers")
        if isinstance(model, PPO):
            view.policy_kwargs["ortho_init"] = False  # which would overwrite those layers
    if isinstance(getattr(model.policy, "optimizer", None), Soap):
        view.policy_kwargs["optimizer_class"] = torch.optim.Adam
        view.policy = copy(model.policy)
        view.policy.optimizer = torch.optim.Adam(model.policy.parameters(), model.lr_schedule(1))
    saved: BaseAlgorithm = view
    return saved


def _normalising_layers(normaliser: VecNormalize) -> nn.Module:
    statistics: Any = normaliser.obs_rms
    ones, clip = np.ones_like(statistics.mean), normaliser.clip_obs
    layers: Any = nn.Sequential(
        nn.Flatten(),
        # In one layer, a steady element's large quotients would cancel badly.
        _fixed_affine(ones, -statistics.mean),
        _fixed_affine(1 / np.sqrt(statistics.var + normaliser.epsilon), 0 * ones),
        nn.Hardtanh(-clip, clip),
    )
    layers.features_dim = len(ones)
    module: nn.Module = layers
    return module


def _fixed_affine(scales: Floats, offsets: Floats) -> nn.Linear:
    """Its numbers are neither learned nor part of the model's state, which so stays as it is."""
    layer = nn.Linear(len(scales), len(scales), device="meta")  # which draws no random numbers
    for name, values in (("weight", np.diag(scales)), ("bias", offsets)):
        delattr(layer, name)
        layer.register_buffer(name, torch.tensor(values, dtype=torch.float32), persistent=False)
    return layer
