"""Elements of an observation that never vary in training, such as a setting that is not drawn.

Their weights stay as random as they began, and normalising magnifies the least change in such an
element ten thousand times. An agent would then drive badly under a gravity of 9.81 in place of 9.8.
"""

from typing import Any

import torch

CONSTANT_SPREAD = 2e-4  # twice what normalising divides by when there is no variance at all


@torch.no_grad()
def ignore_constant_inputs(model: Any) -> None:
    """Zero the actor's weights for them, which changes nothing in the envs that it learns in."""
    normaliser = model.get_vec_normalize_env()
    if normaliser.norm_obs:
        is_constant = normaliser.obs_rms.var + normaliser.epsilon <= CONSTANT_SPREAD**2
        first = next(each for each in model.policy.modules() if isinstance(each, torch.nn.Linear))
        first.weight[:, torch.as_tensor(is_constant)] = 0.0
