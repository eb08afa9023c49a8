"""The benchmark's one score. docs/protocol.md has the rules."""

import json
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import numpy as np
from scipy import stats

from railgrind.agents.evaluation.episodes import EpisodeSet, episodes_for
from railgrind.agents.evaluation.scores import CONFIDENCE, Estimate
from railgrind.agents.policy import Policy
from railgrind.config import Config
from railgrind.envs.keywords import Keywords, read_keywords
from railgrind.envs.registry import BUILT_IN

SEEDS = range(200)
REFERENCES_FORMAT = 1

_RESAMPLES = 10_000


def references_file(env_id: str) -> Path:
    return Path(__file__).parent / "references" / f"{env_id.partition('/')[2]}.json"


@cache
def reference_times(env_id: str) -> tuple[float, ...]:
    """The optimal or best known time, in seconds, for each of `SEEDS`, if the task has them."""
    if env_id not in BUILT_IN or not references_file(env_id).exists():
        return ()
    return tuple(json.loads(references_file(env_id).read_text(encoding="utf-8"))["times"])


def references_for(episodes: EpisodeSet) -> list[float] | None:
    """One for each episode, if they are all episodes of the protocol."""
    seeds, asked = episodes.seeds, episodes.checked
    times = reference_times(asked.env_id)
    if seeds.stop > len(times) or episodes.rules != "strict":
        return None
    usual = read_keywords(episodes.env_id, split="test")
    return [times[seed] for seed in seeds] if _conditions(asked) == _conditions(usual) else None


def _conditions(keywords: Keywords) -> tuple[object, ...]:
    """All that decides how fast an episode can be. The agent chooses how it sees and acts."""
    laws = keywords.config.model_copy(update={"reward": Config().reward})
    ranges = {key: ends.tolist() for key, ends in keywords.randomize.items()}
    delay = [steps * keywords.action_repeat for steps in keywords.latency]
    courses = keywords.courses, keywords.split, keywords.levels, keywords.difficulty
    return *courses, laws, ranges, delay, keywords.cheats


def protocol_episodes(policy: Policy, count: int, seed: int) -> EpisodeSet:
    """The task as it comes, whatever the policy was trained under."""
    return episodes_for(policy, policy.env_id, count, seed, "strict", {})


def interquartile_mean(scores: Sequence[float], tasks: Sequence[object]) -> Estimate:
    """Over runs, with the interval from resampling each task's runs, if every task has several."""
    by_task = defaultdict(list)
    for task, score in zip(tasks, scores, strict=True):
        by_task[task].append(score)
    value = float(stats.trim_mean(scores, 0.25))
    if min(map(len, by_task.values())) < 2:
        return Estimate(value)
    rng = np.random.default_rng(0)
    resampled = np.hstack([rng.choice(each, (_RESAMPLES, len(each))) for each in by_task.values()])
    means = stats.trim_mean(resampled, 0.25, axis=1)
    low, high = np.quantile(means, [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2]).tolist()
    return Estimate(value, (low, high))
