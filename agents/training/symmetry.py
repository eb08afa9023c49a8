"""Left and right are alike, so a network that treats them alike learns from each turn twice.

The hidden units are paired with their mirror images, and each gradient is averaged with its own
mirror image. The network stays an ordinary one, at no cost to run or export.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from gymnasium import spaces


class Mirror(NamedTuple):
    """The mirror image of a vector `v` is `v[order] * signs`."""

    order: torch.Tensor
    signs: torch.Tensor


def in_place(signs: Sequence[float]) -> Mirror:
    return Mirror(torch.arange(len(signs)), torch.tensor(signs))


def _of_actions(space: Any) -> Mirror:
    """Steering comes first: as one number, or as the logits of its choices."""
    if not isinstance(space, spaces.MultiDiscrete):
        return in_place((-1.0, 1.0, 1.0))
    order, steers = torch.arange(int(space.nvec.sum())), int(space.nvec[0])
    return Mirror(torch.cat([order[:steers].flip(0), order[steers:]]), torch.ones(len(order)))


class Symmetry:
    """Parameters that are kept equal to their mirror images. At first there are none."""

    def __init__(self) -> None:
        self._tied: list[tuple[torch.Tensor, Mirror]] = []

    def tie_actor_critic(self, policy: Any, mirror: Mirror) -> None:
        """Mirrored observations then give the opposite steering, and all else the same."""
        for body, head, outputs in (
            (policy.mlp_extractor.policy_net, policy.action_net, _of_actions(policy.action_space)),
            (policy.mlp_extractor.value_net, policy.value_net, in_place((1.0,))),
        ):
            layers = [*(part for part in body if isinstance(part, torch.nn.Linear)), head]
            self.tie(layers, mirror, outputs)

    def tie(self, layers: Sequence[torch.nn.Linear], inputs: Mirror, outputs: Mirror) -> None:
        """Make a stack of layers give mirrored outputs for mirrored inputs."""
        hidden = [
            Mirror(torch.arange(layer.out_features).flip(0), torch.ones(layer.out_features))
            for layer in layers[:-1]
        ]
        sides = pairwise([inputs, *hidden, outputs])
        for layer, (before, after) in zip(layers, sides, strict=True):
            places = after.order[:, None] * layer.in_features + before.order
            weights = Mirror(places, after.signs[:, None] * before.signs)
            # Averaging two random weights shrinks them; the factor restores their spread.
            for parameter, mirror, spread in (
                (layer.weight, weights, 2**0.5),
                (layer.bias, after, 1.0),
            ):
                near = Mirror(*(part.flatten().to(parameter.device) for part in mirror))
                _even(parameter.data, near)
                parameter.data *= spread
                self._tied.append((parameter, near))

    def drop_unless_kept(self) -> None:
        """After weights were put in that are no mirror images, evening them would wreck them."""
        for parameter, mirror in self._tied:
            flat = parameter.data.view(-1)
            if not torch.allclose(flat, flat[mirror.order] * mirror.signs, atol=1e-4):
                self._tied = []

    def even_gradients(self) -> None:
        for parameter, mirror in self._tied:
            if parameter.grad is not None:
                _even(parameter.grad, mirror)

    def even_weights(self) -> None:
        """An optimiser that mixes a layer's gradients rounds each side differently."""
        for parameter, mirror in self._tied:
            _even(parameter.data, mirror)


def _even(values: torch.Tensor, mirror: Mirror) -> None:
    flat = values.view(-1)
    flat.addcmul_(flat.index_select(0, mirror.order), mirror.signs).mul_(0.5)
