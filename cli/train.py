"""`railgrind train`"""

import shlex
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import typer

from railgrind.agents.runs.folder import Run, new_folder, newest_folder
from railgrind.agents.runs.head_start import read_head_start
from railgrind.agents.runs.hyperparameters import Layer
from railgrind.agents.runs.run_config import (
    RunConfig,
    assignment,
    read_train,
    resolve,
    resolve_stored,
)
from railgrind.cli.agent import layer_in, task_to_score
from railgrind.cli.options import (
    INTERRUPTED,
    CheatOption,
    ConfigOption,
    ControlsOption,
    CourseOption,
    ImportOption,
    RulesOption,
    ScaleOption,
    UpOption,
    given_courses,
)
from railgrind.common.errors import InputError
from railgrind.common.worker import usable_cores
from railgrind.config import merged
from railgrind.courses.course import Course
from railgrind.envs.registry import BUILT_IN, short_name

_CLOSING_EPISODES = 200
_LEARNABLE = ", ".join(short_name(env_id) for env_id, task in BUILT_IN.items() if task.rewards)


def train(
    run: Annotated[
        Path | None, typer.Argument(metavar="[RUN]", help="With --resume, the run folder.")
    ] = None,
    env: Annotated[
        str | None,
        typer.Option(
            metavar="ID",
            help=f"A task of your own, or {_LEARNABLE}. "
            "Default: that of --init-from, or GrindRace, RailGrind or Parkour to suit --course.",
        ),
    ] = None,
    course: CourseOption = None,
    scale: ScaleOption = None,
    up: UpOption = None,
    steps: Annotated[
        int | None, typer.Option(metavar="N", help="The run's total; 1.5 million by default.")
    ] = None,
    seed: Annotated[int | None, typer.Option(metavar="S", help="0 unless given.")] = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="A new or empty folder; by default, one under runs/."),
    ] = None,
    algo: Annotated[str | None, typer.Option(metavar="ppo|sac|dqn", help="The algorithm.")] = None,
    init_from: Annotated[
        str | None,
        typer.Option(metavar="RUN", help="Begin from a run's or a shipped policy's weights."),
    ] = None,
    config: ConfigOption = None,
    assignments: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Any setting: ppo.gamma=0.98. Repeatable."),
    ] = None,
    controls: ControlsOption = None,
    observation: Annotated[
        str | None, typer.Option(metavar="features|lidar|pixels", help="What the agent is shown.")
    ] = None,
    rules: RulesOption = None,
    cheat: CheatOption = None,
    workers: Annotated[
        int | None, typer.Option(metavar="N", help="Processes that step the envs.")
    ] = None,
    device: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Where torch learns: cpu (the default), cuda, auto…"),
    ] = None,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with RUN, or with the newest run under runs/.")
    ] = False,
    modules: ImportOption = None,
) -> None:
    """Train an agent, then score it."""
    if run is not None and not resume:
        raise InputError(f"{run}: RUN goes with --resume; a new run takes --env and --out")
    if run is not None and out is not None and run.resolve() != out.resolve():
        raise InputError("give the run folder once, as RUN or as --out")
    folder = run or out or (newest_folder() if resume else None)
    kept = Run(folder) if resume and folder is not None else None
    flags: dict[str, Any] = {"env": env, "algo": algo, "steps": steps, "seed": seed}
    flags |= {"controls": controls, "rules": rules, "cheat": cheat, "init_from": init_from}
    flags |= {"observation": observation, "workers": workers, "device": device}
    courses = given_courses(course, scale, up) or (kept.courses() if kept else [])
    layers = [
        layer_in(config),
        *map(assignment, assignments or ()),
        {"train": {name: value for name, value in flags.items() if value is not None}},
    ]
    if kept:
        settings = resolve_stored(kept.settings().as_layer(), *layers)
    else:
        settings = resolve({"train": {"env": _task_for(courses, layers)}}, *layers)
    target = folder or new_folder(settings)
    try:
        _learn(settings, target, courses, resume)
    except KeyboardInterrupt:
        if Run(target).exists():
            print(
                f"Stopped. To go on: railgrind train --resume {_named(target, modules)}",
                file=sys.stderr,
            )
        raise typer.Exit(INTERRUPTED) from None
    finally:
        if folder is None:
            with suppress(OSError):
                target.rmdir()  # succeeds only if the run never began
    _close(target, _named(target, modules))


def _task_for(courses: list[Course], layers: list[Layer]) -> str:
    """The one that is named, or that of the policy to begin from, or one that suits the courses."""
    asked = read_train(*layers)
    if "env" in asked.model_fields_set:
        return asked.env
    if asked.init_from is not None:
        return read_head_start(asked.init_from).policy.env_id
    return task_to_score(courses, merged(*layers))


def _learn(settings: RunConfig, folder: Path, courses: list[Course], resume: bool) -> None:
    if not resume:
        Run(folder).check_unused(settings, courses)  # before the wait for torch
    from railgrind.agents.training import loop
    from railgrind.cli.progress import training_progress

    with training_progress(settings.train.steps) as show:
        spare = usable_cores() > 1
        loop.train(settings, folder, courses, resume=resume, on_progress=show, spare_core=spare)


def _close(folder: Path, named: str) -> None:
    from railgrind.agents.evaluation.comparison import drive
    from railgrind.agents.evaluation.episodes import episodes_of_run
    from railgrind.agents.evaluation.protocol import references_for
    from railgrind.agents.evaluation.scores import score
    from railgrind.agents.policy import load_policy
    from railgrind.cli.report import print_scores

    policy = load_policy(folder.absolute())
    episodes = episodes_of_run(policy, _CLOSING_EPISODES)
    driven = drive(episodes, policy, "scoring")
    print_scores(episodes, score(driven, references=references_for(episodes)))
    print(f"Beside the scripted driver and the optimum: railgrind eval {named}")
    print(f"See it drive: railgrind watch {named}")


def _named(folder: Path, modules: list[str] | None) -> str:
    """The run, as another command takes it."""
    return shlex.join(
        [str(folder), *(word for name in modules or () for word in ("--import", name))]
    )
