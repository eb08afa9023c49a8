"""`railgrind eval RUN RUN …`: one score for several runs."""

import json
from collections.abc import Sequence
from typing import Any

from railgrind.agents.evaluation.comparison import drive
from railgrind.agents.evaluation.protocol import (
    SEEDS,
    interquartile_mean,
    protocol_episodes,
    reference_times,
    references_for,
)
from railgrind.agents.evaluation.scores import Estimate, score
from railgrind.agents.policy import load_policy
from railgrind.cli.report import FIGURE_STYLES, print_table, with_interval
from railgrind.common.errors import InputError
from railgrind.common.files.text import printable
from railgrind.envs.registry import short_name

_FIGURES = ("success_rate", "clean_rate", "score")


def evaluate_runs(runs: Sequence[str], count: int, seed: int, as_json: bool) -> None:
    policies = [load_policy(run) for run in runs]
    asked = [protocol_episodes(policy, count, seed) for policy in policies]
    references = [references_for(episodes) for episodes in asked]
    for run, episodes, times in zip(runs, asked, references, strict=True):
        if not reference_times(episodes.env_id):
            raise InputError(f"{run}: {episodes.env_id} has no reference times to score it by")
        if times is None:
            raise InputError(
                f"{run}: a score needs seeds from 0 to {SEEDS[-1]}, and the usual action_repeat "
                "in a task with latency"
            )
    rows: list[dict[str, Any]] = []
    for run, policy, episodes, times in zip(runs, policies, asked, references, strict=True):
        scored = score(drive(episodes, policy, printable(run)), references=times)
        row = {
            "run": run,
            "env": policy.env_id,
            "observation": episodes.checked.sensor.name.lower(),
        }
        rows.append(row | {name: getattr(scored, name) for name in _FIGURES})
    tasks = [(row["env"], row["observation"]) for row in rows]
    overall = interquartile_mean([row["score"] for row in rows], tasks)
    if as_json:
        figures = {"interquartile_mean": overall.value, "interval": overall.interval}
        print(json.dumps({"episodes": count, "seed": seed, **figures, "runs": rows}, indent=2))
    else:
        _print(rows, overall)


def _print(rows: list[dict[str, Any]], overall: Estimate) -> None:
    print_table(
        ["Run", "Task", "Observation", *(FIGURE_STYLES[name][0] for name in _FIGURES)],
        [
            [
                *(printable(row["run"]), short_name(row["env"]), row["observation"]),
                *(format(row[name], FIGURE_STYLES[name][1]) for name in _FIGURES),
            ]
            for row in rows
        ],
    )
    print(f"Interquartile mean of the scores: {with_interval(overall, '.3f')}")
    if overall.interval is None:
        print("A 95% interval needs at least two runs of each task.")
