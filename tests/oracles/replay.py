"""A planned run counts only as it replays in a fresh env, under strict validation."""

import math

import gymnasium as gym

import railgrind
from railgrind.agents.search.planner import Plan


def replayed(env_id: str, seed: int, plan: Plan) -> float:
    with railgrind.ServerValidation(gym.make(env_id, split="test")) as env:
        env.reset(seed=seed)
        info = [env.step(action)[4] for action in plan.actions][-1]
    is_clean = info["is_success"] and not (info["wall_hits"] or info["episode_violations"])
    return float(info["time"]) if is_clean else math.inf
