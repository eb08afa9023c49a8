"""Left and right are alike, so a network that treats them alike learns from each turn twice.

The hidden units are paired with their mirror images, and each gradient is averaged with its own
mirror image. The network stays an ordinary one, at no cost to run or export.
"""

from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import torch


class Mirror(NamedTuple):
    """The mirror image of a vector `v` is `v[order] * signs`."""

    order: torch.Tensor
    signs: torch.Tensor


def tie_actor_critic(policy: Any, mirror: Mirror) -> None:
    """Mirrored observations then give the opposite steering, and all else the same."""
    for body, head, signs in (
        (policy.mlp_extractor.policy_net, policy.action_net, (-1.0, 1.0, 1.0)),
        (policy.mlp_extractor.value_net, policy.value_net, (1.0,)),
    ):
        layers = [*(part for part in body if isinstance(part, torch.nn.Linear)), head]
        tie(layers, mirror, signs, policy.optimizer)


def tie(
    layers: Sequence[torch.nn.Linear],
    inputs: Mirror,
    output_signs: Sequence[float],
    optimiser: torch.optim.Optimizer,
) -> None:
    """Make a stack of layers give mirrored outputs for mirrored inputs, now and as it learns."""
    hidden = [
        Mirror(torch.arange(layer.out_features).flip(0), torch.ones(layer.out_features))
        for layer in layers[:-1]
    ]
    outputs = Mirror(torch.arange(len(output_signs)), torch.tensor(output_signs))
    for layer, (before, after) in zip(layers, pairwise([inputs, *hidden, outputs]), strict=True):
        places = after.order[:, None] * layer.in_features + before.order
        weights = Mirror(places, after.signs[:, None] * before.signs)
        # Averaging two random weights shrinks them; the factor restores their spread.
        for parameter, mirror, spread in (
            (layer.weight, weights, 2**0.5),
            (layer.bias, after, 1.0),
        ):
            near = Mirror(*(part.to(parameter.device) for part in mirror))
            parameter.data = _evened(near, parameter.data) * spread
            parameter.register_hook(partial(_evened, near))  # type: ignore[no-untyped-call]
            optimiser.register_step_post_hook(partial(_even_again, near, parameter))


def _even_again(mirror: Mirror, parameter: torch.Tensor, *_: object) -> None:
    """An optimiser that mixes a layer's gradients rounds each side differently."""
    parameter.data.copy_(_evened(mirror, parameter.data))


def _evened(mirror: Mirror, values: torch.Tensor) -> torch.Tensor:
    return (values + values.flatten()[mirror.order] * mirror.signs) / 2  # MPS has no `take`
