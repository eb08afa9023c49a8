"""The shapes of an `info`. A vector env's has an array and a mask for each key."""

from typing import Any

import numpy as np

from railgrind.config import RewardWeights
from railgrind.envs.options.keywords import Keywords

Info = dict[str, Any]


def blank_summary(keywords: Keywords) -> Info:
    """The keys that an episode's last `info` adds."""
    rewards = [term.name for term in keywords.task.rewards]
    terms = dict.fromkeys([*(rewards or RewardWeights.model_fields), "violation"], 0.0)
    summary: Info = {
        "outcome": "",
        "grind_time": 0.0,
        "episode_violations": 0,
        "reward_terms": terms,
    }
    summary |= {"completion": 0.0, "obstacle": ""}
    if keywords.task.has_own_costs:
        summary["cost_terms"] = {term.name: 0.0 for term in keywords.task.costs}
    return summary | ({"place": 0, "contacts": 0} if keywords.racers > 1 else {})


def info_of(batched: Info, index: int) -> Info:
    """One env's part of a vector `info`, with Python's own scalars."""
    info = {}
    for key, values in batched.items():
        if not key.startswith("_") and batched[f"_{key}"][index]:
            value = info_of(values, index) if isinstance(values, dict) else values[index]
            info[key] = value.item() if isinstance(value, np.generic) else value
    return info
