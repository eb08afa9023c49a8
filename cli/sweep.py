"""`railgrind sweep`"""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from railgrind.cli.options import INTERRUPTED, ImportOption

if TYPE_CHECKING:
    from railgrind.agents.sweep.folder import Sweep
    from railgrind.agents.sweep.spec import Job


def sweep(
    spec: Annotated[Path, typer.Argument(metavar="SPEC.toml", help="The seeds and the grid.")],
    address: Annotated[
        str | None,
        typer.Option(metavar="HOST:PORT|auto", help="A Ray cluster; by default, a local Ray."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The sweep's folder; by default sweeps/SPEC.")
    ] = None,
    modules: ImportOption = None,
) -> None:
    """Train a grid of settings over seeds, and rank it. Run it again to resume."""
    from railgrind.agents.sweep.cluster import require_ray
    from railgrind.agents.sweep.folder import SWEEPS, Sweep

    require_ray()
    planned = Sweep.planned((out or SWEEPS / spec.stem).resolve(), spec)
    planned.check()
    with planned.writing():
        try:
            failures = _run(planned, address)
        except KeyboardInterrupt:
            print("Stopped. The same command goes on from the checkpoints.", file=sys.stderr)
            raise typer.Exit(INTERRUPTED) from None
        _report(planned, failures)
    if failures:
        raise typer.Exit(1)


def _run(sweep: "Sweep", address: str | None) -> dict[str, str]:
    """Finish the trials that have no score. Gives the cause of each failure, by name."""
    from railgrind.agents.sweep.cluster import connected
    from railgrind.common.progress import progress_bar

    everything = sweep.spec.jobs()
    jobs = [job for job in everything if sweep.score(job) is None]
    print(f"{len(jobs)} of {len(everything)} trials to run, in {sweep.folder}", file=sys.stderr)
    if not jobs:
        return {}
    total, steps = sum(job.settings.train.steps for job in jobs), {}
    with connected(address), progress_bar(total, "sweep") as update:
        from railgrind.agents.sweep.trials import run_trials

        def on_steps(job: "Job", done: int) -> None:
            steps[job.name] = done
            update(sum(steps.values()), f"({len(steps)} of {len(jobs)} trials begun)")

        def on_retry(job: "Job") -> None:
            print(f"{job.name} was lost or crashed; resuming it", file=sys.stderr)

        causes = run_trials(sweep, jobs, on_steps, on_retry)
    unseen = f"its score did not reach {sweep.folder}; every node must share that folder"
    return {job.name: causes.get(job.name, unseen) for job in jobs if sweep.score(job) is None}


def _report(sweep: "Sweep", failures: dict[str, str]) -> None:
    from railgrind.agents.sweep.ranking import FIGURES, rank, save_ranking
    from railgrind.cli.report import FIGURE_STYLES, print_table, with_interval

    standings, seeds = rank(sweep), len(sweep.spec.seeds)
    lines = [f"{name} failed: {' '.join(cause.split())}\n" for name, cause in failures.items()]
    save_ranking(sweep.folder / "ranking.csv", standings, seeds)
    sweep.write("failures.txt", "".join(lines))
    labels = [FIGURE_STYLES[name][0] for name in FIGURES]
    courses = "the given courses" if sweep.spec.courses else "held-out levels of the train split"
    print(f"Ranked by {sweep.spec.rank_by} on {courses}; means over seeds, with 95% intervals")
    print_table(
        ["Rank", *standings[0].variant.choices, "Seeds", *labels],
        [
            [
                str(place or "-"),
                *map(str, variant.choices.values()),
                f"{scored} of {seeds}",
                *(with_interval(estimates[name], FIGURE_STYLES[name][1]) for name in FIGURES),
            ]
            for place, variant, scored, estimates in standings
        ],
    )
    print(f"Saved as {sweep.folder / 'ranking.csv'}")
    sys.stderr.writelines(lines)
