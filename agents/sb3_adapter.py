"""The vector env as Stable-Baselines3 wants it. Importing this loads torch."""

import time
from collections.abc import Sequence
from typing import Any

import numpy as np
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from railgrind.common.errors import InputError
from railgrind.envs.episodes.infos import info_of
from railgrind.envs.parallel.member import Member
from railgrind.envs.terms.blocks import Observations
from railgrind.envs.validation import ServerValidation, VectorServerValidation


class Sb3VecEnv(VecEnv):
    """Adapts a vector env that resets in the same step, and monitors its episodes."""

    def __init__(self, envs: VectorServerValidation, validated: bool) -> None:
        self.envs = envs
        self._wrappers = (Monitor, ServerValidation) if validated else (Monitor,)
        super().__init__(envs.num_envs, envs.single_observation_space, envs.single_action_space)
        self.metadata = dict(envs.metadata)
        self._returns = np.zeros(self.num_envs)
        self._lengths = np.zeros(self.num_envs, np.int64)
        self._started = time.time()

    def reset(self) -> Observations:
        seeds: Any = list(self._seeds)
        observations, infos = self.envs.reset(seed=seeds)
        self.reset_infos = [info_of(infos, index) for index in range(self.num_envs)]
        for index, options in enumerate(self._options):
            if options:
                only = {"reset_mask": np.arange(self.num_envs) == index}
                observations, infos = self.envs.reset(seed=seeds, options=options | only)
                self.reset_infos[index] = info_of(infos, index)
        self._reset_seeds()
        self._reset_options()
        self._returns[:], self._lengths[:] = 0.0, 0
        return np.asarray(observations)

    def step_async(self, actions: np.ndarray) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, batched = self.envs.step(self._actions)
        self._returns += rewards
        self._lengths += 1
        infos = _split(batched)
        dones = terminated | truncated
        after_resets = {key: batched[key] for key in batched if "final_" not in key}
        for index in dones.nonzero()[0].tolist():
            infos[index] = info_of(batched["final_info"], index) | {
                "terminal_observation": batched["final_obs"][index],
                "TimeLimit.truncated": bool(truncated[index] and not terminated[index]),
                "episode": {
                    "r": float(self._returns[index]),
                    "l": int(self._lengths[index]),
                    "t": round(time.time() - self._started, 6),
                },
            }
            self._returns[index], self._lengths[index] = 0.0, 0
            self.reset_infos[index] = info_of(after_resets, index)
        return observations, rewards.astype(np.float32), dones, infos

    def close(self) -> None:
        self.envs.close()

    def set_levels(self, **changes: Any) -> None:
        self.envs.unwrapped.set_levels(**changes)  # type: ignore[attr-defined]

    def get_images(self) -> Sequence[np.ndarray | None]:
        frames: Any = self.envs.render()
        return frames or [None] * self.num_envs

    def render(self, mode: str | None = None) -> np.ndarray | None:
        if self.render_mode == "human":  # the window follows each step by itself
            return None
        return super().render(mode)

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        return [getattr(member, attr_name) for member in self._members(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        for member in self._members(indices):
            setattr(member, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        if method_name == "set_levels" and indices is not None:
            raise InputError("set_levels holds for all the envs, so it takes no indices")
        return [method(*args, **kwargs) for method in self.get_attr(method_name, indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: VecEnvIndices = None) -> list[bool]:
        wrapped = any(issubclass(ours, wrapper_class) for ours in self._wrappers)
        return [wrapped for _ in self._members(indices)]

    def _members(self, indices: VecEnvIndices) -> list[Member]:
        members = self.envs.unwrapped.members  # type: ignore[attr-defined]
        return [members[index] for index in self._get_indices(indices)]


def _split(batched: dict[str, Any]) -> list[dict[str, Any]]:
    """Mid-episode infos hold little, since SB3 walks every one on every step."""
    numbers = (batched[key].tolist() for key in ("cost", "level", "violations"))
    ticks = (batched[f"violation_{key}"] for key in ("reasons", "observed", "limits"))
    return [
        {
            "cost": cost,
            "level": level,
            "violations": violations,
            "violation_reasons": reasons,
            "violation_observed": observed,
            "violation_limits": limits,
        }
        for cost, level, violations, reasons, observed, limits in zip(*numbers, *ticks, strict=True)
    ]
