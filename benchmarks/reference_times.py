"""Make a task's reference times: `python benchmarks/reference_times.py TASK [WIDTH]`

Cornering's are its optimal laps. The other tasks have no optimum, so theirs are the best clean
times of the planner and of the drivers that it departs from. A planned run counts only as it
replays under strict validation.
"""

import json
import math
import sys
from contextlib import closing

import numpy as np
from oracles.replay import replayed  # type: ignore[import-not-found]

import railgrind
from railgrind.agents.evaluation.episodes import EpisodeSet
from railgrind.agents.evaluation.protocol import REFERENCES_FORMAT, SEEDS, references_file
from railgrind.agents.optimal.lap import optimal_times
from railgrind.agents.search.planner import Planner
from railgrind.common.progress import track
from railgrind.envs.registry import full_id, short_name

_MOST_TRIES = 8  # for an episode that nothing has yet finished cleanly


def best_known_times(episodes: EpisodeSet, width: int) -> list[float]:
    env_id, times = episodes.env_id, np.full(len(episodes.seeds), np.inf)
    drivers = railgrind.load_policy(env_id), railgrind.scripted_policy(env_id)
    for driver in drivers:
        times = np.minimum(times, [e.time if e.clean else np.inf for e in episodes.drive(driver)])
    with (
        closing(Planner(episodes.checked, drivers[0], width)) as after_shipped,
        closing(Planner(episodes.checked, drivers[1], width)) as after_scripted,
    ):
        for row, seed in enumerate(track(episodes.seeds, len(times), "planning")):
            rng = np.random.default_rng(seed)
            for planner in (after_shipped, after_scripted) * (_MOST_TRIES // 2):
                plan = planner.plan(seed, rng)
                if plan.time < times[row]:
                    times[row] = min(times[row], replayed(env_id, seed, plan))
                if times[row] < np.inf:
                    break
    return list(times.tolist())


def optimal_lap_times(episodes: EpisodeSet) -> list[float]:
    laps = [
        (e.course, e.config) for e in episodes.drive(railgrind.scripted_policy(episodes.env_id))
    ]
    solved = track(optimal_times(laps), len(laps), "optimal laps")
    return [time if isinstance(time, float) else math.inf for time in solved]


def main(task: str, width: str = "24") -> None:
    episodes = EpisodeSet(full_id(task), {"split": "test"}, "strict", len(SEEDS))
    name = short_name(episodes.env_id)
    if name == "Cornering":
        kind, times = "optimal", optimal_lap_times(episodes)
    else:
        kind, times = "best known", best_known_times(episodes, int(width))
        name += f" {width}"
    fields = {
        "format": REFERENCES_FORMAT,
        "command": f"python benchmarks/reference_times.py {name}",
        "kind": kind,
        "times": [round(time, 4) for time in times],
    }
    text = json.dumps(fields, indent=1, allow_nan=False)  # every episode must have a time
    references_file(episodes.env_id).write_text(text + "\n", encoding="utf-8")
    print(f"{kind}: {np.mean(times):.2f} s in the mean")


if __name__ == "__main__":
    main(*sys.argv[1:])
