"""A loss that keeps PPO's mean actions away from the ends of their range.

Beyond an end, every action that is tried is clipped to the same one. An agent that has settled
there on never braking can then no longer find out that it should.
"""

import torch

_FREE = 0.5  # a mean action of up to this size costs nothing


def add_bounds_loss(head: torch.nn.Module, weight: float) -> None:
    """Stable-Baselines3 takes no further loss, so its gradient is added at the `head`'s output."""

    def watch(_: torch.nn.Module, __: object, means: torch.Tensor) -> None:
        if means.requires_grad:
            excess = torch.nn.functional.softshrink(means.detach(), _FREE)
            slope = 2 * weight * excess / len(means)
            means.register_hook(lambda gradient: gradient + slope)  # type: ignore[no-untyped-call]

    head.register_forward_hook(watch)
