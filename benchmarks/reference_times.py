"""Make a task's reference times: `python benchmarks/reference_times.py Cornering|Parkour`

Cornering's are its optimal laps. Parkour's are the quickest runs that the search finds.
"""

import json
import sys
from contextlib import closing
from typing import Any

import gymnasium as gym
import numpy as np

from railgrind import Config, Course, load_policy, scripted_policy
from railgrind.agents.evaluation.episodes import EpisodeSet
from railgrind.agents.evaluation.protocol import REFERENCES_FORMAT, SEEDS, references_file
from railgrind.agents.optimal.lap import optimal_times
from railgrind.agents.search.playtest import STEPS, Playtest, play
from railgrind.common.progress import track

CORNERING, PARKOUR = "railgrind/Cornering-v0", "railgrind/Parkour-v0"
_TRIES, _NOISE = 1024, 0.15


def optimal_laps() -> list[float | None]:
    episodes = EpisodeSet(CORNERING, {"split": "test"}, "strict", len(SEEDS))
    laps = [(each.course, each.config) for each in episodes.drive(scripted_policy(CORNERING))]
    solved = track(optimal_times(laps), len(laps), "optimal laps")
    return [time if isinstance(time, float) else None for time in solved]


def searched_runs() -> list[float | None]:
    times = []
    env: Any = gym.make(PARKOUR, split="test").unwrapped
    with closing(env):
        for seed in SEEDS:
            env.reset(seed=seed)
            play(found := Playtest(), env.course, env.config, STEPS, 0, surveys=False)
            times.append(found.run.time if found.run else luckiest_run(env.course, env.config))
            print(seed, times[-1], file=sys.stderr, flush=True)
    return times


def luckiest_run(course: Course, config: Config) -> float | None:
    """Of the shipped policy with noise. A row of small posts can defeat the search."""
    policy, rng = load_policy(PARKOUR), np.random.default_rng(0)
    keywords = {"course": [course] * _TRIES, "config": config}
    tries = EpisodeSet(PARKOUR, keywords, "strict", _TRIES)
    runs = tries.drive(lambda seen: policy(seen) + rng.normal(0, _NOISE, (len(seen), 3)))
    return min((run.time for run in runs if run.success and not run.violations), default=None)


def main(name: str) -> None:
    kind, make = {"Cornering": ("optimal", optimal_laps), "Parkour": ("best known", searched_runs)}[
        name
    ]
    times = [round(time, 4) for time in make() if time is not None]
    assert len(times) == len(SEEDS), "every episode must have a time"
    command = f"python benchmarks/reference_times.py {name}"
    fields = {"format": REFERENCES_FORMAT, "command": command, "kind": kind, "times": times}
    text = json.dumps(fields, indent=1) + "\n"
    references_file(f"railgrind/{name}-v0").write_text(text, encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
