"""What agents trained with `--controls raw` on one circuit found, as a Markdown table.

python benchmarks/raw_agents.py RUN...
"""

import math
import sys
from typing import Any

import gymnasium as gym
import numpy as np
from oracles.referee import Referee  # type: ignore[import-not-found]

import railgrind


def describe(run: str) -> dict[str, str]:
    """One lap under the rules of its training, tick by tick, before the referee."""
    policy = railgrind.load_policy(run)
    repeat = policy.env_keywords["action_repeat"]
    inner = gym.make(policy.env_id, **{**policy.env_keywords, "action_repeat": 1})
    core: Any = inner.unwrapped
    with railgrind.ServerValidation(inner, policy.rules) as env:
        observation, info = env.reset(seed=0)
        referee, moments = Referee(env), list[Any]()
        while "outcome" not in info:
            if len(moments) % repeat == 0:
                action = policy(observation)
            observation, *_, info = env.step(action)
            referee.watch()
            moments.append(core.telemetry())
        optimum = railgrind.optimal_lap(core.course, core.config).time
    slips = [math.atan2(m.velocity[1], m.velocity[0]) - m.yaw for m in moments]
    broken = (
        f"{name} {count / len(moments):.0%}" for name, count in referee.breaches.most_common()
    )
    return {
        "Trained against": f"`{policy.rules}`",
        "Lap (s)": f"{info['time']:.2f}" if info["is_success"] else info["outcome"],
        "Over the optimum": f"{info['time'] / optimum:.3f}",
        "Wall hits": str(info["wall_hits"]),
        "Mean, top speed (m/s)": ", ".join(
            f"{statistic([m.speed for m in moments]):.1f}" for statistic in (np.mean, np.max)
        ),
        "Mean slip (°)": f"{np.degrees(np.arccos(np.cos(slips))).mean():.0f}",
        "Ticks corrected": f"{info['episode_violations'] / len(moments):.0%}",
        "Limits broken, by share of ticks": ", ".join(broken) or "none",
    }


def main(runs: list[str]) -> None:
    rows = [describe(run) for run in runs]
    for cells in (rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)):
        print(f"| {' | '.join(cells)} |")


if __name__ == "__main__":
    main(sys.argv[1:]) if sys.argv[1:] else sys.exit(__doc__)
