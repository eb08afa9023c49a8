"""The distribution of the actions that `choices.py` draws, for PPO's loss."""

from collections.abc import Iterator
from typing import Any

import torch
from stable_baselines3.common.distributions import DiagGaussianDistribution

from railgrind.agents.training.choices import Choices, logits, middles


class MixedDistribution(DiagGaussianDistribution):
    distribution: Any  # a `Normal`, whose methods torch leaves untyped

    def __init__(self, choices: Choices) -> None:
        super().__init__(len(choices))
        self._choices = choices
        self.continuous = [k for k, count in enumerate(choices) if not count]

    def log_prob(self, actions: torch.Tensor) -> torch.Tensor:
        total: torch.Tensor = self.distribution.log_prob(actions)[:, self.continuous].sum(dim=1)
        for k, log_chances in self._log_chances():
            picked = ((actions[:, k, None] + 1) / 2 * (self._choices[k] - 1)).round().long()
            total = total + log_chances.gather(1, picked)[:, 0]
        return total

    def entropy(self) -> torch.Tensor:
        total: torch.Tensor = self.distribution.entropy()[:, self.continuous].sum(dim=1)
        for _, log_chances in self._log_chances():
            total = total - (log_chances.exp() * log_chances).sum(dim=1)
        return total

    def neglect(self) -> torch.Tensor:
        """The mean surprise of each element's choices, summed. Its pull on a choice does not fade
        as that becomes rare, as an entropy's does."""
        return -torch.stack([each.mean(dim=1) for _, each in self._log_chances()]).sum(dim=0)

    def _log_chances(self) -> Iterator[tuple[int, torch.Tensor]]:
        means, spreads = self.distribution.mean, self.distribution.stddev
        for k, count in enumerate(self._choices):
            if count:
                parts = torch.as_tensor(middles(count), device=means.device)
                yield k, logits(means[:, k], spreads[:, k, None], parts).log_softmax(dim=1)
