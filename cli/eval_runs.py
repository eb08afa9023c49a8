"""`railgrind eval RUN RUN …`: one score for several runs."""

import json
from collections.abc import Sequence
from typing import Any

from railgrind.agents.evaluation.aggregation import Aggregate, aggregate, by_task
from railgrind.agents.evaluation.comparison import drive
from railgrind.agents.evaluation.origins import departures_of_runs, origin_of, originals_of
from railgrind.agents.evaluation.protocol import (
    SEEDS,
    benchmark_of,
    departures_of,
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

_ORIGIN = ("env", "observation", "algorithm", "steps", "seed")
_FIGURES = ("success_rate", "mean_completion", "clean_rate", "score")

RunRow = dict[str, Any]


def evaluate_runs(runs: Sequence[str], count: int, seed: int, as_json: bool) -> None:
    policies = [load_policy(run) for run in runs]
    asked = [protocol_episodes(policy, count, seed) for policy in policies]
    references = [references_for(episodes) for episodes in asked]
    for run, episodes, times in zip(runs, asked, references, strict=True):
        if not reference_times(benchmark_of(episodes.env_id)):
            raise InputError(f"{run}: {episodes.env_id} has no reference times to score it by")
        if times is None:
            raise InputError(
                f"{run}: a score needs seeds from 0 to {SEEDS[-1]}, and the usual action_repeat "
                "in a task with latency"
            )
    origins, rows = list(map(origin_of, policies)), list[RunRow]()
    originals = originals_of(origins)
    for index, (run, origin) in enumerate(zip(runs, origins, strict=True)):
        driven = drive(asked[index], policies[index], printable(run))
        scored, original = score(driven, references=references[index]), originals[index]
        rows.append(
            {"run": run, "copy_of": None if original == index else runs[original]}
            | {name: getattr(origin, name) for name in _ORIGIN}
            | {name: getattr(scored, name) for name in _FIGURES}
        )
    counted = sorted(set(originals))
    scores, tasks = [rows[i]["score"] for i in counted], [origins[i].task for i in counted]
    departures = [*departures_of(asked[0]), *departures_of_runs([origins[i] for i in counted])]
    summed = aggregate(by_task(scores, tasks))
    report = {"episodes": count, "seed": seed, **_figures(summed)}
    report |= {"outside_protocol": departures, "runs": rows}
    report["tasks"] = [
        {"env": env, "observation": sensor, "runs": own.runs, **_figures(own)}
        for (env, sensor), own in summed.tasks.items()
    ]
    if as_json:
        print(json.dumps(report, indent=2))
    else:
        _print_runs(rows)
        _print_figures(report)


def _figures(summed: Aggregate) -> RunRow:
    keys = ("interquartile_mean", "interval", "mean", "mean_interval")
    return {key: getattr(summed, key) for key in keys}


def _print_runs(rows: list[RunRow]) -> None:
    headings = ["Run", "Task", "Observation", "Algorithm", "Steps", "Seed"]
    print_table(
        [*headings, *(FIGURE_STYLES[name][0] for name in _FIGURES)],
        [
            [
                *(printable(row["run"]), short_name(row["env"]), row["observation"]),
                printable(row["algorithm"] or "-"),
                "-" if row["steps"] is None else f"{row['steps']:,}",
                "-" if row["seed"] is None else str(row["seed"]),
                *(format(row[name], FIGURE_STYLES[name][1]) for name in _FIGURES),
            ]
            for row in rows
        ],
    )
    copies = [row for row in rows if row["copy_of"] is not None]
    for run, original in dict.fromkeys((row["run"], row["copy_of"]) for row in copies):
        same = "is given again" if run == original else f"is of the same run as {original}"
        print(printable(f"{run} {same}, which counts once."))


def _print_figures(report: RunRow) -> None:
    def estimates(row: RunRow) -> list[str]:
        pairs = (("interquartile_mean", "interval"), ("mean", "mean_interval"))
        return [with_interval(Estimate(row[value], row[ends]), ".3f") for value, ends in pairs]

    print_table(
        ["Task", "Observation", "Runs", "Interquartile mean", "Mean"],
        [
            [short_name(task["env"]), task["observation"], str(task["runs"]), *estimates(task)]
            for task in report["tasks"]
        ],
    )
    print("Interquartile mean of the scores: {}; their mean: {}".format(*estimates(report)))
    if report["interval"] is None:
        print("A 95% interval needs at least two different runs of each task.")
    if report["outside_protocol"]:
        print(f"These figures are outside the protocol: {'; '.join(report['outside_protocol'])}.")
