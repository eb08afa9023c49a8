"""Driving seeded episodes with any agent."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import gymnasium as gym
import numpy as np

from railgrind.agents.policy import Policy
from railgrind.config import Config
from railgrind.courses.course import Course
from railgrind.envs.episodes.infos import Info, info_of
from railgrind.envs.inference.any_agent import Agent as Agent
from railgrind.envs.inference.any_agent import predictor
from railgrind.envs.options.keywords import (
    GENERATED_LEVELS,
    Keywords,
    episode_keywords,
    read_keywords,
)
from railgrind.envs.options.values import whole_number
from railgrind.envs.terms.term import users_terms
from railgrind.envs.validation import VectorServerValidation

_BATCH = 128  # envs
# Seconds after which an episode is cut off, if its task has no timeout or only a user's.
_LONGEST, _LONGEST_WITH_TIMEOUT = 300.0, 3600.0
_AS_IN_INFO = ("level", "outcome", "time", "wall_hits", "grind_time", "completion", "obstacle")


class Race(NamedTuple):
    slot: int  # on the grid, from 0
    place: int  # from 1
    contacts: int


class Episode(NamedTuple):
    seed: int
    level: int
    outcome: str
    success: bool
    time: float  # s
    wall_hits: int
    total_reward: float
    grind_time: float  # s
    violations: int
    course: Course
    config: Config
    race: Race | None = None
    completion: float = 1.0  # the share of the route that it got through
    obstacle: str = ""  # the kind at which it ended, unless it succeeded

    @property
    def clean(self) -> bool:
        return self.success and self.wall_hits == 0

    @property
    def won(self) -> bool:
        return self.success and self.race is not None and self.race.place == 1


class Step(NamedTuple):
    actions: Any
    observations: Any
    rewards: Any
    over: Any
    infos: dict[str, Any]


@dataclass(frozen=True)
class EpisodeSet:
    """One episode for each seed, in one kind of env, under one server."""

    env_id: str
    keywords: Mapping[str, Any]
    rules: str
    count: int
    seed: int = 0

    @cached_property
    def checked(self) -> Keywords:
        own = episode_keywords(self.keywords)
        if own.get("course") is not None:
            own.pop("split", None)  # given courses are in neither
        return read_keywords(self.env_id, **own)

    @property
    def seeds(self) -> range:
        """They take a fixed set of levels in turn. No episode is an exact repeat of another."""
        different = self.count if self.checked.varies else len(self.checked.levels)
        return range(self.seed, self.seed + min(self.count, different))

    def with_keywords(self, **keywords: Any) -> "EpisodeSet":
        return replace(self, keywords={**self.keywords, **keywords})

    def drive(self, agent: Agent, batch: int = _BATCH) -> Iterator[Episode]:
        """In the order of the seeds. The size of the batch changes nothing but the speed."""
        for seeds in self.batches(batch):
            with self.started(agent, seeds) as (envs, observations):
                yield from _first_episodes(envs, steps_of(agent, envs, observations), seeds)

    @contextmanager
    def started(self, agent: Agent, seeds: range) -> Iterator[tuple[Any, Any]]:
        """A vector env at the start of the episodes of `seeds`, and its observations."""
        keywords = {**self.env_keywords, "autoreset_mode": gym.vector.AutoresetMode.DISABLED}
        keywords["workers"] = min(whole_number(keywords.get("workers", 1), "workers"), len(seeds))
        each = [self.options_of(seed) for seed in seeds]
        options = {name: [own[name] for own in each] for name in each[0]}
        with closing(gym.make_vec(self.checked.env_id, len(seeds), **keywords)) as unserved:
            if isinstance(agent, Policy):
                agent.check(unserved)
            envs = VectorServerValidation(unserved, self.rules)
            yield envs, envs.reset(seed=seeds[0], options=options)[0]

    @property
    def env_keywords(self) -> dict[str, Any]:
        """Under which every episode comes to an end."""
        checked, keywords = self.checked, dict(self.keywords)
        if checked.courses:
            keywords |= {"course": checked.courses, "split": "train"}
        timeouts = [ending for ending in checked.task.endings if ending.counts_as == "timeout"]
        if timeouts == users_terms(timeouts):  # which need never be met
            longest = _LONGEST_WITH_TIMEOUT if timeouts else _LONGEST
            step_time = checked.action_repeat * checked.config.physics.dt
            keywords.setdefault("max_episode_steps", round(longest / step_time))
        return keywords

    def options_of(self, seed: int) -> dict[str, int]:
        """Of the reset that starts a seed's episode."""
        options, levels = {}, self.checked.levels
        if levels is not GENERATED_LEVELS:
            options["level"] = levels[seed % len(levels)]
        if self.checked.racers > 1:
            options["slot"] = _slot(self.checked, seed)
        return options

    def batches(self, most: int) -> Iterator[range]:
        """The seeds, in parts of about one size."""
        size = math.ceil(len(self.seeds) / math.ceil(len(self.seeds) / most))
        return (self.seeds[first : first + size] for first in range(0, len(self.seeds), size))


def _slot(keywords: Keywords, seed: int) -> int:
    """The seeds take the grid's slots in turn, and a level that comes again has the next one."""
    rounds, level = divmod(seed, len(keywords.levels))
    return (level + rounds) % keywords.racers


def faculties_of(agent: Agent) -> dict[str, Any]:
    """The keywords that say how a saved policy sees and acts."""
    own = agent.env_keywords if isinstance(agent, Policy) else {}
    return {key: own[key] for key in ("controls", "action_repeat", "observation") if key in own}


def episodes_for(
    agent: Agent, env_id: str, count: int, seed: int, rules: str | None, keywords: Mapping[str, Any]
) -> EpisodeSet:
    """What a call of `evaluate` or `record` asks for. A saved policy brings its own controls."""
    # Levels are named as for `gym.make`, whose split is train.
    split = "test" if keywords.get("levels") is None else "train"
    usual = {"split": split} | faculties_of(agent)
    count, seed = whole_number(count, "episodes"), whole_number(seed, "seed", 0)
    return EpisodeSet(env_id, usual | dict(keywords), rules or "none", count, seed)


def episodes_of_run(policy: Policy, count: int, seed: int = 0, split: str = "test") -> EpisodeSet:
    """The policy's own env and server. Its fixed levels, if it had any, are of the train split."""
    keywords = {**policy.env_keywords, "split": split}
    if split != "train":
        keywords.pop("levels", None)
    return EpisodeSet(policy.env_id, keywords, policy.rules, count, seed)


def steps_of(agent: Agent, envs: Any, observations: Any) -> Iterator[Step]:
    """Without end. An agent's state is passed back to it, and it is told of each new episode."""
    predict = predictor(agent, observations.shape[1:])
    state, starts = None, np.ones(envs.num_envs, np.bool_)
    while True:
        actions, state = predict(observations, state, starts)
        observations, rewards, terminated, truncated, infos = envs.step(actions)
        starts = terminated | truncated
        yield Step(actions, observations, rewards, starts, infos)
        if starts.any():  # only first episodes count, so no course is generated for the others
            core, index = envs.unwrapped, int(starts.argmax())
            again = {"course": core.course_of(index), "config": core.config_of(index)}
            observations, _ = envs.reset(options={"reset_mask": starts, **again})


def _first_episodes(envs: Any, steps: Iterator[Step], seeds: Sequence[int]) -> list[Episode]:
    core, returns = envs.unwrapped, np.zeros(len(seeds))
    episodes: dict[int, Episode] = {}
    while len(episodes) < len(seeds):
        _, _, rewards, over, info = next(steps)
        returns += rewards
        for i in set(np.flatnonzero(over).tolist()) - episodes.keys():
            setting = core.keywords, core.course_of(i), core.config_of(i)
            episodes[i] = episode_of(seeds[i], info_of(info, i), float(returns[i]), *setting)
    return [episodes[i] for i in range(len(seeds))]


def episode_of(
    seed: int, last: Info, total_reward: float, keywords: Keywords, course: Course, config: Config
) -> Episode:
    """From its `last` info."""
    race = Race(_slot(keywords, seed), last["place"], last["contacts"]) if "place" in last else None
    return Episode(
        seed=seed,
        success=last["is_success"],
        total_reward=total_reward,
        violations=last["episode_violations"],
        course=course,
        config=config,
        race=race,
        **{name: last[name] for name in _AS_IN_INFO},
    )
