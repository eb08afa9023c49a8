"""Stable-Baselines3's PPO, with a few changes.

The next rollout is played while the last one is learned from, so each comes from the policy of one
update ago. The ratio is taken against that policy, so its clipping also bounds what the delay does.

The loss has a term that keeps mean actions away from the ends of their range. Beyond an end, every
action that is tried is clipped to the same one, and an agent that has settled there on never
braking can no longer find out that it should.

The critic's last layer may also be made to tell values from the actor's hidden layers. Each step
then teaches the actor what matters in its observation, such as that a branch is a dead end, long
before its rare tries of another action could.

Actions may be explored as choices (`choices.py`), and the networks kept symmetric (`symmetry.py`).
"""

from copy import copy
from typing import Any, NamedTuple

import numpy as np
import torch
from gymnasium import spaces
from llvmlite.binding import get_host_cpu_features
from stable_baselines3 import PPO
from stable_baselines3.common.distributions import DiagGaussianDistribution, Distribution
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.type_aliases import RolloutBufferSamples
from stable_baselines3.common.utils import explained_variance
from stable_baselines3.common.vec_env import VecNormalize
from torch.nn.functional import mse_loss, softshrink

from railgrind.agents.export.networks import actor_as_onnx
from railgrind.agents.training.collector import Collector, Request, Rollout
from railgrind.agents.training.lessons import Lesson
from railgrind.agents.training.mixed_head import MixedDistribution
from railgrind.agents.training.symmetry import Symmetry
from railgrind.envs.episodes.infos import Info
from railgrind.envs.inference.runner import Array

_FREE_ACTION = 0.5  # a mean action of up to this size costs nothing
_KL_MARGIN = 1.5  # times `target_kl`, at which an update stops
_CHUNK = 2048  # observations in one pass through the networks, to stay in the processor's cache

_Figures = dict[str, float]  # of one minibatch, by their names under train/


class Additions(NamedTuple):
    """The settings of the same names that Stable-Baselines3's PPO lacks."""

    bounds_coef: float
    choices: tuple[int, ...]
    choice_coef: float
    noise_memory: tuple[float, ...]
    mixed_precision: bool
    critic_warmup: int
    actor_vf_coef: float


class OverlappedPPO(PPO):
    """It learns by `learn_round`, and is saved as a plain `PPO`."""

    def __init__(
        self,
        policy: str,
        env: VecNormalize,
        collector: Collector,
        additions: Additions,
        **keywords: Any,
    ) -> None:
        super().__init__(policy, env, **keywords)
        self._normaliser, self._collector, self._additions = env, collector, additions
        if any(additions.choices):
            self.policy.action_dist = MixedDistribution(additions.choices)
        self._uses_bfloat16 = additions.mixed_precision and _has_bfloat16(self.device)
        self._under_way: Request | None = None
        self.symmetry = Symmetry()
        self.share_left = 1.0  # of the run

    def learn_round(self, length: int, next_length: int, seed: int, lesson: Lesson) -> list[Info]:
        """Learn from `length` steps of each env. Gives the infos of the episodes that ended.

        The first round starts its episodes from `seed`, and the last has a `next_length` of 0.
        """
        if self._under_way is None:
            self._normaliser.returns[:] = 0.0
        request = self._under_way or self._start(length, seed, lesson)
        rollout = self._collector.result()
        self._under_way = self._start(next_length, None, lesson) if next_length else None
        self._fill_buffer(rollout, request.spread)
        self.num_timesteps += rollout.rewards.size
        self.train()
        return rollout.infos

    def train(self) -> None:
        """One update: epochs of gradient steps on the buffer."""
        self.policy.set_training_mode(True)
        self._update_learning_rate(self.policy.optimizer)
        most_kl = _KL_MARGIN * (self.target_kl or np.inf)
        epochs: list[list[_Figures]] = []
        has_strayed = False
        while len(epochs) < self.n_epochs and not has_strayed:
            epochs.append([])
            for batch in self.rollout_buffer.get(self.batch_size):
                loss, figures = self._loss(batch)
                epochs[-1].append(figures)
                if has_strayed := figures["approx_kl"] > most_kl:
                    break
                self._descend(loss)
        self._n_updates += len(epochs)
        self._record(epochs)

    def _descend(self, loss: torch.Tensor) -> None:
        optimiser = self.policy.optimizer
        optimiser.zero_grad()
        torch.autograd.backward(loss)
        self.symmetry.even_gradients()
        torch.nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], self.max_grad_norm)
        optimiser.step()
        self.symmetry.even_weights()

    def _loss(self, batch: RolloutBufferSamples) -> tuple[torch.Tensor, _Figures]:
        is_single = isinstance(self.action_space, spaces.Discrete)
        actions = batch.actions.flatten() if is_single else batch.actions
        for_actor, for_critic = self._hidden(batch.observations)
        distribution = self.policy._get_action_dist_from_latent(for_actor)
        log_probs, entropies = distribution.log_prob(actions), distribution.entropy()
        assert entropies is not None  # only a squashed distribution has none
        advantages = batch.advantages
        if len(advantages) > 1:
            advantages = (advantages - advantages.mean()) / (advantages.std() + 1e-8)

        log_ratios = log_probs - batch.old_log_prob
        ratios = log_ratios.exp()
        clipped = ratios.clamp(1 - self._clip, 1 + self._clip)
        policy_loss = -torch.min(advantages * ratios, advantages * clipped).mean()
        entropy_loss = -entropies.mean()
        value_loss = mse_loss(batch.returns, self.policy.value_net(for_critic).flatten())
        loss = policy_loss + self.ent_coef * entropy_loss + self.vf_coef * value_loss
        loss = loss + self._keep_exploring(distribution)
        if self._additions.actor_vf_coef:
            actors_values = self.policy.value_net(for_actor).flatten()
            loss = loss + self._additions.actor_vf_coef * mse_loss(batch.returns, actors_values)
        if self._is_warming_up:
            loss = self.vf_coef * value_loss

        figures = {
            "loss": loss,
            "policy_gradient_loss": policy_loss,
            "entropy_loss": entropy_loss,
            "value_loss": value_loss,
            "approx_kl": (ratios - 1 - log_ratios).mean(),
            "clip_fraction": ((ratios - 1).abs() > self._clip).float().mean(),
        }
        return loss, {name: figure.item() for name, figure in figures.items()}

    def _keep_exploring(self, distribution: Distribution) -> torch.Tensor | float:
        """The loss on mean actions near an end of their range, and on choices that are rare."""
        additions = self._additions
        loss: torch.Tensor | float = 0.0
        if additions.bounds_coef and isinstance(distribution, DiagGaussianDistribution):
            means = distribution.mode()[:, getattr(distribution, "continuous", slice(None))]
            loss += additions.bounds_coef * softshrink(means, _FREE_ACTION).square().sum(1).mean()
        if isinstance(distribution, MixedDistribution):
            loss += additions.choice_coef * distribution.neglect().mean()
        return loss

    def _hidden(self, observations: torch.Tensor) -> tuple[torch.Tensor, torch.Tensor]:
        """The actor's last hidden layer, and the critic's. What follows is in single precision."""
        policy: Any = self.policy
        with torch.autocast("cpu", torch.bfloat16, enabled=self._uses_bfloat16):
            with torch.set_grad_enabled(not self._is_warming_up):  # the actor shares a CNN
                features = policy.extract_features(observations)
            for_actor, for_critic = policy.mlp_extractor(features)
        return for_actor.float(), for_critic.float()

    @property
    def _is_warming_up(self) -> bool:
        return self.num_timesteps <= self._additions.critic_warmup

    @property
    def _clip(self) -> float:
        """SB3 has turned `clip_range` into a schedule."""
        schedule: Any = self.clip_range
        return float(schedule(self._current_progress_remaining))

    def _record(self, epochs: list[list[_Figures]]) -> None:
        """Each figure has the name and the meaning that SB3 gives it."""
        batches, buffer = [batch for epoch in epochs for batch in epoch], self.rollout_buffer
        log = {name: np.mean([batch[name] for batch in batches]) for name in batches[0]} | {
            "loss": batches[-1]["loss"],
            "approx_kl": np.mean([batch["approx_kl"] for batch in epochs[-1]], dtype=np.float32),
            "explained_variance": explained_variance(buffer.values.ravel(), buffer.returns.ravel()),
            "n_updates": self._n_updates,
            "clip_range": self._clip,
        }
        if (spread := self._spread()) is not None:
            log["std"] = spread.mean().item()
        for name, figure in log.items():
            self.logger.record(f"train/{name}", figure)

    def _spread(self) -> torch.Tensor | None:
        """The standard deviation of each element of a continuous action."""
        log_std = getattr(self.policy, "log_std", None)
        return None if log_std is None else log_std.detach().exp().cpu()

    def _start(self, length: int, seed: int | None, lesson: Lesson) -> Request:
        actor, spread = actor_as_onnx(self, self._normaliser), self._spread()
        numbers = None if spread is None else spread.numpy()
        memory = tuple(each * self.share_left**0.5 for each in self._additions.noise_memory)
        request = Request(actor, numbers, self._additions.choices, memory, length, seed, lesson)
        self._collector.start(request)
        return request

    @torch.no_grad()
    def _fill_buffer(self, rollout: Rollout, spread: Array | None) -> None:
        """What SB3's `collect_rollouts` and `VecNormalize` do step by step, for all at once."""
        buffer, shape = self.rollout_buffer, rollout.rewards.shape
        observations, rewards = self._normalised(rollout)
        self.policy.set_training_mode(False)
        for (step, env), value in zip(rollout.cut_short, self._last_values(rollout), strict=True):
            rewards[step, env] += self.gamma * value
        chunks = torch.split(self._rows(observations), _CHUNK)
        values = torch.cat([*map(self.policy.predict_values, chunks)]).reshape(-1, self.n_envs)

        self.n_steps = buffer.buffer_size = len(rewards)
        buffer.reset()
        buffer.observations[:], buffer.rewards[:] = observations[:-1], rewards
        buffer.actions[:] = rollout.actions.reshape(buffer.actions.shape)
        buffer.episode_starts[1:] = rollout.dones[:-1]
        buffer.values[:] = values[:-1].cpu().numpy()
        buffer.log_probs[:] = self._log_probs(rollout, spread).cpu().numpy().reshape(shape)
        buffer.pos, buffer.full = len(rewards), True
        buffer.compute_returns_and_advantage(values[-1], rollout.dones[-1])

    def _normalised(self, rollout: Rollout) -> tuple[Array, Array]:
        """The observations and rewards, by statistics that take this rollout in."""
        normaliser: Any = self._normaliser
        if normaliser.norm_obs:
            normaliser.obs_rms.update(np.concatenate(rollout.observations[:-1], dtype=np.float64))
        returns = np.empty_like(rollout.rewards)
        for step, (rewards, dones) in enumerate(zip(rollout.rewards, rollout.dones, strict=True)):
            returns[step] = normaliser.returns * normaliser.gamma + rewards
            normaliser.returns = np.where(dones, 0.0, returns[step])
        normaliser.ret_rms.update(returns.ravel())
        return self._as_learned(rollout.observations), normaliser.normalize_reward(rollout.rewards)

    def _as_learned(self, observations: Array) -> Array:
        """They are indexed by step and env. SB3 takes a picture with its colours first."""
        if is_image_space(self.observation_space):
            return np.moveaxis(observations, -1, 2)
        return np.asarray(self._normaliser.normalize_obs(observations))

    def _last_values(self, rollout: Rollout) -> list[float]:
        """What each truncated episode would have gone on to earn."""
        if not rollout.cut_short:
            return []
        last = self._as_learned(np.array([list(rollout.cut_short.values())]))
        return self.policy.predict_values(self._rows(last)).flatten().tolist()

    def _log_probs(self, rollout: Rollout, spread: Array | None) -> torch.Tensor:
        """Of the actions, under the policy that played them."""
        distribution: Any = copy(self.policy.action_dist)
        parameters = [self._rows(rollout.outputs)]
        if isinstance(distribution, DiagGaussianDistribution):
            parameters.append(torch.as_tensor(spread, device=self.device).log())
        played: Any = distribution.proba_distribution(*parameters)
        log_probs: torch.Tensor = played.log_prob(self._rows(rollout.actions))
        return log_probs

    def _rows(self, by_step_and_env: Array) -> torch.Tensor:
        return torch.as_tensor(by_step_and_env, device=self.device).flatten(0, 1)

    def _excluded_save_params(self) -> list[str]:
        ours = ["_normaliser", "_collector", "_additions", "_uses_bfloat16", "_under_way"]
        ours += ["symmetry", "share_left"]
        return super()._excluded_save_params() + ours


def _has_bfloat16(device: torch.device) -> bool:
    """A processor without instructions for it would emulate it, which is slower."""
    return device.type == "cpu" and bool(get_host_cpu_features().get("avx512bf16"))
