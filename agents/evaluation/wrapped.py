"""Driving seeded episodes behind a user's wrappers.

The result is taken inside them, so they change what the agent sees and does, but not its score.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import SyncVectorEnv, VectorEnv

from railgrind.agents.evaluation.episodes import Agent, Episode, EpisodeSet, episode_of
from railgrind.agents.policy import Policy
from railgrind.common.errors import InputError
from railgrind.envs.episodes.infos import Info
from railgrind.envs.inference.any_agent import predictor
from railgrind.envs.validation import ServerValidation

Wrapper = Callable[[Any], Any]

_BATCH = 25  # envs; each has a Bullet world of its own


class _Judge(gym.Wrapper[Any, Any, Any, Any]):
    """Plays one seed's episode and notes how it ends. After that it stands still."""

    def __init__(self, env: gym.Env[Any, Any], seed: int, options: dict[str, int]) -> None:
        super().__init__(env)
        self._seed, self._options, self._has_stepped, self._return = seed, options, False, 0.0
        self.episode: Episode | None = None

    def reset(self, *, seed: int | None = None, options: Info | None = None) -> tuple[Any, Info]:
        if options:
            raise InputError(f"wrappers: none may give reset options, such as {min(options)!r}")
        if self._has_stepped:  # a wrapper has cut it short, if it is not over
            self._note_end()
        else:
            self._seen, self._info = self.env.reset(seed=self._seed, options=self._options)
        return self._seen, dict(self._info)

    def step(self, action: Any) -> tuple[Any, float, bool, bool, Info]:
        if self.episode is not None:
            return self._seen, 0.0, False, True, dict(self._info)
        self._seen, reward, terminated, truncated, self._info = self.env.step(action)
        self._has_stepped, self._return = True, self._return + float(reward)
        if terminated or truncated:
            self._note_end()
        return self._seen, float(reward), terminated, truncated, dict(self._info)

    def _note_end(self) -> None:
        if self.episode is None:
            core: Any = self.unwrapped
            setting = core.keywords, core.course, core.config
            last = self._info | core.summary()
            self.episode = episode_of(self._seed, last, self._return, *setting)


def drive_wrapped(
    episodes: EpisodeSet, agent: Agent, wrappers: Sequence[Wrapper]
) -> Iterator[Episode]:
    """As `EpisodeSet.drive`. The first wrapper is the innermost."""
    if not isinstance(wrappers, list | tuple) or not all(map(callable, wrappers)):
        raise InputError(f"wrappers must be a list of wrapper classes, not {wrappers!r:.60}")
    keywords = {key: value for key, value in episodes.env_keywords.items() if key != "workers"}
    make = partial(gym.make, episodes.checked.env_id, disable_env_checker=True, **keywords)
    for seeds in episodes.batches(_BATCH):
        with ExitStack() as stack:
            served = (ServerValidation(stack.enter_context(make()), episodes.rules) for _ in seeds)
            judges = list(map(_Judge, served, seeds, map(episodes.options_of, seeds)))
            envs = stack.enter_context(closing(_wrapped(judges, wrappers)))
            shape = envs.single_observation_space.shape
            if isinstance(agent, Policy) and shape == judges[0].observation_space.shape:
                agent.check(judges[0])
            yield from _first_episodes(agent, envs, judges, seeds[0])


def _wrapped(singles: Sequence[Any], wrappers: Sequence[Wrapper]) -> "VectorEnv[Any, Any, Any]":
    """Those that take one env go round each, and any that follow go round the batch."""
    left, refusal = list(wrappers), None
    while left and refusal is None:
        try:
            singles = list(map(left[0], singles))
            del left[0]
        except (AssertionError, TypeError) as error:  # as Gymnasium's vector wrappers refuse one
            refusal = error
    envs: Any = SyncVectorEnv([partial(list(singles).__getitem__, k) for k in range(len(singles))])
    for wrapper in left:
        try:
            envs = wrapper(envs)
        except (AssertionError, TypeError) as error:
            cause = refusal if wrapper is left[0] else error
            raise InputError(f"wrappers: {wrapper!r:.80} does not fit the env: {cause}") from cause
    batch: VectorEnv[Any, Any, Any] = envs
    return batch


def _first_episodes(agent: Agent, envs: Any, judges: list[_Judge], seed: int) -> list[Episode]:
    predict = predictor(agent, envs.single_observation_space.shape)
    observations, _ = envs.reset(seed=seed)
    state, starts = None, np.ones(len(judges), np.bool_)
    while any(judge.episode is None for judge in judges):
        actions, state = predict(observations, state, starts)
        observations, starts = envs.step(actions)[0], np.zeros_like(starts)
    return [judge.episode for judge in judges if judge.episode is not None]
