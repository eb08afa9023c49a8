"""The protocol's baselines: `baselines.py FOLDER` prints their table and draws FOLDER/curves.png

The runs are kept in the folder, so the command goes on where it was stopped.
"""

import multiprocessing
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import gymnasium as gym
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

import railgrind
from railgrind.agents.evaluation.aggregation import RUNS
from railgrind.agents.evaluation.scores import Score
from railgrind.agents.runs.run_config import resolve
from railgrind.agents.training.history import HistoryRow
from railgrind.agents.training.loop import train
from railgrind.common.progress import track

TASKS = ("Cornering", "RailGrind", "GrindRace", "HillRace", "RailMaze")
LEARNERS = (*((task, "ppo") for task in TASKS), ("Cornering", "sac"))

_VALIDATIONS = 8  # in each run
# SAC's defaults suit a run of a fifth of the length. With more envs it takes fewer gradient steps.
_CHANGES = {"ppo": {}, "sac": {"n_envs": 256}}
_CURVES = {
    "mean_completion": "Share of the way",
    "clean_rate": "Finished with no wall hit",
    "mean_time": "Time to finish (s)",
}


class Job(NamedTuple):
    task: str
    algo: str
    seed: int
    steps: int
    folder: Path


class Result(NamedTuple):
    score: Score
    validations: list[HistoryRow]


def run(job: Job) -> Result:
    task, algo, seed, steps, folder = job
    chosen = {"env": task, "algo": algo, "seed": seed, "steps": steps}
    learning = {"validate_every": steps // _VALIDATIONS, **_CHANGES[algo]}
    out = folder / f"{task}-{algo}-{seed}"
    rows = train(resolve({"train": chosen, algo: learning}), out).rows
    score = railgrind.evaluate(railgrind.load_policy(out), task)
    return Result(score, [row for row in rows if "validation/clean_rate" in row])


def random_score(task: str) -> Score:
    rng = np.random.default_rng(0)
    with gym.make(f"railgrind/{task}-v0") as env:
        shape = env.action_space.shape or ()
    return railgrind.evaluate(lambda seen: rng.uniform(-1, 1, (len(seen), *shape)), task)


def table_row(task: str, driver: str, scores: list[Score]) -> str:
    summed = railgrind.aggregate(scores)
    interval = "{:.3f} to {:.3f}".format(*summed.interval) if summed.interval else ""
    shares = (
        f"{np.mean([getattr(score, name) for score in scores]):.1%}"
        for name in ("success_rate", "clean_rate", "mean_completion")
    )
    cells = (task, driver, f"{summed.interquartile_mean:.3f}", interval, f"{summed.mean:.3f}")
    return f"| {' | '.join((*cells, *shares))} |"


def draw_runs(axes: Axes, runs: list[Result], name: str, label: str, colour: str) -> None:
    """A thin line for each run."""
    for number, each in enumerate(runs):
        points = [(row["steps"], row.get(f"validation/{name}", np.nan)) for row in each.validations]
        named = label if number == 0 else None
        axes.plot(*np.transpose(points), ".-", color=colour, linewidth=0.9, alpha=0.7, label=named)


def draw(
    learned: dict[tuple[str, str], list[Result]], scripted: dict[str, Score], path: Path
) -> None:
    figure = Figure(figsize=(13, 7), dpi=90, layout="constrained")
    panels = figure.subplots(len(_CURVES), len(TASKS), sharex=True)
    for row, (name, label) in zip(panels, _CURVES.items(), strict=True):
        for axes, task in zip(row, TASKS, strict=True):
            for algo, colour in (("ppo", "C0"), ("sac", "C1")):
                draw_runs(axes, learned.get((task, algo), []), name, algo.upper(), colour)
            level = getattr(scripted[task], name)
            axes.axhline(level, color="grey", linestyle="--", label="Scripted, on the test levels")
            if name != "mean_time":
                axes.set_ylim(-0.03, 1.03)
            axes.xaxis.set_major_formatter(EngFormatter(sep=""))
            axes.grid(alpha=0.3)
        row[0].set_ylabel(label)
    for top, bottom, task in zip(panels[0], panels[-1], TASKS, strict=True):
        top.set_title(task)
        bottom.set(xlabel="Steps", xlim=(0, None))
    figure.legend(*panels[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=3)
    figure.savefig(path)


def main(folder: Path, steps: int = 2_000_000) -> None:
    jobs = [Job(*learner, seed, steps, folder) for learner in LEARNERS for seed in range(RUNS)]
    learned: dict[tuple[str, str], list[Result]] = {learner: [] for learner in LEARNERS}
    with ProcessPoolExecutor(os.cpu_count(), multiprocessing.get_context("spawn")) as pool:
        for job, result in zip(jobs, track(pool.map(run, jobs), len(jobs), "runs"), strict=True):
            learned[job.task, job.algo].append(result)
    scripted = {task: railgrind.evaluate(railgrind.scripted_policy(task), task) for task in TASKS}
    print("| Task | Driver | Score | 95% interval | Mean | Finished | Clean | Share of the way |")
    print("| --- " * 8 + "|")
    for task in TASKS:
        for algo in _CHANGES:
            if runs := learned.get((task, algo)):
                print(table_row(task, algo.upper(), [each.score for each in runs]))
        print(table_row(task, "Scripted", [scripted[task]]))
        print(table_row(task, "Random", [random_score(task)]))
    everything = [each.score for task in TASKS for each in learned[task, "ppo"]]
    print(table_row("All five", "PPO", everything))
    draw(learned, scripted, folder / "curves.png")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
