"""The benchmark's one score. docs/protocol.md has the rules."""

import json
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any

from railgrind.agents.evaluation.episodes import EpisodeSet, episodes_for
from railgrind.agents.policy import Policy
from railgrind.config import Config
from railgrind.envs.options.keywords import KEYWORD_NAMES, Keywords, read_keywords
from railgrind.envs.options.randomization import flattened
from railgrind.envs.registry import BUILT_IN, get_task
from railgrind.envs.specs import plain
from railgrind.envs.tasks.task import Task

SEEDS = range(200)
REFERENCES_FORMAT = 1

# How an agent acts, sees and looks. The task is compared by `benchmark_of`.
_FREE = ("controls", "action_repeat", "sensor", "avatar", "env_id", "task")
# Its own defaults of the keywords are compared as keywords.
_FREE_IN_A_TASK = ("observations", "rewards", "costs", "training", "config", "randomize", "latency")
_FIXED_IN_A_TASK = [each.name for each in fields(Task) if each.name not in _FREE_IN_A_TASK]
_FREE_BATCH_KEYWORDS = ("workers", "render_mode", "max_episode_steps")  # a cut can only cost


def references_file(env_id: str) -> Path:
    return Path(__file__).parent / "references" / f"{env_id.partition('/')[2]}.json"


@cache
def reference_times(env_id: str) -> tuple[float, ...]:
    """The optimal or best known time, in seconds, for each of `SEEDS`, if the task has them."""
    if env_id not in BUILT_IN or not references_file(env_id).exists():
        return ()
    return tuple(json.loads(references_file(env_id).read_text(encoding="utf-8"))["times"])


def benchmark_of(env_id: str) -> str:
    """The built-in task that a user's is, but for what the agent sees and is paid; else itself."""
    task = get_task(env_id)
    for built_in, ours in BUILT_IN.items():
        if all(getattr(task, name) == getattr(ours, name) for name in _FIXED_IN_A_TASK):
            return built_in
    return env_id


def references_for(episodes: EpisodeSet) -> list[float] | None:
    """One for each episode, if they are all episodes of the protocol."""
    times = reference_times(benchmark_of(episodes.checked.env_id))
    if episodes.seeds.stop > len(times) or _changed_keywords(episodes):
        return None
    return [times[seed] for seed in episodes.seeds]


def departures_of(episodes: EpisodeSet) -> list[str]:
    """Why these are not the protocol's test episodes, all of them."""
    if not reference_times(env_id := benchmark_of(episodes.checked.env_id)):
        return [f"{env_id} is none of its tasks"]
    changed = _changed_keywords(episodes)
    if episodes.keywords.get("max_episode_steps") is not None:
        changed.append("max_episode_steps")
    found = [f"the episodes differ in {', '.join(changed)}"] * bool(changed)
    return found + [f"the seeds are not 0 to {SEEDS[-1]}"] * (episodes.seeds != SEEDS)


def changed_conditions(episodes: EpisodeSet) -> dict[str, Any]:
    """The physics and the like that are not the task's own, by their keys in a settings file."""
    asked = episodes.checked
    ours, usual = (_physics(each) for each in (asked, read_keywords(asked.env_id)))
    return {key: value for key, value in ours.items() if value != usual.get(key)}


def _physics(keywords: Keywords) -> dict[str, Any]:
    """A setting that is drawn has a range in place of its value."""
    settings = dict(flattened(plain(keywords.config.model_dump(exclude={"reward"}))))
    laws = {key: value for key, value in settings.items() if key not in keywords.randomize}
    ranges = {f"train.randomize.{key}": ends.tolist() for key, ends in keywords.randomize.items()}
    study = {"train.latency": list(keywords.latency), "train.difficulty": keywords.difficulty}
    return laws | ranges | study


def _changed_keywords(episodes: EpisodeSet) -> list[str]:
    """A keyword counts unless it is known to be free, so that a new one cannot slip through."""
    asked = episodes.checked
    protocols = read_keywords(benchmark_of(asked.env_id), split="test")
    ours, usual = map(_conditions, (asked, protocols))
    changed = [name for name in ours if ours[name] != usual[name]]
    changed += sorted(episodes.keywords.keys() - {*KEYWORD_NAMES, *_FREE_BATCH_KEYWORDS})
    return changed + ["rules"] * (episodes.rules != "strict")


def _conditions(keywords: Keywords) -> dict[str, object]:
    """Each field that is not free, in a form that can be compared."""
    return {name: value for name, value in keywords._asdict().items() if name not in _FREE} | {
        "config": keywords.config.model_copy(update={"reward": Config().reward}),
        "randomize": plain(keywords.randomize),
        "latency": [steps * keywords.action_repeat for steps in keywords.latency],  # ticks
    }


def protocol_episodes(policy: Policy, count: int, seed: int) -> EpisodeSet:
    """The task as it comes, whatever the policy was trained under."""
    return episodes_for(policy, policy.env_id, count, seed, "strict", {})
