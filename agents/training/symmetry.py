"""Left and right are alike, so a network that treats them alike learns from each turn twice.

The hidden units are paired with their mirror images, and each gradient is averaged with its own
mirror image. The network stays an ordinary one, at no cost to run or export.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import torch


class Mirror(NamedTuple):
    """The mirror image of a vector `v` is `v[order] * signs`."""

    order: torch.Tensor
    signs: torch.Tensor


class Symmetry:
    """Parameters that are kept equal to their mirror images. At first there are none."""

    def __init__(self) -> None:
        self._tied: list[tuple[torch.Tensor, Mirror]] = []

    def tie_actor_critic(self, policy: Any, mirror: Mirror) -> None:
        """Mirrored observations then give the opposite steering, and all else the same."""
        for body, head, signs in (
            (policy.mlp_extractor.policy_net, policy.action_net, (-1.0, 1.0, 1.0)),
            (policy.mlp_extractor.value_net, policy.value_net, (1.0,)),
        ):
            layers = [*(part for part in body if isinstance(part, torch.nn.Linear)), head]
            self.tie(layers, mirror, signs)

    def tie(
        self, layers: Sequence[torch.nn.Linear], inputs: Mirror, output_signs: Sequence[float]
    ) -> None:
        """Make a stack of layers give mirrored outputs for mirrored inputs."""
        hidden = [
            Mirror(torch.arange(layer.out_features).flip(0), torch.ones(layer.out_features))
            for layer in layers[:-1]
        ]
        outputs = Mirror(torch.arange(len(output_signs)), torch.tensor(output_signs))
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
