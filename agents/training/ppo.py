"""Rounds of PPO in which the next rollout is played while the last one is learned from.

Each rollout therefore comes from the policy of one update ago. PPO's ratio is taken against that
policy, so its clipping also bounds what the delay can do.
"""

from copy import copy
from typing import Any

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.distributions import DiagGaussianDistribution
from stable_baselines3.common.preprocessing import is_image_space
from stable_baselines3.common.vec_env import VecNormalize

from railgrind.agents.export.networks import actor_as_onnx
from railgrind.agents.training.collector import Collector, Request, Rollout
from railgrind.agents.training.self_play import Selves
from railgrind.envs.episodes.infos import Info
from railgrind.envs.inference.runner import Array

_CHUNK = 2048  # observations in one pass through the networks, to stay in the processor's cache


class OverlappedRounds:
    def __init__(self, model: PPO, normaliser: VecNormalize, collector: Collector) -> None:
        self._model, self._normaliser, self._collector = model, normaliser, collector
        self._under_way: Request | None = None

    def learn(self, length: int, next_length: int, seed: int, opponents: Selves) -> list[Info]:
        """Learn from `length` steps of each env. Gives the infos of the episodes that ended.

        The first round starts its episodes from `seed`, and the last has a `next_length` of 0.
        """
        if self._under_way is None:
            self._normaliser.returns[:] = 0.0
        request = self._under_way or self._start(length, seed, opponents)
        rollout = self._collector.result()
        self._under_way = self._start(next_length, None, opponents) if next_length else None
        self._fill_buffer(rollout, request.spread)
        self._model.num_timesteps += rollout.rewards.size
        self._model.train()
        return rollout.infos

    def _start(self, length: int, seed: int | None, opponents: Selves) -> Request:
        log_std = getattr(self._model.policy, "log_std", None)
        spread = None if log_std is None else log_std.detach().exp().cpu().numpy()
        actor = actor_as_onnx(self._model, self._normaliser)
        request = Request(actor, spread, length, seed, opponents)
        self._collector.start(request)
        return request

    @torch.no_grad()
    def _fill_buffer(self, rollout: Rollout, spread: Array | None) -> None:
        """What SB3's `collect_rollouts` and `VecNormalize` do step by step, for all at once."""
        model, buffer, shape = self._model, self._model.rollout_buffer, rollout.rewards.shape
        observations, rewards = self._normalised(rollout)
        model.policy.set_training_mode(False)
        for (step, env), value in zip(rollout.cut_short, self._last_values(rollout), strict=True):
            rewards[step, env] += model.gamma * value
        chunks = torch.split(self._rows(observations), _CHUNK)
        values = torch.cat([*map(model.policy.predict_values, chunks)]).reshape(-1, model.n_envs)

        model.n_steps = buffer.buffer_size = len(rewards)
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
        if is_image_space(self._model.observation_space):
            return np.moveaxis(observations, -1, 2)
        return np.asarray(self._normaliser.normalize_obs(observations))

    def _last_values(self, rollout: Rollout) -> list[float]:
        """What each truncated episode would have gone on to earn."""
        if not rollout.cut_short:
            return []
        last = self._as_learned(np.array([list(rollout.cut_short.values())]))
        return self._model.policy.predict_values(self._rows(last)).flatten().tolist()

    def _log_probs(self, rollout: Rollout, spread: Array | None) -> torch.Tensor:
        """Of the actions, under the policy that played them."""
        distribution: Any = copy(self._model.policy.action_dist)
        parameters = [self._rows(rollout.outputs)]
        if isinstance(distribution, DiagGaussianDistribution):
            parameters.append(torch.as_tensor(spread, device=self._model.device).log())
        played: Any = distribution.proba_distribution(*parameters)
        log_probs: torch.Tensor = played.log_prob(self._rows(rollout.actions))
        return log_probs

    def _rows(self, by_step_and_env: Array) -> torch.Tensor:
        return torch.as_tensor(by_step_and_env, device=self._model.device).flatten(0, 1)
