"""`railgrind eval`"""

import json
import sys
from typing import Annotated, get_args

import typer

from railgrind.agents.runs.run_config import RulesName
from railgrind.cli.agent import agent_and_episodes, layer_in, task_to_score
from railgrind.cli.options import (
    CheatOption,
    ConfigOption,
    ControlsOption,
    CourseOption,
    ImportOption,
    JsonOption,
    OpponentOption,
    RivalsOption,
    RulesOption,
    ScaleOption,
    SeedOption,
    UpOption,
    given_courses,
)
from railgrind.common.errors import InputError


def evaluate(
    runs: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[RUN]...",
            help="A run folder, an .onnx file, or an env id for its shipped policy. "
            "Default: GrindRace, or for a --course with no circuit, RailGrind or Parkour.",
        ),
    ] = None,
    episodes: Annotated[
        int, typer.Option(metavar="N", min=1, max=100_000, help="One for each seed from --seed on.")
    ] = 200,
    seed: SeedOption = 0,
    split: Annotated[
        str | None,
        typer.Option(
            metavar="test|train", help="The generated courses to drive: unseen ones by default."
        ),
    ] = None,
    course: CourseOption = None,
    scale: ScaleOption = None,
    up: UpOption = None,
    config: ConfigOption = None,
    controls: ControlsOption = None,
    rules: RulesOption = None,
    cheat: CheatOption = None,
    opponent: OpponentOption = None,
    rivals: RivalsOption = None,
    no_optimum: Annotated[
        bool, typer.Option("--no-optimum", help="Do not solve for the optimal laps.")
    ] = False,
    as_json: JsonOption = False,
    modules: ImportOption = None,
) -> None:
    """Score an agent beside the scripted driver and the optimal lap.

    What is not given stays as it was in training. Several runs are scored by the benchmark's
    protocol, and summed up for each task and over all.
    """
    from railgrind.agents.evaluation.comparison import compare
    from railgrind.cli.eval_runs import evaluate_runs
    from railgrind.cli.report import print_scores

    if runs and len(runs) > 1:
        if any((split, course, scale, up, config, controls, rules, cheat, opponent, rivals)):
            raise InputError("several runs are scored by the protocol, whose env cannot be changed")
        evaluate_runs(runs, episodes, seed, as_json)
        return
    if rules is not None and rules not in get_args(RulesName):
        raise InputError(f"--rules must be none, turn or strict, not {rules!r:.60}")
    courses = given_courses(course, scale, up)
    policy, asked = agent_and_episodes(
        runs[0] if runs else f"railgrind/{task_to_score(courses, layer_in(config))}-v0",
        courses,
        seed,
        config,
        rules,
        count=episodes,
        split=split or "test",
        controls=controls,
        cheat=cheat,
        opponent=opponent,
        rivals=rivals,
    )
    if split is not None and asked.checked.courses:
        raise InputError("--split picks generated courses, and these episodes are on given ones")
    result = compare(policy, asked, optimum=not no_optimum)
    if result.unsolved:
        count, cause = len(result.unsolved), result.unsolved[0]
        print(f"railgrind: the ratio leaves out {count} of the courses: {cause}", file=sys.stderr)
    if as_json:
        print(json.dumps(result.as_json(), indent=2, allow_nan=False))
    else:
        print_scores(asked, result.agent, result.scripted, result.optimum)
